"""The way home on a low battery: to the UAV's own altitude, across, and down to the band's floor."""

from enum import IntEnum

import numpy as np

from muav_mec.model.arrays import Array, length
from muav_mec.model.energy import propulsion_w
from muav_mec.safety.braking import Braking

_ARRIVED_M = 1.0
_SETTLING_S = 1.0
_LAYER_SPACING = 1.2  # In separations, so that UAVs pass over each other without slowing.
_SLOWEST_MPS = 0.1  # Keeps the time to get home finite for a UAV that may not move.


class Phase(IntEnum):
    """Each leads only to the next, so a battery that recovers does not send the UAV out again."""

    FOLLOWING = 0  # The policy steers.
    TO_ALTITUDE = 1
    TO_HOME = 2
    DESCENDING = 3
    AT_HOME = 4


class Homing:
    def __init__(self, braking: Braking, own: Array) -> None:
        scenario, uavs = braking.scenario, braking.scenario.uavs
        self._braking = braking
        margin_m = min(braking.margin_m, (uavs.altitude_m[1] - uavs.altitude_m[0]) / 2)
        self.band_m = low_m, high_m = uavs.altitude_m[0] + margin_m, uavs.altitude_m[1] - margin_m
        layer_m = _LAYER_SPACING * braking.apart_m
        # From the floor up, and above the floor itself, where serving UAVs gather.
        self.altitude_m = low_m + (own + 1) * min(layer_m, (high_m - low_m) / uavs.count)
        self._power_w = propulsion_w(np.array([[0, 0, 0], [uavs.speed_mps, 0, 0]], float)).max()
        self._reserve_j = scenario.safety.battery_reserve * uavs.battery_j

    def advance(self, phase: Array, position_m: Array, home_m: Array, battery_j: Array) -> Array:
        uavs = self._braking.scenario.uavs
        vertical_m = abs(self.altitude_m - position_m[..., 2]) + (self.altitude_m - self.band_m[0])
        home_s = length(home_m - position_m[..., :2]) / max(uavs.speed_mps, _SLOWEST_MPS)
        home_s += vertical_m / max(uavs.climb_mps, _SLOWEST_MPS)
        low = battery_j <= self._reserve_j + self._power_w * home_s
        if not phase.any():
            return phase + low
        near_m = _ARRIVED_M + 2 * self._braking.margin_m
        arrived = length(self._target_m(phase, position_m, home_m) - position_m) < near_m
        return phase + np.where(phase == Phase.FOLLOWING, low, arrived & (phase < Phase.AT_HOME))

    def velocity_mps(self, phase: Array, position_m: Array, home_m: Array) -> Array:
        offset_m = self._target_m(phase, position_m, home_m) - position_m
        # The altitude is kept for itself, however far there is still to go.
        to_go_m = np.stack([*[length(offset_m[..., :2])] * 2, abs(offset_m[..., 2])], axis=-1)
        braking_s = np.sqrt(to_go_m / (self._braking.scenario.uavs.acceleration_mps2 or np.inf))
        return offset_m / np.maximum(braking_s, _SETTLING_S + self._braking.reaction_s)

    def _target_m(self, phase: Array, position_m: Array, home_m: Array) -> Array:
        level_m = np.where(phase[..., None] >= Phase.TO_HOME, home_m, position_m[..., :2])
        altitude_m = np.where(phase >= Phase.DESCENDING, self.band_m[0], self.altitude_m)
        return np.concatenate([level_m, altitude_m[..., None]], axis=-1)
