"""Rehearse a whole flight with simulated vehicles: take-off, the policy, faults and landing."""

import argparse
import json
import os
import shlex
import signal
import sys
import time
from pathlib import Path

from muav_mec.cli import common, flying
from muav_mec.errors import InputError
from muav_mec.resources import CONFIG_DIR

_MOST_UAVS = 8  # Their pads are in one row, and each is a process or two.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fleet",
        type=Path,
        default=CONFIG_DIR / "fleets" / "rehearsal.yaml",
        metavar="F",
        help="the fleet file, whose links are not used (default: three UAVs beside a no-fly zone)",
    )
    for name, program in (("arducopter", "bin/arducopter"), ("px4", "bin/px4")):
        parser.add_argument(
            f"--{name}",
            type=Path,
            metavar="PATH",
            help=f"fly this {program} in place of the built-in vehicle",
        )
    parser.add_argument(
        "--seconds",
        type=common.whole_number(0, 36_000),
        default=30,
        metavar="T",
        help="for how long the policy is flown (default: 30)",
    )
    parser.add_argument(
        "--wind",
        type=common.whole_number(0, 20),
        default=0,
        metavar="V",
        help="the wind from the west, in m/s (default: 0)",
    )
    parser.add_argument(
        "--fault", action="append", default=[], metavar="NAME", help="play this fault, or all; may repeat"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="a new or empty folder for the logs (default: one in flights/)",
    )


def run(args: argparse.Namespace) -> int:
    from muav_mec.flight.rehearsal.script import perform
    from muav_mec.flight.rehearsal.stage import RehearsalError

    faults, programs = _faults(args), [_program(args.arducopter), _program(args.px4)]
    flying.require_ros()
    folder = _new_folder(args.out or Path("flights", time.strftime("rehearsal_%Y%m%d_%H%M%S", time.gmtime())))
    from muav_mec.ros.bringup.rehearsal import rehearsing

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = 0
    with rehearsing(args.fleet, folder, args.wind, *programs) as stage:
        print(f"logs are in {folder}; to watch, run:\n  {_watch_command(folder)}", file=sys.stderr)
        try:
            stage.begin()
        except RehearsalError as error:
            return flying.print_findings([("start", False, str(error))])
        for name, passed, text in perform(stage, args.seconds, faults):
            status |= flying.print_findings([(f"{name:<12}", passed, text)])
            sys.stdout.flush()
    if (report := folder / "report.json").exists():
        common.print_metrics(json.loads(report.read_text()), as_json=False)
    return status


def _watch_command(folder: Path) -> str:
    command = common.own_command()
    network = f"--fleet {shlex.quote(str(folder / 'fleet.yaml'))} --open --discovery localhost"
    return f"{shlex.quote(command)} operate status --watch {network}"


def _faults(args: argparse.Namespace) -> list[str]:
    """The faults to play. It also refuses a fleet file that cannot be rehearsed, before anything starts."""
    from muav_mec.config.geofence import geofence_of
    from muav_mec.flight.rehearsal.plays import PLAYS, ROOM_M
    from muav_mec.flight.rehearsal.stage import pads_of
    from muav_mec.ros.bringup.parameters import ScenarioParameters

    for name in set(args.fault) - {"all", *PLAYS}:
        raise InputError(f"--fault: there is no {name!r:.30}; give all, or any of {', '.join(PLAYS)}")
    config = ScenarioParameters.of_fleet(str(args.fleet)).config()
    assert config.fleet is not None
    config.load_policy()
    if (uavs := config.scenario.uavs.count) > _MOST_UAVS:
        raise InputError(f"{args.fleet}: has {uavs} UAVs, and a rehearsal takes at most {_MOST_UAVS}")
    room_m = geofence_of(config.scenario).clearance_m(pads_of(config.fleet).mean(0))
    if args.fault and (uavs < 2 or room_m < ROOM_M):
        raise InputError(
            f"{args.fleet}: faults need two UAVs, and a place {ROOM_M:g} m from the fence and all zones"
        )
    return list(PLAYS) if "all" in args.fault else list(args.fault)


def _program(path: Path | None) -> Path | None:
    if path and not (path.is_file() and os.access(path, os.X_OK)):
        raise InputError(
            f"{path}: is no program; give the simulator's executable, in the bin folder of its build"
        )
    return path and path.resolve()


def _new_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder}: is not empty; give a new folder")
    except OSError as error:
        raise InputError(f"{folder}: cannot be made: {error.strerror}") from None
    return folder.absolute()
