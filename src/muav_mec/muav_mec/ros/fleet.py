"""The processes of a run, described once. The launch files and `muav-mec sim` both start this description.

Describing a run checks all its input, so that bad input starts nothing.
"""

import json
import os
import secrets
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from muav_mec.errors import InputError
from muav_mec.files import check_writable
from muav_mec.model.luck import episode_seeds
from muav_mec.model.trace import Trace
from muav_mec.policy.catalog import default_policy, load_policy
from muav_mec.resources import CONFIG_DIR
from muav_mec.ros import topics
from muav_mec.ros.options import Options, SimOptions
from muav_mec.ros.parameters import (
    ScenarioParameters,
    ServerTuning,
    SimulatorTuning,
    VisualizerTuning,
    read_tunings,
)

RVIZ_CONFIG = CONFIG_DIR / "rviz" / "sim.rviz"

# Ends a process when its parent dies. `ros2 launch` would leave orphans on SIGTERM, and anything on SIGKILL.
_TIED_TO_PARENT = ("setpriv", "--pdeathsig", "TERM")
_LOW_PRIORITY = ("nice", "-n", "15")


class Role(Enum):
    LEAD = auto()  # Does the job: the run is over when it ends.
    CREW = auto()  # Must last as long as the lead.
    PAINTER = auto()  # The same, but it yields the CPU to the control loop.
    WINDOW = auto()  # Yields the CPU too. It stays open after the job, and closing it ends the run.


@dataclass(frozen=True)
class Program:
    name: str  # As messages about it call it.
    role: Role
    executable: str
    arguments: tuple[str, ...]
    is_our_node: bool = True  # If not, the executable is on the PATH.

    @property
    def prefix(self) -> tuple[str, ...]:
        return _TIED_TO_PARENT + (_LOW_PRIORITY if self.role in (Role.PAINTER, Role.WINDOW) else ())

    def fault(self, status: int) -> str | None:
        """What went wrong if the program ended with `status` without being told to; None if nothing did."""
        if status == 0 and self.role in (Role.LEAD, Role.WINDOW):
            return None
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return f"{self.name} {how} before the run was over"


def describe_sim(options: SimOptions, report: Path | None = None) -> list[Program]:
    """One episode. The simulator writes its final metrics to `report`, or else prints them."""
    scenario = options.load_scenario()
    policy = options.policy or default_policy(options.scenario)
    load_policy(policy, scenario, episode_seeds(options.seed, 1))
    if options.trace:
        Trace(Path(options.trace), scenario)
    tunings = read_tunings(
        Path(options.params_file),
        {"simulator": SimulatorTuning, "ground_server": ServerTuning, "visualizer": VisualizerTuning},
    )
    windows, recorders = _rviz(options), _recorder(options)
    draws = options.markers or bool(windows)

    episode = options.model_dump(include=set(ScenarioParameters.model_fields))
    run = episode | {"run": secrets.randbits(32)}
    deciding = run | {"policy": policy}
    # Slot 0 waits for those who watch, or a short run would be over before they found it.
    audience = [topics.SNAPSHOT] * draws + [topics.OUTCOME] * bool(recorders)
    simulating = run | {
        "pacing": "lockstep" if options.lockstep else "real_time",
        "audience": " ".join(audience),
        "trace": options.trace,
        "report": str(report or ""),
    }
    programs = [
        _node(options, "simulator", Role.LEAD, simulating | tunings["simulator"]),
        _node(options, "ground_server", Role.CREW, deciding | tunings["ground_server"]),
        *(
            _node(options, "uav", Role.CREW, deciding | {"uav_id": uav}, topics.uav_name(uav))
            for uav in range(scenario.uavs.count)
        ),
    ]
    if draws:
        programs.append(_node(options, "visualizer", Role.PAINTER, episode | tunings["visualizer"]))
    return programs + recorders + windows


def _node(
    options: Options, executable: str, role: Role, parameters: Mapping[str, Any], namespace: str = ""
) -> Program:
    return Program(namespace or executable, role, executable, _ros_arguments(options, parameters, namespace))


def _ros_arguments(options: Options, parameters: Mapping[str, Any], namespace: str = "") -> tuple[str, ...]:
    arguments = ["--ros-args", "--log-level", options.log_level]
    if path := "/".join(filter(None, [options.namespace, namespace])):
        arguments += ["-r", f"__ns:=/{path}"]
    for name, value in parameters.items():
        # ROS reads a value as YAML. JSON is YAML, and keeps a file called 123 a string.
        arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return tuple(arguments)


def _rviz(options: SimOptions) -> list[Program]:
    if not shutil.which("rviz2"):
        obstacle = "rviz2 is not on the PATH; install ROS 2 Jazzy with RViz and source it"
    elif not os.environ.get("DISPLAY"):  # Under Wayland too, RViz draws through X.
        obstacle = "there is no display; set DISPLAY, or run without RViz"
    else:
        obstacle = None
    if options.rviz is True and obstacle:
        raise InputError(f"rviz: {obstacle}")
    if obstacle or not options.rviz:
        return []
    arguments = ("-d", str(RVIZ_CONFIG), *_ros_arguments(options, {"use_sim_time": True}))
    return [Program("rviz", Role.WINDOW, "rviz2", arguments, is_our_node=False)]


def _recorder(options: Options) -> list[Program]:
    if not options.record:
        return []
    folder = Path(options.record)
    if folder.exists():
        raise InputError(f"record: {folder} exists already; name a new folder for the bag")
    check_writable(folder)
    if not shutil.which("ros2"):
        raise InputError("record: ros2 is not on the PATH; install ROS 2 Jazzy with rosbag2 and source it")
    arguments = ("bag", "record", "--all", "--output", str(folder.absolute()))
    return [Program("recorder", Role.CREW, "ros2", arguments, is_our_node=False)]
