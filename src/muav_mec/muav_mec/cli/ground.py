"""Run a flight's ground station: the ground server and, unless a radio takes its place, the simulator."""

import argparse

from muav_mec.cli import common, flying
from muav_mec.config.arguments import GroundArguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_options(parser, GroundArguments)
    common.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from muav_mec.ros.bringup.field import describe_ground
    from muav_mec.ros.bringup.options import GroundOptions

    return flying.fly(GroundOptions, describe_ground, args)
