"""Fly one episode on ROS 2, a process for each node, and print its metrics."""

import argparse
import importlib.util
import json
import sys
import tempfile
from pathlib import Path

from muav_mec.cli import common
from muav_mec.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_scenario_arguments(parser)
    parser.add_argument("--policy", metavar="P", help=common.POLICY_HELP)
    parser.add_argument(
        "--lockstep", action="store_true", help="as fast as the nodes answer, not in real time"
    )
    count = common.whole_number(1, 2**31)  # The scenario knows the real limits.
    parser.add_argument("--slots", type=count, metavar="N", help="slots to fly (default: the scenario's)")
    parser.add_argument("--uavs", type=count, metavar="N", help="number of UAVs (default: the scenario's)")
    common.add_output_arguments(parser)
    parser.add_argument("--rviz", action="store_true", help="open RViz (needs an installed ROS 2)")
    parser.add_argument("--markers", action="store_true", help="publish markers and TF without opening RViz")
    parser.add_argument("--record", metavar="DIR", help="record a rosbag in DIR (needs an installed ROS 2)")
    parser.add_argument("--params-file", metavar="F", help="the nodes' settings, as a ROS parameter file")


def run(args: argparse.Namespace) -> int:
    from muav_mec.ros.fleet import describe_sim
    from muav_mec.ros.isolation import isolated_environment
    from muav_mec.ros.options import SimOptions, parse_options
    from muav_mec.ros.supervisor import RunError, Supervisor

    options = parse_options(SimOptions, {name: getattr(args, name, None) for name in SimOptions.model_fields})
    with tempfile.TemporaryDirectory(prefix="muav_mec_") as folder:
        report = Path(folder, "report.json")
        programs = describe_sim(options, report)
        _require_ros()
        try:
            with Supervisor(programs, isolated_environment()) as supervisor:
                supervisor.finish_job()
                if report.exists():  # After Ctrl-C too, for the slots that were flown.
                    common.print_metrics(json.loads(report.read_text()), args.json)
                    sys.stdout.flush()
                status = 128 + supervisor.stop.received if supervisor.stop.received else 0
                supervisor.wait_for_window()
        except RunError as error:
            print(f"muav-mec sim: {error}", file=sys.stderr)
            return 1
    return status


def _require_ros() -> None:
    for module in ("rclpy", "muav_mec_msgs", "transforms3d"):
        if importlib.util.find_spec(module) is None:
            raise InputError(
                f"needs ROS 2, and Python finds no {module}; use ./run sim in a clone, which sets it up, or "
                "build the clone with colcon on ROS 2 Jazzy and source install/setup.bash"
            )
