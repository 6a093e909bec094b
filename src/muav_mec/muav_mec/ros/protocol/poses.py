"""Between a vehicle's pose and its message."""

import math

import numpy as np
from geometry_msgs.msg import Point, Vector3
from muav_mec_msgs import msg

from muav_mec.flight.peers import Pose
from muav_mec.ros.protocol.convert import from_xyz, to_xyz

_FLAGS = ("disarmed", "on_ground", "piloted", "queued")


def to_message(pose: Pose, age_s: float, battery_j: float) -> msg.Vehicle:
    return msg.Vehicle(
        position_m=to_xyz(Point, pose.position_m),
        velocity_mps=to_xyz(Vector3, pose.velocity_mps),
        battery_j=battery_j,
        age_s=age_s,
        doubt_m=float(pose.doubt_m),
        claim_m=[float(value) for value in pose.claim_m or ()],
        hears=pose.hears,
        **{name: bool(getattr(pose, name)) for name in _FLAGS},
    )


def from_message(message: msg.Vehicle, uavs: int) -> Pose | None:
    """None if it is malformed, or of a fleet of another size."""
    position_m, velocity_mps, claim_m = (
        from_xyz(message.position_m),
        from_xyz(message.velocity_mps),
        message.claim_m,
    )
    is_finite = math.isfinite(sum((*position_m, *velocity_mps, *claim_m, message.age_s, message.doubt_m)))
    is_sized = len(claim_m) in (0, 2) and len(message.hears) == uavs
    if not (is_finite and is_sized and min(message.age_s, message.doubt_m) >= 0):
        return None
    return Pose(
        np.array(position_m),
        np.array(velocity_mps),
        doubt_m=message.doubt_m,
        claim_m=(claim_m[0], claim_m[1]) if claim_m else None,
        hears=tuple(message.hears),
        **{name: getattr(message, name) for name in _FLAGS},
    )
