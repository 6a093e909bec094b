"""Run a flight's ground station: the ground server and, unless a radio takes its place, the simulator."""

import argparse

from muav_mec.cli import flying


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flying.add_network_arguments(parser)
    parser.add_argument("--source", metavar="S", help="of tasks and channels: simulator (default) or radio")
    parser.add_argument(
        "--slots", type=flying.COUNT, metavar="N", help="slots to fly (default: 0, until Ctrl-C)"
    )
    parser.add_argument("--seed", metavar="N", help="of the simulator (default: 0)")
    flying.add_watching_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from muav_mec.ros.bringup.field import describe_ground
    from muav_mec.ros.bringup.options import GroundOptions

    return flying.fly(GroundOptions, describe_ground, args)
