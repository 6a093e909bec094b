"""Fly one episode on ROS 2, a process for each node, and print its metrics."""

import argparse
import shlex
import sys
import tempfile
from functools import partial
from pathlib import Path

from muav_mec.cli import common, flying
from muav_mec.config.arguments import SimArguments
from muav_mec.errors import InputError

_LAST_TRACE = Path("runs", "last_sim.npz")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_options(parser, SimArguments)
    common.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from muav_mec.ros.bringup.options import SimOptions
    from muav_mec.ros.bringup.simulation import describe_sim

    if args.json:  # For a script, which wants neither a file nor advice.
        return flying.fly(SimOptions, describe_sim, args)
    with tempfile.TemporaryDirectory(prefix="muav_mec_") as folder:
        spare = Path(folder, _LAST_TRACE.name)
        status = flying.fly(SimOptions, partial(describe_sim, spare_trace=str(spare)), args)
        if spare.exists():
            _keep(spare)
        elif args.trace and not status:
            _tell_how_to_plot(args.trace)
    return status


def _keep(trace: Path) -> None:
    from muav_mec.files import atomic_write

    try:
        _LAST_TRACE.parent.mkdir(exist_ok=True)
        with atomic_write(_LAST_TRACE) as stream:
            stream.write(trace.read_bytes())
    except (OSError, InputError):
        print(
            f"\n{_LAST_TRACE} cannot be written; for a picture of a run, give --trace FILE", file=sys.stderr
        )
    else:
        _tell_how_to_plot(str(_LAST_TRACE))


def _tell_how_to_plot(trace: str) -> None:
    command = common.own_command()
    print(f"\nFor a picture of this run: {shlex.join([command, 'plot', trace])}", file=sys.stderr)
