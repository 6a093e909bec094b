"""The scenario file: every quantity of the model, with its unit, default and limits.

Upper limits on physical values keep every product in the physics inside float32.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from muav_mec.config.airspace import Corners, Safety, fence_through
from muav_mec.config.channel import PathLoss
from muav_mec.config.faults import Fault
from muav_mec.config.layout import MAX_DEVICES as MAX_DEVICES
from muav_mec.config.layout import Layout
from muav_mec.config.schema import (
    Format,
    Hertz,
    Metres,
    NonNegative,
    Positive,
    Range,
    Section,
    put,
    validate,
)
from muav_mec.config.site import overlong

MAX_UAVS = 100
MAX_SLOTS = 1_000_000
MAX_DEADLINE_SLOTS = 10  # A longer deadline is taken for a slip of units.

_Side = Annotated[float, Field(ge=1, le=1e6, allow_inf_nan=False)]


def _one_side_or_two(value: Any) -> Any:
    # Left to the union, a fault would be reported once for each of its members.
    kind: Any = tuple[_Side, _Side] if isinstance(value, list | tuple) else _Side
    return TypeAdapter(kind).validate_python(value)


class Devices(Section):
    count: int = Field(20, ge=1, le=MAX_DEVICES)
    layout: Layout = Layout()
    power_w: Range = (0.01, 0.1)
    battery_j: Positive = 10.0


class Tasks(Section):
    bits: Range = (20e3, 100e3)
    cycles_per_bit: Range = (80.0, 260.0)
    deadline_s: Range = (0.020, 0.040)
    arrival_probability: float = Field(1.0, gt=0, le=1)  # For each device in each slot.

    @property
    def sporadic(self) -> bool:
        """Whether a device can be without a task, which shows as zero bits."""
        return self.arrival_probability < 1


class Uavs(Section):
    count: int = Field(3, ge=1, le=MAX_UAVS)
    max_devices: int = Field(10, ge=1, le=MAX_DEVICES)
    altitude_m: Range = (50.0, 120.0)
    speed_mps: float = Field(20.0, ge=0, le=1000)
    climb_mps: float = Field(5.0, ge=0, le=1000)
    acceleration_mps2: Positive | None = None  # None: a UAV takes any velocity at once.
    cpu_hz: Hertz = 5e9
    capacitance: float = Field(1e-28, ge=0, le=1e-15)
    power_w: Positive = 1.0
    battery_j: Positive = 200e3
    start_m: tuple[tuple[Metres, Metres, Metres], ...] | None = None  # None: drawn for each episode.


class Server(Section):
    position_m: tuple[Metres, Metres] = (500.0, 500.0)
    cpu_hz: Hertz = 20e9


class Radio(Section):
    uplink_hz: Hertz = 6.5e6
    backhaul_hz: Hertz = 6.5e6
    backhaul_sharing: Literal["shared", "per_task"] = "shared"
    noise_dbm_per_hz: float = Field(-174.0, ge=-220, le=-50)
    rician_db: float = Field(10.0, ge=-100, le=200)
    path_loss: PathLoss = PathLoss()

    @property
    def noise_w_per_hz(self) -> float:
        return float(10 ** ((self.noise_dbm_per_hz - 30) / 10))


class Reward(Section):
    latency: NonNegative = 1.0
    fairness: NonNegative = 10.0
    out_of_area: NonNegative = 5.0


class Scenario(Section):
    format: Format = 1
    area_m: Annotated[float | tuple[float, float], BeforeValidator(_one_side_or_two)] = 1000.0
    slots: int = Field(500, ge=1, le=MAX_SLOTS)
    slot_s: float = Field(0.04, ge=1e-4, le=1e6)
    decision_delay_s: NonNegative = 0.0
    devices: Devices = Devices()
    tasks: Tasks = Tasks()
    uavs: Uavs = Uavs()
    server: Server = Server()
    radio: Radio = Radio()
    reward: Reward = Reward()
    safety: Safety = Safety()
    faults: tuple[Fault, ...] = Field((), max_length=1000)

    @property
    def extent_m(self) -> tuple[float, float]:
        """The area's sides, east and north."""
        return self.area_m if isinstance(self.area_m, tuple) else (self.area_m, self.area_m)

    @property
    def fence_m(self) -> Corners:
        east_m, north_m = self.extent_m
        return self.safety.fence_m or ((0, 0), (east_m, 0), (east_m, north_m), (0, north_m))

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        deadline_s = self.tasks.deadline_s[1]
        if deadline_s > (longest_s := MAX_DEADLINE_SLOTS * self.slot_s):
            raise ValueError(f"tasks.deadline_s: {overlong(deadline_s, longest_s)}")
        if self.decision_delay_s >= deadline_s:
            raise ValueError(
                f"decision_delay_s: {self.decision_delay_s:g} s leaves no task any time; "
                f"keep it below the longest deadline, {deadline_s:g} s"
            )
        low_m, high_m = self.uavs.altitude_m
        if low_m < 1:
            raise ValueError("uavs.altitude_m: path loss is defined from 1 m up; raise the low end")
        start_m, (east_m, north_m) = self.uavs.start_m, self.extent_m
        if start_m is not None and len(start_m) not in (1, self.uavs.count):
            raise ValueError(
                f"uavs.start_m: {len(start_m)} positions for {self.uavs.count} UAVs; "
                "give one for each, or one for all"
            )
        for index, (x, y, z) in enumerate(start_m or ()):
            if not (0 <= x <= east_m and 0 <= y <= north_m):
                raise ValueError(
                    f"uavs.start_m[{index}]: keep x within [0, {east_m:g}] and y within [0, {north_m:g}]"
                )
            if not low_m <= z <= high_m:
                raise ValueError(f"uavs.start_m[{index}]: keep the altitude within [{low_m:g}, {high_m:g}]")
        return self

    @model_validator(mode="after")
    def _flight_keys_agree(self) -> Self:
        if not ((np.array(self.fence_m) >= 0) & (np.array(self.fence_m) <= self.extent_m)).all():
            raise ValueError(
                "safety.fence_m: keep x within [0, {:g}] and y within [0, {:g}]".format(*self.extent_m)
            )
        for index, position_m in enumerate(self.uavs.start_m or ()):
            if fence_through(self.fence_m).room_m(np.array(position_m)).min() < -1e-6:
                raise ValueError(f"uavs.start_m[{index}]: is outside safety.fence_m; move it in")
        for index, fault in enumerate(self.faults):
            if fault.uav is not None and fault.uav >= self.uavs.count:
                raise ValueError(
                    f"faults[{index}].uav: there is no such UAV; give 0 to {self.uavs.count - 1}"
                )
        return self

    def updated(self, values: Mapping[str, Any], source: str = "scenario") -> "Scenario":
        """A validated copy with other values under dotted keys, such as `{"uavs.count": 5}`."""
        data = self.model_dump()
        for dotted, value in values.items():
            put(data, dotted, value, source)
        return validate(Scenario, data, source)
