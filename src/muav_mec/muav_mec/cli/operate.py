"""Give a fleet its orders, from take-off to landing, or show its state."""

import argparse
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from muav_mec.cli import common, flying
from muav_mec.config.arguments import NetworkArguments
from muav_mec.errors import InputError
from muav_mec.flight.orders import Word

if TYPE_CHECKING:
    from muav_mec.ros.nodes.operator import Operator

_ACTIONS = {
    "status": None,
    **dict.fromkeys(map(str, Word)),
    "clear": "the silent peer's id",
    "swap": "a policy",
}
_CLEAR_SCREEN = "\x1b[H\x1b[J"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=_ACTIONS)
    parser.add_argument(
        "argument",
        nargs="?",
        metavar="X",
        help="clear: a peer's id; swap: a model's name, or a file on the UAVs",
    )
    common.add_options(parser, NetworkArguments)
    parser.add_argument(
        "--id", type=flying.COUNT, action="append", metavar="K", help="only this UAV; may repeat"
    )
    parser.add_argument(
        "--wait",
        type=common.whole_number(1, 600),
        default=10,
        metavar="T",
        help="seconds to wait for a UAV that does not answer (default: 10)",
    )
    parser.add_argument("--watch", action="store_true", help="status: a live table, until Ctrl-C")


def run(args: argparse.Namespace) -> int:
    from muav_mec.config.fleet_file import read_fleet_file
    from muav_mec.ros.bringup.options import FieldOptions
    from muav_mec.ros.bringup.permissions import OPERATOR
    from muav_mec.ros.bringup.security import prove_security

    if bool(needed := _ACTIONS[args.action]) != bool(args.argument):
        raise InputError(f"{args.action}: {f'needs {needed}' if needed else 'takes no argument'}")
    if args.watch and args.action != "status":
        raise InputError(f"{args.action}: takes no --watch; run status --watch in another terminal")
    if args.action == Word.RESUME and not args.id:
        raise InputError("resume: takes a vehicle from its pilot, so name each one with --id")
    all_uavs = range(len(read_fleet_file(Path(args.fleet)).uavs))
    for uav in [*map(str, args.id or []), *[args.argument] * (args.action == "clear")]:
        if uav not in map(str, all_uavs):
            raise InputError(f"{args.fleet}: has no UAV {uav}; give 0 to {all_uavs[-1]}")
    uavs = sorted(set(args.id or all_uavs))
    if args.action == "clear" and uavs == [int(args.argument)]:
        raise InputError(f"clear: goes to the peers of UAV {uavs[0]}; name them in --id, or leave --id out")
    options = flying.options_from(FieldOptions, args)
    variables = options.environment()
    flying.require_ros()
    prove_security(variables, OPERATOR)
    os.environ |= variables

    from muav_mec.ros.nodes.operator import operating

    with operating(uavs, args.wait, options.namespace) as operator:
        match args.action:
            case "status" if args.watch:
                _watch(operator)
            case "status":
                answers = list(operator.status())
            case "clear":
                answers = list(operator.clear(int(args.argument)))
            case "swap":
                answers = list(operator.swap(args.argument))
            case action:
                answers = list(operator.order(Word(action), operator.names, _tell_progress))
    return flying.print_findings(answers)


def _tell_progress(name: str, text: str) -> None:
    print(f"...   {name}  {text}", file=sys.stderr)


def _watch(operator: "Operator") -> NoReturn:
    while True:
        operator.spin(1)
        heading = _CLEAR_SCREEN * sys.stdout.isatty() + time.strftime("%H:%M:%S")
        common.print_lines([heading, *common.aligned(operator.table()), ""])
        sys.stdout.flush()
