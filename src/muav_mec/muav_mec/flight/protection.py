"""What an autopilot's own settings must be, so that they protect the flight if this software fails."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from muav_mec.config.fleet_file import Limits

_LOWEST_CELL_V, _ADVISED_CELL_V = 3.2, 3.5
_FENCE_ROOM_M = 20.0  # Advised between our fence and the autopilot's.
_RETURN_TOLERANCE_M = 1.0
_IN_TURN = "so that the vehicles that return lower land first"
_ROUNDING = 1e-6  # Parameters are float32.

Values = Mapping[str, float]


class Needs(NamedTuple):
    """What the fleet file demands of one vehicle. Altitudes are above its home."""

    limits: Limits
    reach_m: float  # From home to the furthest corner of our fence.
    top_m: float  # The highest that it flies.
    return_m: float
    landing_delay_s: float  # For how long the autopilot's own return waits over the pad.
    cells: int  # 0 if unknown.
    has_polygon: bool  # In the autopilot's fence.


class Rule(NamedTuple):
    passed: bool
    advice: str
    wanted: Values  # The parameters that it is about, with values that would pass.


def _one_of(values: Values, name: str, allowed: tuple[int, ...], advice: str) -> Rule:
    return Rule(values[name] in allowed, advice, {name: allowed[0]})


def _at_least(values: Values, name: str, least: float, why: str, room: float = 0.0) -> Rule:
    wanted = math.ceil(least + room) if room else least
    return Rule(values[name] >= least - _ROUNDING, f"set it to at least {wanted:g}, {why}", {name: wanted})


def _timeout(values: Values, name: str, needs: Needs) -> Rule:
    most_s = needs.limits.setpoint_timeout_s
    return Rule(values[name] <= most_s + _ROUNDING, f"set it to at most {most_s:g}", {name: most_s})


def _braking(values: Values, name: str, needs: Needs, per_m: float = 1.0) -> Rule:
    return _at_least(values, name, per_m * needs.limits.acceleration_mps2, "to brake as the fleet file says")


def _return(values: Values, name: str, needs: Needs, per_m: float = 1.0) -> Rule:
    wanted = round(needs.return_m) * per_m
    is_own = abs(values[name] / per_m - needs.return_m) <= _RETURN_TOLERANCE_M
    return Rule(
        is_own, f"set it to {wanted:g}, so that each vehicle returns at its own altitude", {name: wanted}
    )


def _without_bit(values: Values, name: str, bit: int) -> Rule:
    value = int(values[name])
    advice = f"clear bit {bit}, which turns off the radio's failsafe in our mode"
    return Rule(not value >> bit & 1, advice, {name: value & ~(1 << bit)})


def _ardupilot(values: Values, needs: Needs) -> Iterator[Rule]:
    def either(in_cm: str, in_m: str) -> tuple[str, float]:
        return (in_cm, 100) if in_cm in values else (in_m, 1)

    types = int(values["FENCE_TYPE"])
    is_bounded = bool(types & 1 and (types & 2 or (types & 4 and needs.has_polygon)))
    yield _one_of(values, "FENCE_ENABLE", (1,), "set it to 1")
    yield Rule(is_bounded, "fence the altitude, and a circle or polygon", {"FENCE_TYPE": types | 3})
    yield _one_of(values, "FENCE_ACTION", (1, 2, 3, 4, 5), "choose an action other than reporting")
    if types & 2 or not is_bounded:
        yield _at_least(values, "FENCE_RADIUS", needs.reach_m, "to enclose our fence", _FENCE_ROOM_M)
    yield _at_least(values, "FENCE_ALT_MAX", needs.top_m, "to enclose the band", _FENCE_ROOM_M)
    yield _timeout(values, "GUID_TIMEOUT", needs)
    yield _one_of(values, "BATT_FS_LOW_ACT", (2, 1, 3, 4, 6, 7), "choose to land or return")
    if needs.cells:
        low_v = round(_ADVISED_CELL_V * needs.cells, 1)
        advice = (
            f"set it to about {low_v:g} for {needs.cells} cells; the count of mAh starts anew at each boot"
        )
        yield Rule(values["BATT_LOW_VOLT"] >= _LOWEST_CELL_V * needs.cells, advice, {"BATT_LOW_VOLT": low_v})
    yield _one_of(
        values, "FS_THR_ENABLE", (1, 2, 3, 4, 5, 6, 7), "choose an action for the loss of the radio"
    )
    yield _without_bit(values, "FS_OPTIONS", 2)
    yield _one_of(values, "FS_EKF_ACTION", (1, 2, 3), "choose an action for the loss of the position")
    yield Rule(values["FS_EKF_THRESH"] > 0, "set it above 0", {"FS_EKF_THRESH": 0.8})
    for name, per_m in (either("WPNAV_ACCEL", "WP_ACC"), either("WPNAV_ACCEL_Z", "WP_ACC_Z")):
        yield _braking(values, name, needs, per_m)
    name, per_m = either("RTL_ALT", "RTL_ALT_M")
    yield _return(values, name, needs, per_m)
    yield _one_of(values, "RTL_CONE_SLOPE", (0,), "set it to 0, or a short return stays below its altitude")
    if needs.landing_delay_s:
        yield _at_least(values, "RTL_LOIT_TIME", round(1000 * needs.landing_delay_s), _IN_TURN)


def _px4(values: Values, needs: Needs) -> Iterator[Rule]:
    yield _one_of(values, "GF_ACTION", (2, 3, 5), "choose to hold, return or land")
    if values["GF_MAX_HOR_DIST"] or not needs.has_polygon:
        yield _at_least(values, "GF_MAX_HOR_DIST", needs.reach_m, "to enclose our fence", _FENCE_ROOM_M)
    yield _at_least(values, "GF_MAX_VER_DIST", needs.top_m, "to enclose the band", _FENCE_ROOM_M)
    yield _timeout(values, "COM_OF_LOSS_T", needs)
    yield _one_of(values, "COM_OBL_RC_ACT", (5,), "set it to 5, as peers count on a silent vehicle to hold")
    yield _one_of(values, "COM_LOW_BAT_ACT", (3, 2, 5), "choose to land or return")
    yield _one_of(values, "NAV_RCL_ACT", (2, 1, 3), "choose to hold, return or land")
    yield _without_bit(values, "COM_RCL_EXCEPT", 2)
    yield Rule(values["COM_RC_IN_MODE"] != 4, "choose a source of the pilot's sticks", {"COM_RC_IN_MODE": 0})
    for name in ("MPC_ACC_HOR", "MPC_ACC_HOR_MAX", "MPC_ACC_UP_MAX", "MPC_ACC_DOWN_MAX"):
        yield _braking(values, name, needs)
    yield _return(values, "RTL_RETURN_ALT", needs)
    yield _one_of(values, "RTL_CONE_ANG", (0,), "set it to 0, or a short return stays below its altitude")
    if needs.landing_delay_s:
        yield _at_least(values, "RTL_LAND_DELAY", math.ceil(needs.landing_delay_s), _IN_TURN)
        yield _at_least(values, "RTL_DESCEND_ALT", round(needs.return_m), "to wait at its own altitude")


class Protection(NamedTuple):
    names: str  # Separated by spaces. OLD|NEW is a parameter that ArduCopter 4.7 has renamed.
    rules: Callable[[Values, Needs], Iterator[Rule]]

    def missing(self, values: Values) -> list[list[str]]:
        groups = (group.split("|") for group in self.names.split())
        return [names for names in groups if not values.keys() & names]


PROTECTIONS = {
    "ardupilot": Protection(
        """FENCE_ENABLE FENCE_TYPE FENCE_ACTION FENCE_RADIUS FENCE_ALT_MAX GUID_TIMEOUT BATT_FS_LOW_ACT
        BATT_LOW_VOLT FS_THR_ENABLE FS_OPTIONS FS_EKF_ACTION FS_EKF_THRESH WPNAV_ACCEL|WP_ACC
        WPNAV_ACCEL_Z|WP_ACC_Z RTL_ALT|RTL_ALT_M RTL_CONE_SLOPE RTL_LOIT_TIME""",
        _ardupilot,
    ),
    "px4": Protection(
        """GF_ACTION GF_MAX_HOR_DIST GF_MAX_VER_DIST COM_OF_LOSS_T COM_OBL_RC_ACT COM_LOW_BAT_ACT NAV_RCL_ACT
        COM_RCL_EXCEPT COM_RC_IN_MODE MPC_ACC_HOR MPC_ACC_HOR_MAX MPC_ACC_UP_MAX MPC_ACC_DOWN_MAX
        RTL_RETURN_ALT RTL_CONE_ANG RTL_LAND_DELAY RTL_DESCEND_ALT""",
        _px4,
    ),
}
