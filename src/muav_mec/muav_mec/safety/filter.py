"""From the velocity that a policy wants to one that is safe."""

import math
from typing import TYPE_CHECKING

import numpy as np

from muav_mec.compiled import borrowing, jit, kernel
from muav_mec.config.airspace import fence_through
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, Doubles1, Doubles2, Doubles3, Floats3, Ints2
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
    shorten,
    shorten_level_and_vertical,
    store,
    vector,
)
from muav_mec.safety.braking import CUSHION, Margins, cushioned_horizon_s, horizon_s
from muav_mec.safety.half_spaces import ROUTED, SIDES, PeerStates, add_fence, add_peers
from muav_mec.safety.homing import Phase, band_m, is_below_band, way_home

if TYPE_CHECKING:
    from muav_mec.safety.routing import Router

_PASSES = 4  # Each slides the velocity along one more plane.
_SLOWED, _RETREAT = 1, 2  # The attempts after the first, in `_command_mps`.
_ROUNDING_M = 1e-3  # Kept from every plane, so that a float32 command never crosses one.
_SIDESTEP = 0.5  # Of the speed that a plane takes away. It gets a UAV home past a peer that is dead ahead.


class SafetyFilter:
    """The filter of each UAV in `home_m` [batch, own, 2 or 3], which starts at UAV `first_uav`.

    Each reads only its own battery and wish, and the beacons. It remembers `phase` [batch, own], and the
    detour that it is on. `doubt_m` [uav] is how much further than usual each position may be off.
    """

    def __init__(
        self,
        scenario: Scenario,
        margins: Margins,
        home_m: Array,
        first_uav: int = 0,
        doubt_m: Doubles1 | None = None,
    ) -> None:
        from muav_mec.config.geofence import geofence_of  # At the top, the kernel would depend on it.

        p, geofence = parameters(scenario), geofence_of(scenario)
        self.phase = np.full(home_m.shape[:2], Phase.FOLLOWING.value)
        # Among zones this is a point as far away as the route is long, in the direction of its first leg.
        self.aim_m = np.array(home_m[..., :2], float, order="C")
        self._router: Router | None = None
        if geofence.is_convex:
            fences: Array = np.column_stack(fence_through(scenario.fence_m))[None]
            guidance = np.array([[fences.shape[1], 0]])
        else:
            from muav_mec.safety import routing  # With shapely and a kernel, which no other scenario needs.

            self._router = routing.Router(p, margins, geofence, self.aim_m, first_uav)
            fences, guidance = self._router.fences, self._router.guidance
        doubt_m = np.zeros(scenario.uavs.count) if doubt_m is None else doubt_m
        self._shape = (*self.phase.shape, scenario.uavs.count)
        self._constants = (p, margins, fences, guidance, first_uav, self.aim_m, doubt_m)

    def step(self, fleet: PeerStates, battery_j: Doubles2, wanted_mps: Floats3) -> Floats3:
        """[batch, own, 3] the commands."""
        if self._router:
            wanted_mps = self._router.route(fleet, self.phase, wanted_mps)
        command_mps = np.zeros(wanted_mps.shape, np.float32)
        _filter(self._shape, *self._constants, self.phase, fleet, battery_j, wanted_mps, command_mps)
        return command_mps

    def confine(self, fleet: PeerStates, wanted_mps: Floats3) -> Floats3:
        """As `step`, but with no way home and no detour. It remembers nothing."""
        if self._router:
            self._router.enclose(fleet)
        following, full_j = np.zeros_like(self.phase), np.full(self.phase.shape, math.inf)
        command_mps = np.zeros(wanted_mps.shape, np.float32)
        _filter(self._shape, *self._constants, following, fleet, full_j, wanted_mps, command_mps)
        return command_mps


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
    sidesteps_from: int,
) -> Vector:
    """Take away as much speed towards each plane as the UAV could not stop from.

    At the planes from row `sidesteps_from` on, it also steps to the right.
    """
    ahead_s = cushioned_horizon_s(p, margins, max(length(velocity_mps), length(flown_mps)))
    (low_m, high_m), cushion_m = band_m(p, margins), CUSHION * margins.position_m
    band_cushion_m = min(cushion_m, (high_m - low_m) / 2)
    least_mps = (low_m + band_cushion_m - altitude_m) / ahead_s
    most_mps = (high_m - band_cushion_m - altitude_m) / ahead_s
    for turn in range(_PASSES + 1):
        velocity_mps = velocity_mps[0], velocity_mps[1], clip(velocity_mps[2], least_mps, most_mps)
        excess_mps, outward, sidestep = 0.0, ZERO, False
        for row, half_space in enumerate(half_spaces):
            over_mps = (
                dot(vector(half_space), velocity_mps) - (half_space[3] - cushion_m - _ROUNDING_M) / ahead_s
            )
            if over_mps > excess_mps:
                excess_mps, outward, sidestep = over_mps, vector(half_space), row >= sidesteps_from
        if excess_mps == 0 or turn == _PASSES:
            break
        velocity_mps = plus(velocity_mps, -excess_mps, plus(outward, -_SIDESTEP * sidestep, _aside(outward)))
    return shorten_level_and_vertical(velocity_mps, p.speed_mps, p.climb_mps)


@borrowing
def _slowed(p: Parameters, margins: Margins, half_spaces: Doubles2, velocity_mps: Vector) -> Vector:
    """In the same direction, and slow enough to stop before each plane."""
    path_m, share = scaled(velocity_mps, cushioned_horizon_s(p, margins, length(velocity_mps))), 1.0
    for half_space in half_spaces:
        towards_m = dot(vector(half_space), path_m)
        if towards_m > 0:
            share = min(share, max(half_space[3] - _ROUNDING_M, 0.0) / towards_m)
    return scaled(velocity_mps, share)


@borrowing
def _stops_short(
    p: Parameters, margins: Margins, half_spaces: Doubles2, altitude_m: float, velocity_mps: Vector
) -> bool:
    path_m = scaled(velocity_mps, horizon_s(p, margins, length(velocity_mps)))
    low_m, high_m = band_m(p, margins)
    headroom_m = high_m - altitude_m if path_m[2] > 0 else altitude_m - low_m
    inside = abs(path_m[2]) <= max(headroom_m, 0.0) + _ROUNDING_M**2
    for half_space in half_spaces:
        inside &= dot(vector(half_space), path_m) <= max(half_space[3], 0.0)
    return inside


@borrowing
def _command_mps(
    p: Parameters,
    margins: Margins,
    half_spaces: Doubles2,
    altitude_m: float,
    flown_mps: Vector,
    wish_mps: Vector,
    beyond_a_wall: bool,
    sidesteps_from: int,
    routed: bool,
) -> Vector:
    """The first of three attempts that is safe, or zero.

    The first slides the wish along the planes. That can fail, in a wedge or by a sidestep that is too fast,
    so the second only slows the wish. The third is for a real vehicle, which may drift on when it is told
    zero: it backs off from what is near.
    """
    is_real, climbs_first = margins.reaction_s > 0, is_below_band(p, margins, altitude_m)
    if beyond_a_wall or climbs_first:
        wish_mps = 0.0, 0.0, wish_mps[2]
    wish_mps = shorten_level_and_vertical(wish_mps, p.speed_mps, p.climb_mps)
    for attempt in range(_RETREAT + 1 if is_real else _SLOWED + 1 if routed else _SLOWED):
        retreats = attempt == _RETREAT
        if attempt >= _SLOWED:
            wish_mps = ZERO if retreats else _slowed(p, margins, half_spaces, wish_mps)
            sidesteps_from = len(half_spaces)
        velocity_mps = _slide(p, margins, half_spaces, altitude_m, wish_mps, flown_mps, sidesteps_from)
        if climbs_first and not beyond_a_wall:
            velocity_mps = _slowed(p, margins, half_spaces, (0.0, 0.0, velocity_mps[2]))
        if retreats:  # So slowly that it delays the stop by under half the reaction time.
            velocity_mps = shorten(velocity_mps, p.acceleration_mps2 * margins.reaction_s)
        # Both must stop short: the command, which the UAV may be left with, and what it flies next.
        next_mps = velocity_mps if retreats else next_velocity_mps(p, flown_mps, velocity_mps)
        free = _stops_short(p, margins, half_spaces, altitude_m, velocity_mps)
        if free and _stops_short(p, margins, half_spaces, altitude_m, next_mps):
            return velocity_mps
    return ZERO


@kernel(nanoseconds=50)
def _filter(
    episode: int,
    p: Parameters,
    margins: Margins,
    fences: Doubles3,
    guidance: Ints2,
    first_uav: int,
    home_m: Doubles3,
    doubt_m: Doubles1,
    phase: Ints2,
    fleet: PeerStates,
    battery_j: Doubles2,
    wanted_mps: Floats3,
    command_mps: Floats3,
) -> None:
    """`fences` and `guidance` have one row for all UAVs, or one for each."""
    uavs, owns = fleet.age_s.shape[1], phase.shape[1]
    for uav in range(uavs):
        distance_m = length(vector(fleet.position_m[episode, uav]))
        speed_mps = length(vector(fleet.velocity_mps[episode, uav]))
        if not math.isfinite(distance_m + speed_mps + fleet.age_s[episode, uav]):
            return  # A UAV could be anywhere, so every command stays zero.
    rows = np.empty((fences.shape[1] + uavs, 4))
    for own in range(owns):
        at, uav, cell = (episode, own), first_uav + own, min(episode * owns + own, len(fences) - 1)
        position_m = vector(fleet.position_m[episode, uav])
        flown_mps = vector(fleet.velocity_mps[episode, uav])
        launch_m = home_m[episode, own, 0], home_m[episode, own, 1], 0.0
        phase[at], velocity_mps = way_home(
            p, margins, uav, uavs, phase[at], position_m, launch_m, battery_j[at]
        )
        returning = phase[at] != Phase.FOLLOWING
        if not returning and math.isfinite(length(vector(wanted_mps[at]))):
            velocity_mps = vector(wanted_mps[at])

        # A doubt must not keep a UAV from a pad that is near a wall.
        margin_m = margins.position_m + (0.0 if returning else doubt_m[uav])
        sides, beyond = add_fence(fences[cell, : guidance[cell, SIDES]], margin_m, position_m, rows)
        count, trapped = add_peers(episode, p, margins, fleet, doubt_m, uav, rows, sides)
        if trapped or fleet.age_s[episode, uav] > margins.fresh_s:
            continue
        routed = guidance[cell, ROUTED] != 0
        # A route already leads round the walls, and a sidestep at one could undo that.
        sidesteps_from = sides if routed else 0 if returning else count
        command = _command_mps(
            p, margins, rows[:count], position_m[2], flown_mps, velocity_mps, beyond, sidesteps_from, routed
        )
        store(command_mps[at], command)
