"""Whose turn it is over pads that are closer together than the separation."""

import math
from collections.abc import Mapping

from muav_mec.flight.peers import Pose
from muav_mec.model.arrays import Array


def _near(position_m: Array, peers: Mapping[int, Pose], apart_m: float) -> dict[int, Pose]:
    return {
        peer: pose
        for peer, pose in peers.items()
        if math.dist(pose.position_m[:2], position_m[:2]) < apart_m + pose.doubt_m
    }


def goes_first(uav: int, pad_m: Array, peers: Mapping[int, Pose], apart_m: float) -> int | None:
    """A neighbour that takes off or lands before this UAV may claim the air over its pad."""
    for peer, pose in _near(pad_m, peers, apart_m).items():
        if (peer < uav) if pose.queued else (pose.claim_m or (pose.on_ground and not pose.disarmed)):
            return peer
    return None


def over_pad(top_m: Array, peers: Mapping[int, Pose], apart_m: float) -> int | None:
    """A peer in the air that is too near the climb to the point `top_m`."""
    for peer, pose in peers.items():
        nearest_m = (*top_m[:2], min(top_m[2], pose.position_m[2]))
        if not pose.on_ground and math.dist(pose.position_m, nearest_m) < apart_m + pose.doubt_m:
            return peer
    return None


def below(position_m: Array, peers: Mapping[int, Pose], apart_m: float) -> int | None:
    """A peer in the air that is too near the descent from here."""
    for peer, pose in _near(position_m, peers, apart_m).items():
        if not pose.on_ground and pose.position_m[2] < position_m[2]:
            return peer
    return None
