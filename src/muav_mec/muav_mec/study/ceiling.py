"""A proven upper bound on the success rate of any policy, on the evaluated episodes' own tasks.

Every step only eases the problem. Each device gets a UAV straight overhead at the best altitude, its
best fading over the UAVs and full power; all CPUs are pooled; the backhaul and energy are free. Served
tasks then still share one band and one CPU, so at any price between the two their costs sum to at most
the whole. Counting the cheapest that fit bounds the successes, and so does the least count over prices.
"""

from typing import NamedTuple

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.channel import best_overhead_gain, rate_slope, signal_hz, spectral_efficiency
from muav_mec.model.luck import Purpose, Sample, SlotSampler
from muav_mec.model.metrics import with_tasks
from muav_mec.study.evaluation import batches

# Weights of the band, the CPU having the rest. More of them could only lower the bound a little.
_BAND_PRICES = np.array([0.002, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.998])[:, None, None]
_TANGENTS = 3
_ROUNDING = 1e-5


class Supply(NamedTuple):
    """Factors on what the scenario has, to ask what more of one resource would bring."""

    spectrum: float = 1
    cpu: float = 1
    slots_per_uav: float = 1


_AS_GIVEN = Supply()


def ceiling(scenario: Scenario, episodes: int = 64, seed: int = 0) -> Array:
    """[episode] the bound for each of the episodes that `evaluate` plays."""
    successes, tasks = np.zeros((2, episodes))
    for part, seeds in batches(scenario, episodes, seed, Purpose.EVALUATION):
        luck = SlotSampler(scenario, seeds)
        for _ in range(scenario.slots):
            draw = luck.draw()
            successes[part] += most_successes(scenario, draw)
            tasks[part] += (draw.bits > 0).sum(-1)
    return with_tasks(successes / tasks.clip(1, None), tasks)


def most_successes(scenario: Scenario, draw: Sample, supply: Supply = _AS_GIVEN) -> Array:
    """[batch] the bound for one slot."""
    band_hz, uavs = scenario.radio.uplink_hz * supply.spectrum, scenario.uavs
    gain = best_overhead_gain(scenario) * draw.fading.max(1).astype(np.float64)
    signal = signal_hz(scenario.radio, scenario.devices.power_w[1], gain)
    time_s = (draw.deadline_s.astype(np.float64) - scenario.decision_delay_s).clip(1e-12, None)
    least_bps = draw.bits / time_s
    per_hertz = _BAND_PRICES / band_hz
    all_cpu_hz = (scenario.server.cpu_hz + uavs.count * uavs.cpu_hz) * supply.cpu
    compute = np.sqrt((1 - _BAND_PRICES) * least_bps * draw.cycles_per_bit / all_cpu_hz)

    # The rate is concave in bandwidth, so it lies below any tangent. On a tangent the cheapest split of
    # the deadline has a closed form, which is thus never above the true cost, and meets it at the optimum.
    hertz, cost = np.full_like(signal, band_hz / scenario.devices.count), np.zeros(())
    for _ in range(_TANGENTS):
        slope = rate_slope(signal, hertz).clip(1e-9, None)
        head_start_hz = hertz * (spectral_efficiency(signal, hertz) / slope - 1)
        send = np.sqrt(per_hertz * least_bps / slope)
        cost = np.maximum(cost, (send + compute) ** 2 - per_hertz * head_start_hz)
        hertz = (send * (send + compute) / per_hertz - head_start_hz).clip(0.1 * hertz, band_hz)
    cost = np.where(draw.bits > 0, cost, np.inf)
    fitting = (np.sort(cost, axis=-1).cumsum(-1) <= 1 + _ROUNDING).sum(-1)
    return fitting.min(0).clip(None, uavs.count * uavs.max_devices * supply.slots_per_uav)
