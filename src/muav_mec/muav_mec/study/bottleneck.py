"""What the ceiling says of a scenario in the long run, and which resource holds it down."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.channel import best_overhead_gain
from muav_mec.model.luck import Purpose, Sample, samples
from muav_mec.model.parameters import parameters
from muav_mec.study.ceiling import most_successes
from muav_mec.study.evaluation import batches
from muav_mec.study.lasting_ceiling import priced_bounds
from muav_mec.study.supply import Supply

# The bound ignores where the UAVs are, so slots are independent and a sample of them stands for all.
_TASKS_SAMPLED, _FEWEST_SLOTS, _MOST_SLOTS = 30_000, 48, 20_000
_STANDARD_ERRORS = 3
_FACTORS = (2, 10, 1000, 1_000_000)


class Bound(NamedTuple):
    success_rate: float
    at_most: float  # With room for the error of sampling.


class Bottleneck(NamedTuple):
    resource: str | None  # A field of `Supply`; None if no amount of any one of them helps.
    factor: float
    ceilings: dict[str, float]  # With `factor` times as much of each resource alone.


def long_run_ceiling(scenario: Scenario, seed: int, supply: Supply | None = None) -> Bound:
    best_gain = best_overhead_gain(parameters(scenario))
    # Bursts only crowd the same tasks into fewer slots, and would make the slots of the sample dependent.
    steady = scenario.tasks.arrival_probability * scenario.tasks.sending_share
    if scenario.tasks.bursts:
        scenario = scenario.updated({"tasks.bursts": None, "tasks.arrival_probability": steady})
    if scenario.tasks_last:
        bounds, tasks = priced_bounds(
            scenario, lambda: _sample(scenario, seed), best_gain, supply or Supply()
        )
        successes = bounds[:, bounds.sum(0).argmin()]
    else:
        counts = [
            (most_successes(scenario, sample, best_gain, supply or Supply()), (sample.bits > 0).sum(-1))
            for sample in _sample(scenario, seed)
        ]
        successes, tasks = np.concatenate(counts, axis=1)
    if not tasks.any():
        return Bound(1.0, 1.0)
    rate = float(successes.sum() / tasks.sum())
    error = float(np.linalg.norm(successes - rate * tasks) / tasks.sum())
    return Bound(rate, rate + _STANDARD_ERRORS * error)


def find_bottleneck(scenario: Scenario, seed: int) -> Bottleneck:
    """The resource of which twice as much lifts the ceiling most; where none moves it, much more is tried."""
    present = long_run_ceiling(scenario, seed).success_rate
    for factor in _FACTORS:
        ceilings = {
            name: long_run_ceiling(scenario, seed, Supply(**{name: factor})).success_rate
            for name in Supply._fields
        }
        best = max(ceilings, key=ceilings.__getitem__)
        if ceilings[best] - present > 0.02 * (1 - present):
            return Bottleneck(best, factor, ceilings)
    return Bottleneck(None, factor, ceilings)


def _sample(scenario: Scenario, seed: int) -> Iterator[Sample]:
    tasks_per_slot = scenario.devices.count * scenario.tasks.arrival_probability
    slots = int(np.clip(_TASKS_SAMPLED / tasks_per_slot, _FEWEST_SLOTS, _MOST_SLOTS))
    _, seeds = next(batches(scenario, _FEWEST_SLOTS, seed, Purpose.EVALUATION))
    return samples(scenario, seeds, -(-slots // len(seeds)))
