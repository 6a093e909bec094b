"""Quick scores during training, on compressed episodes that are never trained on or reported."""

import math
from collections.abc import Callable, Mapping

from muav_mec.config.scenario import Scenario
from muav_mec.learning.randomisation import compress, scaled_batch
from muav_mec.model.luck import Purpose
from muav_mec.study.evaluation import PolicySource, evaluate

_EPISODES, _SLOTS = 48, 80


def validate_policy(
    scenario: Scenario, policy: PolicySource, seed: int, tick: Callable[[], None] = lambda: None
) -> dict[str, float]:
    """Success, Jain's index, the worst device, and the reward of a slot."""
    scenario = compress(scenario, _SLOTS)
    episodes = scaled_batch(_EPISODES, scenario)
    tally = evaluate(scenario, policy, episodes, seed, on_slots=lambda _: tick(), purpose=Purpose.VALIDATION)
    figures = {name: float(values.mean()) for name, values in tally.per_episode.items()}
    figures["reward"] /= scenario.slots
    return figures


def selection_score(figures: Mapping[str, float], network: str) -> float:
    """A run keeps the policy for which this is highest. A flat network is judged by what it learns from."""
    return figures["reward"] if network == "flat" else figures["success_rate"] * figures["jain"]


def is_due(count: int, last: float, progress: float) -> bool:
    """Spreads `count` validations over a run, closer at its start. The `last` was at that progress."""
    return int(count * math.sqrt(progress)) > int(count * math.sqrt(last))
