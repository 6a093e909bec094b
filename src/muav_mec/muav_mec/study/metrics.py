"""The running totals from which the metrics of episodes follow."""

from typing import NamedTuple

import numpy as np

from muav_mec.compiled import kernel
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, Doubles1, Doubles2, Ints1
from muav_mec.model.records import Outcome

_LATENCY_BINS = 4000  # Over the longest deadline: 10 us each at 40 ms, in constant memory.
_NAMES = ("success_rate", "jain", "worst_device", "reward")
_SUCCESS, _JAIN, _WORST, _REWARD, _TASKS, _DEVICE_J, _UAV_J, _VIOLATIONS = _COLUMNS = range(8)


def with_tasks(per_episode: Array, tasks: Array) -> Array:
    """Leave out the episodes in which no task arrived, as they have no rate; unless that is all of them."""
    return per_episode[tasks > 0] if tasks.any() else per_episode


class Scores(NamedTuple):
    """What sizing needs of a run. Episodes in which no task arrived are left out."""

    success_rates: Array  # [episode]
    independent_rates: Array  # Their spread gives the interval of the mean success rate.
    worst_rates: Array  # [episode] of any device
    by_device: Array  # [successes | tasks, device] over all episodes


class MetricsAccumulator:
    """Totals for `episodes` episodes, which may be played in several batches."""

    def __init__(self, scenario: Scenario, episodes: int = 1) -> None:
        self._bin_s = scenario.tasks.deadline_s[1] / _LATENCY_BINS
        self._latency_counts = np.zeros(_LATENCY_BINS + 1, np.int64)
        self._totals = np.zeros((episodes, len(_COLUMNS)))
        self._by_device = np.zeros((2, scenario.devices.count))

    @property
    def every_episode(self) -> dict[str, Array]:
        return {name: self._totals[:, column].copy() for column, name in enumerate(_NAMES)}

    @property
    def per_episode(self) -> dict[str, Array]:
        """Of the episodes in which a task arrived."""
        return {
            name: with_tasks(values, self._totals[:, _TASKS]) for name, values in self.every_episode.items()
        }

    def add(self, outcome: Outcome, episodes: slice = slice(None)) -> None:
        totals = self._totals[episodes]
        if len(totals) != len(outcome.reward):
            raise ValueError(f"the outcome has {len(outcome.reward)} episodes, not {len(totals)}")
        _add(outcome.success.shape, outcome, self._bin_s, totals, self._latency_counts)

    def add_by_device(self, last: Outcome) -> None:
        """Once for each batch, with its last slot."""
        self._by_device += np.rint(last.success_rate * last.arrived).sum(0), last.arrived.sum(0)

    def scores(self) -> Scores:
        rates, worst_rates = self.per_episode["success_rate"], self.per_episode["worst_device"]
        return Scores(rates, rates, worst_rates, self._by_device)

    def summary(self) -> dict[str, float | None]:
        """Means over episodes, but `violations` is a total. Those per success are None with no success."""
        metrics: dict[str, float | None] = {k: float(v.mean()) for k, v in self.per_episode.items()}
        sums, counted = self._totals.sum(0).tolist(), self._latency_counts.cumsum()
        metrics["violations"], successes = int(sums[_VIOLATIONS]), int(counted[-1])
        for percent in (50, 95, 99):
            index = int(np.searchsorted(counted, successes * percent / 100))
            metrics[f"latency_p{percent}_s"] = (index + 0.5) * self._bin_s if successes else None
        metrics["device_energy_per_success_j"] = sums[_DEVICE_J] / successes if successes else None
        metrics["uav_energy_per_success_j"] = sums[_UAV_J] / successes if successes else None
        return metrics


@kernel(nanoseconds=0)  # All episodes share the histogram.
def _add(episode: int, outcome: Outcome, bin_s: float, totals: Doubles2, latency_counts: Ints1) -> None:
    row: Doubles1 = totals[episode]
    successes, tasks, worst = 0.0, 0.0, 1.0
    for device, arrived in enumerate(outcome.arrived[episode]):
        at = episode, device
        successes, tasks = successes + np.rint(outcome.success_rate[at] * arrived), tasks + arrived
        worst = min(worst, outcome.success_rate[at]) if arrived else worst
        row[_DEVICE_J] += outcome.device_energy_j[at]
        if outcome.success[at]:
            latency_counts[min(int(outcome.latency_s[at] / bin_s), _LATENCY_BINS)] += 1
    for energy_j in outcome.uav_energy_j[episode]:
        row[_UAV_J] += energy_j
    row[_SUCCESS], row[_WORST], row[_TASKS] = successes / max(tasks, 1.0), worst * (tasks > 0), tasks
    row[_JAIN] = min(outcome.jain[episode], 1.0)
    row[_REWARD] += outcome.reward[episode]
    row[_VIOLATIONS] += outcome.violations[episode]
