"""The planner as a policy: it knows every gain, and decides everything on the ground server."""

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.records import Action, State
from muav_mec.model.workload import workload
from muav_mec.policy import fairness
from muav_mec.policy.baselines import steer
from muav_mec.policy.planner.placement import FluidModel, replan
from muav_mec.policy.planner.prices import Market, Prices
from muav_mec.policy.planner.rounds import plan_slot
from muav_mec.policy.proposal import Policy, Proposal

_REPLAN_SLOTS = 25  # Placement is searched in each of the first so many slots, then once in as many.
_MEMORY = 0.05  # Weight of the newest slot in the running share of tasks served.
_FAIRNESS = 0.85  # A lift for starved devices that just keeps Jain's index at 0.995 on `disaster`.


class PlannerPolicy(Policy):
    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self._tasks = workload(scenario)
        self._prices: Prices | None = None
        self._target_m: Array = None
        self._served_share: Array = None

    def grant(self, state: State, proposal: Proposal) -> Action:
        scenario = self.scenario
        worth = fairness.worth(fairness.lead(state.success_rate, state.slot * scenario.slot_s), _FAIRNESS)
        market = Market(scenario, self._tasks, state)
        action, self._prices = plan_slot(scenario, market, state, worth, self._prices)
        served_share = (action.association >= 0).mean(-1)
        if self._target_m is None:
            self._target_m, self._served_share = state.uav_position_m.astype(np.float32), served_share
        self._served_share += _MEMORY * (served_share - self._served_share)
        if state.slot < _REPLAN_SLOTS or state.slot % _REPLAN_SLOTS == 0:
            model = FluidModel(scenario, self._tasks, state, self._prices.uplink[:, 0, 0], self._served_share)
            self._target_m = replan(scenario, state, model, self._target_m)
        return action._replace(velocity_mps=steer(scenario, state, self._target_m))
