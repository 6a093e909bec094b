"""The ceiling where tasks last, and so draw on all slots together.

As in `ceiling`, each device has a UAV overhead and the CPUs are pooled. It also has its best fading of all
slots, and no queue is ever full. A task then takes at least its cycles, some hertz-seconds of the band, and
some slots on a UAV. At any prices of those three, the successes are at most the worth of the whole supply
plus what each task is worth beyond its cost (weak duality). The bound is the least over a grid of prices.
"""

from collections.abc import Callable, Iterable

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.channel import rate_bps, signal_hz, spectral_efficiency
from muav_mec.model.luck import Sample, Seeds, samples
from muav_mec.model.parameters import parameters
from muav_mec.model.workload import mean_tasks
from muav_mec.study.supply import ROUNDING, Supply, fits_on_device

_STEPS = np.array([0, *np.geomspace(0.1, 6, 20)])
# [price, resource] in successes, for what a typical task takes of CPU, band and places.
_PRICES = np.array(
    [(step * cpu, step * (1 - cpu), 0) for step in _STEPS for cpu in (0, 0.3, 0.6, 0.85, 1)]
    + [(0, 0, step) for step in (1, *_STEPS)]
)


def episode_bounds(scenario: Scenario, seeds: Seeds, best_gain: float) -> tuple[Array, Array]:
    """[episode] the most successes, and the tasks."""
    bounds, tasks = priced_bounds(
        scenario, lambda: samples(scenario, seeds, scenario.slots), best_gain, Supply()
    )
    return bounds.min(-1), tasks


def priced_bounds(
    scenario: Scenario, slots: Callable[[], Iterable[Sample]], best_gain: float, supply: Supply
) -> tuple[Array, Array]:
    """[episode, price] bounds on the successes of these slots' tasks, and [episode] their number."""
    p, uavs = parameters(scenario), scenario.uavs
    fading: Array = np.zeros(())
    for sample in slots():
        fading = np.maximum(fading, sample.fading[..., :-1].max(1))
    signal = signal_hz(p, p.device_max_w, best_gain * fading)
    band_hz, one_uav_hz = p.uplink_hz * supply.spectrum, (p.uav_cpu_hz + p.server_cpu_hz) * supply.cpu
    whole_band_bps, usual = rate_bps(signal, band_hz), mean_tasks(scenario)

    def least_use(bits: Array, cycles_per_bit: Array, deadline_s: Array) -> tuple[Array, Array]:
        """[..., resource], and whether the task could be on time at all."""
        cycles, time_s = bits * cycles_per_bit, (deadline_s - p.delay_s).clip(1e-12, None)
        least_s, hertz = bits / whole_band_bps + cycles / one_uav_hz, 0.0
        for _ in range(3):  # From below, towards the band that would take all of the time.
            hertz = bits / time_s / spectral_efficiency(signal, hertz).clip(1e-12, None)
        use = np.broadcast_arrays(cycles, hertz * time_s, np.ceil(least_s / p.task_slot_s * (1 - ROUNDING)))
        return np.stack(use, -1), least_s <= time_s * (1 + ROUNDING)

    typical = np.median(least_use(*usual[:3])[0], -2, keepdims=True) + 1e-12
    # The last slot's tasks may go on until their deadlines.
    seconds = p.task_slot_s + p.longest_deadline_s / scenario.slots
    all_cpu_hz = (p.server_cpu_hz + uavs.count * p.uav_cpu_hz) * supply.cpu
    places = uavs.count * uavs.max_devices * supply.slots_per_uav
    each_slot = np.array([all_cpu_hz, band_hz, places / p.task_slot_s]) * seconds / typical[:, 0] @ _PRICES.T
    bounds, tasks = np.zeros_like(each_slot), np.zeros(len(each_slot))
    for sample in slots():
        use, possible = least_use(*(each.astype(float) for each in sample[:3]))
        local = fits_on_device(scenario, sample)
        surplus = (1 - use / typical @ _PRICES.T).clip(0) * (possible & (sample.bits > 0) & ~local)[..., None]
        bounds += each_slot + surplus.sum(1) + local.sum(1, keepdims=True)
        tasks += (sample.bits > 0).sum(1)
    return bounds, tasks
