"""A UAV's attitude for odometry and TF. The model has point masses, so it follows from the velocity."""

import math

from geometry_msgs.msg import Quaternion
from transforms3d.euler import euler2mat
from transforms3d.quaternions import mat2quat

from muav_mec.model import energy
from muav_mec.model.arrays import Array

# The weight that the rotor carries in hover, by momentum theory: 20 N.
_WEIGHT_N = 2 * energy.AIR_DENSITY_KG_M3 * energy.ROTOR_DISC_M2 * energy.INDUCED_SPEED_MPS**2


def attitude(velocity_mps: Array) -> Array:
    """The rotation [3, 3] from body to map: nose along the track, and down as far as drag requires."""
    east_mps, north_mps = velocity_mps[:2]
    pitch = math.atan2(energy.DRAG_KG_PER_M * (east_mps**2 + north_mps**2), _WEIGHT_N)
    rotation: Array = euler2mat(0.0, pitch, math.atan2(north_mps, east_mps))
    return rotation


def to_quaternion(rotation: Array) -> Quaternion:
    w, x, y, z = mat2quat(rotation).tolist()
    return Quaternion(x=x, y=y, z=z, w=w)
