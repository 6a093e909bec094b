"""Print the least-privilege SROS 2 policy file of a fleet."""

import argparse
from pathlib import Path

from muav_mec.cli import common
from muav_mec.config.arguments import FleetArgument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_options(parser, FleetArgument)


def run(args: argparse.Namespace) -> int:
    from muav_mec.config.fleet_file import load_fleet
    from muav_mec.ros.bringup.permissions import policy_xml

    common.print_lines([policy_xml(load_fleet(Path(args.fleet)))])
    return 0
