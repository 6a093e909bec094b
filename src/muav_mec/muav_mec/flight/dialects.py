"""Where ArduCopter (4.5 and later) and PX4 (1.15 and later) differ, from their sources."""

import struct
from collections.abc import Callable, Mapping
from typing import NamedTuple

Mode = tuple[int, int]  # Main mode and sub-mode, as MAV_CMD_DO_SET_MODE takes them.


class Dialect(NamedTuple):
    autopilot: int  # MAV_AUTOPILOT
    steered_mode: Mode
    landing_mode: Mode
    # The mode that the autopilot enters, as a failsafe, when setpoints cease, and leaves when they return.
    timeout_mode: Mode | None
    free_modes: Mapping[Mode, str]  # A vehicle may be handed over in these. Any other has a plan of its own.
    other_modes: Mapping[Mode, str]
    mode_of: Callable[[int], Mode]  # From a heartbeat's custom_mode.
    whole_number: Callable[[float], float]  # From an integer parameter's param_value.
    estimator_message: str
    glitch_flag: int  # In that message's flags.
    streams_heartbeats: bool  # Else each one beyond one a second has to be asked for.
    counts_charge: bool  # From 100% at each boot, whatever the pack holds.
    lifts_by_setpoint: bool  # Else it needs MAV_CMD_NAV_TAKEOFF, which a setpoint would cancel.
    drifts: bool  # It has no position loop while it is given velocities.

    def name_of(self, mode: Mode) -> str:
        return self.free_modes.get(mode) or self.other_modes.get(mode) or "{}.{}".format(*mode)


def _numbered(**modes: int) -> dict[Mode, str]:
    return {(number, 0): name for name, number in modes.items()}


DIALECTS = {
    "ardupilot": Dialect(
        autopilot=3,
        steered_mode=(4, 0),
        landing_mode=(9, 0),
        timeout_mode=None,
        free_modes=_numbered(STABILIZE=0, ALT_HOLD=2, GUIDED=4, LOITER=5, POSHOLD=16, BRAKE=17),
        other_modes=_numbered(ACRO=1, AUTO=3, RTL=6, CIRCLE=7, LAND=9, SMART_RTL=21, AUTO_RTL=27),
        mode_of=lambda mode: (mode, 0),
        whole_number=float,
        estimator_message="EKF_STATUS_REPORT",
        glitch_flag=1 << 15,
        streams_heartbeats=True,
        counts_charge=True,
        lifts_by_setpoint=False,
        drifts=False,
    ),
    "px4": Dialect(
        autopilot=12,
        steered_mode=(6, 0),
        landing_mode=(4, 6),
        timeout_mode=(4, 3),
        free_modes=_numbered(MANUAL=1, ALTITUDE=2, POSITION=3, OFFBOARD=6, STABILIZED=7) | {(4, 3): "HOLD"},
        other_modes={(4, 2): "TAKEOFF", (4, 4): "MISSION", (4, 5): "RETURN", (4, 6): "LAND", (5, 0): "ACRO"},
        mode_of=lambda mode: (mode >> 16 & 0xFF, mode >> 24),
        whole_number=lambda value: struct.unpack("<i", struct.pack("<f", value))[0],  # Sent bit for bit.
        estimator_message="ESTIMATOR_STATUS",
        glitch_flag=1 << 10,
        streams_heartbeats=False,
        counts_charge=False,
        lifts_by_setpoint=True,
        drifts=True,
    ),
}
