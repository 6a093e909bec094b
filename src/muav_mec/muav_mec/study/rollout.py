"""The one step that `evaluate`, training, the environments and the simulator node all take."""

from typing import TYPE_CHECKING

import numpy as np

from muav_mec.allocation.leases import FleetLeases
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Floats2
from muav_mec.model.luck import Seeds
from muav_mec.model.records import Action, Outcome, State
from muav_mec.model.simulator import Simulator
from muav_mec.safety.braking import Margins
from muav_mec.safety.filter import SafetyFilter
from muav_mec.safety.half_spaces import PeerStates

if TYPE_CHECKING:
    from muav_mec.safety.turnaround import Turnaround


class Rollout:
    """A batch of episodes. Policies decide from `state`, which the fleet has measured; physics uses `truth`.

    With `leases` the protocol runs here, and with `safety` the filter does. On ROS 2 the nodes run both.
    In a mission, which lasts `mission_s` and may be endless, UAVs land for fresh batteries. The filter then
    always runs here, as it flies them home and keeps the air over those that have landed clear.
    """

    def __init__(
        self,
        scenario: Scenario,
        seeds: Seeds,
        *,
        leases: bool = False,
        safety: bool = False,
        mission_s: float | None = None,
    ) -> None:
        self.simulator = Simulator(scenario, seeds)
        start_m = self.simulator.state.uav_position_m
        self._leases = FleetLeases(scenario, len(seeds)) if leases else None
        self._safety = SafetyFilter(scenario, Margins(), start_m) if safety or mission_s else None
        self.turnaround: Turnaround | None = None
        if mission_s and self._safety:
            from muav_mec.safety import turnaround  # With a kernel, which only a mission needs.

            self.turnaround = turnaround.Turnaround(scenario, self._safety, start_m, mission_s)
        self._no_age_s = np.zeros(start_m.shape[:2])
        self._begin_slot()

    @property
    def done(self) -> bool:
        return self.simulator.done

    @property
    def state(self) -> State:
        return self._leased or self.simulator.state

    @property
    def truth(self) -> State:
        return self.simulator.truth.with_leases(self.state.lease_holder, self.state.lease_hz)

    def step(self, action: Action, bid: Floats2 | None = None) -> Outcome:
        """Under leases, the UAVs report their proposals' `bid`."""
        state = self.state
        if self._leases:
            assert bid is not None
            self._leases.end_slot(state, bid)
        if self._safety:
            fleet = PeerStates(state.uav_position_m, state.uav_velocity_mps, self._no_age_s)
            if self.turnaround:
                fleet = self.turnaround.keeping_their_places(fleet)
            safe_mps = self._safety.step(fleet, state.uav_battery_j, action.velocity_mps)
            action = action._replace(velocity_mps=safe_mps)
        outcome = self.simulator.step(action)
        if self.turnaround:
            self.turnaround.step(self.simulator)
        self._begin_slot()
        return outcome

    def _begin_slot(self) -> None:
        self._leased = self._leases.begin_slot(self.simulator.state) if self._leases else None
