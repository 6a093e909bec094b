"""Between a vehicle's pose and its message."""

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


def from_message(message: msg.Vehicle) -> Pose:
    claim_m = message.claim_m
    return Pose(
        np.array(from_xyz(message.position_m)),
        np.array(from_xyz(message.velocity_mps)),
        doubt_m=message.doubt_m,
        claim_m=(claim_m[0], claim_m[1]) if claim_m else None,
        hears=tuple(message.hears),
        **{name: getattr(message, name) for name in _FLAGS},
    )
