"""Print the least-privilege SROS 2 policy file of a fleet."""

import argparse
from pathlib import Path

from muav_mec.cli import common, flying
from muav_mec.config.arguments import FleetArgument, NamespaceArgument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_options(parser, FleetArgument, NamespaceArgument)


def run(args: argparse.Namespace) -> int:
    from muav_mec.config.fleet_file import load_fleet
    from muav_mec.ros.bringup.options import Options
    from muav_mec.ros.bringup.permissions import policy_xml

    namespace = flying.options_from(Options, args).namespace
    common.print_lines([policy_xml(load_fleet(Path(args.fleet)), namespace)])
    return 0
