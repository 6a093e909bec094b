"""The arguments that commands share with launch files and nodes, each declared once.

These are plain classes, as importing pydantic would make --help three times as slow. `cli.common.add_options`
turns one into command-line options. A pydantic model that inherits from one gains its fields, with their
limits and descriptions, and that is how they become launch arguments and ROS parameters.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

from muav_mec.config.limits import MAX_SLOTS, MAX_UAVS
from muav_mec.resources import CONFIG_DIR

MAX_INTEGER = 2**63 - 1  # The largest that a ROS parameter holds.
POLICY_HELP = (
    "heuristic, lyapunov, planner, prior, nearest, local, random, a shipped model's name, an ONNX file or "
    "FILE.py:NAME (default: the scenario's own model, or else general)"
)


def option(default: object, metavar: str | None, description: str, **rules: object) -> Any:
    """An option with no `metavar` is a flag, which is off on the command line unless it is given.

    `rules` are pydantic's limits, such as `ge` and `le`, and three for the command line alone: `required`,
    `repeated`, and `lowest` for the smallest whole number that may be typed.
    """
    return dataclasses.field(
        default=default, metadata={"metavar": metavar, "description": description, **rules}
    )


def options_of(kind: type) -> Mapping[str, "dataclasses.Field[Any]"]:
    return {
        name: value
        for base in kind.__mro__
        for name, value in vars(base).items()
        if isinstance(value, dataclasses.Field)
    }


class SeedArgument:
    seed: int = option(0, "N", "seed of all that is drawn at random (default: 0)", ge=0, le=MAX_INTEGER)


class ScenarioArguments:
    scenario: str = option("paper", "S", "a built-in name or a YAML file (default: paper)")
    set: str = option(
        "",
        "KEY=VALUE",
        "override a scenario value, as in uavs.count=5; repeat it, or in a launch put spaces between them",
        repeated=True,
    )


class EpisodeArguments(ScenarioArguments, SeedArgument):
    uavs: int = option(0, "N", "number of UAVs (default: the scenario's)", ge=0, le=MAX_UAVS, lowest=1)
    slots: int = option(
        -1, "N", "slots to fly; 0 until Ctrl-C (default: the scenario's)", ge=-1, le=MAX_SLOTS
    )


class JobArguments(ScenarioArguments, SeedArgument):
    out: str = option(
        "", "DIR", "a new or empty folder; a launch makes one in runs/ if it is given none", required=True
    )
    settings: str = option("", "F", "the learner's settings, a YAML file (default: the scenario's recipe)")
    steps: int = option(
        0, "N", "gradient steps; such a run is reproducible (default: the settings')", ge=0, le=MAX_INTEGER
    )
    seconds: float = option(0.0, "T", "train for this long, however many steps that is", ge=0)


class DeviceArgument:
    device: str = option("cpu", "D", "cpu (default), cuda or cuda:N")


class TrainArguments(JobArguments, DeviceArgument):
    algorithm: str = option(
        "", "A", "mu-sac (default), td3, ppo, mu-sac-no-priors, mu-sac-no-model, or your own FILE.py:Class"
    )
    network: str = option("", "N", "set (default), flat for the paper's MLP, or FILE.py:Class")
    clock: str = option("", "C", "what --seconds counts: wall (default), or cpu")
    resume: bool = option(False, None, "continue the run in DIR")


class TraceArgument:
    trace: str = option("", "F", "store all that happened in this file (.npz)")


class RecordArgument:
    record: str = option("", "DIR", "record a rosbag in this new folder (needs an installed ROS 2)")


class FleetArgument:
    fleet: str = option("", "F", "the fleet file", required=True)


class NamespaceArgument:
    namespace: str = option("", "NS", "the ROS namespace of the fleet's nodes, topics and frames")


class LocalArguments(NamespaceArgument, RecordArgument):
    discovery: Literal["localhost", "subnet"] = option(
        "localhost", "D", "localhost (default), or subnet to let other machines see and reach the nodes"
    )


class NetworkArguments(FleetArgument, NamespaceArgument):
    keystore: str = option("", "DIR", "the SROS 2 keystore (default: ROS_SECURITY_KEYSTORE)")
    open: bool = option(False, None, "run without SROS 2, so that anyone on the network can take part")
    discovery: Literal["localhost", "subnet"] = option(
        "subnet", "D", "subnet (default), or localhost for a rehearsal"
    )


class SimulatorArguments(TraceArgument):
    rviz: bool | Literal["auto"] = option(
        "auto", None, "open RViz (needs an installed ROS 2); in a launch, auto opens it where it can run"
    )
    rviz_config: str = option("", "F", "your own RViz configuration (default: ours, fitted to the area)")
    markers: bool = option(True, None, "publish markers and TF even without RViz")
    params_file: str = option(
        str(CONFIG_DIR / "params" / "sim.yaml"), "F", "the nodes' settings, as a ROS parameter file"
    )


class SimArguments(EpisodeArguments, SimulatorArguments, LocalArguments):
    policy: str = option("", "P", POLICY_HELP)
    wait_for: str = option(
        "", "TOPIC", "hold slot 0 until this topic has a subscriber; repeat it, or put spaces", repeated=True
    )
    uav_processes: int = option(
        0,
        "N",
        "processes for the UAVs' nodes (default: one each, or one for each core above two UAVs to a core)",
        ge=0,
        lowest=1,
    )
    lockstep: bool = option(False, None, "run as fast as the nodes answer, not in real time")


class UavArguments(NetworkArguments, SeedArgument):
    id: int = option(-1, "K", "this UAV's id in the fleet file", required=True)
    log: str = option("flights", "DIR", "the folder for flight logs (default: flights)")


class GroundArguments(NetworkArguments, SimulatorArguments, SeedArgument):
    source: Literal["simulator", "radio"] = option(
        "simulator", "S", "where tasks and channels come from: simulator (default), or radio for your node"
    )
    slots: int = option(0, "N", "slots to fly (default: 0, until Ctrl-C)", ge=0, le=MAX_SLOTS)
