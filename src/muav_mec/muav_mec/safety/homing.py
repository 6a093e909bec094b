"""The way home on a low battery: to the UAV's own altitude, across, and down to the band's floor."""

from enum import IntEnum

from muav_mec.compiled import jit
from muav_mec.model.energy import propulsion_w
from muav_mec.model.mobility import approach_time_s
from muav_mec.model.parameters import Parameters
from muav_mec.model.vectors import ZERO, Vector, length, level_length, minus
from muav_mec.safety.braking import Margins, apart_m

_ARRIVED_M = 1.0
_BELOW_M = 0.01  # Less than this under the floor is rounding.
_SETTLING_S = 1.0
_LAYER_SPACING = 1.2  # In separations, so that UAVs pass over each other without slowing.
_SLOWEST_MPS = 0.1  # Keeps the time to get home finite for a UAV that may not move.


class Phase(IntEnum):
    """Each leads only to the next, so a battery that recovers does not send the UAV out again."""

    FOLLOWING = 0  # The policy steers.
    TO_ALTITUDE = 1
    TO_HOME = 2
    DESCENDING = 3
    AT_HOME = 4


@jit
def band_m(p: Parameters, margins: Margins) -> tuple[float, float]:
    margin_m = min(margins.position_m, (p.highest_m - p.lowest_m) / 2)
    return p.lowest_m + margin_m, p.highest_m - margin_m


@jit
def return_altitude_m(p: Parameters, margins: Margins, uav: int, uavs: int) -> float:
    """Each UAV has a layer of its own. The lowest is above the band's floor, where serving UAVs gather."""
    low_m, high_m = band_m(p, margins)
    return low_m + (uav + 1) * min(_LAYER_SPACING * apart_m(p, margins), (high_m - low_m) / uavs)


@jit
def is_below_band(p: Parameters, margins: Margins, altitude_m: float) -> bool:
    return altitude_m < band_m(p, margins)[0] - margins.position_m - _BELOW_M


@jit
def climbing_s(p: Parameters, height_m: float) -> float:
    return height_m / max(p.climb_mps, _SLOWEST_MPS)


@jit
def way_home_s(p: Parameters, position_m: Vector, home_m: Vector, altitude_m: float, floor_m: float) -> float:
    """By way of `altitude_m`, and down to the band's floor."""
    level_s = level_length(minus(home_m, position_m)) / max(p.speed_mps, _SLOWEST_MPS)
    return level_s + climbing_s(p, abs(altitude_m - position_m[2]) + (altitude_m - floor_m))


@jit
def turning_j(p: Parameters, home_s: float) -> float:
    """The charge at which a UAV must turn home, if the way takes `home_s`."""
    return float(p.reserve_j + max(propulsion_w(p, 0.0), propulsion_w(p, p.speed_mps)) * home_s)


@jit
def way_home(
    p: Parameters,
    margins: Margins,
    uav: int,
    uavs: int,
    phase: int,
    position_m: Vector,
    home_m: Vector,
    battery_j: float,
) -> tuple[int, Vector]:
    """The UAV's next phase, and the velocity that it wants unless that is FOLLOWING."""
    low_m, altitude_m = band_m(p, margins)[0], return_altitude_m(p, margins, uav, uavs)
    if phase == Phase.FOLLOWING:
        if battery_j > turning_j(p, way_home_s(p, position_m, home_m, altitude_m, low_m)):
            return phase, ZERO
        phase += 1
    elif phase < Phase.AT_HOME:
        to_go_m = length(leg_m(phase, position_m, home_m, altitude_m, low_m))
        phase += to_go_m < _ARRIVED_M + 2 * margins.position_m

    offset_m = leg_m(phase, position_m, home_m, altitude_m, low_m)
    least_s = max(_SETTLING_S + margins.reaction_s, p.slot_s)  # Sooner than a slot would overshoot.
    # The altitude has its own approach time, so that it is held however far there is still to go.
    level_s = approach_time_s(p, level_length(offset_m), least_s)
    vertical_s = approach_time_s(p, abs(offset_m[2]), least_s)
    return phase, (offset_m[0] / level_s, offset_m[1] / level_s, offset_m[2] / vertical_s)


@jit
def leg_m(phase: int, position_m: Vector, home_m: Vector, altitude_m: float, floor_m: float) -> Vector:
    """From the UAV to where its phase ends."""
    east_m, north_m, _ = home_m if phase >= Phase.TO_HOME else position_m
    return minus((east_m, north_m, floor_m if phase >= Phase.DESCENDING else altitude_m), position_m)
