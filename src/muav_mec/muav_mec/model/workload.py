"""What each device asks for and has, as arrays over the devices."""

from typing import NamedTuple

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Doubles1, Numeric


class Workload(NamedTuple):
    """A value that all devices share is a plain number, which costs a slot nothing to broadcast."""

    bits: tuple[Numeric, Numeric]  # Low and high ends, each [device]
    cycles_per_bit: tuple[Numeric, Numeric]
    deadline_s: tuple[Numeric, Numeric]
    arrival_probability: Numeric  # [device]
    battery_j: Numeric  # [device]


def workload(scenario: Scenario) -> Workload:
    tasks, devices, points = scenario.tasks, scenario.devices, scenario.devices.layout.points
    if points is None:
        return Workload(
            tasks.bits, tasks.cycles_per_bit, tasks.deadline_s, tasks.arrival_probability, devices.battery_j
        )

    def ends(whole: tuple[float, float], parts: Numeric) -> tuple[Numeric, Numeric]:
        if parts is None:
            return whole
        low, high = between(whole, for_each_device(scenario, parts)).T.astype(np.float32)
        return low, high

    def scaled(value: float, factors: Numeric) -> Numeric:
        return value if factors is None else value * for_each_device(scenario, factors)

    return Workload(
        ends(tasks.bits, points.bits_part),
        ends(tasks.cycles_per_bit, points.cycles_per_bit_part),
        ends(tasks.deadline_s, points.deadline_s_part),
        scaled(tasks.arrival_probability, points.arrival_probability_factor),
        scaled(devices.battery_j, points.battery_j_factor),
    )


def for_each_device(scenario: Scenario, per_point: Numeric) -> Numeric:
    return np.take(per_point, np.arange(scenario.devices.count), axis=0, mode="wrap")


def between(ends: tuple[Numeric, Numeric], uniform: Numeric) -> Numeric:
    return uniform * (ends[1] - ends[0]) + ends[0]


class MeanTasks(NamedTuple):
    """Each [device]."""

    bits: Doubles1
    cycles_per_bit: Doubles1
    deadline_s: Doubles1
    arrivals: Doubles1  # In a slot.


def mean_tasks(scenario: Scenario) -> MeanTasks:
    tasks = workload(scenario)
    arrivals = tasks.arrival_probability * scenario.tasks.sending_share
    means = [*(between(ends, 0.5) for ends in tasks[:3]), arrivals]
    return MeanTasks._make(np.full(scenario.devices.count, mean, float) for mean in means)
