"""How devices move. Under a `clusters` layout each cluster moves as a group, and otherwise each alone."""

import math
from typing import NamedTuple

import numpy as np

from muav_mec.config.motion import Motion
from muav_mec.config.scenario import Scenario
from muav_mec.model import luck
from muav_mec.model.arrays import Array, Floats3
from muav_mec.model.workload import between, for_each_device

_MEMORY_S, _SPREAD_MPS = 5.0, 1.0  # Of `gauss_markov`, where the scenario gives none.


class _Region(NamedTuple):
    """Where the groups' centres stay."""

    low_m: Array
    high_m: Array


class _Waypoints:
    """The random waypoint model: straight legs to uniform points, each at a speed of its own."""

    def __init__(self, motion: Motion, slot_s: float, region: _Region, centre_m: Array) -> None:
        self._motion, self._slot_s, self._region = motion, slot_s, region
        self._target_m, self._speed_mps = centre_m, np.zeros(centre_m.shape[:2])
        self._pause_s = np.zeros(centre_m.shape[:2])

    def step(self, centre_m: Array, uniforms: Array) -> Array:
        assert self._motion.speed_mps
        there = (centre_m == self._target_m).all(-1)
        self._pause_s -= there * self._slot_s
        if (leaves := there & (self._pause_s < -self._slot_s / 2)).any():  # The pause is rounded to slots.
            drawn_m = between(self._region, uniforms[..., :2])
            self._target_m = np.where(leaves[..., None], drawn_m, self._target_m)
            self._speed_mps[leaves] = between(self._motion.speed_mps, uniforms[leaves, 2])
            self._pause_s[leaves] = self._motion.pause_s or 0.0
        way_m = self._target_m - centre_m
        part = (self._speed_mps * self._slot_s / (np.hypot(way_m[..., 0], way_m[..., 1]) + 1e-12))[..., None]
        return np.where(part < 1, centre_m + part * way_m, self._target_m)


class _GaussMarkov:
    """The velocity wanders around a mean of the group's own. Both are reflected at the region's edges."""

    def __init__(self, motion: Motion, slot_s: float, region: _Region, centre_m: Array) -> None:
        self._motion, self._slot_s, self._region = motion, slot_s, region
        self._kept = math.exp(-slot_s / (motion.memory_s or _MEMORY_S))
        self._spread_mps = _SPREAD_MPS if motion.spread_mps is None else motion.spread_mps
        self._mean_mps = self._deviation_mps = np.empty(0)

    def step(self, centre_m: Array, uniforms: Array) -> Array:
        assert self._motion.speed_mps
        noise_mps = _polar(self._spread_mps * np.sqrt(-2 * np.log1p(-uniforms[..., 0])), uniforms[..., 1])
        if self._mean_mps.size:
            self._deviation_mps = self._kept * self._deviation_mps + math.sqrt(1 - self._kept**2) * noise_mps
        else:
            self._mean_mps = _polar(between(self._motion.speed_mps, uniforms[..., 2]), uniforms[..., 3])
            self._deviation_mps = noise_mps
        free_m = centre_m + (self._mean_mps + self._deviation_mps) * self._slot_s
        held_m = free_m.clip(*self._region)
        turn = np.where(held_m == free_m, 1.0, -1.0)
        self._mean_mps, self._deviation_mps = self._mean_mps * turn, self._deviation_mps * turn
        reflected_m: Array = (2 * held_m - free_m).clip(*self._region)
        return reflected_m


def _polar(radius: Array, turns: Array) -> Array:
    return np.stack([radius * np.cos(2 * math.pi * turns), radius * np.sin(2 * math.pi * turns)], -1)


class _Groups:
    """Moves the groups' centres by a random model. Each device keeps its offset from its centre."""

    def __init__(self, scenario: Scenario, motion: Motion, seeds: luck.Seeds, places: luck.Places) -> None:
        self._centre_m, self._group = places.centre_m, (np.arange(len(seeds))[:, None], places.group)
        self._offset_m = places.position_m - self._centre_m[self._group]
        area_m = np.array(scenario.extent_m)
        edge_m = area_m * (luck.CLUSTER_EDGE if scenario.devices.layout.clusters else 0.0)
        kind = _Waypoints if motion.kind == "waypoint" else _GaussMarkov
        self._model = kind(motion, scenario.slot_s, _Region(edge_m, area_m - edge_m), self._centre_m)
        self._uniforms = luck.UniformSampler(seeds, luck.Stream.MOTION, 4 * self._centre_m.shape[1])
        self.position_m: Array = places.position_m

    def step(self) -> None:
        uniforms = self._uniforms.sample().reshape(*self._centre_m.shape[:2], 4)
        self._centre_m = self._model.step(self._centre_m, uniforms)
        self.position_m = self._centre_m[self._group] + self._offset_m


class _Tracks:
    """Straight from fix to fix. Before its first fix and after its last, a device waits there."""

    def __init__(self, scenario: Scenario, motion: Motion, start_m: Array) -> None:
        assert motion.tracks
        lengths = np.array([len(track) for track in motion.tracks])
        fixes = np.array([fix for track in motion.tracks for fix in track])
        # All tracks lie on one time axis, each in a stretch of its own, so one interpolation serves them all.
        shift_s = (np.ptp(fixes[:, 0]) + 1) * np.arange(len(lengths))
        self._time_s = fixes[:, 0] + shift_s.repeat(lengths)
        self._east_north_m = fixes[:, 1] + 1j * fixes[:, 2]
        self._moves = for_each_device(scenario, lengths) > 0
        track = for_each_device(scenario, np.arange(len(lengths)))[self._moves]
        end = lengths.cumsum()[track]
        self._shift_s, self._ends_s = shift_s[track], self._time_s[[end - lengths[track], end - 1]]
        self._slot_s, self._slot, self.position_m = scenario.slot_s, -1, start_m.copy()
        self.step()

    def step(self) -> None:
        self._slot += 1
        now_s = (self._shift_s + self._slot * self._slot_s).clip(*self._ends_s)
        here_m = np.interp(now_s, self._time_s, self._east_north_m)
        self.position_m[:, self._moves] = np.column_stack([here_m.real, here_m.imag])


class DeviceMotion:
    """The devices of a batch of episodes, in one slot after another."""

    def __init__(self, scenario: Scenario, seeds: luck.Seeds, places: list[luck.Places]) -> None:
        motion, self._slot_s, self._area_m = scenario.devices.motion, scenario.slot_s, scenario.extent_m
        assert motion
        start = luck.Places(*map(np.array, zip(*places, strict=True)))
        self._mover = (
            _Tracks(scenario, motion, start.position_m)
            if motion.tracks
            else _Groups(scenario, motion, seeds, start)
        )
        self._position_m = self._mover.position_m.clip(0, self._area_m)

    def step(self) -> tuple[Floats3, Floats3]:
        """[batch, device, 2] the positions at the start of the next slot, and the velocities during it."""
        self._mover.step()
        here_m, self._position_m = self._position_m, self._mover.position_m.clip(0, self._area_m)
        return here_m.astype(np.float32), ((self._position_m - here_m) / self._slot_s).astype(np.float32)
