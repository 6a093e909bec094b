"""One UAV's node, on its companion computer.

    ros2 launch muav_mec uav.launch.py fleet:=fleet.yaml id:=0 keystore:=keys
    ros2 launch muav_mec uav.launch.py --show-args

The arguments are the fields of `UavOptions`.
"""

from launch import LaunchDescription

from muav_mec.ros.bringup.field import describe_uav
from muav_mec.ros.bringup.launching import launch_description
from muav_mec.ros.bringup.options import UavOptions


def generate_launch_description() -> LaunchDescription:
    return launch_description(UavOptions, describe_uav)
