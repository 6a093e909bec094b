"""A proven upper bound on the success rate of any policy, on the evaluated episodes' own tasks.

Every step only eases the problem. Each device gets a UAV straight overhead at the best altitude, its
best fading over the UAVs and full power; all CPUs are pooled; the backhaul, the ground link and energy are
free; the channel is known. Served tasks then still share one band and one CPU, so at any price between the
two their costs sum to at most the whole. Counting the cheapest that fit bounds the successes, and so does
the least count over prices. A task that its device could compute on time is counted as free.

Where tasks last they may use any slot, so `lasting_ceiling` bounds the whole episode instead.
"""

import numpy as np

from muav_mec.allocation.prices import task_cost
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.channel import best_overhead_gain, rate_slope, signal_hz, spectral_efficiency
from muav_mec.model.luck import Purpose, Sample, samples
from muav_mec.model.parameters import parameters
from muav_mec.study.evaluation import batches
from muav_mec.study.lasting_ceiling import episode_bounds
from muav_mec.study.metrics import with_tasks
from muav_mec.study.supply import ROUNDING, Supply, fits_on_device

# Weights of the band, the CPU having the rest. More of them could only lower the bound a little.
_BAND_PRICES = np.array([0.002, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.998])[:, None, None]
_TANGENTS = 3
_AS_GIVEN = Supply()


def ceiling(scenario: Scenario, episodes: int = 64, seed: int = 0) -> Array:
    """[episode] the bound for each of the episodes that `evaluate` plays."""
    (successes, tasks), best_gain = np.zeros((2, episodes)), best_overhead_gain(parameters(scenario))
    for part, seeds in batches(scenario, episodes, seed, Purpose.EVALUATION):
        if scenario.tasks_last:
            successes[part], tasks[part] = episode_bounds(scenario, seeds, best_gain)
            continue
        for sample in samples(scenario, seeds, scenario.slots):
            successes[part] += most_successes(scenario, sample, best_gain)
            tasks[part] += (sample.bits > 0).sum(-1)
    return with_tasks(successes / tasks.clip(1, None), tasks)


def most_successes(scenario: Scenario, sample: Sample, best_gain: float, supply: Supply = _AS_GIVEN) -> Array:
    """[batch] the bound for one slot, given the `best_overhead_gain`."""
    p, band_hz, uavs = parameters(scenario), scenario.radio.uplink_hz * supply.spectrum, scenario.uavs
    gain = best_gain * sample.fading[..., :-1].max(1).astype(np.float64)
    signal = signal_hz(p, p.device_max_w, gain)
    time_s = (sample.deadline_s.astype(np.float64) - p.delay_s).clip(1e-12, None)
    least_bps = sample.bits / time_s
    per_hertz = _BAND_PRICES / band_hz
    all_cpu_hz = (scenario.server.cpu_hz + uavs.count * uavs.cpu_hz) * supply.cpu
    computing = (1 - _BAND_PRICES) * least_bps * sample.cycles_per_bit / all_cpu_hz

    # The rate is concave in bandwidth, so it lies below any tangent. On a tangent the cheapest split of
    # the deadline has a closed form, which is thus never above the true cost, and meets it at the optimum.
    hertz, cost = np.full_like(signal, band_hz / scenario.devices.count), np.zeros(())
    for _ in range(_TANGENTS):
        efficiency = spectral_efficiency(signal, hertz)
        slope = rate_slope(signal, hertz, efficiency).clip(1e-9, None)
        head_start_hz, sending = hertz * (efficiency / slope - 1), per_hertz * least_bps / slope
        on_tangent = task_cost(sending, computing)
        cost = np.maximum(cost, on_tangent - per_hertz * head_start_hz)
        hertz = (np.sqrt(sending * on_tangent) / per_hertz - head_start_hz).clip(0.1 * hertz, band_hz)
    local = fits_on_device(scenario, sample)
    cost = np.where((sample.bits > 0) & ~local, cost, np.inf)
    fitting = (np.sort(cost, axis=-1).cumsum(-1) <= 1 + ROUNDING).sum(-1)
    places = uavs.count * uavs.max_devices * supply.slots_per_uav
    most: Array = fitting.min(0).clip(None, places) + local.sum(-1)
    return most
