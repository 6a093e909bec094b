"""Everything random in an episode. Each has streams of its own, so no policy or batch size changes it."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, SeedSequence

from muav_mec.config.airspace import settle
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.channel import rician_power
from muav_mec.model.workload import between, for_each_device, workload

Seeds = Sequence[SeedSequence]

_BLOCK_SLOTS = 32  # Drawn at once, to spread the cost of calling each episode's generator.
_FLOAT32_DIGITS = 24
_BLOCK_NUMBERS = 25_000_000


class Purpose(IntEnum):
    """Episodes of different purposes never coincide, whatever their seeds."""

    EVALUATION = 0
    TRAINING = 1
    VALIDATION = 2


class Stream(IntEnum):
    PLACES = 0
    SLOTS = 1
    POLICY = 2
    ARRIVALS = 3


def episode_seeds(
    seed: int, count: int, purpose: Purpose = Purpose.EVALUATION, first: int = 0
) -> list[SeedSequence]:
    """Episodes `first` to `first + count - 1` of a seed."""
    return [SeedSequence(seed, spawn_key=(purpose, episode)) for episode in range(first, first + count)]


def generators(seeds: Seeds, stream: Stream) -> list[Generator]:
    children = (SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, stream)) for seed in seeds)
    return [Generator(np.random.SFC64(child)) for child in children]


class Uniforms:
    """`width` numbers in [0, 1) for each episode and slot."""

    def __init__(self, seeds: Seeds, stream: Stream, width: int) -> None:
        self._generators = generators(seeds, stream)
        slots = min(_BLOCK_SLOTS, max(1, _BLOCK_NUMBERS // (len(seeds) * width)))
        self._block = np.empty((len(seeds), slots, (width + 1) // 2), "<u8")
        self._width = width
        self._next = slots

    def draw(self) -> Array:
        """[batch, width]. Made from raw bits, which cost half of what `Generator.random` does."""
        if self._next == self._block.shape[1]:
            for block, generator in zip(self._block, self._generators, strict=True):
                block[:] = generator.bit_generator.random_raw(block.shape)
            self._next = 0
        halves = self._block[:, self._next].view("<i4")
        self._next += 1
        uniforms = np.empty(halves.shape, np.float32)
        np.bitwise_and(halves, 2**_FLOAT32_DIGITS - 1, out=uniforms, casting="unsafe")
        uniforms *= 2.0**-_FLOAT32_DIGITS
        return uniforms[:, : self._width]


class Sample(NamedTuple):
    bits: Array  # [batch, device] zero where no task arrived
    cycles_per_bit: Array  # [batch, device]
    deadline_s: Array  # [batch, device]
    fading: Array  # [batch, uav, device] |fading|^2
    backhaul_fading: Array  # [batch, uav]


class SlotSampler:
    """The tasks and the fading of one slot after another."""

    def __init__(self, scenario: Scenario, seeds: Seeds) -> None:
        self._scenario = scenario
        devices, uavs = scenario.devices.count, scenario.uavs.count
        self._uniforms = Uniforms(seeds, Stream.SLOTS, 3 * devices + 2 * uavs * (devices + 1))
        self._arrivals = Uniforms(seeds, Stream.ARRIVALS, devices) if scenario.tasks.sporadic else None
        self._tasks = workload(scenario)

    def draw(self) -> Sample:
        scenario, tasks = self._scenario, self._tasks
        devices, uavs = scenario.devices.count, scenario.uavs.count
        uniforms = self._uniforms.draw()
        for_tasks = uniforms[:, : 3 * devices].reshape(-1, 3, devices)
        for_links = uniforms[:, 3 * devices :].reshape(-1, 2, uavs * (devices + 1))
        fading = rician_power(scenario.radio, for_links[:, 0], for_links[:, 1])
        bits = between(tasks.bits, for_tasks[:, 0])
        if self._arrivals:
            bits *= self._arrivals.draw() < tasks.arrival_probability
        return Sample(
            bits=bits,
            cycles_per_bit=between(tasks.cycles_per_bit, for_tasks[:, 1]),
            deadline_s=between(tasks.deadline_s, for_tasks[:, 2]),
            fading=fading[:, uavs:].reshape(-1, uavs, devices),
            backhaul_fading=fading[:, :uavs],
        )


def place_devices(scenario: Scenario, generator: Generator) -> Array:
    """[device, 2]"""
    area_m, count, layout = np.array(scenario.extent_m), scenario.devices.count, scenario.devices.layout
    if layout.points:
        return for_each_device(scenario, layout.points.position_m)
    if layout.clusters is None or layout.spread_m is None:
        return generator.uniform(0, area_m, (count, 2))
    centres_m = generator.uniform(0.1 * area_m, 0.9 * area_m, (layout.clusters, 2))
    home_m = centres_m[generator.integers(layout.clusters, size=count)]
    return generator.normal(home_m, layout.spread_m).clip(0, area_m)


def place_uavs(scenario: Scenario, generator: Generator) -> Array:
    """[uav, 3]"""
    uavs, fence_m = scenario.uavs, scenario.fence_m
    if uavs.start_m is None:
        (east_m, north_m), (low_m, high_m) = zip(*fence_m, strict=True), uavs.altitude_m
        box_m = (min(east_m), min(north_m), low_m), (max(east_m), max(north_m), high_m)
        wanted_m = generator.uniform(*box_m, (uavs.count, 3))
    else:
        wanted_m = np.resize(uavs.start_m, (uavs.count, 3))
    return settle(fence_m, scenario.safety.separation_m, wanted_m)
