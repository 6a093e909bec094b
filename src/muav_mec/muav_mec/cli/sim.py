"""Fly one episode on ROS 2, a process for each node, and print its metrics."""

import argparse
import shlex

from muav_mec.cli import common, flying


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_scenario_arguments(parser)
    parser.add_argument("--policy", metavar="P", help=common.POLICY_HELP)
    parser.add_argument(
        "--lockstep", action="store_true", help="as fast as the nodes answer, not in real time"
    )
    parser.add_argument(
        "--slots",
        type=flying.COUNT,
        metavar="N",
        help="slots to fly; 0 until Ctrl-C (default: the scenario's)",
    )
    parser.add_argument(
        "--uavs",
        type=common.whole_number(1, 2**31),
        metavar="N",
        help="number of UAVs (default: the scenario's)",
    )
    flying.add_watching_arguments(parser)
    parser.add_argument("--record", metavar="DIR", help="record a rosbag in DIR (needs an installed ROS 2)")


def run(args: argparse.Namespace) -> int:
    from muav_mec.ros.bringup.options import SimOptions
    from muav_mec.ros.bringup.simulation import describe_sim

    args.set = shlex.join(args.set)
    return flying.fly(SimOptions, describe_sim, args)
