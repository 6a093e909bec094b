"""Quick scores during training, on compressed episodes that are never trained on or reported."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.learning.randomisation import compress, from_mix, scaled_batch
from muav_mec.learning.settings import Settings
from muav_mec.model.luck import Purpose
from muav_mec.model.records import Outcome, State
from muav_mec.policy.objective import Objective
from muav_mec.study.evaluation import PolicySource, evaluate

_EPISODES, _SLOTS = 48, 80
_MIXED_SCENARIOS, _MIXED_EPISODES = 32, 4


def validation_cases(scenario: Scenario, settings: Settings) -> list[tuple[Scenario, int]]:
    """Scenarios, each with its episodes. A run on a mix is validated on a fixed sample of that mix."""
    if not settings.mix:
        return [(scenario, _EPISODES)]
    generator = np.random.default_rng(Purpose.VALIDATION.value)
    return [(from_mix(scenario, settings, generator), _MIXED_EPISODES) for _ in range(_MIXED_SCENARIOS)]


def validate_policy(
    scenario: Scenario,
    policy: PolicySource,
    seed: int,
    tick: Callable[[], None] = lambda: None,
    episodes: int = _EPISODES,
    objective: Objective | None = None,
) -> dict[str, float]:
    """Success, Jain's index, the worst device, the reward of a slot, and a device's mean `objective`."""
    scenario, objectives = compress(scenario, _SLOTS), []

    def note(state: State, outcome: Outcome) -> None:
        tick()
        if objective:
            objectives.append(objective.rewards(scenario, state, outcome).mean())

    episodes = scaled_batch(episodes, scenario)
    scores = evaluate(scenario, policy, episodes, seed, on_outcome=note, purpose=Purpose.VALIDATION)
    metrics = {name: float(values.mean()) for name, values in scores.per_episode.items()}
    metrics["reward"] /= scenario.slots
    return metrics | ({"objective": float(np.mean(objectives))} if objective else {})


def selection_score(metrics: Mapping[str, float], network: str) -> float:
    """A run keeps the policy for which this is highest."""
    if "objective" in metrics:
        return metrics["objective"]
    return metrics["reward"] if network == "flat" else metrics["success_rate"] * metrics["jain"]


def is_due(count: int, last: float, progress: float) -> bool:
    """Spreads `count` validations over a run, closer at its start. The `last` was at that progress."""
    return int(count * math.sqrt(progress)) > int(count * math.sqrt(last))
