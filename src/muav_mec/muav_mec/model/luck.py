"""Everything random in an episode. Each has streams of its own, so no policy or batch size changes it."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.random import Generator, SeedSequence

from muav_mec.model.arrays import Array
from muav_mec.model.scenario import Scenario

Seeds = Sequence[SeedSequence]

_BLOCK_SLOTS = 32  # Drawn at once, to spread the cost of calling each episode's generator.
_BLOCK_NUMBERS = 8_000_000


class Purpose(IntEnum):
    """Episodes of different purposes never coincide, whatever their seeds."""

    EVALUATION = 0
    TRAINING = 1
    VALIDATION = 2


class Stream(IntEnum):
    PLACES = 0
    SLOTS = 1
    POLICY = 2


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
        self._block = np.empty((len(seeds), slots, width), np.float32)
        self._next = slots

    def draw(self) -> Array:
        """[batch, width], valid until the next draw."""
        if self._next == self._block.shape[1]:
            for generator, block in zip(self._generators, self._block, strict=True):
                generator.random(dtype=np.float32, out=block)
            self._next = 0
        self._next += 1
        return self._block[:, self._next - 1]


def between(ends: tuple[float, float], uniform: Array) -> Array:
    return uniform * (ends[1] - ends[0]) + ends[0]


def place_devices(scenario: Scenario, generator: Generator) -> Array:
    """[device, 2]"""
    area_m, count, layout = scenario.area_m, scenario.devices.count, scenario.devices.layout
    if layout.clusters is None or layout.spread_m is None:
        return generator.uniform(0, area_m, (count, 2))
    centres_m = generator.uniform(0.1 * area_m, 0.9 * area_m, (layout.clusters, 2))
    home_m = centres_m[generator.integers(layout.clusters, size=count)]
    return generator.normal(home_m, layout.spread_m).clip(0, area_m)


def place_uavs(scenario: Scenario, generator: Generator) -> Array:
    """[uav, 3]"""
    uavs, area_m = scenario.uavs, scenario.area_m
    if uavs.start_m is not None:
        return np.array(uavs.start_m)
    low_m, high_m = uavs.altitude_m
    return generator.uniform((0, 0, low_m), (area_m, area_m, high_m), (uavs.count, 3))
