"""How the built-in vehicle moves: with inertia, on level ground, and adrift in a gust."""

import math

import numpy as np

from muav_mec.model.arrays import Array

_ACCELERATION_MPS2 = 2.5
# PX4's velocity loop takes up a change of wind slowly: a gust of 8 m/s carries its simulator 20 m.
_DRIFT_SHARE, _DRIFT_S = 0.5, 5.0


class Airframe:
    def __init__(self, pad_m: Array, holds_position: bool) -> None:
        self.position_m, self.velocity_mps = np.array(pad_m, float), np.zeros(3)
        self.ground_m, self.wind_mps = float(pad_m[2]), np.zeros(3)
        self._holds_position, self._met_wind_mps = holds_position, np.zeros(3)

    @property
    def on_ground(self) -> bool:
        return bool(self.position_m[2] <= self.ground_m)

    def move(self, target_mps: Array, vertical_mps2: float, by_velocity: bool, step_s: float) -> None:
        gust_mps = self.wind_mps - self._met_wind_mps
        self._met_wind_mps += gust_mps * step_s / _DRIFT_S
        change_mps = target_mps - self.velocity_mps
        if by_velocity and not self._holds_position:
            change_mps += _DRIFT_SHARE * gust_mps
        change_mps[:2] *= min(1, _ACCELERATION_MPS2 * step_s / (math.hypot(*change_mps[:2]) + 1e-9))
        change_mps[2] = math.copysign(min(abs(change_mps[2]), vertical_mps2 * step_s), change_mps[2])
        self.velocity_mps = self.velocity_mps + change_mps
        if self.on_ground and self.velocity_mps[2] <= 0:
            self.position_m, self.velocity_mps = np.append(self.position_m[:2], self.ground_m), np.zeros(3)
        self.position_m = self.position_m + self.velocity_mps * step_s
