"""The planner as a policy: it is told every gain, and decides everything on the ground server."""

import numpy as np

from muav_mec.compiled import kernel
from muav_mec.config.scenario import Scenario
from muav_mec.config.stretched import stretched_slots
from muav_mec.model.arrays import Doubles1, Doubles3, Floats3, Ints2
from muav_mec.model.mobility import steer
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.records import UNSERVED, Action, State, blank_action
from muav_mec.model.vectors import store, vector
from muav_mec.model.workload import mean_tasks
from muav_mec.policy.base import CENTRAL, Policy
from muav_mec.policy.planner.placement import replan
from muav_mec.policy.planner.prices import Prices
from muav_mec.policy.planner.rounds import plan_slot
from muav_mec.policy.proposal import Proposal, blank_rows
from muav_mec.policy.stations import looking_ahead

_REPLAN_SLOTS = 25  # Placement is searched in each of the first so many slots, then once in as many.
_MEMORY = 0.05  # Weight of the newest slot in the running share of devices served.


class PlannerPolicy(Policy):
    mapping = CENTRAL

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self._tasks, self._prices = mean_tasks(scenario), np.zeros((0, 0), Prices.dtype)

    def decide(self, state: State, uav: int | None = None) -> Proposal:
        return blank_rows(state, uav)

    def grant(self, state: State, proposal: Proposal, uav: int = 0, delay_s: float = 0.0) -> Action:
        p, shape = parameters(self.scenario), state.gain.shape
        if is_first := not self._prices.size:
            self._prices, self._targets_m = np.zeros(shape[:2], Prices.dtype), state.uav_position_m.copy()
        action = blank_action(*shape)
        plan_slot(shape, p, state, self._tasks, self._prices, blank_rows(state, None), action)
        if is_first:
            self._served_share = (action.association != UNSERVED).mean(-1)
        if state.slot < _REPLAN_SLOTS or state.slot % stretched_slots(self.scenario, _REPLAN_SLOTS) == 0:
            replan(
                p,
                looking_ahead(p, state),
                self._tasks,
                self._prices["uplink"][:, 0].copy(),
                self._served_share,
                self._targets_m,
            )
        here_m, served = state.uav_position_m, action.association
        _follow(shape[:2], p, here_m, self._targets_m, action.velocity_mps, served, self._served_share)
        return action


@kernel(nanoseconds=0)
def _follow(
    episode: int,
    p: Parameters,
    position_m: Doubles3,
    targets_m: Doubles3,
    velocity_mps: Floats3,
    association: Ints2,
    served_share: Doubles1,
) -> None:
    """Steer to the targets, and note the share of devices served."""
    for uav in range(position_m.shape[1]):
        store(
            velocity_mps[episode, uav],
            steer(p, vector(position_m[episode, uav]), vector(targets_m[episode, uav])),
        )
    served_share[episode] *= 1 - _MEMORY
    for uav in association[episode]:
        served_share[episode] += _MEMORY * (uav != UNSERVED) / association.shape[1]
