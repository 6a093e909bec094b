"""Run one UAV's node on its companion computer."""

import argparse

from muav_mec.cli import common, flying
from muav_mec.config.arguments import UavArguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_options(parser, UavArguments)


def run(args: argparse.Namespace) -> int:
    from muav_mec.ros.bringup.field import describe_uav
    from muav_mec.ros.bringup.options import UavOptions

    return flying.fly(UavOptions, describe_uav, args)
