"""The nodes' ROS parameters. They need no ROS, so that they can be checked before any node starts.

A `Tuning` holds what a parameter file may set; the `Parameters` of the same node add what the launch sets.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, create_model

from muav_mec.model.scenario import MAX_SLOTS, MAX_UAVS, Scenario, load_scenario
from muav_mec.model.schema import Section, read_yaml, validate


class SeededScenario(Section):
    scenario: str = Field("paper", description="A built-in scenario's name, or a YAML file.")
    # A ROS integer has 64 bits and a sign.
    seed: int = Field(0, ge=0, lt=2**63, description="Fixes everything that is drawn at random.")


class ScenarioParameters(SeededScenario):
    uavs: int = Field(0, ge=0, le=MAX_UAVS, description="Number of UAVs; 0 keeps the scenario's.")
    slots: int = Field(0, ge=0, le=MAX_SLOTS, description="Slots in an episode; 0 keeps the scenario's.")

    def load_scenario(self) -> Scenario:
        changes = {"uavs.count": self.uavs, "slots": self.slots}
        given = {key: value for key, value in changes.items() if value}
        return load_scenario(self.scenario).updated(given, self.scenario)


class RunParameters(ScenarioParameters):
    run: int = Field(0, ge=0, lt=2**32, description="Messages with another run number are dropped.")


class PolicyParameters(RunParameters):
    policy: str = Field("", description="A policy's name or an ONNX file; empty for the scenario's own.")


class UavParameters(PolicyParameters):
    uav_id: int = Field(0, ge=0, lt=MAX_UAVS, description="The UAV's place in the fleet, from 0.")


class SimulatorTuning(Section):
    patience_s: float = Field(60.0, gt=0, description="How long a slot may wait for every UAV.")
    snapshot_hz: float = Field(10.0, gt=0, le=100, description="Snapshots in a second of wall time.")


class SimulatorParameters(SimulatorTuning, RunParameters):
    pacing: Literal["real_time", "lockstep"] = Field("real_time", description="real_time or lockstep.")
    audience: str = Field("", description="Topics, between spaces, that need a subscriber before slot 0.")
    trace: str = Field("", description="File for the trace; empty for none.")
    report: str = Field("", description="File for the final metrics, as JSON; empty to print them.")


class ServerTuning(Section):
    proposal_wait: float = Field(0.6, gt=0, lt=1, description="Share of a slot given to the proposals.")


class ServerParameters(ServerTuning, PolicyParameters):
    pass


class VisualizerTuning(Section):
    trail_points: int = Field(200, ge=2, le=5000, description="Length of a UAV's trail.")


class VisualizerParameters(VisualizerTuning, ScenarioParameters):
    pass


class JobParameters(SeededScenario):
    out: str = Field("", description="A new or empty folder for the results; empty for a new one in runs/.")
    settings: str = Field("", description="The learner's settings, a YAML file; empty for the scenario's.")
    steps: int = Field(0, ge=0, lt=2**63, description="Gradient steps; 0 for the settings' own.")
    seconds: float = Field(0.0, ge=0, description="Train for this long instead; 0 for no such limit.")
    mode: Literal["start", "resume"] = Field("start", description="start, or resume the run in `out`.")


class TrainerTuning(Section):
    device: str = Field("cpu", description="cpu, cuda or cuda:N.")


class TrainerParameters(TrainerTuning, JobParameters):
    pass


def read_tunings(path: Path, kinds: Mapping[str, type[Section]]) -> dict[str, dict[str, Any]]:
    """The values that a ROS parameter file gives each node. ROS itself would ignore a mistyped key."""
    entries: dict[str, Any] = {
        f"/**/{node}": (create_model(node, __base__=Section, ros__parameters=(kind, ...)), None)
        for node, kind in kinds.items()
    }
    file = validate(create_model("File", __base__=Section, **entries), read_yaml(path), str(path))
    given = file.model_dump(exclude_unset=True)
    return {node: given.get(f"/**/{node}", {}).get("ros__parameters", {}) for node in kinds}
