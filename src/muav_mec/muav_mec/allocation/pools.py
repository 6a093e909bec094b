"""From a slot's proposals to the pools that are admitted and shared, and from those to the action."""

import math

import numpy as np

from muav_mec.allocation.budgets import free_hz
from muav_mec.allocation.matching import room_of
from muav_mec.allocation.sharing import Backhaul, Pool, Task
from muav_mec.compiled import borrowing, jit
from muav_mec.model.arrays import Array, Ints1
from muav_mec.model.channel import rate_bps, signal_hz
from muav_mec.model.elementwise import clip
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import (
    BACKHAUL,
    BACKHAUL_BUSY_S,
    SERVER_CPU,
    UAV_CPU,
    UNSERVED,
    UPLINK,
    Action,
    State,
)
from muav_mec.model.reservations import free, held, slots_for
from muav_mec.policy.proposal import Proposal

WEIGHT_LIMIT = 10.0
SAFETY = 1 - 1e-4  # Aim just short of the deadline, so that rounding never makes a task late.
# Under leases the server pools its CPU, and a UAV's share is only what it plans with. It also admits a task
# that exceeds the share by up to this part of its need, since the other UAVs will have some to spare.
_OVERBOOKING = 0.78
_CUT_OFF = 0.1  # A backhaul is of no use if the whole band carries less than this share of the UAV's traffic.
_TASK, _BACKHAUL = Task.dtype, Backhaul.dtype


@jit
def time_left_s(deadline_s: float, delay_s: float) -> float:
    return max(deadline_s * SAFETY - delay_s, 1e-9)


@borrowing
def describe(
    episode: int, p: Parameters, state: State, proposal: Proposal, delay_s: float, task: Task
) -> None:
    """Fill in a task that has its device, its UAV and its row of the proposal."""
    at, asked = (episode, task.device_id), (task.row, task.device_id)
    task.served, task.priority = 1.0, proposal.priority[asked]
    task.bits, task.time_s = state.bits[at], time_left_s(state.deadline_s[at], delay_s)
    task.cycles, task.delay_s = task.bits * state.cycles_per_bit[at], delay_s
    task.uav_cpu_hz = free_hz(episode, p, state, task.uav, UAV_CPU)
    task.power_w = clip(proposal.device_power_w[asked], p.device_min_w, p.device_max_w)
    task.signal_hz = signal_hz(p, task.power_w * p.gain_margin, state.gain[episode, task.uav, task.device_id])
    task.band_weight, task.cpu_weight = (
        _factor(proposal.uplink_weight[asked]),
        _factor(proposal.cpu_weight[asked]),
    )


@borrowing
def _describe_uav(episode: int, p: Parameters, state: State, delay_s: float, backhaul: Backhaul) -> None:
    backhaul.uav_cpu_hz = free_hz(episode, p, state, backhaul.uav, UAV_CPU)
    backhaul.room = room_of(episode, state, backhaul.uav, p.max_devices)
    backhaul.held_hz = held(episode, state, backhaul.uav, BACKHAUL)
    backhaul.busy_s = held(episode, state, backhaul.uav, BACKHAUL_BUSY_S) - delay_s


@jit
def gather(
    episode: int,
    p: Parameters,
    state: State,
    proposal: Proposal,
    first_uav: int,
    association: Ints1,
    delay_s: float,
) -> list[Pool]:
    """Under leases each UAV is a pool. In the exchange the fleet is one, but for UAVs with no backhaul.

    Each of those gets its tasks' part of the uplink band to itself. It could else fill its CPU so exactly
    that any other task, by narrowing its band, would make it late.
    """
    rows = len(proposal.bid) // len(state.bits)
    backhauls, first_row = np.zeros(rows, _BACKHAUL), episode * rows - first_uav
    for uav in association:
        if uav != UNSERVED:
            backhauls[uav - first_uav].last += 1
    count = 0
    for offset, backhaul in enumerate(backhauls):
        backhaul.uav, row = first_uav + offset, episode * rows + offset
        backhaul.first, backhaul.last, count = count, count, count + backhaul.last
        backhaul.served, backhaul.band_weight = 1.0, _factor(finite(proposal.backhaul_weight[row]))
        _describe_uav(episode, p, state, delay_s, backhaul)
        power_w = clip(finite(proposal.uav_power_w[row]), 0.0, p.uav_max_w)
        backhaul.signal_hz = signal_hz(p, power_w * p.gain_margin, state.backhaul_gain[episode, backhaul.uav])
    tasks, order = np.zeros(count, _TASK), np.empty(count, np.int64)
    for device, uav in enumerate(association):
        if uav != UNSERVED:
            backhaul = backhauls[uav - first_uav]
            _insert(order, backhaul.first, backhaul.last, device, proposal.cpu_weight[first_row + uav])
            backhaul.last += 1
    for backhaul in backhauls:
        for index in range(backhaul.first, backhaul.last):
            task = tasks[index]
            task.device_id, task.uav, task.row = order[index], backhaul.uav, first_row + backhaul.uav
            describe(episode, p, state, proposal, delay_s, task)

    pools, shared, uplink_hz = [], 0, free(episode, state, UPLINK, p.uplink_hz)
    fleet_hz, backhaul_hz = uplink_hz, free(episode, state, BACKHAUL, p.backhaul_hz)
    in_common, common_tasks = np.zeros(rows, _BACKHAUL), np.zeros(count, _TASK)
    taken, overbooking = 0, _OVERBOOKING * (1 - 1 / state.gain.shape[1])
    for offset, backhaul in enumerate(backhauls):
        own, alone = tasks[backhaul.first : backhaul.last], backhauls[offset : offset + 1]
        backhaul.first, backhaul.last = 0, len(own)
        if state.lease_holder.size:
            band_hz = free_hz(episode, p, state, backhaul.uav, UPLINK)
            relay_hz = free_hz(episode, p, state, backhaul.uav, BACKHAUL)
            server_hz = free_hz(episode, p, state, backhaul.uav, SERVER_CPU)
            overbooks = server_hz > 0 and not p.tasks_last  # Else its budget is overbooked already.
            pools.append(
                Pool(own, alone, band_hz, relay_hz, server_hz, overbooking * overbooks, 1 / p.gain_margin)
            )
        elif _is_cut_off(p, backhaul, own):
            pools.append(Pool(own, alone, uplink_hz * len(own) / count, 0.0, 0.0, 0.0, 1.0))
            fleet_hz -= pools[-1].uplink_hz
        else:
            backhaul.first, backhaul.last = taken, taken + len(own)
            in_common[shared] = backhaul
            for task in own:
                common_tasks[taken] = task
                taken += 1
            shared, backhaul_hz = shared + 1, backhaul_hz + backhaul.held_hz
    if shared:
        server_hz = free(episode, state, SERVER_CPU, p.server_cpu_hz)
        pools.append(
            Pool(common_tasks[:taken], in_common[:shared], fleet_hz, backhaul_hz, server_hz, 0.0, 1.0)
        )
    return pools


@borrowing
def write(episode: int, p: Parameters, pool: Pool, action: Action) -> None:
    """Enter a pool that has been shared. Unless tasks last, the server's spare CPU is handed out too."""
    need_hz = 1e-12
    for task in pool.tasks:
        need_hz += task.served * task.server_hz
    factor = 1.0 if p.tasks_last else pool.server_cpu_hz / need_hz
    for task in pool.tasks:
        if task.served:
            at = episode, task.device_id
            action.association[at], action.device_power_w[at] = task.uav, task.power_w
            action.uplink_hz[at], action.alpha[at] = task.band_hz, task.alpha
            action.uav_cpu_hz[at] = task.alpha * task.need_hz
            action.server_cpu_hz[at] = task.server_hz * factor
            if p.tasks_last:
                action.uplink_slots[at] = slots_for(p, (task.delay_s + task.uplink_s) / SAFETY)
                action.cpu_slots[at] = slots_for(p, task.delay_s + task.uplink_s + task.left_s)
    for backhaul in pool.backhauls:
        action.backhaul_hz[episode, backhaul.uav] = backhaul.band_hz


@borrowing
def write_flight(
    episode: int, p: Parameters, proposal: Proposal, first_uav: int, delay_s: float, action: Action
) -> None:
    """Enter what each UAV decides for itself."""
    rows = len(proposal.bid) // len(action.association)
    for offset in range(rows):
        uav, row = first_uav + offset, episode * rows + offset
        action.uav_power_w[episode, uav], action.delay_s[episode, uav] = (
            finite(proposal.uav_power_w[row]),
            delay_s,
        )
        for axis in range(3):
            action.velocity_mps[episode, uav, axis] = finite(proposal.velocity_mps[row, axis])


@jit
def finite(value: float) -> float:
    return value if math.isfinite(value) else 0.0


@jit
def _factor(weight: float) -> float:
    return math.exp(clip(weight, -WEIGHT_LIMIT, WEIGHT_LIMIT))


@borrowing
def _insert(order: Ints1, first: int, last: int, device: int, keys: Array) -> None:
    """Add a device to `order[first:last]`, which is in descending order of `keys`."""
    while last > first and keys[order[last - 1]] < keys[device]:
        order[last] = order[last - 1]
        last -= 1
    order[last] = device


@borrowing
def _is_cut_off(p: Parameters, backhaul: Backhaul, tasks: Array) -> bool:
    traffic_bps = 0.0
    for task in tasks:
        if task.bits <= task.time_s * rate_bps(task.signal_hz, p.uplink_hz):  # Else it can never arrive.
            traffic_bps += task.bits / max(task.time_s, p.shortest_deadline_s)
    return bool(rate_bps(backhaul.signal_hz, p.backhaul_hz) < _CUT_OFF * traffic_bps)
