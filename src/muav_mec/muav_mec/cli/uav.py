"""Run one UAV's node on its companion computer."""

import argparse

from muav_mec.cli import flying


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flying.add_network_arguments(parser)
    parser.add_argument(
        "--id", type=flying.COUNT, required=True, metavar="K", help="its id in the fleet file"
    )
    parser.add_argument("--log", metavar="DIR", help="for flight logs (default: flights)")
    parser.add_argument("--seed", metavar="N", help="the ground station's, if this UAV is simulated")


def run(args: argparse.Namespace) -> int:
    from muav_mec.ros.bringup.field import describe_uav
    from muav_mec.ros.bringup.options import UavOptions

    return flying.fly(UavOptions, describe_uav, args)
