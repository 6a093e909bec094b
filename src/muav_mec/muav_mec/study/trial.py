"""One fleet, played for the scenario's slots or for a sampled mission."""

from collections.abc import Callable
from typing import NamedTuple

from muav_mec.config.scenario import Scenario
from muav_mec.study.comparison import ci95
from muav_mec.study.devices import worst_device_name
from muav_mec.study.evaluation import PolicySource, evaluate
from muav_mec.study.mission import Needs


class Trial(NamedTuple):
    """One fleet on episodes 0 to `episodes` - 1, which `evaluate` repeats."""

    uavs: int
    episodes: int
    success_rate: float
    success_rate_ci95: float
    worst_device: float
    worst_device_name: str | None = None  # On a site.
    needs: Needs | None = None  # Of a mission.

    @property
    def low(self) -> float:
        return self.success_rate - self.success_rate_ci95

    @property
    def high(self) -> float:
        return self.success_rate + self.success_rate_ci95


class Player(NamedTuple):
    """`on_slots` is called with the fleet's size and the number of slots just simulated."""

    seed: int
    hours: float | None
    on_slots: Callable[[int, int], object]
    rough_as: Scenario | None = None  # See `MissionSample`.

    def play(self, scenario: Scenario, policy: PolicySource, episodes: int) -> Trial:
        uavs, sample = scenario.uavs.count, None
        if self.hours:
            from muav_mec.study.mission_sample import MissionSample  # Only a mission loads its kernel.

            sample = MissionSample(scenario, episodes, self.hours, self.rough_as)
        metrics = evaluate(
            sample.scenario if sample else scenario, policy, episodes, self.seed,
            mission=sample, on_slots=lambda slots: self.on_slots(uavs, slots),
        )  # fmt: skip
        scores = (sample or metrics).scores()
        interval = ci95(scores.independent_rates)
        return Trial(
            uavs,
            episodes,
            float(scores.success_rates.mean()),
            1.0 if interval is None else interval,
            float(scores.worst_rates.mean()),
            worst_device_name(scenario, *scores.by_device),
            sample.needs() if sample else None,
        )
