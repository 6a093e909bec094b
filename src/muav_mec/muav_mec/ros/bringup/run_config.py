"""What every node of a run must agree on, resolved from its parameters. It needs no ROS."""

from pathlib import Path
from typing import NamedTuple

from muav_mec.config.faults import Fault
from muav_mec.config.fleet_file import Fleet
from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError
from muav_mec.model.luck import episode_seeds
from muav_mec.policy.base import CENTRAL, Policy
from muav_mec.policy.catalog import load_policy
from muav_mec.safety.braking import Margins, in_flight
from muav_mec.study.trace import Trace


class RunConfig(NamedTuple):
    scenario: Scenario  # Without its faults, which the nodes play.
    faults: tuple[Fault, ...]
    endless: bool  # Then the scenario's slots are the period for which the devices' batteries must last.
    seed: int
    policy: str  # The default, for a node whose parameter names none.
    fleet: Fleet | None  # None in a simulation.

    @property
    def margins(self) -> Margins:
        return in_flight(self.fleet.file.limits) if self.fleet else Margins()

    def load_policy(self, name: str = "") -> Policy:
        policy = load_policy(name or self.policy, self.scenario, episode_seeds(self.seed, 1))
        if policy.mapping == CENTRAL and self.fleet and self.fleet.autopilots:
            raise InputError(
                f"policy: {name or self.policy} steers from the ground server, and no message may steer a "
                "real vehicle; give a shipped model's name or an ONNX file"
            )
        return policy

    def open_trace(self, name: str) -> Trace | None:
        if name and self.fleet and self.fleet.serving:
            raise InputError(f"{name}: a trace is of simulated tasks; record the topic outcome instead")
        if name and self.endless:
            raise InputError(f"{name}: a trace is kept in memory until the last slot; give a number of slots")
        return Trace(Path(name), self.scenario) if name else None
