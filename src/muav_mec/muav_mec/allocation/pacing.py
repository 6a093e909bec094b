"""For how many slots tasks that last hold their CPU.

A reservation is for whole slots, and begins before the upload. A short one thus wastes more of the CPU that
it holds, and a long one leaves CPU idle now that later tasks will lack.
"""

import math

import numpy as np

from muav_mec.allocation.pools import SAFETY
from muav_mec.allocation.sharing import Pool, Task, least_time_s, share
from muav_mec.compiled import borrowing, jit
from muav_mec.model.channel import rate_bps, signal_hz
from muav_mec.model.latency import granted_stages, latency_s
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import UNSERVED, Action, State
from muav_mec.model.reservations import slots_for

# Both were chosen on `bursty`; success is flat around them.
_SPARE_TIME = 0.8  # A task aims at an earlier end only if, alone, it needs under this share of that time.
_SERVER_USE = 0.25  # Tasks are hurried as long as they take no more than this share of the server's free CPU.


@borrowing
def _until_s(p: Parameters, task: Task, slots: int) -> float:
    return float(slots * p.task_slot_s * SAFETY - task.delay_s)


@borrowing
def aim_at_slot_ends(p: Parameters, pool: Pool) -> None:
    """Give up the part of a slot before each deadline, unless the task needs it."""
    for task in pool.tasks:
        time_s = _until_s(p, task, math.floor((task.delay_s + task.time_s) / SAFETY**2 / p.task_slot_s))
        if least_time_s(p, pool, task) < _SPARE_TIME * time_s:
            task.time_s = min(time_s, task.time_s)


@borrowing
def hurry(p: Parameters, pool: Pool) -> None:
    """Shorten the longest reservations of the served tasks while CPU is spare, and share the pool."""
    low, high = 1, slots_for(p, p.longest_deadline_s)
    for task in pool.tasks:
        task.longest_s = task.time_s
    while low < high:
        middle = (low + high) // 2
        fits = _share_within(p, pool, middle) <= _SERVER_USE * pool.server_cpu_hz
        low, high = (low, middle) if fits else (middle + 1, high)
    _share_within(p, pool, high)


@borrowing
def _share_within(p: Parameters, pool: Pool, slots: int) -> float:
    for task in pool.tasks:
        task.time_s = (
            max(min(task.longest_s, _until_s(p, task, slots)), 1e-9) if task.served else task.longest_s
        )
    return share(p, pool, 1.0)


@jit
def reserve_as_needed(episode: int, p: Parameters, state: State, action: Action) -> None:
    """For shares that are already settled: the slots that each task will take, or all up to its deadline."""
    forwarded_bits = np.zeros(state.gain.shape[1])
    for device, uav in enumerate(action.association[episode]):
        if uav != UNSERVED:
            forwarded_bits[uav] += (1 - action.alpha[episode, device]) * state.bits[episode, device]
    for device, uav in enumerate(action.association[episode]):
        if uav != UNSERVED:
            at, own = (episode, device), (episode, uav)
            signal = signal_hz(p, action.uav_power_w[own] * p.gain_margin, state.backhaul_gain[own])
            backhaul = forwarded_bits[uav], rate_bps(signal, action.backhaul_hz[own])
            times = granted_stages(episode, device, p, state, action, p.gain_margin, *backhaul)
            sent_s, done_s = action.delay_s[own] + times.uplink_s, latency_s(times, action.delay_s[own])
            action.uplink_slots[at] = slots_for(p, min(sent_s / SAFETY, state.deadline_s[at]))
            action.cpu_slots[at] = slots_for(p, min(done_s / SAFETY, state.deadline_s[at]))
