"""The best rule that we could write for a UAV that decides alone. It does not learn.

It serves the cheapest tasks first, with a lift for starved devices, and spends batteries evenly. Where
forwarding has a fixed cost, it forwards whole tasks: those with the most time and the most cycles to a bit.
The UAVs fly to k-means centres, which each finds from the broadcasts, drawn a little towards the server.
"""

import math

import numpy as np

from muav_mec.allocation import fairness
from muav_mec.allocation.pools import time_left_s
from muav_mec.allocation.prices import share_of_resources
from muav_mec.compiled import kernel
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Doubles3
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
_FAIRNESS = 2.0
_SERVER_PULL = 0.05
_CPU_WORTH = 2.0  # Of all the CPU, where all of the band is worth 1.
_SORTING = 15.0  # So steep that a UAV keeps or forwards nearly all of a task.
_BAND_FOR_URGENCY = 0.3


class HeuristicPolicy(Policy):
    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self._tasks, self._stations_m = mean_tasks(scenario), np.empty((0, 0, 3))

    def decide(self, state: State, uav: int | None = None) -> Proposal:
        p, proposal = parameters(self.scenario), blank_rows(state, uav)
        if state.slot % _REPLAN_SLOTS == 0 or not self._stations_m.size:
            self._stations_m = find_stations(p, state, self._tasks, _SERVER_PULL)
        _decide(state.gain.shape, p, state, self._tasks, self._stations_m, uav or 0, proposal)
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
) -> None:
    batch, uavs, devices = state.gain.shape
    rows, mean_rate = len(proposal.bid) // batch, fairness.mean(state.success_rate[episode])
    tasks = max(fairness.mean(usual.arrivals) * devices, 1.0)
    fleet_cycles_per_bit, fleet_deadline_s = (
        fairness.mean(usual.cycles_per_bit),
        fairness.mean(usual.deadline_s),
    )
    cpu_hz = (p.server_cpu_hz + uavs * p.uav_cpu_hz) / _CPU_WORTH
    for device in range(devices):
        at = episode, device
        if not state.bits[at] > 0:
            continue
        time_s, cycles_per_bit = time_left_s(state.deadline_s[at], p.delay_s), state.cycles_per_bit[at]
        bits_per_s, deadline_s = state.bits[at] / time_s, usual.deadline_s[device]
        power_w = rationed_power_w(
            p, state.device_battery_j[at], state.slot, usual.arrivals[device], deadline_s
        )
        if power_w < p.device_max_w:  # A battery that must be rationed gives more to a pressing task.
            size = (
                state.bits[at] * cycles_per_bit / (usual.bits[device] * usual.cycles_per_bit[device] + 1e-9)
            )
            power_w = min(power_w * math.sqrt(size) * deadline_s / state.deadline_s[at], p.device_max_w)
        worth = fairness.worth(
            fairness.lead(state.success_rate[at], mean_rate, state.slot * p.slot_s), _FAIRNESS
        )
        if p.shared_backhaul or p.link_delay_s > 0:
            urgency = math.log(time_left_s(fleet_deadline_s, p.delay_s) / time_s)
            cpu_weight = _SORTING * (urgency + math.log(fleet_cycles_per_bit / cycles_per_bit + 1e-9))
            uplink_weight = _BAND_FOR_URGENCY * urgency
        else:
            cpu_weight, uplink_weight = math.log(bits_per_s * tasks / p.uplink_hz), 0.0
        for offset in range(rows):
            asked, gain = (episode * rows + offset, device), state.gain[episode, first_uav + offset, device]
            signal = signal_hz(p, power_w, gain)
            cost = share_of_resources(bits_per_s, cycles_per_bit, signal, p.uplink_hz, cpu_hz, tasks)
            proposal.bid[asked], proposal.priority[asked] = gain, math.log(worth / cost)
            proposal.cpu_weight[asked], proposal.uplink_weight[asked] = cpu_weight, uplink_weight
            proposal.device_power_w[asked] = power_w
    for offset in range(rows):
        uav, row = first_uav + offset, episode * rows + offset
        proposal.uav_power_w[row] = p.uav_max_w
        here_m, station_m = vector(state.uav_position_m[episode, uav]), vector(stations_m[episode, uav])
        store(proposal.velocity_mps[row], steer(p, here_m, station_m))
