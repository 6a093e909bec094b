"""The flat walls that bound where a UAV's braking path may lie: the fence, and one towards each peer.

Two UAVs find the same plane between their braking paths, and each keeps to its half of the spare distance.
Braking only shortens a path, so it is always safe, and the paths stay apart for ever.
"""

from typing import NamedTuple

import numpy as np

from muav_mec.config.airspace import fence_through
from muav_mec.model.arrays import Array, length, row_sum
from muav_mec.safety.braking import Braking

_TINY = 1e-12


class PeerStates(NamedTuple):
    """The fleet as last heard of. A UAV that was never heard could be anywhere, and its age is inf."""

    position_m: Array  # [batch, uav, 3]
    velocity_mps: Array  # [batch, uav, 3]
    age_s: Array  # [batch, uav]


class HalfSpaces(NamedTuple):
    outward: Array  # [batch, own, wall, 3] unit vectors
    room_m: Array  # [batch, own, wall] from the UAV to the wall; negative beyond it

    def along(self, vector: Array) -> Array:
        """[batch, own, wall] the part of a vector [batch, own, 3] that points at each wall."""
        return np.einsum("...wi,...i->...w", self.outward, vector)

    def plus(self, other: "HalfSpaces") -> "HalfSpaces":
        return HalfSpaces._make(np.concatenate(parts, axis=2) for parts in zip(self, other, strict=True))


def fence_walls(braking: Braking, position_m: Array) -> HalfSpaces:
    fence = fence_through(braking.scenario.fence_m)
    room_m = fence.room_m(position_m) - braking.margin_m
    outward = np.zeros((*room_m.shape, 3))
    outward[..., :2] = fence.outward
    return HalfSpaces(outward, room_m)


def peer_walls(braking: Braking, traffic: PeerStates, own: Array) -> tuple[HalfSpaces, Array] | None:
    """The walls of the UAVs `own`, and [batch, own] who is in a silent peer's zone. None if all are far.

    A silent peer takes no part, so the whole ball that it may have coasted into is kept out of.
    """
    apart_m, is_peer = braking.apart_m, own[:, None] != np.arange(traffic.age_s.shape[1])
    offset_m = traffic.position_m[:, None] - traffic.position_m[:, own, None]
    speed_mps = length(traffic.velocity_mps)
    fastest_mps = max(speed_mps.max(), braking.top_speed_mps)
    if not ((length(offset_m) < apart_m + 5 * braking.coasting_m(fastest_mps) + 1) & is_peer).any():
        return None

    silent = traffic.age_s > braking.fresh_s
    path_s = np.where(silent, 0, braking.stopping_s(speed_mps) + traffic.age_s)
    path_m = traffic.velocity_mps * path_s[..., None]
    own_path_m, peer_path_m = path_m[:, own, None], path_m[:, None]
    between_m = _shortest_link_m(own_path_m, offset_m, peer_path_m)
    outward = between_m / (length(between_m)[..., None] + _TINY)
    used_m = row_sum(outward * own_path_m).clip(0, None)
    peer_m = row_sum(outward * offset_m) + row_sum(outward * peer_path_m).clip(None, 0)
    spare_m = peer_m - used_m - apart_m - (silent * braking.coasting_m(speed_mps))[:, None]
    room_m = used_m + spare_m.clip(0, None) * np.where(silent, 1, 0.5)[:, None]
    # Paths that cross have no plane between them, and braking is all that is left.
    crossed = length(between_m) < _TINY**0.5 * np.sign(apart_m)
    trapped = ((silent[:, None] & (spare_m < 0) | crossed) & is_peer).any(-1)
    return HalfSpaces(outward, np.where(is_peer & (apart_m > 0), room_m, np.inf)), trapped


def _shortest_link_m(first_m: Array, offset_m: Array, second_m: Array) -> Array:
    """From the segment that runs from 0 to `first_m`, to the one from `offset_m` along `second_m`."""
    first2, second2 = row_sum(first_m * first_m) + _TINY, row_sum(second_m * second_m) + _TINY
    both = row_sum(first_m * second_m)
    on_first, on_second = row_sum(first_m * offset_m), row_sum(second_m * offset_m)
    skew = (first2 * second2 - both * both).clip(_TINY**3, None)
    along_first = ((on_first * second2 - both * on_second) / skew).clip(0, 1)
    along_second = ((along_first * both - on_second) / second2).clip(0, 1)
    along_first = ((along_second * both + on_first) / first2).clip(0, 1)
    return offset_m + along_second[..., None] * second_m - along_first[..., None] * first_m
