"""How spectrum and CPU are divided among a given set of tasks.

Spectrum follows the square-root rule, weighted by the proposal. That fixes the time each task has left,
hence the CPU it needs. A UAV's CPU covers what it can, and the server must cover the rest: the set fits if
that rest is within the server's CPU.
"""

import math
from typing import NamedTuple

from muav_mec.compiled import Record, borrowing
from muav_mec.model.arrays import Array
from muav_mec.model.channel import rate_bps, spectral_efficiency
from muav_mec.model.latency import awaited_bits, earlier_bits_s
from muav_mec.model.parameters import Parameters

_TINY = 1e-6  # In hertz. Stands in for an empty sum.
_NO_TIME_S = 1e-10  # What a task that is already late has left, so that its need is huge but finite.


class _Link(Record):
    """What the square-root rule reads and writes."""

    served: float  # 1 or 0. The learner also tries values in between, for their slopes.
    signal_hz: float
    band_weight: float
    least_bps: float  # The rate at which sending would use up all of the time.
    cpu_hz: float  # What would be needed if sending took no time.
    least_hz: float
    pull: float
    band_hz: float


class Task(_Link):
    device_id: int  # NumPy has an attribute `device` of its own.
    uav: int
    row: int  # Of the proposal.
    bits: float
    cycles: float
    time_s: float  # From the decision to the deadline, or to the end of the slot that is aimed at.
    longest_s: float  # The `time_s` with which it was admitted.
    uav_cpu_hz: float  # What is free on its UAV.
    delay_s: float  # From the slot's start to the decision.
    power_w: float
    priority: float
    cpu_weight: float
    cost: float
    uplink_s: float
    left_s: float
    need_hz: float
    alpha: float
    server_hz: float  # The least server CPU with which the task is on time.


class Backhaul(_Link):
    uav: int
    first: int  # The UAV's tasks are those from `first` up to `last`, in descending order of `cpu_weight`.
    last: int
    uav_cpu_hz: float  # What is free of its UAV's CPU, and likewise of the places for tasks.
    room: int
    held_hz: float  # The band that it holds for bits of earlier slots,
    busy_s: float  # and for how long after the decision it sends them.
    forwarded_bits: float
    bps: float


class Pool(NamedTuple):
    """Tasks that draw on the same budgets: the whole fleet's, or those within one UAV's lease."""

    tasks: Array
    backhauls: Array
    uplink_hz: float
    backhaul_hz: float
    server_cpu_hz: float
    overbooking: float  # The share of one more task's need by which it may exceed that.
    # The factor that takes the margin off the signals for forwarded work, or 1. Under leases the server
    # fits each task's CPU to the time that it really has left, so a margin there would only waste capacity.
    unmargined: float


@borrowing
def least_time_s(p: Parameters, pool: Pool, task: Task) -> float:
    """With the pool to itself, and no time for the backhaul."""
    cpu_hz = task.uav_cpu_hz + pool.server_cpu_hz if p.divisible else max(task.uav_cpu_hz, pool.server_cpu_hz)
    return float(task.bits / rate_bps(task.signal_hz, pool.uplink_hz) + task.cycles / cpu_hz)


@borrowing
def share(p: Parameters, pool: Pool, deadline_scale: float) -> float:
    """Divide the bands and the UAVs' CPUs among the served tasks; return the server CPU that they need."""
    for task in pool.tasks:
        task.left_s = task.time_s * deadline_scale
        task.least_bps, task.cpu_hz = task.bits / task.left_s, task.cycles / task.left_s
    _square_root_rule(pool.uplink_hz, pool.tasks)
    for task in pool.tasks:
        if task.served:
            task.uplink_s = task.bits / (rate_bps(task.signal_hz, task.band_hz) + _TINY)
            task.left_s = max(task.left_s - task.uplink_s, _NO_TIME_S)
            task.need_hz = task.cycles / task.left_s
    for backhaul in pool.backhauls:
        own = pool.tasks[backhaul.first : backhaul.last]
        if p.divisible:
            _fill(backhaul.uav_cpu_hz, own)
        else:
            _fill_whole(backhaul.uav_cpu_hz, own)
        _load_backhaul(p, backhaul, own)
    _square_root_rule(pool.backhaul_hz, pool.backhauls)
    if p.tasks_last:
        _leave_what_is_held(pool)

    server_hz = 0.0
    for backhaul in pool.backhauls:
        backhaul.bps = rate_bps(backhaul.signal_hz * pool.unmargined, backhaul.band_hz) + _TINY
        for task in pool.tasks[backhaul.first : backhaul.last]:
            task.server_hz = 0.0
            if task.served and task.alpha < 1:
                wait_s = awaited_bits(p, (1 - task.alpha) * task.bits, backhaul.forwarded_bits) / backhaul.bps
                wait_s += earlier_bits_s(p, task.uplink_s, backhaul.busy_s)
                server_s = max(_after_upload_s(pool, task) - p.link_delay_s - wait_s, _NO_TIME_S)
                task.server_hz = (1 - task.alpha) * task.cycles / server_s
                server_hz += task.served * task.server_hz
    return server_hz


@borrowing
def _after_upload_s(pool: Pool, task: Task) -> float:
    """The time that the forwarded part of a task is taken to have left."""
    if pool.unmargined == 1 or task.left_s == _NO_TIME_S:
        return float(task.left_s)
    likely_s = task.bits / (rate_bps(task.signal_hz * pool.unmargined, task.band_hz) + _TINY)
    return float(task.left_s + task.uplink_s - likely_s)


@borrowing
def _square_root_rule(budget_hz: float, links: Array) -> None:
    """Split a band so as to leave the least need for CPU.

    Each link gets the bandwidth that would use up its whole time, plus a part of what is spare in proportion
    to sqrt(that bandwidth * its CPU need). Efficiency depends on bandwidth, hence the second pass.
    """
    count = 0.0
    for link in links:
        count += link.served
    for link in links:
        link.band_hz = budget_hz / max(count, 1.0)
    for _ in range(2):
        used_hz = pulls = 0.0
        for link in links:
            if link.served:
                link.least_hz = link.least_bps / (spectral_efficiency(link.signal_hz, link.band_hz) + _TINY)
                link.pull = math.sqrt(link.least_hz * link.cpu_hz) * link.band_weight
                used_hz += link.served * link.least_hz
                pulls += link.served * link.pull
        squeeze, spare = (
            min(budget_hz / max(used_hz, _TINY), 1.0),
            max(budget_hz - used_hz, 0.0) / (pulls + _TINY),
        )
        for link in links:
            link.band_hz = link.least_hz * squeeze + link.pull * spare


@borrowing
def _fill(budget_hz: float, tasks: Array) -> None:
    """A UAV covers the share min(1, level * cpu_weight) of each need, at the level that uses its budget."""
    weighted_hz = 0.0
    for index in range(len(tasks) - 1, -1, -1):
        task = tasks[index]
        weighted_hz += task.served * task.need_hz * task.cpu_weight
        task.pull = weighted_hz  # Of this task and those after it.
    level = math.inf
    for task in tasks:
        if task.served:
            if level == math.inf and budget_hz * task.cpu_weight < task.pull:
                level = budget_hz / task.pull
            task.alpha = min(level * task.cpu_weight, 1.0)
            budget_hz -= task.served * task.need_hz


@borrowing
def _fill_whole(budget_hz: float, tasks: Array) -> None:
    for task in tasks:
        if task.served:
            task.alpha = task.need_hz <= budget_hz
            budget_hz -= task.served * task.alpha * task.need_hz


@borrowing
def _leave_what_is_held(pool: Pool) -> None:
    """A backhaul gets more than it holds only out of the band that none of them holds."""
    free_hz, more_hz = pool.backhaul_hz, _TINY
    for backhaul in pool.backhauls:
        free_hz -= backhaul.held_hz
        more_hz += max(backhaul.band_hz - backhaul.held_hz, 0.0)
    refused = 1 - min(max(free_hz, 0.0) / more_hz, 1.0)
    for backhaul in pool.backhauls:
        backhaul.band_hz -= refused * max(backhaul.band_hz - backhaul.held_hz, 0.0)


@borrowing
def _load_backhaul(p: Parameters, backhaul: Backhaul, tasks: Array) -> None:
    backhaul.forwarded_bits, backhaul.cpu_hz, backhaul.least_bps = 0.0, _TINY, _TINY
    for task in tasks:
        backhaul.forwarded_bits += task.served * (1 - task.alpha) * task.bits
        backhaul.cpu_hz += task.served * (1 - task.alpha) * task.need_hz
    for task in tasks:  # The rate at which the UAV's typical forwarded task would have no time left.
        if task.served and task.alpha < 1:
            bits = awaited_bits(p, (1 - task.alpha) * task.bits, backhaul.forwarded_bits)
            part = task.served * (1 - task.alpha) * task.need_hz / backhaul.cpu_hz
            backhaul.least_bps += part * bits / max(task.left_s - p.link_delay_s, _NO_TIME_S)
