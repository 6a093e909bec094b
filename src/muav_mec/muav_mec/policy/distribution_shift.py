"""Whether a trained policy has seen anything like a scenario."""

import json
import math
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from muav_mec.config.loading import builtin_scenarios
from muav_mec.config.random_scenario import random_scenario
from muav_mec.config.scenario import Scenario
from muav_mec.model.channel import signal_hz
from muav_mec.model.parameters import parameters
from muav_mec.model.path_loss import path_gain
from muav_mec.model.scenario import load_scenario
from muav_mec.model.workload import workload
from muav_mec.policy.base import Policy

_MEAN_DISTANCE = 0.38  # From the middle of a square to a point in it, in sides.
_RANDOM_SAMPLES = 48  # Enough that the generator's rarest scenarios are near the range of the sample.


class _Trait(NamedTuple):
    """Mostly ratios, as an actor reads those: ten times the devices with ten times of all else is near."""

    value: float
    below: float  # How many times less, or more, than in training is far.
    above: float
    decibels: bool = False


def warn_of_distribution_shift(name: str, scenario: Scenario, policy: Policy) -> None:
    if warning := distribution_shift(scenario, policy):
        print(f"warning: policy {name} is {warning}", file=sys.stderr)


def distribution_shift(scenario: Scenario, policy: Policy) -> str | None:
    """One line on how `scenario` lies far outside the policy's training; None if it does not, or had none."""
    try:
        trained = list(_trained_on(getattr(policy, "metadata", {})))
    except (LookupError, TypeError, ValueError):  # No record of its training, or not one of ours.
        return None
    faults = []
    if scenario.has_field_conditions and not any(each.has_field_conditions for each in trained):
        faults.append("these are field conditions, not the paper's assumptions")
    if scenario.tasks_last and not any(each.tasks_last for each in trained):
        faults.append("tasks last longer than a slot")
    known = sorted({each.radio.path_loss.model for each in trained})
    if (model := scenario.radio.path_loss.model) not in known:
        faults.append(f"the channel is {model}, not {' or '.join(known)}")
    seen = [_traits(each) for each in trained]
    for name, trait in _traits(scenario).items():
        values = [each[name].value for each in seen]
        ratio = trait.value / float(np.clip(trait.value, min(values), max(values)))
        if not 1 / trait.below <= ratio <= trait.above:
            factor, way = (ratio, "higher") if ratio > 1 else (1 / ratio, "lower")
            size = f"{10 * math.log10(factor):.0f} dB" if trait.decibels else f"{factor:,.1f} times"
            faults.append(f"{name} is {size} {way}")
    if not faults:
        return None
    return (
        f"used far outside what it was trained on ({'; '.join(faults)}); "
        "compare it with --policy heuristic, or train on this scenario"
    )


def _trained_on(metadata: dict[str, str]) -> Iterator[Scenario]:
    """The scenario of training, those of its mix, and the ends of what was varied: alone, and together."""
    scenario = Scenario.model_validate_json(metadata["muav_mec.scenario"])
    settings = json.loads(metadata["muav_mec.settings"])
    vary, generator = settings.get("vary", {}), np.random.default_rng(0)
    yield scenario
    for name in settings.get("mix", {}):
        if name in builtin_scenarios():
            yield load_scenario(name)
        else:
            yield from (random_scenario(generator) for _ in range(_RANDOM_SAMPLES))
    for end in (0, 1) if vary else ():
        yield scenario.updated({key: ends[end] for key, ends in vary.items()})
        yield from (scenario.updated({key: ends[end]}) for key, ends in vary.items())


def _traits(scenario: Scenario) -> dict[str, _Trait]:
    tasks, uavs, radio, devices = workload(scenario), scenario.uavs, scenario.radio, scenario.devices
    bits, cycles_per_bit, deadline_s = (sum(ends) / 2 for ends in tasks[:3])
    # Tasks that last overlap, so their load is that of one slot's arrivals in one slot.
    deadline_s, sending = np.minimum(deadline_s, scenario.slot_s), scenario.tasks.sending_share
    bits_per_s = bits / deadline_s * tasks.arrival_probability * sending * devices.count
    cycles_per_s = float(np.mean(bits_per_s * cycles_per_bit))
    arrival, power_w = scenario.tasks.arrival_probability * sending, devices.power_w[1]
    spacing_m, altitude_m = math.sqrt(math.prod(scenario.extent_m) / uavs.count), sum(uavs.altitude_m) / 2
    gain = path_gain(parameters(scenario), (_MEAN_DISTANCE * spacing_m) ** 2, altitude_m)
    snr = signal_hz(parameters(scenario), power_w, gain) * max(devices.count * arrival, 1) / radio.uplink_hz
    episode_j = power_w * float(np.mean(deadline_s)) * scenario.slots * arrival
    # Light loads and strong links are easy, so they may stray further.
    return {
        "the load on the uplink": _Trait(float(np.mean(bits_per_s)) / radio.uplink_hz, 10, 3),
        "the load on the CPUs": _Trait(
            cycles_per_s / (scenario.server.cpu_hz + uavs.count * uavs.cpu_hz), 10, 3
        ),
        "a typical link's SNR": _Trait(snr, 30, 300, decibels=True),
        "the backhaul's share of the spectrum": _Trait(radio.backhaul_hz / radio.uplink_hz, 5, 100),
        "the arrival probability": _Trait(arrival, 3, 3),
        "the devices' battery for the episode": _Trait(min(devices.battery_j / episode_j, 1), 3, 30),
        "the number of devices to a UAV": _Trait(devices.count / uavs.count, 10, 5),
        "the spacing of the UAVs": _Trait(spacing_m, 10, 3),
        "the altitude": _Trait(altitude_m, 3, 3),
        "the channel's error": _Trait(max(radio.estimate_error_db, 1), math.inf, 3),
    }
