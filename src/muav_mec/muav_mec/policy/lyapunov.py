"""Drift plus penalty, decided on each UAV.

Each slot serves the tasks that most reduce the queues' drift plus V times the number of failures. A device
has its real queue, a virtual one of the successes by which it lags the fleet, and a virtual one of the energy
that it has spent beyond an even pace. The slot's knapsack is solved greedily, by the shared allocation.
Flight and the split between UAV and server are the heuristic's.
"""

import numpy as np

from muav_mec.allocation import fairness
from muav_mec.allocation.matching import fits_locally
from muav_mec.compiled import kernel
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Doubles1, Doubles3
from muav_mec.model.energy import computing_j
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import QUEUED, State
from muav_mec.model.workload import MeanTasks, workload
from muav_mec.policy.heuristic import HeuristicPolicy, bid_for, fly_to_stations, usual_of
from muav_mec.policy.proposal import Proposal

# Chosen on `bursty`, `convoy` and `endurance`, for the highest success with a Jain's index above 0.99.
_V, _LAG_WEIGHT = 30.0, 0.3


class LyapunovPolicy(HeuristicPolicy):
    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self._full_j = np.full(scenario.devices.count, workload(scenario).battery_j, float)

    def _propose(self, p: Parameters, state: State, first_uav: int, proposal: Proposal) -> None:
        _minimise_drift(
            state.gain.shape, p, state, self._tasks, self._full_j, self._stations_m, first_uav, proposal
        )


@kernel(nanoseconds=50)
def _minimise_drift(
    episode: int,
    p: Parameters,
    state: State,
    tasks: MeanTasks,
    full_j: Doubles1,
    stations_m: Doubles3,
    first_uav: int,
    proposal: Proposal,
) -> None:
    """Queues are in tasks. The virtual ones follow from the broadcast table, so every UAV has the same."""
    usual, mean_rate = usual_of(tasks), fairness.mean(state.success_rate[episode])
    for device in range(state.bits.shape[1]):
        at, arrivals = (episode, device), tasks.arrivals[device]
        if not state.bits[at] > 0:
            continue
        queued = state.queue[episode, device, QUEUED] if state.queue.size else 1.0
        lag = max(mean_rate - state.success_rate[at], 0.0) * arrivals * state.slot
        worth = (_V + queued + _LAG_WEIGHT * lag) / (_V + 1)

        ration_j = full_j[device] / max(arrivals * p.slots, 1.0)
        overspent = (
            max(full_j[device] * (1 - state.slot / p.slots) - state.device_battery_j[at], 0.0) / ration_j
        )
        power_w = max(p.device_max_w / (1 + overspent / worth), p.device_min_w)
        cycles = state.bits[at] * state.cycles_per_bit[at]
        local_j = computing_j(p.device_capacitance, cycles, p.device_cpu_hz, state.deadline_s[at])
        local = fits_locally(episode, p, state, device) and overspent * local_j / ration_j < worth
        bid_for(episode, device, p, state, usual, first_uav, worth, power_w, local, proposal)
    fly_to_stations(episode, p, state, stations_m, first_uav, proposal)
