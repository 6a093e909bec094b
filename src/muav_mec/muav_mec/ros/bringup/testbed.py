"""A fleet that serves real tasks on this computer's loopback, with simulated flight and a load generator."""

import json
import socket
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from muav_mec.config.fleet_file import load_serving, portable
from muav_mec.ros.bringup.field import describe_ground, describe_uav
from muav_mec.ros.bringup.isolation import isolated_environment
from muav_mec.ros.bringup.options import GroundOptions, UavOptions, parse_options
from muav_mec.ros.bringup.program import Program, Role
from muav_mec.serving.experiment import Experiment
from muav_mec.serving.keys import make_keys
from muav_mec.serving.load import Arrival

_LOOPBACK = "127.0.0.1"


class Testbed:
    """Whatever the fleet file names, it has ports and keys of its own, and reaches no autopilot."""

    def __init__(
        self, path: Path, folder: Path, load: float, seconds: float, seed: int, rviz: bool = False,
        extra: Sequence[Arrival] = (),
    ) -> None:  # fmt: skip
        scenario, serving = load_serving(path.absolute())
        uavs, fleet, self._report = range(scenario.uavs.count), folder / "fleet.yaml", folder / "report.json"
        broker, server, *gateways = _free_addresses(len(uavs) + 2)
        own = {"keys": str(folder / "keys"), "broker": broker, "server": server, "gateways": tuple(gateways)}
        serving = serving.model_copy(update=own)
        content = portable(path) | {
            "ros_domain_id": int(isolated_environment()["ROS_DOMAIN_ID"]),
            "uavs": [{"id": uav} for uav in uavs],
            "serving": serving.model_dump(exclude_none=True),
        }
        fleet.write_text(json.dumps(content, indent=1))
        self.experiment = Experiment(fleet, folder, load, seconds, seed, extra)
        make_keys(serving, scenario.devices.count)

        shared = {
            "fleet": str(fleet),
            "seed": seed,
            "open": True,
            "discovery": "localhost",
            "log_level": "warn",
        }
        ground = parse_options(GroundOptions, shared | {"rviz": rviz, "markers": rviz})
        programs = describe_ground(ground, self._report)
        for uav in uavs:
            programs += describe_uav(parse_options(UavOptions, shared | {"id": uav}))
        self.environment = ground.environment()
        self.programs = [each if each.is_viewer else replace(each, role=Role.WORKER) for each in programs]
        self.programs.append(Program("the load generator", Role.MAIN, self.experiment.command))

    def metrics(self) -> dict[str, float | None]:
        """Once the programs have ended."""
        report = json.loads(self._report.read_text()) if self._report.exists() else {}
        return self.experiment.metrics() | {"oversubscribed_slots": report.get("oversubscribed_slots")}


def _free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server((_LOOPBACK, 0))) for _ in range(count)]
        return [f"{_LOOPBACK}:{probe.getsockname()[1]}" for probe in probes]
