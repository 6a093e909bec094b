"""What `sim`, `uav`, `ground` and `operate` share: their arguments, and running ROS 2 processes."""

import argparse
import importlib.util
import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from muav_mec.cli import common
from muav_mec.errors import InputError

if TYPE_CHECKING:
    from muav_mec.ros.bringup.options import OptionsT
    from muav_mec.ros.bringup.program import Program

COUNT = common.whole_number(0, 2**31)  # The scenario knows the real limits.


def add_fleet_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fleet", required=True, metavar="F", help="the fleet file")


def add_network_arguments(parser: argparse.ArgumentParser) -> None:
    add_fleet_argument(parser)
    parser.add_argument("--keystore", metavar="DIR", help="SROS 2's (default: ROS_SECURITY_KEYSTORE)")
    parser.add_argument(
        "--open", action="store_true", help="without SROS 2: anyone on the network can take part"
    )
    parser.add_argument("--discovery", metavar="D", help="subnet (default), or localhost for a rehearsal")


def add_watching_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_output_arguments(parser)
    parser.add_argument("--rviz", action="store_true", help="open RViz (needs an installed ROS 2)")
    parser.add_argument("--markers", action="store_true", help="publish markers and TF without opening RViz")
    parser.add_argument("--params-file", metavar="F", help="the nodes' settings, as a ROS parameter file")


def options_from(kind: "type[OptionsT]", args: argparse.Namespace) -> "OptionsT":
    from muav_mec.ros.bringup.options import parse_options

    return parse_options(kind, {name: getattr(args, name, None) for name in kind.model_fields})


def fly(
    kind: "type[OptionsT]",
    describe: "Callable[[OptionsT, Path], Sequence[Program]]",
    args: argparse.Namespace,
) -> int:
    """Run what `describe` makes of the arguments, and print the metrics that it leaves in its report."""
    from muav_mec.ros.bringup.supervisor import RunError, Supervisor

    options = options_from(kind, args)
    with tempfile.TemporaryDirectory(prefix="muav_mec_") as folder:
        report = Path(folder, "report.json")
        programs = describe(options, report)
        require_ros()
        try:
            with Supervisor(programs, options.environment()) as supervisor:
                supervisor.finish_job()
                if report.exists():  # After Ctrl-C too, for the slots that were flown.
                    common.print_metrics(json.loads(report.read_text()), args.json)
                    sys.stdout.flush()
                status = 128 + supervisor.stop.received if supervisor.stop.received else 0
                supervisor.wait_for_window()
        except RunError as error:
            print(f"muav-mec {args.command}: {error}", file=sys.stderr)
            return 1
    return status


def require_ros() -> None:
    for module in ("rclpy", "muav_mec_msgs", "transforms3d"):
        if importlib.util.find_spec(module) is None:
            raise InputError(
                f"needs ROS 2, and Python finds no {module}; use ./run in a clone, which sets it up, or "
                "build the clone with colcon on ROS 2 Jazzy and source install/setup.bash"
            )


def print_findings(findings: Sequence[tuple[str, bool, str]]) -> int:
    """A line for each subject, whether it is in order, and why. Returns the exit status."""
    width = max((len(subject) for subject, _, _ in findings), default=0)
    common.print_lines(
        f"{'ok  ' if good else 'FAIL'}  {name:<{width}}  {text}" for name, good, text in findings
    )
    return int(not all(good for _, good, _ in findings))
