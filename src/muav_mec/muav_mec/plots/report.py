"""What the picture, the page and the map files say of a trace. Each figure is worked out once."""

from functools import cached_property
from typing import Any

import numpy as np

from muav_mec.model.arrays import Array
from muav_mec.plots import coverage
from muav_mec.plots.failure_causes import causes_by_device, total_causes
from muav_mec.plots.utilisation import mean_utilisation, utilisation_of_episode
from muav_mec.study.devices import device_names, printable, success_rates, worst_device
from muav_mec.study.trace import Recording

MAKER = "muav-mec plot"  # In each file, so that only our own are replaced.
_COVERAGE_TIMES = 200
_MOST_STEPS, _MOST_POSITIONS = 3600, 30_000  # Of one UAV's track, and of all tracks together.


def shown_slots(slots: int, most: int = 2000) -> Array:
    """Evenly spread, with the first and the last. A picture shows no more points than the default."""
    return np.linspace(0, slots - 1, min(slots, most)).round().astype(int)


class Report:
    """Of one episode, unless a name says otherwise. Positions are the model's, from the area's corner."""

    def __init__(self, recording: Recording, episode: int, name: str) -> None:
        self.recording, self.scenario, self.episode = recording, recording.scenario, episode
        self.name, self.device_names = printable(name), device_names(self.scenario)
        self.arrays = {key: values[episode] for key, values in recording.arrays.items()}
        self.duration_s = recording.slots * self.scenario.slot_s
        self.steps = shown_slots(
            recording.slots, min(_MOST_STEPS, _MOST_POSITIONS // self.scenario.uavs.count)
        )
        self.arrived = self.arrays["bits"] > 0
        self.tasks, self.successes = self.arrived.sum(0), self.arrays["success"].sum(0)
        self.rates = success_rates(self.successes, self.tasks)
        self.worst = worst_device(self.successes, self.tasks)

    @cached_property
    def _causes(self) -> list[Array]:
        return [causes_by_device(self.recording, each) for each in range(self.recording.episodes)]

    @cached_property
    def _utilisations(self) -> list[dict[str, float]]:
        return [utilisation_of_episode(self.recording, each) for each in range(self.recording.episodes)]

    @property
    def causes_by_device(self) -> Array:
        return self._causes[self.episode]

    @property
    def causes_of_all_episodes(self) -> dict[str, int]:
        return total_causes(self._causes)

    @property
    def utilisation(self) -> dict[str, float]:
        return self._utilisations[self.episode]

    @property
    def utilisation_of_all_episodes(self) -> dict[str, float]:
        return mean_utilisation(self._utilisations)

    def device_m(self, slots: Array | int) -> Array:
        """[..., device, 2]"""
        if self.scenario.devices.motion:
            return np.asarray(self.arrays["device_track_m"][slots], float)
        start_m = self.arrays["device_position_m"].astype(float)
        return np.broadcast_to(start_m, (*np.shape(slots), *start_m.shape))

    def uav_m(self, slots: Array) -> Array:
        """[slot, uav, 3]"""
        return np.asarray(self.arrays["uav_position_m"][slots])

    def serving_altitude_m(self, slots: Array) -> Array:
        """[slot, uav], and NaN while it is out of service."""
        return np.where(self.arrays["uav_battery_j"][slots] > 0, self.uav_m(slots)[..., 2], np.nan)

    @cached_property
    def own_tasks(self) -> coverage.Task:
        """Each device's mean task, and the middle of the scenario's range for one that had none."""
        means = []
        for key in coverage.Task._fields:
            sums = self.arrays[key].sum(0, np.float64, where=self.arrived)
            middle = np.mean(getattr(self.scenario.tasks, key))
            means.append(np.where(self.tasks > 0, sums / self.tasks.clip(1), middle))
        return coverage.Task(*means)

    @cached_property
    def mean_task(self) -> coverage.Task:
        weights = self.tasks if self.tasks.any() else None
        return coverage.Task(*(float(np.average(each, weights=weights)) for each in self.own_tasks))

    @cached_property
    def equal_share_hz(self) -> float:
        return coverage.equal_share_hz(self.scenario, self.mean_task, self.tasks.sum() / self.recording.slots)

    def ranges_m(self, slots: Array) -> list[Array]:
        """[slot, uav] to the end of good coverage, and to the start of the dead spots."""
        bands_hz, up_m = (self.equal_share_hz, self.scenario.radio.uplink_hz), self.serving_altitude_m(slots)
        return [coverage.range_m(self.scenario, self.mean_task, band_hz, up_m) for band_hz in bands_hz]

    @cached_property
    def zones(self) -> coverage.Zones:
        slots = shown_slots(self.recording.slots, _COVERAGE_TIMES)
        return coverage.zones(self.scenario, self.uav_m(slots)[..., :2], *self.ranges_m(slots))

    def share_of_area(self, zone: Any) -> float:
        return float(zone.area / np.prod(self.scenario.extent_m))

    @cached_property
    def in_range(self) -> Array:
        slots = shown_slots(self.recording.slots, _COVERAGE_TIMES)
        places = self.device_m(slots), self.uav_m(slots)[..., :2], self.serving_altitude_m(slots)
        return coverage.in_range(self.scenario, self.own_tasks, *places)

    @property
    def out_of_range(self) -> Array:
        """[device] for most of the time."""
        return np.asarray(self.in_range < 0.5)
