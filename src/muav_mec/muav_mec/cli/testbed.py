"""Serve real tasks on this computer, and print the measured metrics beside the simulator's prediction."""

import argparse
import sys
import tempfile
from pathlib import Path

from muav_mec.cli import common, flying
from muav_mec.config.arguments import SeedArgument
from muav_mec.errors import InputError
from muav_mec.resources import CONFIG_DIR

_LONGEST_S = 3600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fleet",
        type=Path,
        default=CONFIG_DIR / "fleets" / "testbed.yaml",
        metavar="F",
        help="a fleet file with services; the load is for the first (default: config/fleets/testbed.yaml)",
    )
    parser.add_argument(
        "--load",
        type=float,
        default=1.0,
        metavar="L",
        help="the offered cycles over those that the CPUs have; 0 to post tasks yourself (default: 1)",
    )
    parser.add_argument(
        "--seconds", type=float, default=30.0, metavar="T", help="for how long tasks arrive (default: 30)"
    )
    common.add_options(parser, SeedArgument)
    parser.add_argument("--rviz", action="store_true", help="open RViz (needs an installed ROS 2)")
    common.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    if not args.load >= 0:
        raise InputError(f"load: give a number from 0 up, not {args.load:g}")
    if not 0 < args.seconds <= _LONGEST_S:
        raise InputError(f"seconds: give more than 0 and at most {_LONGEST_S}, not {args.seconds:g}")
    flying.require_ros()
    from muav_mec.ros.bringup.supervisor import Supervisor
    from muav_mec.ros.bringup.testbed import Testbed

    with tempfile.TemporaryDirectory(prefix="muav_mec_") as folder:
        testbed = Testbed(args.fleet, Path(folder), args.load, args.seconds, args.seed, args.rviz)

        def finish(supervisor: Supervisor) -> None:
            supervisor.finish_job()
            common.print_metrics(testbed.metrics(), args.json)
            sys.stdout.flush()

        return flying.supervise(args.command, testbed.programs, testbed.environment, finish)
