"""Everything random in an episode. Each has streams of its own, so no policy or batch size changes it."""

import math
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, SeedSequence

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, Floats2, Floats3
from muav_mec.model.path_loss import DECIBELS_PER_NEPER
from muav_mec.model.workload import between, for_each_device, workload

Seeds = Sequence[SeedSequence]

CLUSTER_EDGE = 0.1  # Clusters' centres keep this share of the area's side from its edges.
# Slots are drawn in blocks, to spread the cost of calling NumPy and each episode's generator.
_BLOCK_SLOTS, _MOST_BLOCK_SLOTS = 32, 128
_BLOCK_NUMBERS = 20_000, 2_000_000  # A block outside this range gets more slots, or fewer.
_FLOAT32_DIGITS = 24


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
    ESTIMATES = 4
    SERVER_POLICY = 5
    MOTION = 6
    BURSTS = 7


def episode_seeds(
    seed: int, count: int, purpose: Purpose = Purpose.EVALUATION, first: int = 0
) -> list[SeedSequence]:
    """Episodes `first` to `first + count - 1` of a seed."""
    return [SeedSequence(seed, spawn_key=(purpose, episode)) for episode in range(first, first + count)]


def generators(seeds: Seeds, stream: Stream) -> list[Generator]:
    children = (SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, stream)) for seed in seeds)
    return [Generator(np.random.SFC64(child)) for child in children]


def _block_slots(episodes: int, width: int) -> int:
    least, most = (numbers // (episodes * width) for numbers in _BLOCK_NUMBERS)
    return max(min(max(least, _BLOCK_SLOTS), most, _MOST_BLOCK_SLOTS), 1)


def _uniforms(streams: Sequence[Generator], slots: int, width: int) -> Floats3:
    """[slot, batch, width] in [0, 1). Made from raw bits, which cost half of what `Generator.random` does."""
    raw = np.empty((slots, len(streams), (width + 1) // 2), "<u8")
    for episode, generator in enumerate(streams):
        raw[:, episode] = generator.bit_generator.random_raw((slots, raw.shape[2]))
    uniforms = np.empty((slots, len(streams), width), np.float32)
    np.bitwise_and(raw.view("<i4")[..., :width], 2**_FLOAT32_DIGITS - 1, out=uniforms, casting="unsafe")
    uniforms *= 2.0**-_FLOAT32_DIGITS
    return uniforms


class UniformSampler:
    """`width` numbers in [0, 1) for each episode and slot."""

    def __init__(self, seeds: Seeds, stream: Stream, width: int) -> None:
        self._streams, self._width = generators(seeds, stream), width
        self._ready: list[Floats2] = []

    def sample(self) -> Floats2:
        if not self._ready:
            slots = _block_slots(len(self._streams), self._width)
            self._ready = list(_uniforms(self._streams, slots, self._width)[::-1])
        return self._ready.pop()


class Sample(NamedTuple):
    """One slot. Along the last axis of a link's arrays come the devices, and then the server."""

    bits: Floats2  # [batch, device] zero where no task arrived
    cycles_per_bit: Floats2  # [batch, device]
    deadline_s: Floats2  # [batch, device]
    fading: Floats3  # [batch, uav, device + 1] |fading|^2
    error: Floats3  # [batch, uav, device + 1] the measured gain over the true one; empty if they are equal


class _Bursts:
    """Each device is a Markov chain of sending and silence, seen at the start of each slot."""

    def __init__(self, scenario: Scenario, seeds: Seeds) -> None:
        bursts, share = scenario.tasks.bursts, scenario.tasks.sending_share
        assert bursts
        self._streams, self._devices = generators(seeds, Stream.BURSTS), scenario.devices.count
        kept = math.exp(-scenario.task_slot_s * (1 / bursts.on_s + 1 / bursts.off_s))
        self._chance_after = np.array([share * (1 - kept), share * (1 - kept) + kept])  # Silence, sending.
        self._chance: Array = np.array(share)

    def sending(self, slots: int) -> Array:
        """[slot, batch, device]"""
        sending = np.empty((slots, len(self._streams), self._devices), np.int8)
        for slot, uniforms in enumerate(_uniforms(self._streams, slots, self._devices)):
            sending[slot] = uniforms < self._chance
            self._chance = self._chance_after[sending[slot]]
        return sending


class SlotSampler:
    """The tasks, the fading and the errors of measurement of one slot after another."""

    def __init__(self, scenario: Scenario, seeds: Seeds) -> None:
        self._scenario, self._tasks = scenario, workload(scenario)
        self._slots = generators(seeds, Stream.SLOTS)
        self._arrivals = generators(seeds, Stream.ARRIVALS) if scenario.tasks.arrival_probability < 1 else []
        self._bursts = _Bursts(scenario, seeds) if scenario.tasks.bursts else None
        self._errors = generators(seeds, Stream.ESTIMATES) if scenario.radio.estimate_error_db else []
        self._ready: list[Sample] = []

    def sample(self) -> Sample:
        if not self._ready:
            self._ready = list(map(Sample, *self._block()))[::-1]
        return self._ready.pop()

    def _block(self) -> tuple[Array, ...]:
        scenario, tasks, batch = self._scenario, self._tasks, len(self._slots)
        devices, uavs = scenario.devices.count, scenario.uavs.count
        links = uavs * (devices + 1)
        slots = _block_slots(batch, 3 * devices + 2 * links)
        uniforms = _uniforms(self._slots, slots, 3 * devices + 2 * links)
        *for_tasks, radius, phase = np.split(uniforms, np.cumsum([devices] * 3 + [links]), axis=-1)
        bits, cycles_per_bit, deadline_s = map(between, tasks[:3], for_tasks)
        if self._arrivals:
            bits *= _uniforms(self._arrivals, slots, devices) < tasks.arrival_probability
        if self._bursts:
            bits *= self._bursts.sending(slots)
        drawn = _rician_power(scenario.radio.rician_db, radius, phase)  # The backhauls' come first.
        uplinks = drawn[..., uavs:].reshape(slots, batch, uavs, devices)
        fading = np.concatenate([uplinks, drawn[..., :uavs, None]], axis=-1)
        error = np.empty((slots, batch, 0, 0), np.float32)
        if self._errors:
            normals = [each.standard_normal((slots, uavs, devices + 1), np.float32) for each in self._errors]
            error = np.exp(np.stack(normals, 1) * (scenario.radio.estimate_error_db / DECIBELS_PER_NEPER))
        return bits, cycles_per_bit, deadline_s, fading, error


def samples(scenario: Scenario, seeds: Seeds, slots: int) -> Iterator[Sample]:
    sampler = SlotSampler(scenario, seeds)
    return (sampler.sample() for _ in range(slots))


def _rician_power(rician_db: float, radius_draw: Array, phase_draw: Array) -> Array:
    """|fading|^2, of mean 1, from two uniform draws in [0, 1).

    A complex Gaussian has an exponential power and a uniform phase, which is cheaper than two normals.
    """
    factor = 10 ** (rician_db / 10)
    direct = factor / (factor + 1)
    power: Array = np.log(1 - radius_draw)
    power *= -1 / (factor + 1)  # Of the scattered part.
    cross = np.cos(phase_draw * (2 * math.pi))
    cross *= np.sqrt(power * (4 * direct))
    power += cross
    power += direct
    return abs(power)  # Rounding can dip below zero in the deepest fade.


class Places(NamedTuple):
    """One episode's devices. Where there are no clusters, each is a group of its own."""

    position_m: Array  # [device, 2]
    centre_m: Array  # [group, 2]
    group: Array  # [device]


def place_devices(scenario: Scenario, generator: Generator) -> Places:
    area_m, count, layout = np.array(scenario.extent_m), scenario.devices.count, scenario.devices.layout
    if layout.clusters is None or layout.spread_m is None:
        position_m = (
            for_each_device(scenario, layout.points.position_m)
            if layout.points
            else generator.uniform(0, area_m, (count, 2))
        )
        return Places(position_m, position_m, np.arange(count))
    centre_m = generator.uniform(CLUSTER_EDGE * area_m, (1 - CLUSTER_EDGE) * area_m, (layout.clusters, 2))
    group = generator.integers(layout.clusters, size=count)
    return Places(generator.normal(centre_m[group], layout.spread_m).clip(0, area_m), centre_m, group)


def place_uavs(scenario: Scenario, generator: Generator) -> Array:
    """[uav, 3]"""
    from muav_mec.config.start_positions import settle  # At the top, kernels would depend on it.

    uavs, fence_m = scenario.uavs, scenario.fence_m
    if uavs.start_m is None:
        (east_m, north_m), (low_m, high_m) = zip(*fence_m, strict=True), uavs.altitude_m
        box_m = (min(east_m), min(north_m), low_m), (max(east_m), max(north_m), high_m)
        wanted_m = generator.uniform(*box_m, (uavs.count, 3))
    else:
        wanted_m = np.resize(uavs.start_m, (uavs.count, 3))
    return settle(scenario, wanted_m)
