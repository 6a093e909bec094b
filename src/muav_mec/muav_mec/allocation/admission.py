"""The `weights` mapping: match the bids, admit the tasks that fit, and divide spectrum and CPU."""

import numpy as np

from muav_mec.allocation.matching import match, rooms, valid_bids, write_bids
from muav_mec.allocation.pacing import aim_at_slot_ends, hurry
from muav_mec.allocation.pools import gather, write, write_flight
from muav_mec.allocation.prices import share_of_resources
from muav_mec.allocation.sharing import Pool, least_time_s, share
from muav_mec.compiled import borrowing, jit, kernel
from muav_mec.model.arrays import Floats2, Ints1
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import Action, State
from muav_mec.policy.proposal import Proposal

# Spare capacity shortens all latencies, in steps of this factor and to 0.28 of the deadlines at least. With
# an uncertain channel the steps are fine, since even a little spare time saves tasks.
_COARSE_STEP, _COARSE_LEVELS = 0.9, 12
_FINE_STEP, _FINE_LEVELS = 0.99, 127
_CONTESTED_LEVELS = 3  # More would take the server's CPU from other UAVs that need it.
# The server's need grows about with the cube of the tasks served, while it is within this factor of its CPU.
# That only guides the first guesses of a search.
_GROWTH, _NEAR, _GUIDED_GUESSES = 3, 16, 4


@jit
def associate(episode: int, p: Parameters, state: State, bids: Floats2) -> Ints1:
    """A lease may hold more tasks than a UAV can serve at once; `admit` then keeps the highest priorities."""
    capacity = state.gain.shape[2] + p.max_devices if state.lease_holder.size else p.max_devices
    return match(bids, rooms(episode, state, capacity))


@jit
def admit(p: Parameters, pool: Pool) -> float:
    """Serve each task that fits beside those of higher priority, and share the pool among them.

    Returns the share of each deadline that is aimed at.
    """
    capacity = 0
    for backhaul in pool.backhauls:
        capacity += backhaul.room
    if p.tasks_last:
        aim_at_slot_ends(p, pool)
    need_hz = share(p, pool, 1.0) if len(pool.tasks) <= capacity else np.inf
    all_fit = bool(need_hz <= pool.server_cpu_hz)
    if not all_fit:
        need_hz = _select(p, pool, capacity, need_hz)
    if p.tasks_last:
        hurry(p, pool)
        return 1.0
    step, high = (_FINE_STEP, _FINE_LEVELS) if p.assumed_error_db else (_COARSE_STEP, _COARSE_LEVELS)
    low, shared_at = 0, 0 if all_fit else -1
    if pool.overbooking and not all_fit:
        high = min(high, _CONTESTED_LEVELS if p.assumed_error_db else 0)
    while low < high:
        level = _next_guess(low, high, not all_fit)
        # Sending gets no quicker, so less time raises the need at least in proportion.
        fits = need_hz <= step**level * pool.server_cpu_hz or not p.divisible
        if fits:
            shared_at, fits = level, share(p, pool, step**level) <= pool.server_cpu_hz
        low, high = (level, high) if fits else (low, level - 1)
    if shared_at != low:
        share(p, pool, step**low)
    return float(step**low)


@jit
def _next_guess(low: int, high: int, likely_low: bool) -> int:
    middle = (low + high + 1) // 2
    return min(2 * low + 1, middle) if likely_low else middle


@jit
def _select(p: Parameters, pool: Pool, capacity: int, need_hz: float) -> float:
    """Admit the longest run of waiting tasks that fits, skip the next, and go on with the rest.

    `need_hz` is the server CPU that all tasks would need. Returns what the admitted ones do.
    """
    tasks, waiting, used_hz, is_first_run = pool.tasks, _by_priority(p, pool), 0.0, True
    count, guided = len(waiting), _GUIDED_GUESSES * p.divisible
    while len(waiting) and capacity:
        low, high, with_next_hz = 0, min(len(waiting), capacity), np.inf
        while low < high:
            room = pool.server_cpu_hz / need_hz if need_hz else np.inf
            if is_first_run and guided and 1 / _NEAR < room < _NEAR:
                count, guided = min(max(int(count * room ** (1 / _GROWTH) + 0.5), low + 1), high), guided - 1
            else:
                count = _next_guess(low, high, not is_first_run)
            _serve_first(pool, waiting, count)
            need_hz = share(p, pool, 1.0)
            if need_hz <= pool.server_cpu_hz:
                low, used_hz = count, need_hz
            else:
                high, with_next_hz = count - 1, need_hz
        overbooks = (1 - pool.overbooking) * with_next_hz + pool.overbooking * used_hz <= pool.server_cpu_hz
        _serve_first(pool, waiting, low + overbooks)
        if overbooks or low == len(waiting):
            return with_next_hz if overbooks else used_hz
        # A task that costs no less than the refused one is not tried. While the server is mostly idle, that
        # holds only on the same UAV, as the refusal may have come from that UAV's backhaul.
        refused, is_full, kept = tasks[waiting[low]], used_hz > pool.server_cpu_hz / 2, 0
        for index in waiting[low + 1 :]:
            if tasks[index].cost < refused.cost or not (is_full or tasks[index].uav == refused.uav):
                waiting[kept] = index
                kept += 1
        waiting, capacity, is_first_run = waiting[:kept], capacity - low, False
    return used_hz


@borrowing
def _serve_first(pool: Pool, waiting: Ints1, count: int) -> None:
    for place, index in enumerate(waiting):
        pool.tasks[index].served = place < count


@jit
def _by_priority(p: Parameters, pool: Pool) -> Ints1:
    """The tasks that could be on time with the pool to themselves, from the highest priority down.

    Among equal priorities the cheapest comes first. No task is left served.
    """
    tasks, count = pool.tasks, 0
    order, keys = np.empty(len(tasks), np.int64), np.empty(len(tasks))
    all_cpu_hz = pool.server_cpu_hz + len(pool.backhauls) * p.uav_cpu_hz
    for index, task in enumerate(tasks):
        task.served = 0.0
        if least_time_s(p, pool, task) <= task.time_s:
            traffic = task.bits / task.time_s, task.cycles / task.bits
            task.cost = share_of_resources(*traffic, task.signal_hz, pool.uplink_hz, all_cpu_hz, len(tasks))
            # A priority is a float32, so this much of the cost breaks ties and nothing else.
            keys[count] = 1e-9 * (abs(task.priority) + 1e-45) * task.cost / (1 + task.cost) - task.priority
            order[count] = index
            count += 1
    ranked = np.argsort(keys[:count], kind="mergesort")
    for place in range(count):
        ranked[place] = order[ranked[place]]
    return ranked


@kernel(nanoseconds=200)
def allocate_by_weights(
    episode: int,
    p: Parameters,
    state: State,
    proposal: Proposal,
    first_uav: int,
    delay_s: float,
    action: Action,
) -> None:
    bids = valid_bids(episode, p, state, proposal, first_uav)
    write_bids(episode, p, state, proposal, first_uav, bids, action)
    association = associate(episode, p, state, bids)
    for pool in gather(episode, p, state, proposal, first_uav, association, delay_s):
        admit(p, pool)
        write(episode, p, pool, action)
    write_flight(episode, p, proposal, first_uav, delay_s, action)
