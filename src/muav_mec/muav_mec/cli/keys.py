"""Make a fleet's TLS certificates and its devices' tokens, in the folder that the fleet file names."""

import argparse
from pathlib import Path

from muav_mec.cli import common
from muav_mec.config.arguments import FleetArgument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_options(parser, FleetArgument)


def run(args: argparse.Namespace) -> int:
    from muav_mec.config.fleet_file import load_serving
    from muav_mec.serving.keys import AUTHORITY, DIGESTS, GROUND, TOKENS, make_keys

    scenario, serving = load_serving(Path(args.fleet))
    make_keys(serving, scenario.devices.count)
    copies = [
        ["to UAV K", f"{AUTHORITY}, uav_K.pem, {DIGESTS}"],
        ["to the ground", f"{AUTHORITY}, {GROUND}.pem"],
        ["to a device", f"{AUTHORITY}, and its own token from {TOKENS}"],
    ]
    common.print_lines([f"The keys are in {serving.keys}. Copy only these:", *common.aligned(copies)])
    return 0
