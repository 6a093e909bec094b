"""The pre-flight test of the fleet file, the policy, the timing, the services and the autopilot."""

import argparse
from pathlib import Path

from muav_mec.cli import common, flying
from muav_mec.config.arguments import FleetArgument
from muav_mec.errors import InputError
from muav_mec.serving.extra import require_modules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_options(parser, FleetArgument)
    parser.add_argument(
        "--id", type=flying.COUNT, metavar="K", help="only this UAV's autopilot (default: all)"
    )
    parser.add_argument(
        "--parameters",
        type=Path,
        metavar="F",
        help="write the changes that UAV K needs: .params for QGroundControl, .param for Mission Planner",
    )


def run(args: argparse.Namespace) -> int:
    from muav_mec.flight.parameter_file import check_parameter_file
    from muav_mec.flight.preflight import Finding, check_autopilot, check_timing
    from muav_mec.ros.bringup.parameters import ScenarioParameters
    from muav_mec.ros.bringup.simulation import check_policy

    config = ScenarioParameters.of_fleet(args.fleet).config()
    fleet, uavs = config.fleet, range(config.scenario.uavs.count)
    assert fleet is not None
    if args.id is not None and args.id not in uavs:
        raise InputError(f"{args.fleet}: has no UAV {args.id}; give 0 to {uavs[-1]}")
    if args.parameters:
        if args.id not in fleet.autopilots:
            raise InputError(
                "--parameters: the file is for one vehicle; name a UAV with an autopilot in --id"
            )
        check_parameter_file(args.parameters)
    findings = [
        Finding("fleet", True, f"{len(uavs)} UAVs, {len(fleet.autopilots)} with an autopilot"),
        Finding("policy", True, f"{config.policy} loads and decides"),
        *check_timing(check_policy(config)),
    ]
    if fleet.serving:
        require_modules()
        from muav_mec.serving.preflight import check_services

        findings += map(Finding._make, check_services(fleet.scenario, fleet.serving, args.id is not None))
    for uav in uavs if args.id is None else [args.id]:
        findings += check_autopilot(fleet, uav, args.parameters)
    return flying.print_findings(findings)
