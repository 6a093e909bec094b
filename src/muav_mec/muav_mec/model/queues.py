"""The books of tasks that last: the queue on each device, and what each grant holds in the slots to come."""

from typing import NamedTuple

import numpy as np

from muav_mec.compiled import borrowing, kernel
from muav_mec.config.scenario import Scenario
from muav_mec.model import records
from muav_mec.model.arrays import Doubles2, Doubles4, Floats1, Floats4, Ints2
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.records import BACKHAUL, SERVER_CPU, TASKS, UAV_CPU, UNSERVED, UPLINK, Outcome, State
from muav_mec.model.reservations import slots_for

_BITS, _CYCLES_PER_BIT, _DEADLINE_S, _WAITED_SLOTS = _COLUMNS = range(4)
_WIDTH = len(_COLUMNS)
_NEARLY_ONE = 1 - 1e-4  # A deadline of whole slots may be rounded down in float32.


class _Books(NamedTuple):
    waiting: Floats4  # [batch, device, place, _COLUMNS] the oldest first
    length: Ints2  # [batch, device] of the places in use
    uploading_slots: Ints2  # [batch, device] still to go
    cpu_busy_s: Doubles2  # [batch, device]
    reserved: Doubles4  # [batch, uav, slot, HELD] a ring over the slots to come


class Queues:
    def __init__(self, scenario: Scenario, batch: int) -> None:
        self._parameters, task = parameters(scenario), (batch, scenario.devices.count)
        horizon = slots_for(self._parameters, scenario.tasks.deadline_s[1]) + 1
        self._books = _Books(
            np.zeros((*task, min(scenario.tasks.queue, horizon), _WIDTH), np.float32),
            np.zeros(task, np.int64),
            np.zeros(task, np.int64),
            np.zeros(task),
            np.zeros((batch, scenario.uavs.count, horizon, len(records.HELD))),
        )

    def begin_slot(self, state: State) -> State:
        """From a state with the tasks that arrive, to one with each device's first waiting task."""
        task, reserved = state.bits.shape, self._books.reserved
        shown = np.zeros((3, *task), np.float32)
        state = state._replace(
            bits=shown[0],
            cycles_per_bit=shown[1],
            deadline_s=shown[2],
            arriving=np.stack([state.bits, state.cycles_per_bit, state.deadline_s], -1),
            queue=np.zeros((*task, len(records.QUEUE)), np.float32),
            held=reserved[:, :, state.slot % reserved.shape[2]].copy(),
        )
        _arrive(task, self._parameters, self._books, state)
        return state

    def end_slot(self, state: State, outcome: Outcome) -> None:
        _depart(state.bits.shape, self._parameters, self._books, state, outcome)


@borrowing
def _remove(episode: int, books: _Books, device: int, place: int) -> None:
    books.length[episode, device] -= 1
    for later in range(place, books.length[episode, device]):
        for column in range(_WIDTH):
            books.waiting[episode, device, later, column] = books.waiting[episode, device, later + 1, column]


@borrowing
def _is_stale(p: Parameters, task: Floats1) -> bool:
    """A task with less than a slot left gives way to one behind it.

    A device is served once in a slot at most. With a task in every slot, one refusal would else leave it
    showing each later task only for the last sliver of its time, and it would starve for good.
    """
    return bool(task[_DEADLINE_S] / p.task_slot_s - task[_WAITED_SLOTS] < _NEARLY_ONE)


@kernel(nanoseconds=20)
def _arrive(episode: int, p: Parameters, books: _Books, state: State) -> None:
    for device in range(state.bits.shape[1]):
        at = episode, device
        waiting, queue, task = books.waiting[at], state.queue[at], state.arriving[at]
        while books.length[at] and books.length[at] + (task[_BITS] > 0) > 1 and _is_stale(p, waiting[0]):
            _remove(episode, books, device, 0)
        count = books.length[at]
        if task[_BITS] > 0 and count == len(waiting):
            queue[records.OVERFLOWED] = 1
        elif task[_BITS] > 0:
            for column in range(_WAITED_SLOTS):
                waiting[count, column] = task[column]
            waiting[count, _WAITED_SLOTS], books.length[at] = 0, count + 1
        queue[records.QUEUED], queue[records.CPU_BUSY_S] = books.length[at], books.cpu_busy_s[at]
        # With no task to show, the row keeps this slot's draws, as it does where tasks do not last.
        state.cycles_per_bit[at], state.deadline_s[at] = task[_CYCLES_PER_BIT], task[_DEADLINE_S]
        if books.length[at] and not books.uploading_slots[at]:
            queue[records.WAITED_S] = waited_s = waiting[0, _WAITED_SLOTS] * p.task_slot_s
            state.bits[at], state.cycles_per_bit[at] = waiting[0, _BITS], waiting[0, _CYCLES_PER_BIT]
            state.deadline_s[at] = waiting[0, _DEADLINE_S] - waited_s


@borrowing
def _reserve(
    episode: int, books: _Books, slot: int, uav: int, what: int, amount: float, slots: float
) -> None:
    for later in range(slot + 1, slot + int(slots)):
        books.reserved[episode, uav, later % books.reserved.shape[2], what] += amount


@kernel(nanoseconds=30)
def _depart(episode: int, p: Parameters, books: _Books, state: State, outcome: Outcome) -> None:
    action, (_, uavs, horizon, columns) = outcome.action, books.reserved.shape
    for uav in range(uavs):
        for what in range(columns):
            books.reserved[episode, uav, state.slot % horizon, what] = 0
        busy_s = outcome.backhaul_busy_s[episode, uav]
        # A UAV's bits go one after another, so its grants use the same band and do not add up.
        for ahead in range(1, slots_for(p, busy_s)):
            later = books.reserved[episode, uav, (state.slot + ahead) % horizon]
            later[BACKHAUL] = max(later[BACKHAUL], action.backhaul_hz[episode, uav])
            later[records.BACKHAUL_BUSY_S] = max(
                later[records.BACKHAUL_BUSY_S], busy_s - ahead * p.task_slot_s
            )

    for device, uav in enumerate(action.association[episode]):
        at = episode, device
        if uav != UNSERVED:
            books.uploading_slots[at] = action.uplink_slots[at]
            _reserve(episode, books, state.slot, uav, UPLINK, action.uplink_hz[at], action.uplink_slots[at])
            for what, amount in (
                (UAV_CPU, action.uav_cpu_hz[at]),
                (SERVER_CPU, action.server_cpu_hz[at]),
                (TASKS, np.float32(1)),
            ):
                _reserve(episode, books, state.slot, uav, what, float(amount), action.cpu_slots[at])
        elif action.local[at]:
            latency_s = outcome.latency_s[at] - state.queue[episode, device, records.WAITED_S]
            books.cpu_busy_s[at] = max(min(latency_s, state.deadline_s[at]), books.cpu_busy_s[at])
        if uav != UNSERVED or action.local[at]:
            _remove(episode, books, device, 0)
        books.uploading_slots[at] = max(books.uploading_slots[at] - 1, 0)
        books.cpu_busy_s[at] = max(books.cpu_busy_s[at] - p.task_slot_s, 0.0)
        for place in range(books.length[at] - 1, -1, -1):
            task = books.waiting[episode, device, place]
            task[_WAITED_SLOTS] += 1
            if task[_WAITED_SLOTS] >= slots_for(p, task[_DEADLINE_S]):
                _remove(episode, books, device, place)
