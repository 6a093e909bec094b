"""Train MU-SAC in the trainer node, which publishes its progress and exports the policy.

    ros2 launch muav_mec train.launch.py scenario:=congested out:=runs/congested
    ros2 launch muav_mec train.launch.py --show-args

The arguments are the fields of `TrainOptions`.
"""

from launch import LaunchDescription

from muav_mec.ros.bringup.launching import launch_description
from muav_mec.ros.bringup.options import TrainOptions
from muav_mec.ros.bringup.training import describe_training


def generate_launch_description() -> LaunchDescription:
    return launch_description(TrainOptions, describe_training)
