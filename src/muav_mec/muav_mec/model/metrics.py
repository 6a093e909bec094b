"""Fairness, and the running totals from which an episode's figures follow."""

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, namespace, row_sum
from muav_mec.model.records import Outcome

_LATENCY_BINS = 4000  # Over the longest deadline: 10 us each at 40 ms, in constant memory.


def jain_index(rates: Array, counted: Array = None) -> Array:
    """Jain's index over the last axis; 1/I before any success. Only `counted` rates count; the rest are 0."""
    counted = rates.shape[-1] if counted is None else counted
    total, squares = row_sum(rates), row_sum(rates * rates)
    none = squares == 0
    return namespace(rates).where(none, 1.0, total * total / (squares + none)) / counted


def with_tasks(per_episode: Array, tasks: Array) -> Array:
    """Leave out the episodes in which no task arrived, as they have no rate; unless that is all of them."""
    return per_episode[tasks > 0] if tasks.any() else per_episode


def episode_metrics(rates: Array, arrived: Array, jain: Array) -> dict[str, Array]:
    """[batch] from each device's success rate and its tasks so far, which may be one number for all."""
    if not np.ndim(arrived):
        success, worst = rates.mean(-1, dtype=np.float64), rates.min(-1)
    else:
        tasks = arrived.sum(-1, dtype=np.float64)
        success = (rates * arrived).round().sum(-1, dtype=np.float64) / tasks.clip(1, None)
        worst = rates.min(-1, where=arrived > 0, initial=1) * (tasks > 0)
    return {"success_rate": success, "jain": jain.clip(None, 1), "worst_device": worst}


class MetricsAccumulator:
    """Totals for `episodes` episodes, which may be played in several batches."""

    def __init__(self, scenario: Scenario, episodes: int = 1) -> None:
        self._bin_s = scenario.tasks.deadline_s[1] / _LATENCY_BINS
        self._latency_counts = np.zeros(_LATENCY_BINS + 1, np.int64)
        self._device_j = self._uav_j = 0.0
        self._violations = 0
        self._tasks = np.ones(episodes)
        self._figures = {
            name: np.zeros(episodes) for name in ("success_rate", "jain", "worst_device", "reward")
        }

    @property
    def per_episode(self) -> dict[str, Array]:
        return {name: with_tasks(values, self._tasks) for name, values in self._figures.items()}

    def add(self, outcome: Outcome, episodes: slice = slice(None)) -> None:
        if np.ndim(outcome.arrived):
            self._tasks[episodes] = outcome.arrived.sum(-1)
        for name, values in episode_metrics(outcome.success_rate, outcome.arrived, outcome.jain).items():
            self._figures[name][episodes] = values
        self._figures["reward"][episodes] += outcome.reward
        bins = (outcome.latency_s[outcome.success] / self._bin_s).astype(np.int64)
        self._latency_counts += np.bincount(bins, minlength=_LATENCY_BINS + 1)
        self._device_j += float(outcome.device_energy_j.sum())
        self._uav_j += float(outcome.uav_energy_j.sum())
        self._violations += int(outcome.violations.sum())

    def summary(self) -> dict[str, float | None]:
        """Means over episodes, but `violations` is a total. Figures per success are None with no success."""
        figures: dict[str, float | None] = {k: float(v.mean()) for k, v in self.per_episode.items()}
        figures["violations"] = self._violations
        counted = self._latency_counts.cumsum()
        successes = int(counted[-1])
        for percent in (50, 95, 99):
            index = int(np.searchsorted(counted, successes * percent / 100))
            figures[f"latency_p{percent}_s"] = (index + 0.5) * self._bin_s if successes else None
        figures["device_energy_per_success_j"] = self._device_j / successes if successes else None
        figures["uav_energy_per_success_j"] = self._uav_j / successes if successes else None
        return figures
