"""The best rule that we could write for a UAV that decides alone. It does not learn.

It serves the cheapest tasks first, with a lift for starved devices, and spends batteries evenly. Where
forwarding has a fixed cost, it forwards whole tasks: those with the most time and the most cycles to a bit.
The UAVs fly to k-means centres, which each finds from the broadcasts, drawn towards the server.
"""

import math

import numpy as np

from muav_mec.allocation import fairness
from muav_mec.allocation.pools import time_left_s
from muav_mec.allocation.prices import share_of_resources
from muav_mec.compiled import kernel
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Doubles1, Doubles3
from muav_mec.model.channel import signal_hz
from muav_mec.model.mobility import steer
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.records import State
from muav_mec.model.vectors import store, vector
from muav_mec.model.workload import MeanTasks, mean_tasks
from muav_mec.policy.base import Policy
from muav_mec.policy.proposal import Proposal, blank_rows
from muav_mec.policy.rules import rationed_power_w
from muav_mec.policy.stations import find_stations

_REPLAN_SLOTS = 25
T = np.array([1.5, 8.0, 10.0, 0.0, 0.05, 0.0, 0, 1, 0, 1, 0, 0, 1])


class HeuristicPolicy(Policy):
    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self._tasks, self._stations_m = mean_tasks(scenario), np.empty((0, 0, 3))

    def decide(self, state: State, uav: int | None = None) -> Proposal:
        p, proposal = parameters(self.scenario), blank_rows(state, uav)
        if state.slot % _REPLAN_SLOTS == 0 or not self._stations_m.size:
            self._stations_m = find_stations(p, state, self._tasks, T[4])
        _decide(state.gain.shape, p, state, self._tasks, self._stations_m, uav or 0, proposal, T)
        return proposal


@kernel(nanoseconds=50)
def _decide(
    episode: int,
    p: Parameters,
    state: State,
    usual: MeanTasks,
    stations_m: Doubles3,
    first_uav: int,
    proposal: Proposal,
    T: Doubles1,
) -> None:
    batch, uavs, devices = state.gain.shape
    rows, mean_rate = len(proposal.bid) // batch, fairness.mean(state.success_rate[episode])
    tasks = max(fairness.mean(usual.arrivals) * devices, 1.0)
    usual_cycles_per_bit, usual_time_s = (
        fairness.mean(usual.cycles_per_bit),
        fairness.mean(usual.deadline_s) - p.delay_s,
    )
    all_cpu_hz, whole = p.server_cpu_hz + uavs * p.uav_cpu_hz, p.shared_backhaul or p.link_delay_s > 0
    for offset in range(rows):
        uav, row = first_uav + offset, episode * rows + offset
        for device in range(devices):
            at, asked = (episode, device), (row, device)
            if not state.bits[at] > 0:
                continue
            time_s, cycles_per_bit = time_left_s(state.deadline_s[at], p.delay_s), state.cycles_per_bit[at]
            power_w = rationed_power_w(
                p,
                state.device_battery_j[at],
                state.slot,
                usual.arrivals[device] * T[12],
                usual.deadline_s[device],
            )
            signal = signal_hz(p, power_w, state.gain[episode, uav, device])
            cost = share_of_resources(
                state.bits[at] / time_s, cycles_per_bit, signal, p.uplink_hz, all_cpu_hz * T[9], tasks
            )
            lead = fairness.lead(state.success_rate[at], mean_rate, state.slot * p.slot_s)
            long, rich = (
                math.log(time_s / max(usual_time_s, 1e-9)),
                math.log(cycles_per_bit / usual_cycles_per_bit + 1e-9),
            )
            proposal.bid[asked] = state.gain[episode, uav, device] * state.backhaul_gain[episode, uav] ** T[5]
            proposal.device_power_w[asked] = power_w
            proposal.priority[asked] = math.log(fairness.worth(lead, T[0]) / cost) + T[6] * long * whole
            if whole:
                proposal.cpu_weight[asked] = -T[1] * long - T[2] * rich
                proposal.uplink_weight[asked] = T[3] * long
            else:
                proposal.cpu_weight[asked] = (
                    T[7] * math.log(state.bits[at] / time_s * tasks / p.uplink_hz / 5) + T[8] * rich
                )
                proposal.uplink_weight[asked] = T[10] * rich + T[11] * math.log(cost * tasks)
        proposal.uav_power_w[row] = p.uav_max_w
        here_m, station_m = vector(state.uav_position_m[episode, uav]), vector(stations_m[episode, uav])
        store(proposal.velocity_mps[row], steer(p, here_m, station_m))
