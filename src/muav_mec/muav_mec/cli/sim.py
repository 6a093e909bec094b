"""Fly one episode on ROS 2, a process for each node, and print its metrics."""

import argparse

from muav_mec.cli import common, flying
from muav_mec.config.arguments import SimArguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_options(parser, SimArguments)
    common.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from muav_mec.ros.bringup.options import SimOptions
    from muav_mec.ros.bringup.simulation import describe_sim

    return flying.fly(SimOptions, describe_sim, args)
