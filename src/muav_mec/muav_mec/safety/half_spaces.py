"""The half-spaces in which a UAV's braking path must lie: one for each side of the fence, and for each peer.

Two UAVs find the same plane between their braking paths, and each keeps to its half of the spare distance.
Braking only shortens a path, so it is always safe, and the paths stay apart for ever. A half-space is a row
of four numbers: the unit vector out of it, and the distance from the UAV to its plane, negative beyond it.
"""

from typing import NamedTuple

from muav_mec.compiled import borrowing, jit
from muav_mec.model.arrays import Doubles1, Doubles2, Doubles3
from muav_mec.model.elementwise import clip
from muav_mec.model.parameters import Parameters
from muav_mec.model.vectors import ZERO, Vector, dot, length, minus, plus, scaled, store, vector
from muav_mec.safety.braking import Margins, apart_m, coasting_m, stopping_s, top_speed_mps

BEYOND_M = 1e-3  # Less than this past a wall is rounding.
# The columns of a UAV's `guidance`: how many sides its fence has, and 1 if it follows a route round walls.
SIDES, ROUTED = 0, 1

_TINY = 1e-12


class PeerStates(NamedTuple):
    """The fleet as last heard of. A UAV that was never heard could be anywhere, and its age is inf."""

    position_m: Doubles3  # [batch, uav, 3]
    velocity_mps: Doubles3  # [batch, uav, 3]
    age_s: Doubles2  # [batch, uav]


@borrowing
def add_fence(
    fence: Doubles2, margin_m: float, position_m: Vector, half_spaces: Doubles2
) -> tuple[int, bool]:
    """`fence` has each side's outward vector and its offset. Among zones it is one UAV's own.

    Returns the number of rows filled, and whether the UAV is beyond a side.
    """
    beyond = False
    for side in range(len(fence)):
        outward = fence[side, 0], fence[side, 1], 0.0
        store(half_spaces[side], outward)
        half_spaces[side, 3] = fence[side, 2] - dot(outward, position_m) - margin_m
        beyond |= half_spaces[side, 3] + margin_m < -BEYOND_M
    return len(fence), beyond


@borrowing
def add_peers(
    episode: int,
    p: Parameters,
    margins: Margins,
    fleet: PeerStates,
    doubt_m: Doubles1,
    uav: int,
    half_spaces: Doubles2,
    count: int,
) -> tuple[int, bool]:
    """Fill more rows after the first `count`. Returns their new number, and whether the UAV must stop.

    A silent peer takes no part, so the whole ball that it may have coasted into is kept out of.
    `doubt_m` [uav] is how much further than usual each position may be off.
    """
    trapped = False
    here_m = vector(fleet.position_m[episode, uav])
    own_path_m = braking_path_m(episode, p, margins, fleet, uav)
    own_mps = length(vector(fleet.velocity_mps[episode, uav]))
    for peer in range(fleet.age_s.shape[1]):
        offset_m = minus(vector(fleet.position_m[episode, peer]), here_m)
        speed_mps = length(vector(fleet.velocity_mps[episode, peer]))
        doubts_m = doubt_m[uav] + doubt_m[peer]
        apart = apart_m(p, margins) + doubts_m
        reach_m = apart + 5 * coasting_m(p, margins, max(speed_mps, own_mps, top_speed_mps(p))) + 1
        if peer == uav or length(offset_m) >= reach_m:
            continue
        silent = fleet.age_s[episode, peer] > margins.fresh_s
        peer_path_m = braking_path_m(episode, p, margins, fleet, peer)
        between_m = shortest_link_m(own_path_m, offset_m, peer_path_m)
        outward = scaled(between_m, 1 / (length(between_m) + _TINY))
        used_m = max(dot(outward, own_path_m), 0.0)
        spare_m = dot(outward, offset_m) + min(dot(outward, peer_path_m), 0.0) - used_m - apart
        if silent:
            spare_m -= coasting_m(p, margins, speed_mps)
            trapped |= spare_m < 0
        if apart > 0:
            trapped |= length(between_m) < _TINY**0.5  # Paths that cross have no plane between them.
            store(half_spaces[count], outward)
            # A doubt can appear suddenly, so the two may have to move apart.
            half_spaces[count, 3] = used_m + max(spare_m, -doubts_m) * (1.0 if silent else 0.5)
            count += 1
    return count, trapped


@jit
def braking_path_m(episode: int, p: Parameters, margins: Margins, fleet: PeerStates, uav: int) -> Vector:
    age_s, velocity_mps = fleet.age_s[episode, uav], vector(fleet.velocity_mps[episode, uav])
    if age_s > margins.fresh_s:
        return ZERO
    return scaled(velocity_mps, stopping_s(p, margins, length(velocity_mps)) + age_s)


@jit
def shortest_link_m(first_m: Vector, offset_m: Vector, second_m: Vector) -> Vector:
    """From the segment that runs from 0 to `first_m`, to the one from `offset_m` along `second_m`."""
    first2, second2 = dot(first_m, first_m) + _TINY, dot(second_m, second_m) + _TINY
    both = dot(first_m, second_m)
    on_first, on_second = dot(first_m, offset_m), dot(second_m, offset_m)
    skew = max(first2 * second2 - both * both, _TINY**3)
    along_first = clip((on_first * second2 - both * on_second) / skew, 0.0, 1.0)
    along_second = clip((along_first * both - on_second) / second2, 0.0, 1.0)
    along_first = clip((along_second * both + on_first) / first2, 0.0, 1.0)
    return plus(plus(offset_m, along_second, second_m), -along_first, first_m)
