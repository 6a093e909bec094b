"""How the built-in vehicle moves: with inertia, on level ground, and in a wind."""

import math

import numpy as np

from muav_mec.model.arrays import Array

_ACCELERATION_MPS2 = 2.5
# PX4's velocity loop with its default gains, around the quadcopter of its simulator. Only the integral
# takes up drag, so each m/s by which the airspeed changes puts the vehicle 2.5 m off its course.
_P_PER_S, _I_PER_S2, _DRAG_PER_S, _TILT_S = 1.8, 0.4, 1.0, 0.2
_THRUST_MPS2 = 9.81  # Sideways, at a tilt of 45 degrees.


class Airframe:
    def __init__(self, pad_m: Array, drifts: bool) -> None:
        self.position_m, self.velocity_mps = np.array(pad_m, float), np.zeros(3)
        self.ground_m, self.wind_mps, self.drag_per_s = float(pad_m[2]), np.zeros(3), _DRAG_PER_S
        self._drifts = drifts
        self._integral_mps2 = self._thrust_mps2 = 0j  # East is real, and north imaginary.

    @property
    def on_ground(self) -> bool:
        return bool(self.position_m[2] <= self.ground_m)

    def move(self, target_mps: Array, vertical_mps2: float, by_velocity: bool, step_s: float) -> None:
        target, level, wind = (complex(*each[:2]) for each in (target_mps, self.velocity_mps, self.wind_mps))
        if self._drifts and by_velocity and not self.on_ground:
            level += self._velocity_loop_mps2(target - level, level - wind, step_s) * step_s
        else:
            if self._drifts:
                target = wind + _at_most(target - wind, _THRUST_MPS2 / self.drag_per_s)
            level += _at_most(target - level, _ACCELERATION_MPS2 * step_s)
            self._integral_mps2 = self._thrust_mps2 = self.drag_per_s * (level - wind) * (not self.on_ground)
        up_mps = self.velocity_mps[2]
        up_mps += math.copysign(
            min(abs(target_mps[2] - up_mps), vertical_mps2 * step_s), target_mps[2] - up_mps
        )
        self.velocity_mps = np.array([level.real, level.imag, up_mps])
        if self.on_ground and up_mps <= 0:
            self.position_m, self.velocity_mps = np.append(self.position_m[:2], self.ground_m), np.zeros(3)
        self.position_m = self.position_m + self.velocity_mps * step_s

    def _velocity_loop_mps2(self, error_mps: complex, air_mps: complex, step_s: float) -> complex:
        wanted_mps2 = _P_PER_S * error_mps + self._integral_mps2
        given_mps2 = _at_most(wanted_mps2, _THRUST_MPS2)
        self._integral_mps2 += _I_PER_S2 * (error_mps - 2 / _P_PER_S * (wanted_mps2 - given_mps2)) * step_s
        self._thrust_mps2 += (given_mps2 - self._thrust_mps2) * min(step_s / _TILT_S, 1)
        return self._thrust_mps2 - self.drag_per_s * air_mps


def _at_most(vector: complex, length: float) -> complex:
    return vector * min(1, length / (abs(vector) + 1e-12))
