"""The best rule that we could write for a UAV that decides alone. It does not learn.

It serves the cheapest tasks first, with a lift for starved devices, and spends batteries evenly. Where
forwarding has a fixed cost, it forwards whole tasks: those with the most time and the most cycles to a bit.
The UAVs fly to k-means centres, which each finds from the broadcasts, drawn a little towards the server.
A device computes a task itself if it would be on time.
"""

import math
from typing import NamedTuple

import numpy as np

from muav_mec.allocation import fairness
from muav_mec.allocation.pools import time_left_s
from muav_mec.allocation.prices import share_of_resources
from muav_mec.compiled import borrowing, kernel
from muav_mec.config.scenario import Scenario
from muav_mec.config.stretched import stretched_slots
from muav_mec.model.arrays import Doubles3
from muav_mec.model.channel import signal_hz
from muav_mec.model.mobility import steer
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.records import State
from muav_mec.model.vectors import store, vector
from muav_mec.model.workload import MeanTasks, mean_tasks
from muav_mec.policy.base import Policy
from muav_mec.policy.proposal import Proposal, blank_rows
from muav_mec.policy.rules import rationed_power_w, worth_computing_locally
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
        if state.slot % stretched_slots(self.scenario, _REPLAN_SLOTS) == 0 or not self._stations_m.size:
            self._stations_m = find_stations(p, state, self._tasks, _SERVER_PULL)
        self._propose(p, state, uav or 0, proposal)
        return proposal

    def _propose(self, p: Parameters, state: State, first_uav: int, proposal: Proposal) -> None:
        _decide(state.gain.shape, p, state, self._tasks, self._stations_m, first_uav, proposal)


class Usual(NamedTuple):
    """Of the whole fleet's tasks."""

    tasks: float  # In a slot.
    cycles_per_bit: float
    deadline_s: float


@borrowing
def usual_of(tasks: MeanTasks) -> Usual:
    cycles_per_bit, count = (
        fairness.mean(tasks.cycles_per_bit),
        fairness.mean(tasks.arrivals) * len(tasks.bits),
    )
    return Usual(max(count, 1.0), cycles_per_bit, fairness.mean(tasks.deadline_s))


@borrowing
def bid_for(
    episode: int,
    device: int,
    p: Parameters,
    state: State,
    usual: Usual,
    first_uav: int,
    worth: float,
    power_w: float,
    local: bool,
    proposal: Proposal,
) -> None:
    """Enter a task of this worth for each deciding UAV, with the priority of its worth over its cost."""
    at, (batch, uavs, _) = (episode, device), state.gain.shape
    rows, cpu_hz = len(proposal.bid) // batch, (p.server_cpu_hz + uavs * p.uav_cpu_hz) / _CPU_WORTH
    time_s, cycles_per_bit = time_left_s(state.deadline_s[at], p.delay_s), state.cycles_per_bit[at]
    bits_per_s = state.bits[at] / time_s
    if p.shared_backhaul or p.link_delay_s > 0:
        urgency = math.log(time_left_s(usual.deadline_s, p.delay_s) / time_s)
        cpu_weight = _SORTING * (urgency + math.log(usual.cycles_per_bit / cycles_per_bit + 1e-9))
        uplink_weight = _BAND_FOR_URGENCY * urgency
    else:
        cpu_weight, uplink_weight = math.log(bits_per_s * usual.tasks / p.uplink_hz), 0.0
    for offset in range(rows):
        uav, asked = first_uav + offset, (episode * rows + offset, device)
        gain = state.gain[episode, uav, device]
        signal = signal_hz(p, power_w, gain)
        cost = share_of_resources(bits_per_s, cycles_per_bit, signal, p.uplink_hz, cpu_hz, usual.tasks)
        if p.tasks_last:  # It holds its resources for all of its time.
            cost *= time_s / usual.deadline_s
        proposal.bid[asked], proposal.priority[asked] = gain, math.log(worth / cost)
        proposal.cpu_weight[asked], proposal.uplink_weight[asked] = cpu_weight, uplink_weight
        proposal.device_power_w[asked], proposal.local[asked] = power_w, local


@borrowing
def fly_to_stations(
    episode: int, p: Parameters, state: State, stations_m: Doubles3, first_uav: int, proposal: Proposal
) -> None:
    rows = len(proposal.bid) // len(state.bits)
    # A station that moves is followed at an even pace, and not in a dash after each plan.
    pace_s = _REPLAN_SLOTS * p.task_slot_s if state.device_velocity_mps.size else 0.0
    for offset in range(rows):
        uav, row = first_uav + offset, episode * rows + offset
        proposal.uav_power_w[row] = p.uav_max_w
        here_m, station_m = vector(state.uav_position_m[episode, uav]), vector(stations_m[episode, uav])
        store(proposal.velocity_mps[row], steer(p, here_m, station_m, pace_s))


@kernel(nanoseconds=50)
def _decide(
    episode: int,
    p: Parameters,
    state: State,
    tasks: MeanTasks,
    stations_m: Doubles3,
    first_uav: int,
    proposal: Proposal,
) -> None:
    usual, mean_rate = usual_of(tasks), fairness.mean(state.success_rate[episode])
    for device in range(state.bits.shape[1]):
        at = episode, device
        if not state.bits[at] > 0:
            continue
        arrivals, deadline_s = tasks.arrivals[device], tasks.deadline_s[device]
        power_w = rationed_power_w(p, state.device_battery_j[at], state.slot, arrivals, deadline_s)
        if power_w < p.device_max_w:  # A battery that must be rationed gives more to a pressing task.
            usual_cycles = tasks.bits[device] * tasks.cycles_per_bit[device] + 1e-9
            size = state.bits[at] * state.cycles_per_bit[at] / usual_cycles
            power_w = min(power_w * math.sqrt(size) * deadline_s / state.deadline_s[at], p.device_max_w)
        lead = fairness.lead(state.success_rate[at], mean_rate, state.slot * p.slot_s)
        worth = fairness.worth(lead, _FAIRNESS)
        local = worth_computing_locally(episode, p, state, device, arrivals)
        bid_for(episode, device, p, state, usual, first_uav, worth, power_w, local, proposal)
    fly_to_stations(episode, p, state, stations_m, first_uav, proposal)
