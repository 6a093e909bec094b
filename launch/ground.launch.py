"""A flight's ground station: the ground server, the simulator and, with a display, RViz.

    ros2 launch muav_mec ground.launch.py fleet:=fleet.yaml keystore:=keys
    ros2 launch muav_mec ground.launch.py --show-args

The arguments are the fields of `GroundOptions`.
"""

from launch import LaunchDescription

from muav_mec.ros.bringup.field import describe_ground
from muav_mec.ros.bringup.launching import launch_description
from muav_mec.ros.bringup.options import GroundOptions


def generate_launch_description() -> LaunchDescription:
    return launch_description(GroundOptions, describe_ground)
