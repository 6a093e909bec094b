"""Where ArduPilot (Copter 4.5) and PX4 (1.14 and later) differ, from their sources."""

import struct
from collections.abc import Callable
from typing import NamedTuple

from muav_mec.config.fleet_file import Limits


class Rule(NamedTuple):
    """A demand on the autopilot's own settings, which must protect the flight if this software fails."""

    names: tuple[str, ...]
    holds: Callable[..., bool]  # Of the parameters' values.
    mend: str


class Dialect(NamedTuple):
    autopilot: int  # MAV_AUTOPILOT
    steered_mode: tuple[int, int]  # Main mode and sub-mode, as MAV_CMD_DO_SET_MODE takes them.
    landing_mode: tuple[int, int]
    mode_of: Callable[[int], tuple[int, int]]  # From a heartbeat's custom_mode.
    whole_number: Callable[[float], float]  # From an integer parameter's param_value.
    rules: Callable[[Limits], list[Rule]]


def _ardupilot_rules(limits: Limits) -> list[Rule]:
    def bounded(types: float, radius_m: float, points: float) -> bool:
        circle, polygon = int(types) & 2 and radius_m > 0, int(types) & 4 and points > 0
        return bool(int(types) & 1 and (circle or polygon))

    timeout_s, acceleration = limits.setpoint_timeout_s, limits.acceleration_mps2
    return [
        Rule(("FENCE_ENABLE",), lambda on: on == 1, "set it to 1"),
        Rule(
            ("FENCE_TYPE", "FENCE_RADIUS", "FENCE_TOTAL"),
            bounded,
            "fence the altitude, and a circle or polygon",
        ),
        Rule(("FENCE_ACTION",), lambda action: action > 0, "choose an action other than reporting"),
        Rule(("GUID_TIMEOUT",), lambda value: value <= timeout_s + 1e-6, f"set it to at most {timeout_s:g}"),
        Rule(("BATT_FS_LOW_ACT",), lambda action: action in (1, 2, 3, 4, 6), "choose to land or return"),
        Rule(("BATT_LOW_VOLT", "BATT_LOW_MAH"), lambda *levels: max(levels) > 0, "set one of them"),
        Rule(("FS_THR_ENABLE",), lambda action: action > 0, "choose an action for the loss of the radio"),
        Rule(("FS_EKF_ACTION", "FS_EKF_THRESH"), lambda *values: min(values) > 0, "set both above 0"),
        Rule(
            ("WPNAV_ACCEL",),
            lambda cm: cm >= 100 * acceleration,
            f"set it to at least {100 * acceleration:g}",
        ),
    ]


def _px4_rules(limits: Limits) -> list[Rule]:
    timeout_s, acceleration = limits.setpoint_timeout_s, limits.acceleration_mps2
    return [
        Rule(("GF_ACTION",), lambda action: action in (2, 3, 5), "choose to hold, return or land"),
        Rule(("GF_MAX_HOR_DIST", "GF_MAX_VER_DIST"), lambda *sizes: min(sizes) > 0, "set both above 0"),
        Rule(("COM_OF_LOSS_T",), lambda value: value <= timeout_s + 1e-6, f"set it to at most {timeout_s:g}"),
        Rule(("COM_OBL_RC_ACT",), lambda action: action in (3, 4, 5), "choose to hold, return or land"),
        Rule(("COM_LOW_BAT_ACT",), lambda action: action in (2, 3), "choose to land or return"),
        Rule(("NAV_RCL_ACT",), lambda action: action in (1, 2, 3), "choose to hold, return or land"),
        Rule(("MPC_ACC_HOR_MAX",), lambda most: most >= acceleration, f"set it to at least {acceleration:g}"),
    ]


DIALECTS = {
    "ardupilot": Dialect(3, (4, 0), (9, 0), lambda mode: (mode, 0), float, _ardupilot_rules),  # GUIDED, LAND
    "px4": Dialect(
        autopilot=12,
        steered_mode=(6, 0),  # Offboard
        landing_mode=(4, 6),
        mode_of=lambda mode: (mode >> 16 & 0xFF, mode >> 24),
        whole_number=lambda value: struct.unpack("<i", struct.pack("<f", value))[0],  # Sent bit for bit.
        rules=_px4_rules,
    ),
}
