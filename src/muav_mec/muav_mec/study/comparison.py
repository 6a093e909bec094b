"""Metrics with 95% intervals, for one policy or for several on the same episodes."""

import statistics
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muav_mec.policy.base import CENTRAL, Policy
from muav_mec.study.metrics import MetricsAccumulator


def ci95(samples: NDArray[np.floating]) -> float | None:
    """Half the width of Student's 95% interval for the mean; None for a single sample."""
    if len(samples) < 2:
        return None
    from scipy.special import stdtrit  # Slow to import, and most processes never need an interval.

    quantile = stdtrit(len(samples) - 1, 0.975)
    return float(quantile * samples.std(ddof=1) / np.sqrt(len(samples)))


def with_intervals(accumulator: MetricsAccumulator) -> dict[str, float | None]:
    return accumulator.summary() | {
        f"{name}_ci95": ci95(values) for name, values in accumulator.per_episode.items()
    }


def compare(
    accumulators: Mapping[str, MetricsAccumulator], conditions: Mapping[str, str]
) -> dict[str, dict[str, Any]]:
    """Each policy's metrics, and its success less the first policy's, paired episode by episode."""
    first = next(iter(accumulators.values())).per_episode["success_rate"]
    table = {}
    for name, accumulator in accumulators.items():
        gap = accumulator.per_episode["success_rate"] - first
        table[name] = with_intervals(accumulator) | {
            "success_gap": float(gap.mean()),
            "success_gap_ci95": ci95(gap),
            "conditions": conditions[name],
        }
    return table


def conditions_of(policy: Policy) -> str:
    return policy.scenario.conditions(central=policy.mapping == CENTRAL)


def conditions_lines(by_name: Mapping[str, str]) -> list[str]:
    """The conditions that most results share, and then the exceptions."""
    usual = statistics.mode(by_name.values())
    others = (f"For {name}: {text}." for name, text in by_name.items() if text != usual)
    return [f"Conditions: {usual}.", *others]
