"""What a UAV reports of the load: running means of every device's tasks, and of its own links."""

from typing import NamedTuple

import numpy as np

from muav_mec.allocation.pools import time_left_s
from muav_mec.compiled import kernel
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Floats2, Floats3
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.records import State

_TASK_MEMORY_SLOTS = 16  # Long enough to average the tasks' sizes, and short enough to follow the load.
_GAIN_MEMORY_S, _LEAST_GAIN_MEMORY_SLOTS = 0.4, 3  # However long the slots are, fading must average out.


class Load(NamedTuple):
    """Each [batch, uav, device], but for the last."""

    arrivals: Floats3  # Tasks in a slot.
    bits_per_s: Floats3  # The tasks' bits over their deadlines.
    cycles_per_s: Floats3
    bids: Floats3  # The share of the tasks for which the UAV's policy bid.
    gain: Floats3
    success_rate: Floats3  # The latest.
    backhaul_gain: Floats2  # [batch, uav] zero for a UAV that is out of service

    def of_uav(self, row: int) -> "Load":
        return Load._make(field[:, row : row + 1].copy() for field in self)


def blank_load(batch: int, uavs: int, devices: int) -> Load:
    return Load._make([*np.zeros((6, batch, uavs, devices), np.float32), np.zeros((batch, uavs), np.float32)])


class LoadEstimator:
    """For `uavs` UAVs from `first_uav` on. Each reads only the broadcast table and its own channel."""

    def __init__(self, scenario: Scenario, batch: int, first_uav: int, uavs: int) -> None:
        self._parameters, self._first_uav, self._slots = parameters(scenario), first_uav, 0
        self.load = blank_load(batch, uavs, scenario.devices.count)
        self.load.bids.fill(1)

    def add(self, state: State, bid: Floats2) -> None:
        self._slots += 1
        _add(self.load.gain.shape, self._parameters, state, bid, self._first_uav, self._slots, self.load)


@kernel(nanoseconds=5)
def _add(
    episode: int, p: Parameters, state: State, bid: Floats2, first_uav: int, slots: int, load: Load
) -> None:
    rows, devices = load.gain.shape[1:]
    slow = max(1 / slots, 1 / _TASK_MEMORY_SLOTS)
    quick = max(1 / slots, min(p.slot_s / _GAIN_MEMORY_S, 1 / _LEAST_GAIN_MEMORY_SLOTS))
    for row in range(rows):
        uav = first_uav + row
        load.backhaul_gain[episode, row] += quick * (
            state.backhaul_gain[episode, uav] - load.backhaul_gain[episode, row]
        )
        if state.uav_battery_j[episode, uav] == 0:
            load.backhaul_gain[episode, row] = 0
        for device in range(devices):
            at, task = (episode, row, device), (episode, device)
            time_s = time_left_s(state.deadline_s[task], p.delay_s)
            # A deadline that is all but over would swamp the means, though its task cannot be served.
            wanted = state.bits[task] > 0 and state.device_battery_j[task] > 0 and time_s > p.delay_s / 10
            # A task that lasts takes a share of several slots, which adds up to this in one.
            bits_per_s = state.bits[task] / (p.task_slot_s if p.tasks_last else time_s) if wanted else 0.0
            load.arrivals[at] += slow * (wanted - load.arrivals[at])
            load.bits_per_s[at] += slow * (bits_per_s - load.bits_per_s[at])
            load.cycles_per_s[at] += slow * (bits_per_s * state.cycles_per_bit[task] - load.cycles_per_s[at])
            load.gain[at] += quick * (state.gain[episode, uav, device] - load.gain[at])
            load.success_rate[at] = state.success_rate[task]
            if wanted:
                load.bids[at] += max(slow, quick) * ((bid[episode * rows + row, device] > 0) - load.bids[at])
