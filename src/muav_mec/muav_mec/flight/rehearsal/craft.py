"""A simulated vehicle, as its pilot and the weather see it."""

from typing import Protocol

from muav_mec.model.arrays import Array


class Craft(Protocol):
    kind: str
    link: str  # For its node.
    is_ready: bool  # Whether it may be armed in its present mode. After a landing, PX4 may not.
    position_m: Array  # The true one.
    velocity_mps: Array
    mode: str  # steered, land, return, pilot or hold
    armed: bool
    sticks_mps: Array  # What its pilot asks for.

    @property
    def on_ground(self) -> bool: ...

    def step(self, step_s: float) -> None: ...

    def take_sticks(self) -> None: ...

    def set_parameter(self, name: str, value: float) -> None: ...

    def blow(self, east_mps: float) -> None: ...

    def charge(self, share: float) -> None: ...

    def fail_battery(self, has_failed: bool = True) -> None: ...

    def shift_fix(self, east_m: float) -> None:
        """Make the satellite fix wrong."""

    def close(self) -> None: ...
