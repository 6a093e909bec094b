"""From the velocity that a policy wants to one that is safe."""

import math

import numpy as np

from muav_mec.compiled import borrowing, jit, kernel
from muav_mec.config.airspace import fence_through
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, Doubles2, Doubles3, Floats3, Ints2
from muav_mec.model.elementwise import clip
from muav_mec.model.mobility import next_velocity_mps
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.vectors import (
    ZERO,
    Vector,
    dot,
    length,
    plus,
    scaled,
    shorten_level_and_vertical,
    store,
    vector,
)
from muav_mec.safety.braking import Margins, stopping_s
from muav_mec.safety.half_spaces import PeerStates, add_fence, add_peers
from muav_mec.safety.homing import Phase, band_m, way_home

_PASSES = 4  # Each slides the velocity along one more plane.
_ROUNDING_M = 1e-3  # Kept from every plane, so that a float32 command never crosses one.
_SIDESTEP = 0.5  # Of the speed that a plane takes away. It gets a UAV home past a peer that is dead ahead.
# Of the margin and the reaction time. A real vehicle is slowed this much sooner than it must be, or its lag
# and the noise in its pose would bring on a full stop several times a second.
_CUSHION = 0.5


class SafetyFilter:
    """The filter of each UAV in `home_m` [batch, own, 2 or 3], which starts at UAV `first_uav`.

    Each reads only its own battery and wish, and the beacons. `phase` [batch, own] is all that it remembers.
    """

    def __init__(self, scenario: Scenario, margins: Margins, home_m: Array, first_uav: int = 0) -> None:
        self._constants = (
            parameters(scenario),
            margins,
            np.column_stack(fence_through(scenario.fence_m)),
            first_uav,
        )
        self._home_m = np.array(home_m[..., :2], float, order="C")
        self.phase = np.full(home_m.shape[:2], Phase.FOLLOWING.value)

    def step(self, fleet: PeerStates, battery_j: Doubles2, wanted_mps: Floats3) -> Floats3:
        """[batch, own, 3] the commands."""
        command_mps = np.zeros(wanted_mps.shape, np.float32)
        _filter(
            (*self.phase.shape, fleet.age_s.shape[1]), *self._constants, self._home_m, self.phase, fleet,
            battery_j, wanted_mps, command_mps,
        )  # fmt: skip
        return command_mps


@jit
def _horizon_s(p: Parameters, margins: Margins, speed_mps: float) -> float:
    return p.slot_s + stopping_s(p, margins, speed_mps)


@jit
def _aside(normal: Vector) -> Vector:
    """At right angles to a plane's normal, and to the right, so that two UAVs that meet agree."""
    east, north, up = normal
    return (north - up, -east, east) if abs(up) > 0.99 else (north, -east, 0.0)


@borrowing
def _slide(
    p: Parameters,
    margins: Margins,
    half_spaces: Doubles2,
    altitude_m: float,
    velocity_mps: Vector,
    flown_mps: Vector,
    sidestep: bool,
) -> Vector:
    """Take away as much speed towards each plane as the UAV could not stop from."""
    horizon_s = (
        _horizon_s(p, margins, max(length(velocity_mps), length(flown_mps))) + _CUSHION * margins.reaction_s
    )
    (low_m, high_m), cushion_m = band_m(p, margins), _CUSHION * margins.position_m
    band_cushion_m = min(cushion_m, (high_m - low_m) / 2)
    least_mps = (low_m + band_cushion_m - altitude_m) / horizon_s
    most_mps = (high_m - band_cushion_m - altitude_m) / horizon_s
    for turn in range(_PASSES + 1):
        velocity_mps = velocity_mps[0], velocity_mps[1], clip(velocity_mps[2], least_mps, most_mps)
        excess_mps, outward = 0.0, ZERO
        for half_space in half_spaces:
            over_mps = (
                dot(vector(half_space), velocity_mps) - (half_space[3] - cushion_m - _ROUNDING_M) / horizon_s
            )
            if over_mps > excess_mps:
                excess_mps, outward = over_mps, vector(half_space)
        if excess_mps == 0 or turn == _PASSES:
            break
        velocity_mps = plus(velocity_mps, -excess_mps, plus(outward, -_SIDESTEP * sidestep, _aside(outward)))
    return shorten_level_and_vertical(velocity_mps, p.speed_mps, p.climb_mps)


@borrowing
def _stops_short(
    p: Parameters, margins: Margins, half_spaces: Doubles2, altitude_m: float, velocity_mps: Vector
) -> bool:
    path_m, (low_m, high_m) = (
        scaled(velocity_mps, _horizon_s(p, margins, length(velocity_mps))),
        band_m(p, margins),
    )
    headroom_m = high_m - altitude_m if path_m[2] > 0 else altitude_m - low_m
    inside = abs(path_m[2]) <= max(headroom_m, 0.0) + _ROUNDING_M**2
    for half_space in half_spaces:
        inside &= dot(vector(half_space), path_m) <= max(half_space[3], 0.0)
    return inside


@kernel(nanoseconds=50)
def _filter(
    episode: int,
    p: Parameters,
    margins: Margins,
    fence: Doubles2,
    first_uav: int,
    home_m: Doubles3,
    phase: Ints2,
    fleet: PeerStates,
    battery_j: Doubles2,
    wanted_mps: Floats3,
    command_mps: Floats3,
) -> None:
    uavs = fleet.age_s.shape[1]
    for uav in range(uavs):
        pose = length(vector(fleet.position_m[episode, uav])) + length(
            vector(fleet.velocity_mps[episode, uav])
        )
        if not math.isfinite(pose + fleet.age_s[episode, uav]):
            return
    rows = np.empty((len(fence) + uavs, 4))
    for own in range(phase.shape[1]):
        at, uav = (episode, own), first_uav + own
        position_m, flown_mps = (
            vector(fleet.position_m[episode, uav]),
            vector(fleet.velocity_mps[episode, uav]),
        )
        launch_m = home_m[episode, own, 0], home_m[episode, own, 1], 0.0
        phase[at], velocity_mps = way_home(
            p, margins, uav, uavs, phase[at], position_m, launch_m, battery_j[at]
        )
        returning = phase[at] != Phase.FOLLOWING
        if not returning and math.isfinite(length(vector(wanted_mps[at]))):
            velocity_mps = vector(wanted_mps[at])

        count, trapped = add_peers(
            episode, p, margins, fleet, uav, rows, add_fence(fence, margins, position_m, rows)
        )
        velocity_mps = shorten_level_and_vertical(velocity_mps, p.speed_mps, p.climb_mps)
        velocity_mps = _slide(p, margins, rows[:count], position_m[2], velocity_mps, flown_mps, returning)
        # Both must stop short: what the UAV flies next, and the command, which it may be left with.
        free = fleet.age_s[episode, uav] <= margins.fresh_s and not trapped
        for outcome_mps in (velocity_mps, next_velocity_mps(p, flown_mps, velocity_mps)):
            free &= _stops_short(p, margins, rows[:count], position_m[2], outcome_mps)
        if free:
            store(command_mps[at], velocity_mps)
