"""What tasks of earlier slots still hold. A state in which no task outlives its slot holds nothing."""

import math

import numpy as np

from muav_mec.compiled import borrowing, jit
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import CPU_BUSY_S, WAITED_S, State

_ROUNDING = 1e-6  # Of a time in float32, so that a deadline of three slots does not take a fourth.


@jit
def slots_for(p: Parameters, time_s: float) -> int:
    """The slots that this time from a slot's start reaches into."""
    return max(math.ceil(time_s / p.task_slot_s * (1 - _ROUNDING)), 1)


@borrowing
def held(episode: int, state: State, uav: int, what: int) -> float:
    """`what` is a column of HELD."""
    return float(state.held[episode, uav, what]) if state.held.size else 0.0


@borrowing
def free(episode: int, state: State, what: int, whole: float) -> float:
    """Of a resource that the whole fleet shares."""
    for uav in range(state.held.shape[1]):
        whole -= state.held[episode, uav, what]
    return max(whole, 0.0)


@borrowing
def waited_s(episode: int, state: State, device: int) -> float:
    return np.float64(state.queue[episode, device, WAITED_S]) if state.queue.size else 0.0


@borrowing
def device_busy_s(episode: int, state: State, device: int) -> float:
    return np.float64(state.queue[episode, device, CPU_BUSY_S]) if state.queue.size else 0.0


@borrowing
def can_start_locally(episode: int, p: Parameters, state: State, device: int) -> bool:
    """Whether the device has a task, and a CPU that comes free within this slot."""
    has_both = p.device_cpu_hz > 0 and state.bits[episode, device] > 0
    return bool(has_both and device_busy_s(episode, state, device) < p.task_slot_s)


@borrowing
def local_latency_s(episode: int, p: Parameters, state: State, device: int) -> float:
    cycles = np.float64(state.bits[episode, device]) * state.cycles_per_bit[episode, device]
    return float(device_busy_s(episode, state, device) + cycles / p.device_cpu_hz)
