"""One slot from action to reward, as a pure function of the true state."""

import numpy as np

from muav_mec.compiled import Record, borrowing, jit, kernel
from muav_mec.config.scenario import Scenario
from muav_mec.model import constraints
from muav_mec.model.arrays import Array, Doubles1, Floats1
from muav_mec.model.channel import rate_bps, signal_hz
from muav_mec.model.energy import computing_j, propulsion_w, sending_j
from muav_mec.model.latency import Stages, duration_s, granted_stages, latency_s
from muav_mec.model.mobility import fly
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.records import SERVER_CPU, UNSERVED, Action, Outcome, State, blank_action
from muav_mec.model.reservations import device_busy_s, free, local_latency_s, waited_s
from muav_mec.model.server import schedule
from muav_mec.model.vectors import ZERO, length, store, vector

LATENCY_CAP = 2.0  # In deadlines. The paper's reward has no lower bound without it.


class _Relay(Record):
    """One UAV's totals."""

    bits: float
    bps: float
    energy_j: float


_RELAY = _Relay.dtype


def play_slot(scenario: Scenario, state: State, action: Action) -> tuple[Outcome, State]:
    """The outcome, and the state that follows, which still holds this slot's tasks and gains."""
    action, (batch, uavs, devices) = constraints.checked(state, action), state.gain.shape
    task, fleet = np.zeros((4, batch, devices), np.float32), np.empty((3, batch), np.float32)
    uav = np.zeros((2, batch, uavs), np.float32)
    outcome = Outcome(
        blank_action(batch, uavs, devices), task[0], np.zeros((batch, devices), bool), task[1],
        uav[0], task[2], fleet[0], fleet[1], fleet[2], np.empty(batch, np.int64), task[3], uav[1],
    )  # fmt: skip
    following = State(
        state.slot + 1, state.device_position_m, np.empty((batch, devices)), outcome.success_rate,
        np.empty((batch, uavs, 3)), np.empty((batch, uavs, 3)), np.empty((batch, uavs)), *state[7:12],
        outcome.arrived,
    )  # fmt: skip
    _play(state.gain.shape, parameters(scenario), state, action, outcome, following)
    return outcome, following


@borrowing
def jain_index(rates: Floats1, arrived: Floats1) -> float:
    """Over the devices that have had a task; 1/I before any success."""
    total = squares = counted = 0.0
    for device in range(len(rates)):
        total += rates[device]
        squares += rates[device] * rates[device]
        counted += arrived[device] > 0
    return (total * total / squares if squares else 1.0) / max(counted, 1.0)


@borrowing
def _stages(episode: int, device: int, p: Parameters, state: State, action: Action, relay: _Relay) -> Stages:
    return granted_stages(episode, device, p, state, action, 1.0, relay.bits, relay.bps)


@jit
def _allowed_s(p: Parameters, deadline_s: float, reserved_slots: float) -> float:
    return min(deadline_s, reserved_slots * p.task_slot_s) if p.tasks_last else deadline_s


@borrowing
def _load_relays(episode: int, p: Parameters, state: State, action: Action, relays: Array) -> None:
    for uav, relay in enumerate(relays):
        signal = signal_hz(p, action.uav_power_w[episode, uav], state.backhaul_gain[episode, uav])
        relay.bps = rate_bps(signal, action.backhaul_hz[episode, uav])
    for device, uav in enumerate(action.association[episode]):
        if uav != UNSERVED:
            relays[uav].bits += (1 - action.alpha[episode, device]) * state.bits[episode, device]


@borrowing
def _server_needs(
    episode: int, p: Parameters, state: State, action: Action, relays: Array, need_hz: Doubles1
) -> None:
    """Enter the CPU with which each task that reaches the server would be on time."""
    for device, uav in enumerate(action.association[episode]):
        at = episode, device
        if uav != UNSERVED and action.server_cpu_hz[at] > 0 and action.alpha[at] < 1:
            times = _stages(episode, device, p, state, action, relays[uav])
            left_s = _allowed_s(p, state.deadline_s[at], action.cpu_slots[at]) - action.delay_s[episode, uav]
            left_s -= times.uplink_s + times.backhaul_s
            need_hz[device] = times.server_s * action.server_cpu_hz[at] / left_s if left_s > 0 else np.inf


@borrowing
def _serve(episode: int, p: Parameters, state: State, outcome: Outcome, relays: Array) -> None:
    """Each task's latency and energy, before anybody's battery is looked at."""
    action = outcome.action
    for device, uav in enumerate(action.association[episode]):
        at = episode, device
        outcome.latency_s[at] = np.inf
        if uav != UNSERVED:
            _offload(episode, device, p, state, outcome, relays[uav])
        elif action.local[at]:
            outcome.latency_s[at] = local_latency_s(episode, p, state, device)
            outcome.success[at] = outcome.latency_s[at] <= state.deadline_s[at]
            left_s = max(state.deadline_s[at] - device_busy_s(episode, state, device), 0.0)
            cycles = state.bits[at] * state.cycles_per_bit[at]
            outcome.device_energy_j[at] = computing_j(p.device_capacitance, cycles, p.device_cpu_hz, left_s)


@borrowing
def _offload(episode: int, device: int, p: Parameters, state: State, outcome: Outcome, relay: _Relay) -> None:
    """Work that overruns its deadline or its reservation fails, and stops there."""
    at, action = (episode, device), outcome.action
    own, times = (episode, action.association[at]), _stages(episode, device, p, state, action, relay)
    sending_s = _allowed_s(p, state.deadline_s[at], action.uplink_slots[at])
    allowed_s = _allowed_s(p, state.deadline_s[at], action.cpu_slots[at])
    outcome.latency_s[at], sent_s = (
        latency_s(times, action.delay_s[own]),
        action.delay_s[own] + times.uplink_s,
    )
    outcome.success[at] = outcome.latency_s[at] <= allowed_s and np.float32(sent_s) <= sending_s
    outcome.device_energy_j[at] = sending_j(action.device_power_w[at], times.uplink_s, sending_s)
    cycles = action.alpha[at] * state.bits[at] * state.cycles_per_bit[at]
    relay.energy_j += computing_j(p.capacitance, cycles, action.uav_cpu_hz[at], allowed_s)
    if action.alpha[at] < 1 and np.float32(sent_s) <= sending_s:
        relayed_s = min(sent_s + times.backhaul_s - p.link_delay_s, allowed_s)
        outcome.backhaul_busy_s[own] = max(outcome.backhaul_busy_s[own], relayed_s)


@borrowing
def _fly(
    episode: int, p: Parameters, state: State, outcome: Outcome, following: State, relays: Array
) -> None:
    """A UAV that cannot pay for the slot stays where it is."""
    outcome.out_of_area[episode] = 0
    for uav, relay in enumerate(relays):
        at = episode, uav
        start_m, command_mps = vector(state.uav_position_m[at]), vector(outcome.action.velocity_mps[at])
        position_m, flown_mps, at_edge = fly(p, start_m, vector(state.uav_velocity_mps[at]), command_mps)
        relay.energy_j += propulsion_w(p, length(flown_mps)) * p.slot_s
        relaying_s = max(p.slot_s, outcome.backhaul_busy_s[at]) if p.tasks_last else p.slot_s
        relay.energy_j += sending_j(
            outcome.action.uav_power_w[at], duration_s(relay.bits, relay.bps), relaying_s
        )
        if relay.energy_j > state.uav_battery_j[at]:
            position_m, flown_mps, at_edge = start_m, ZERO, False
        store(following.uav_position_m[at], position_m)
        store(following.uav_velocity_mps[at], flown_mps)
        outcome.out_of_area[episode] += at_edge
        outcome.uav_energy_j[at] = relay.energy_j
        following.uav_battery_j[at] = max(state.uav_battery_j[at] - outcome.uav_energy_j[at], 0.0)
        outcome.uav_energy_j[at] = min(relay.energy_j, state.uav_battery_j[at])


@borrowing
def _settle(
    episode: int, p: Parameters, state: State, outcome: Outcome, following: State, relays: Array
) -> None:
    """The devices' batteries and success rates, and the reward."""
    earliness = 0.0
    for device, uav in enumerate(outcome.action.association[episode]):
        at = episode, device
        left_j = state.device_battery_j[at] - outcome.device_energy_j[at]
        following.device_battery_j[at] = max(left_j, 0.0)
        outcome.device_energy_j[at] = min(outcome.device_energy_j[at], state.device_battery_j[at])
        if uav != UNSERVED or outcome.action.local[at]:
            uav_paid = uav == UNSERVED or relays[uav].energy_j <= state.uav_battery_j[episode, uav]
            outcome.success[at] = outcome.success[at] and left_j >= 0 and uav_paid
            earlier_s = waited_s(episode, state, device)
            outcome.latency_s[at] += earlier_s
            earliness += 1 - min(outcome.latency_s[at] / (state.deadline_s[at] + earlier_s), LATENCY_CAP)

        before = state.arrived[at] if state.arrived.size else np.float32(state.slot)
        new_bits = state.arriving[episode, device, 0] if state.arriving.size else state.bits[at]
        outcome.arrived[at] = before + (new_bits > 0)
        # Rounding recovers the exact count, so rates do not drift over a long episode.
        successes = np.rint(np.float64(state.success_rate[at]) * before) + outcome.success[at]
        outcome.success_rate[at] = successes / max(outcome.arrived[at], 1.0)

    outcome.jain[episode] = jain = jain_index(outcome.success_rate[episode], outcome.arrived[episode])
    penalty = p.out_of_area_weight * outcome.out_of_area[episode]
    outcome.reward[episode] = p.latency_weight * earliness + p.fairness_weight * jain - penalty


@kernel(nanoseconds=50)
def _play(
    episode: int, p: Parameters, state: State, asked: Action, outcome: Outcome, following: State
) -> None:
    (_, uavs, devices), action = state.gain.shape, outcome.action
    relays = np.zeros(uavs, _RELAY)
    outcome.violations[episode] = constraints.project(episode, p, state, asked, action, np.empty(uavs))
    _load_relays(episode, p, state, action, relays)
    if p.leases:
        need_hz, cpu_hz = np.zeros(devices), free(episode, state, SERVER_CPU, p.server_cpu_hz)
        _server_needs(episode, p, state, action, relays, need_hz)
        schedule(need_hz, cpu_hz, p.tasks_last, action.server_cpu_hz[episode])
    _serve(episode, p, state, outcome, relays)
    _fly(episode, p, state, outcome, following, relays)
    _settle(episode, p, state, outcome, following, relays)
