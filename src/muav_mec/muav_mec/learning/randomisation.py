"""The scenarios that training plays: the user's, compressed in time and varied within given ranges."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from muav_mec.config.random_scenario import random_scenario
from muav_mec.config.scenario import Scenario
from muav_mec.config.stretched import stretched
from muav_mec.errors import InputError
from muav_mec.learning.settings import RANDOM, Settings
from muav_mec.model.scenario import load_scenario

MAX_TRAINING_PAIRS = 50_000  # Devices times UAVs. Training keeps gradients for every pair.
_USUAL_PAIRS = 200  # With more (UAV, device) pairs than this, batches shrink to keep a step's cost level.


def compress(scenario: Scenario, slots: int) -> Scenario:
    """The same episode in fewer, longer slots.

    Tasks and budgets stay as they are, UAVs fly as far, and batteries last for the same part of the
    episode. Neighbouring slots are all but alike, so this shows the learner more places in its time.
    Keeping UAVs apart is left to the safety filter, which acts in flight.
    """
    scenario = scenario.updated({"safety.separation_m": 0})
    stride = scenario.slots / slots
    if stride <= 1:
        return scenario
    battery_j = scenario.devices.battery_j / stride
    values = {"slots": slots, "slot_s": scenario.slot_s * stride, "devices.battery_j": battery_j}
    return stretched(scenario, values)


def scaled_batch(count: int, scenario: Scenario) -> int:
    pairs = scenario.uavs.count * scenario.devices.count
    return max(1, min(count, count * _USUAL_PAIRS // pairs))


def from_mix(scenario: Scenario, settings: Settings, generator: np.random.Generator) -> Scenario:
    left = generator.random()
    for name, share in settings.mix.items():
        if (left := left - share) < 0:
            return random_scenario(generator) if name == RANDOM else load_scenario(name)
    return scenario


def draw_scenario(scenario: Scenario, settings: Settings, generator: np.random.Generator) -> Scenario:
    if settings.mix:
        scenario = from_mix(scenario, settings, generator)
    if settings.vary and generator.random() < settings.varied_share:
        scenario = _varied(scenario, settings, {key: generator.random() for key in settings.vary})
    return compress(scenario, settings.episode_steps)


def steps_within(env_steps: int, scenario: Scenario, settings: Settings) -> int:
    """The gradient steps of as many whole rounds as play at most so many slots."""
    if settings.mix:
        raise InputError("mix: changes the slots in a round; give a budget other than env_steps")
    for key in ("devices.count", "uavs.count", "slots"):
        if key in settings.vary:
            raise InputError(f"vary: {key}: changes the slots in a round; give a budget other than env_steps")
    in_a_round = scaled_batch(settings.episodes, scenario) * min(scenario.slots, settings.episode_steps)
    if env_steps < in_a_round:
        raise InputError(
            f"env_steps: one round plays {in_a_round}; give at least that, or lower the setting episodes"
        )
    return env_steps // in_a_round * settings.round_steps


def check_trainable(scenario: Scenario, settings: Settings) -> None:
    """Try both ends of the ranges now, and not when a round first draws them."""
    for end in (0, 1):
        varied = _varied(scenario, settings, dict.fromkeys(settings.vary, end))
        if max(each.devices.count * each.uavs.count for each in (scenario, varied)) > MAX_TRAINING_PAIRS:
            raise InputError(
                f"devices.count: training takes at most {MAX_TRAINING_PAIRS} devices times UAVs; train on a "
                "part of the site with its share of the resources, as a policy runs on any size"
            )


def _varied(scenario: Scenario, settings: Settings, fractions: Mapping[str, float]) -> Scenario:
    values: dict[str, Any] = {}
    for key, fraction in fractions.items():
        low, high = np.array(settings.vary[key])
        if (low > high).any():
            raise InputError(f"vary: {key}: the range is backwards; give the low end first")
        present: object = scenario
        for name in key.split("."):
            present = getattr(present, name, None)
        if isinstance(present, int):  # Each whole number is as likely as the ends.
            values[key] = np.minimum(np.floor(low + fraction * (high - low + 1)), high).tolist()
        else:
            values[key] = (low + fraction * (high - low)).tolist()
    return scenario.updated(values, "vary")
