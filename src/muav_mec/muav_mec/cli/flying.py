"""What the commands that use ROS 2 share: running its processes, and printing their results."""

import argparse
import importlib.util
import json
import shlex
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from muav_mec.cli import common
from muav_mec.config.arguments import options_of
from muav_mec.errors import InputError

if TYPE_CHECKING:
    from muav_mec.ros.bringup.options import Options
    from muav_mec.ros.bringup.program import Program
    from muav_mec.ros.bringup.supervisor import Supervisor

COUNT = common.whole_number(0, 2**31)  # The fleet file sets the real limit.


def options_from[OptionsT: "Options"](kind: type[OptionsT], args: argparse.Namespace) -> OptionsT:
    from muav_mec.ros.bringup.options import parse_options

    values = {name: getattr(args, name) for name in options_of(kind)}
    repeated = {name: shlex.join(value) for name, value in values.items() if isinstance(value, list)}
    return parse_options(kind, values | repeated)


def fly[OptionsT: "Options"](
    kind: type[OptionsT],
    describe: "Callable[[OptionsT, Path], Sequence[Program]]",
    args: argparse.Namespace,
) -> int:
    """Run what `describe` makes of the arguments, and print the metrics that it leaves in its report."""
    options = options_from(kind, args)
    with tempfile.TemporaryDirectory(prefix="muav_mec_") as folder:
        report = Path(folder, "report.json")
        programs = describe(options, report)
        require_ros()

        def finish(supervisor: "Supervisor") -> None:
            try:
                supervisor.finish_job()
            finally:
                if report.exists():  # After Ctrl-C too, and if the trace could not be written.
                    common.print_metrics(json.loads(report.read_text()), args.json)
                    sys.stdout.flush()

        return supervise(args.command, programs, options.environment(), finish)


def supervise(
    command: str,
    programs: "Sequence[Program]",
    environment: dict[str, str],
    finish: "Callable[[Supervisor], None]",
) -> int:
    """Run the programs until `finish` has returned and RViz is closed. Returns the exit status."""
    from muav_mec.ros.bringup.supervisor import RunError, Supervisor

    try:
        with Supervisor(programs, environment) as supervisor:
            finish(supervisor)
            status = 128 + supervisor.stop.received if supervisor.stop.received else 0
            supervisor.wait_for_gui()
    except RunError as error:
        print(f"muav-mec {command}: {error}", file=sys.stderr)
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
