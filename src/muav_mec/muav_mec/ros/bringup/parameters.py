"""The nodes' ROS parameters. They need no ROS, so that they can be checked before any node starts.

A `Tuning` holds what a parameter file may set; the `Parameters` of the same node add what the launch sets.
"""

import shlex
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from muav_mec.config.arguments import (
    DeviceArgument,
    EpisodeArguments,
    JobArguments,
    ScenarioArguments,
    SeedArgument,
)
from muav_mec.config.fleet_file import load_fleet
from muav_mec.config.limits import MAX_UAVS
from muav_mec.config.schema import Section
from muav_mec.errors import InputError
from muav_mec.model.scenario import load_scenario
from muav_mec.resources import default_policy
from muav_mec.ros.bringup.run_config import RunConfig


class SeededScenario(ScenarioArguments, SeedArgument, Section):
    @property
    def overrides(self) -> list[str]:
        try:
            return shlex.split(self.set)
        except ValueError as error:
            raise InputError(f"set: {error}") from None


class EpisodeParameters(EpisodeArguments, SeededScenario):
    pass


class ScenarioParameters(EpisodeParameters):
    fleet: str = Field("", description="A fleet file, which then gives the scenario; empty in a simulation.")

    @classmethod
    def of_fleet(cls, fleet: str, seed: int = 0, slots: int = 0) -> Self:
        return cls.model_validate({"fleet": fleet, "seed": seed, "slots": slots})

    def config(self) -> RunConfig:
        fleet = load_fleet(Path(self.fleet)) if self.fleet else None
        scenario = fleet.scenario if fleet else load_scenario(self.scenario, self.overrides)
        if self.uavs and not fleet:
            scenario = scenario.with_fleet(self.uavs, self.scenario)
        if self.slots > 0:
            scenario = scenario.updated({"slots": self.slots}, self.fleet or self.scenario)
        policy = fleet.policy if fleet else default_policy(self.scenario)
        bare = scenario.model_copy(update={"faults": ()})
        return RunConfig(bare, scenario.faults, self.slots == 0, self.seed, policy, fleet)


class RunParameters(ScenarioParameters):
    run: int = Field(0, ge=0, lt=2**32, description="Messages of another run are dropped; 0 follows any.")
    start: Literal["active", "unconfigured"] = Field("active", description="The lifecycle's first state.")
    pacing: Literal["real_time", "lockstep"] = Field("real_time", description="real_time or lockstep.")


class PolicyParameters(RunParameters):
    policy: str = Field("", description="A policy's name or an ONNX file; empty for the scenario's own.")


class UavParameters(PolicyParameters):
    uav_id: int = Field(0, ge=0, lt=MAX_UAVS, description="The UAV's place in the fleet, from 0.")
    log: str = Field("flights", description="The folder for the flight logs of a UAV with an autopilot.")
    purpose: Literal["flight", "rehearsal"] = Field(
        "flight", description="flight; or rehearsal, where SIGUSR1 and SIGUSR2 turn the radio off and on."
    )


class SimulatorTuning(Section):
    patience_s: float = Field(60.0, gt=0, description="How long a slot may wait for every UAV.")
    # Two processes may meet at once, but often only at the other's next announcement, which comes every 3 s.
    discovery_s: float = Field(3.4, ge=0, le=60, description="Time to find subscribers before slot 0.")
    snapshot_hz: float = Field(10.0, gt=0, le=100, description="Snapshots in a second of wall time.")
    window_slots: int = Field(500, ge=1, le=100_000, description="Slots that an endless run's rates cover.")


class SimulatorParameters(SimulatorTuning, RunParameters):
    audience: str = Field("", description="Topics, between spaces, that need a subscriber before slot 0.")
    trace: str = Field("", description="File for the trace; empty for none.")
    report: str = Field("", description="File for the final metrics, as JSON; empty to print them.")


class ServerTuning(Section):
    proposal_wait: float = Field(
        0.6, gt=0, lt=1, description="Share of a slot for which the server waits for proposals or reports."
    )


class ServerParameters(ServerTuning, PolicyParameters):
    pass


class VisualizerTuning(Section):
    trail_points: int = Field(200, ge=2, le=5000, description="Length of a UAV's trail.")


class VisualizerParameters(VisualizerTuning, ScenarioParameters):
    pass


class JobParameters(JobArguments, SeededScenario):
    mode: Literal["start", "resume"] = Field("start", description="start, or resume the run in `out`.")


class TrainerTuning(DeviceArgument, Section):
    pass


class TrainerParameters(TrainerTuning, JobParameters):
    pass
