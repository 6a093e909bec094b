"""Tell a flying fleet to steer or hold, clear a silent peer, swap the policy, or show the nodes' health."""

import argparse
import os
from pathlib import Path

from muav_mec.cli import common, flying
from muav_mec.config.arguments import NetworkArguments
from muav_mec.errors import InputError

_ACTIONS = {"status": None, "steer": None, "hold": None, "clear": "the silent peer's id", "swap": "a policy"}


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
        help="seconds to wait (default: 10)",
    )


def run(args: argparse.Namespace) -> int:
    from muav_mec.config.fleet_file import read_fleet_file
    from muav_mec.ros.bringup.options import FieldOptions
    from muav_mec.ros.bringup.permissions import OPERATOR
    from muav_mec.ros.bringup.security import prove_security

    if bool(needed := _ACTIONS[args.action]) != bool(args.argument):
        raise InputError(f"{args.action}: {f'needs {needed}' if needed else 'takes no argument'}")
    all_uavs = range(len(read_fleet_file(Path(args.fleet)).uavs))
    for uav in [*map(str, args.id or []), *[args.argument] * (args.action == "clear")]:
        if uav not in map(str, all_uavs):
            raise InputError(f"{args.fleet}: has no UAV {uav}; give 0 to {all_uavs[-1]}")
    variables = flying.options_from(FieldOptions, args).environment()
    flying.require_ros()
    prove_security(variables, OPERATOR)
    os.environ |= variables

    from muav_mec.ros.nodes.operator import operating

    with operating(args.id or list(all_uavs), args.wait) as operator:
        match args.action:
            case "status":
                answers = list(operator.status())
            case "clear":
                answers = list(operator.clear(int(args.argument)))
            case "swap":
                answers = list(operator.swap(args.argument))
            case action:
                answers = list(operator.steer(action == "steer"))
    return flying.print_findings(answers)
