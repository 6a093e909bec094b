"""What a mission of hours takes: swaps, battery packs, and the devices' energy."""

import math
from typing import NamedTuple

import numpy as np

from muav_mec.config.limits import MAX_SLOTS
from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError
from muav_mec.model.arrays import Array
from muav_mec.model.records import Outcome, State
from muav_mec.model.workload import workload
from muav_mec.study.rollout import Rollout

HOUR_S = 3600.0


class Needs(NamedTuple):
    """Each is of the episode in which it is worst."""

    swaps: int
    packs: int  # Those in the UAVs included, with used ones charged on site.
    uavs_lost: int  # Their batteries ran out in the air.
    devices_out: int  # Their batteries ran out.
    first_device_out_s: float | None
    most_device_energy_j: float  # Spent by any one device.


def longest_hours(scenario: Scenario) -> float:
    """Of a mission that is played in full."""
    return MAX_SLOTS * scenario.slot_s / HOUR_S


def lasting(scenario: Scenario, hours: float) -> Scenario:
    """A copy with the slots of a whole mission."""
    if (slots := max(round(hours * HOUR_S / scenario.slot_s), 1)) > MAX_SLOTS:
        longest_h = math.floor(100 * longest_hours(scenario)) / 100
        raise InputError(
            f"--hours: {hours:g} is {slots:,} slots, and an episode has at most {MAX_SLOTS:,}; "
            f"give up to {longest_h:g}, or sample the mission with `size --hours`"
        )
    return scenario.updated({"slots": slots})


def spare_packs(landings_s: Array, charge_s: float) -> int:
    """The most that are charging at once. A pack goes on a charger as its UAV lands."""
    landings_s = np.sort(landings_s)
    ready = np.searchsorted(landings_s, landings_s - charge_s, "right")
    return int((np.arange(1, len(landings_s) + 1) - ready).max(initial=0))


class Mission:
    """The books of `episodes` missions that each last the scenario's slots. `evaluate` keeps them."""

    def __init__(self, scenario: Scenario, episodes: int) -> None:
        self.scenario, shape = scenario, (episodes, scenario.devices.count)
        self._had_energy = np.broadcast_to(workload(scenario).battery_j, shape) > 0
        self._spent_j, self._alive_s, self._is_out = np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)
        self._landings_s: list[Array] = []
        self._uavs_lost = 0

    def add(self, state: State, outcome: Outcome, rollout: Rollout, episodes: slice) -> None:
        """After the slot that started in `state`."""
        self._book(outcome.device_energy_j, self.scenario.slot_s, rollout, episodes)

    def needs(self) -> Needs:
        uavs, out = self.scenario.uavs, self._is_out & self._had_energy
        return Needs(
            max(map(len, self._landings_s)),
            uavs.count + max(spare_packs(landings_s, uavs.charge_s) for landings_s in self._landings_s),
            self._uavs_lost,
            int(out.sum(1).max()),
            float(self._alive_s[out].min()) if out.any() else None,
            float(self._spent_j.max()),
        )

    def _book(self, spent_j: Array, time_s: float, rollout: Rollout, episodes: slice) -> None:
        after = rollout.state
        self._spent_j[episodes] += spent_j
        self._alive_s[episodes] += (after.device_battery_j > 0) * time_s
        if not rollout.done:
            return
        assert rollout.turnaround
        self._is_out[episodes] = after.device_battery_j == 0
        lost = (after.uav_battery_j == 0) & ~rollout.turnaround.landed
        self._uavs_lost = max(self._uavs_lost, int(lost.sum(1).max()))
        self._landings_s += map(self._all_landings_s, rollout.turnaround.landings_s, lost)

    def _all_landings_s(self, by_uav: list[list[float]], lost: Array) -> Array:
        return np.concatenate(by_uav)
