"""A UAV's attitude for odometry and TF. The model has point masses, so it follows from the velocity."""

import math

from geometry_msgs.msg import Quaternion
from transforms3d.euler import euler2mat
from transforms3d.quaternions import mat2quat

from muav_mec.config.airframe import Airframe
from muav_mec.model.arrays import Array


def attitude(velocity_mps: Array, airframe: Airframe) -> Array:
    """The rotation [3, 3] from body to map: nose along the track, and down as far as drag requires."""
    east_mps, north_mps = velocity_mps[:2]
    # What the rotors carry in hover, by momentum theory.
    weight_n = 2 * airframe.air_density_kg_m3 * airframe.rotor_disc_m2 * airframe.induced_speed_mps**2
    pitch = math.atan2(airframe.drag_kg_per_m * (east_mps**2 + north_mps**2), weight_n)
    rotation: Array = euler2mat(0.0, pitch, math.atan2(north_mps, east_mps))
    return rotation


def to_quaternion(rotation: Array) -> Quaternion:
    w, x, y, z = mat2quat(rotation).tolist()
    return Quaternion(x=x, y=y, z=z, w=w)
