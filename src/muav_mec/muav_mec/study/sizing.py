"""The smallest fleet that meets a success target."""

import bisect
import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple

from muav_mec.config.limits import MAX_UAVS
from muav_mec.config.scenario import Scenario
from muav_mec.study.bottleneck import Bottleneck, find_bottleneck, long_run_ceiling
from muav_mec.study.comparison import ci95
from muav_mec.study.evaluation import PolicySource, evaluate

# A fleet's first trial has 4 to 8 episodes: fewer in a large scenario, whose episodes vary less.
_FEWEST_EPISODES, _MOST_FIRST_EPISODES, _FIRST_PAIRS = 4, 8, 4000


class Trial(NamedTuple):
    """One fleet on episodes 0 to `episodes` - 1, which `evaluate` repeats."""

    uavs: int
    episodes: int
    success_rate: float
    success_rate_ci95: float
    worst_device: float

    @property
    def low(self) -> float:
        return self.success_rate - self.success_rate_ci95

    @property
    def high(self) -> float:
        return self.success_rate + self.success_rate_ci95


class Sizing(NamedTuple):
    uavs: int | None  # The smallest fleet whose whole interval is at or above the target.
    fewest_possible: int | None  # The ceiling rules out smaller fleets; None if it rules out all.
    ceiling: float  # Of the largest fleet allowed.
    bottleneck: Bottleneck | None  # Of that fleet, if the ceiling rules it out.
    trials: list[Trial]


def size_fleet(
    scenario: Scenario,
    policy: PolicySource,
    target: float,
    *,
    most_uavs: int = MAX_UAVS,
    most_episodes: int = 64,
    seed: int = 0,
    every_size: bool = False,
    on_slots: Callable[[int, int], object] = lambda uavs, slots: None,
) -> Sizing:
    """`on_slots` is called with the fleet's size and the number of slots just simulated."""
    largest = scenario.with_fleet(most_uavs)
    bound = long_run_ceiling(largest, seed)
    if bound.at_most < target:
        return Sizing(None, None, bound.success_rate, find_bottleneck(largest, seed), [])
    # Unlike a policy's success, the ceiling only rises with the fleet: more CPU, capacity and diversity.
    fewest = 1 + bisect.bisect_left(
        range(1, most_uavs),
        target,
        key=lambda uavs: long_run_ceiling(scenario.with_fleet(uavs), seed).at_most,
    )

    def run_trial(uavs: int) -> Trial:
        fleet = scenario.with_fleet(uavs)
        episodes = max(
            _FEWEST_EPISODES, min(_FIRST_PAIRS // (uavs * fleet.devices.count), _MOST_FIRST_EPISODES)
        )
        while True:
            episodes = min(episodes, most_episodes)
            accumulator = evaluate(
                fleet, policy, episodes, seed, on_slots=lambda slots: on_slots(uavs, slots)
            )
            rates, worst = (accumulator.per_episode[name] for name in ("success_rate", "worst_device"))
            interval = ci95(rates)
            trial = Trial(
                uavs,
                episodes,
                float(rates.mean()),
                1.0 if interval is None else interval,
                float(worst.mean()),
            )
            if episodes == most_episodes or not trial.low < target <= trial.high:
                return trial
            episodes *= 4

    trials: dict[int, Trial] = {}
    while uavs := next_fleet(trials, target, range(fewest, most_uavs + 1), every_size):
        trials[uavs] = run_trial(uavs)
    return Sizing(_smallest_met(trials, target), fewest, bound.success_rate, None, sorted(trials.values()))


def next_fleet(
    trials: Mapping[int, Trial], target: float, sizes: range, every_size: bool = False
) -> int | None:
    """Growing steps up to a fleet that meets the target, then bisection; None when the search is over.

    More UAVs can do worse, as they divide one backhaul. Bisection is trusted only while the trials rise.
    """
    met = _smallest_met(trials, target)
    short = [trials[uavs] for uavs in sorted(trials) if met is None or uavs < met]
    untried = [uavs for uavs in range(sizes.start, met or sizes.stop) if uavs not in trials]
    if not untried:
        return None
    falls = any(later.high < earlier.low for earlier, later in itertools.combinations(short, 2))
    if every_size or not short or (falls and met):
        return untried[0]
    last = short[-1].uavs
    if met:
        return (last + met) // 2 if met - last > 1 else None
    if last < sizes[-1]:
        return min(last + max(1, last - sizes.start), sizes[-1])
    if not falls:
        return None
    # Even the largest fleet falls short, but a peak may hide beside the best so far.
    best = max(range(len(short)), key=lambda index: short[index].success_rate)
    beside = [trial.uavs for trial in short[max(best - 1, 0) : best + 2]]
    low, high = max(itertools.pairwise(beside), key=lambda pair: pair[1] - pair[0])
    return (low + high) // 2 if high - low > 1 else None


def _smallest_met(trials: Mapping[int, Trial], target: float) -> int | None:
    return min((uavs for uavs, trial in trials.items() if trial.low >= target), default=None)
