"""Fly one episode: the simulator, the ground server, a node for each UAV and, with a display, RViz.

    ros2 launch muav_mec sim.launch.py scenario:=congested uavs:=5 record:=flight_bag
    ros2 launch muav_mec sim.launch.py --show-args

The arguments are the fields of `SimOptions`.
"""

from launch import LaunchDescription

from muav_mec.ros.bringup.launching import launch_description
from muav_mec.ros.bringup.options import SimOptions
from muav_mec.ros.bringup.simulation import describe_sim


def generate_launch_description() -> LaunchDescription:
    return launch_description(SimOptions, describe_sim)
