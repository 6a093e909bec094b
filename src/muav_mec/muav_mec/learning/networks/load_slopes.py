"""The slopes of a slot's load, by finite differences of the compiled sharing rule.

The load is the factor by which all deadlines would have to stretch for the admitted tasks to fit. Slopes are
those of its log, in the logs of signals and in the proposal's weights.
"""

import math
from typing import NamedTuple

import numpy as np

from muav_mec.allocation.admission import admit, associate
from muav_mec.allocation.matching import can_serve, valid_bids
from muav_mec.allocation.pools import describe, gather, time_left_s
from muav_mec.allocation.prices import share_of_resources
from muav_mec.allocation.sharing import Pool, Task, share
from muav_mec.compiled import jit, kernel
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Floats2, Floats3, Ints1
from muav_mec.model.channel import signal_hz
from muav_mec.model.elementwise import clip
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.records import UNSERVED, State
from muav_mec.policy.proposal import Proposal

NO_CUT = -1e9
_STEP = 1e-5
_IDLE_LOAD = 0.02  # Keeps the log finite when the UAVs need no help from the server.
_COST_LIMIT = 6.0  # In average tasks. A pair that cannot be on time has an all but infinite cost.
_MOST_TASKS = 64  # A larger pool gives the slopes of a sample, as each slope takes a pass over all its tasks.
_TASK = Task.dtype


class Slopes(NamedTuple):
    served: Floats3  # [batch, uav, device] 1 or 0, and likewise the next five
    cost: Floats3  # What the pair adds to the log load.
    signal: Floats3
    uplink_weight: Floats3
    cpu_weight: Floats3
    uplink_s: Floats3
    log_load: Floats2  # [batch, uav] of the UAV's pool, and likewise the next three
    cut: Floats2  # The priority below which the pool is full, or NO_CUT.
    backhaul_signal: Floats2
    backhaul_weight: Floats2


def load_slopes(scenario: Scenario, state: State, proposal: Proposal, values_only: bool = False) -> Slopes:
    """With `values_only` the slopes and costs stay zero, which saves the finite differences."""
    shape = state.gain.shape
    slopes = Slopes._make([*np.zeros((6, *shape), np.float32), *np.zeros((4, *shape[:2]), np.float32)])
    _measure(shape, parameters(scenario), state, proposal, values_only, slopes)
    return slopes


@jit
def _log_need(p: Parameters, pool: Pool, scale: float) -> float:
    return math.log(share(p, pool, scale) / max(pool.server_cpu_hz, _IDLE_LOAD * p.uav_cpu_hz) + _IDLE_LOAD)


@jit
def _cut(pool: Pool) -> float:
    """Halfway between the priorities at the rank to which tasks were admitted."""
    priorities, served = np.empty(len(pool.tasks)), 0
    for index, task in enumerate(pool.tasks):
        priorities[index], served = -task.priority, served + int(task.served)
    if served in (0, len(priorities)):
        return NO_CUT
    order = np.argsort(priorities, kind="mergesort")
    return float(-(priorities[order[served - 1]] + priorities[order[served]]) / 2)


@jit
def _with_probe(pool: Pool, place: int, probe: Task) -> Pool:
    """A copy of the pool with one more task, on the UAV of its backhaul `place`."""
    tasks, backhauls, index = (
        np.empty(len(pool.tasks) + 1, _TASK),
        pool.backhauls.copy(),
        pool.backhauls[place].first,
    )
    while index < backhauls[place].last and pool.tasks[index].cpu_weight > probe.cpu_weight:
        index += 1
    for other, task in enumerate(pool.tasks):
        tasks[other + (other >= index)] = task
    tasks[index] = probe
    for other in range(place, len(backhauls)):
        backhauls[other].first += other > place
        backhauls[other].last += 1
    return Pool(tasks, backhauls, *pool[2:])


@jit
def _other_options(episode: int, state: State, proposal: Proposal, association: Ints1) -> Ints1:
    """[device] the UAV that it would most likely go to instead, if there is one."""
    uavs, devices = state.gain.shape[1:]
    options = np.empty(devices, np.int64)
    for device in range(devices):
        options[device], best = UNSERVED, -math.inf
        for uav in range(uavs):
            is_open = not state.lease_holder.size or state.lease_holder[episode, device] == uav
            bid = proposal.bid[episode * uavs + uav, device]
            if (
                is_open
                and uav != association[device]
                and can_serve(episode, state, uav, device)
                and bid > best
            ):
                options[device], best = uav, bid
    return options


@jit
def _measure_values(episode: int, p: Parameters, pool: Pool, slopes: Slopes) -> tuple[float, float, float]:
    """Admit the pool. Returns the share of the deadlines that it aims at, its log need, and `stretch`."""
    scale = admit(p, pool)
    for task in pool.tasks:
        at = episode, task.uav, task.device_id
        slopes.served[at], slopes.uplink_s[at] = task.served, task.served * task.uplink_s
    base, cut = _log_need(p, pool, scale), _cut(pool)
    # From the server's CPU to time: how much longer the deadlines would have to be instead.
    stretch = 1 / max((base - _log_need(p, pool, scale * (1 + _STEP))) / _STEP, 1.0)
    log_load = math.log(scale) + clip((base - math.log(1 + _IDLE_LOAD)) * stretch, -0.3, 1.0)
    for backhaul in pool.backhauls:
        slopes.cut[episode, backhaul.uav], slopes.log_load[episode, backhaul.uav] = cut, log_load
    return scale, base, stretch


@jit
def _measure_slopes(
    episode: int, p: Parameters, state: State, proposal: Proposal, pool: Pool, options: Ints1, slopes: Slopes
) -> None:
    scale, base, stretch = _measure_values(episode, p, pool, slopes)
    unit, stride, probes = stretch / _STEP, 1 + len(pool.tasks) // _MOST_TASKS, np.zeros(1, _TASK)

    for task in pool.tasks[episode % stride :: stride]:
        at = episode, task.uav, task.device_id
        task.served += _STEP
        slopes.cost[at] = (_log_need(p, pool, scale) - base) * unit
        task.served = np.rint(task.served)
        for field, out in enumerate((slopes.signal, slopes.uplink_weight, slopes.cpu_weight)):
            if task.served:
                before = task.signal_hz, task.band_weight, task.cpu_weight
                task.signal_hz *= 1 + _STEP * (field == 0)
                task.band_weight *= 1 + _STEP * (field == 1)
                task.cpu_weight *= 1 + _STEP * (field == 2)
                out[at] = clip((_log_need(p, pool, scale) - base) * unit, -1.0, 1.0) * stride
                task.signal_hz, task.band_weight, task.cpu_weight = before

    tasks, cpu_hz = max(len(pool.tasks), 1), pool.server_cpu_hz + len(pool.backhauls) * p.uav_cpu_hz
    for place, backhaul in enumerate(pool.backhauls):
        uav, kept = backhaul.uav, (backhaul.signal_hz, backhaul.band_weight)
        for field, per_uav in enumerate((slopes.backhaul_signal, slopes.backhaul_weight)):
            backhaul.signal_hz *= 1 + _STEP * (field == 0)
            backhaul.band_weight *= 1 + _STEP * (field == 1)
            per_uav[episode, uav] = clip((_log_need(p, pool, scale) - base) * unit, -1.0, 1.0)
            backhaul.signal_hz, backhaul.band_weight = kept
        for device, option in enumerate(options):
            at, probe = (episode, uav, device), probes[0]
            if option == uav and device % stride == episode % stride:
                probe.device_id, probe.uav, probe.row = device, uav, episode * state.gain.shape[1] + uav
                describe(episode, p, state, proposal, p.delay_s, probe)
                probe.served = _STEP
                slopes.cost[at] = (_log_need(p, _with_probe(pool, place, probe), scale) - base) * unit
            # The plain estimate stands in for pairs that were not tried. While the server is idle every
            # slope is zero, and a part of the estimate still tells a good link from a bad one.
            bits_per_s = state.bits[episode, device] / time_left_s(
                state.deadline_s[episode, device], p.delay_s
            )
            signal = signal_hz(p, p.device_max_w * p.gain_margin, state.gain[at])
            estimate = share_of_resources(
                bits_per_s, state.cycles_per_bit[episode, device], signal, pool.uplink_hz + 1, cpu_hz, tasks
            )
            tried = slopes.cost[at] != 0 or base < math.log(1.01 * _IDLE_LOAD)
            slopes.cost[at] = min(
                max(slopes.cost[at], estimate / 4) if tried else estimate, _COST_LIMIT / tasks
            )


@kernel(nanoseconds=2000)
def _measure(
    episode: int, p: Parameters, state: State, proposal: Proposal, values_only: bool, slopes: Slopes
) -> None:
    association = associate(episode, p, state, valid_bids(episode, p, state, proposal, 0))
    pools = gather(episode, p, state, proposal, 0, association, p.delay_s)
    if values_only:
        for pool in pools:
            _measure_values(episode, p, pool, slopes)
    else:
        options = _other_options(episode, state, proposal, association)
        for pool in pools:
            _measure_slopes(episode, p, state, proposal, pool, options, slopes)
