"""From the velocity that a policy wants to one that is safe. A pure function of what it is given."""

from typing import NamedTuple

import numpy as np

from muav_mec.model.arrays import Array, length
from muav_mec.model.mobility import shorten, shorten_level_and_vertical
from muav_mec.safety.braking import Braking
from muav_mec.safety.half_spaces import HalfSpaces, PeerStates, fence_walls, peer_walls
from muav_mec.safety.homing import Homing, Phase

_PASSES = 4  # Each slides the velocity along one more wall.
_ROUNDING_M = 1e-3  # Kept from every wall, so that a float32 command never crosses one.
_SIDESTEP = 0.5  # Of the speed that a wall takes away. It gets a UAV home past a peer that is dead ahead.
# Of the margin and the reaction time. A real vehicle is slowed this much sooner than it must be, or its lag
# and the noise in its pose would bring on a full stop several times a second.
_CUSHION = 0.5


class Memory(NamedTuple):
    phase: Array  # [batch, own] a `Phase`
    home_m: Array  # [batch, own, 2]


def launched_at(position_m: Array) -> Memory:
    return Memory(np.full(position_m.shape[:2], Phase.FOLLOWING.value), position_m[..., :2])


def _aside(normal: Array) -> Array:
    """At right angles to a wall's normal, and to the right, so that two UAVs that meet agree."""
    overhead = abs(normal[..., 2:]) > 0.99
    return normal[..., [1, 0, 2]] * (1, -1, 0) + overhead * normal[..., ::-1] * (-1, 0, 1)


class SafetyFilter:
    """The filter of one UAV, or of each. Each reads only its own battery and wish, and the beacons."""

    def __init__(self, braking: Braking, uav: int | None = None) -> None:
        self.braking, self._uavs = braking, braking.scenario.uavs
        self._own = np.arange(self._uavs.count) if uav is None else np.array([uav])
        self.homing = Homing(braking, self._own)

    def step(
        self, memory: Memory, traffic: PeerStates, battery_j: Array, wanted_mps: Array
    ) -> tuple[Memory, Array]:
        """The memory for the next step, and the command [batch, own, 3]."""
        if not np.isfinite(traffic.position_m.sum() + traffic.velocity_mps.sum() + traffic.age_s.sum()):
            return memory, np.zeros(wanted_mps.shape, np.float32)
        position_m, flown_mps = traffic.position_m[:, self._own], traffic.velocity_mps[:, self._own]
        phase = self.homing.advance(memory.phase, position_m, memory.home_m, battery_j)
        wanted_mps = np.where(np.isfinite(wanted_mps).all(-1, keepdims=True), wanted_mps, 0).astype(float)
        returning = (phase != Phase.FOLLOWING)[..., None]
        if returning.any():
            wanted_mps = np.where(
                returning, self.homing.velocity_mps(phase, position_m, memory.home_m), wanted_mps
            )

        walls = fence_walls(self.braking, position_m)
        free = traffic.age_s[:, self._own] <= self.braking.fresh_s
        if peers := peer_walls(self.braking, traffic, self._own):
            walls, free = walls.plus(peers[0]), free & ~peers[1]
        (low_m, high_m), altitude_m = self.homing.band_m, position_m[..., 2]
        below_m, above_m = altitude_m - low_m, high_m - altitude_m
        command_mps = self._slide(self._bounded(wanted_mps), flown_mps, walls, below_m, above_m, returning)

        # Both must stop short: what the UAV flies next, and the command, which it may be left with.
        for velocity_mps in self._outcomes_mps(command_mps, flown_mps):
            path_m = velocity_mps * self._horizon_s(length(velocity_mps))[..., None]
            free &= (walls.along(path_m) <= walls.room_m.clip(0, None)).all(-1)
            headroom_m = np.where(path_m[..., 2] > 0, above_m, below_m)
            free &= abs(path_m[..., 2]) <= headroom_m.clip(0, None) + _ROUNDING_M**2
        return memory._replace(phase=phase), (command_mps * free[..., None]).astype(np.float32)

    def _bounded(self, velocity_mps: Array) -> Array:
        return shorten_level_and_vertical(velocity_mps, self._uavs.speed_mps, self._uavs.climb_mps)

    def _horizon_s(self, speed_mps: Array) -> Array:
        return self.braking.scenario.slot_s + self.braking.stopping_s(speed_mps)

    def _slide(
        self,
        velocity_mps: Array,
        flown_mps: Array,
        walls: HalfSpaces,
        below_m: Array,
        above_m: Array,
        sidestep: Array,
    ) -> Array:
        """Take away as much speed towards each wall as the UAV could not stop from."""
        horizon_s = self._horizon_s(np.maximum(length(velocity_mps), length(flown_mps)))
        horizon_s = horizon_s + _CUSHION * self.braking.reaction_s
        cushion_m = _CUSHION * self.braking.margin_m
        limit_mps = (walls.room_m - cushion_m - _ROUNDING_M) / horizon_s[..., None]
        cushion_m = min(cushion_m, (self.homing.band_m[1] - self.homing.band_m[0]) / 2)
        climb_mps = (cushion_m - below_m) / horizon_s, (above_m - cushion_m) / horizon_s
        velocity_mps[..., 2] = velocity_mps[..., 2].clip(*climb_mps)
        for _ in range(_PASSES):
            excess_mps = walls.along(velocity_mps) - limit_mps
            if excess_mps.max() <= 0:
                break
            worst = np.take_along_axis(walls.outward, excess_mps.argmax(-1)[..., None, None], 2)[:, :, 0]
            if sidestep.any():
                worst = worst - _SIDESTEP * sidestep * _aside(worst)
            velocity_mps -= excess_mps.max(-1, keepdims=True).clip(0, None) * worst
            velocity_mps[..., 2] = velocity_mps[..., 2].clip(*climb_mps)
        return self._bounded(velocity_mps)

    def _outcomes_mps(self, command_mps: Array, flown_mps: Array) -> list[Array]:
        if self._uavs.acceleration_mps2 is None:
            return [command_mps]
        change_mps = self._uavs.acceleration_mps2 * self.braking.scenario.slot_s
        return [command_mps, flown_mps + shorten(command_mps - flown_mps, change_mps)]
