"""A correction to the level velocity that PX4 is sent, so that it flies the one that was found safe.

Given a velocity, PX4 has no position loop, and its integrator takes seconds to learn a change of drag. After
a gust, or as it slows from a run downwind, it flies on at some m/s more than it is told.
"""

import math

import numpy as np

from muav_mec.config.fleet_file import Limits
from muav_mec.model.arrays import Array

# The whole error is added, which halves the drift. It is smoothed, as our loop has more delay than PX4's own.
_SMOOTHING_S, _MOST_MPS = 0.4, 3.0


class Trim:
    def __init__(self, limits: Limits, velocity_mps: Array, now_s: float) -> None:
        self._limits, self._at_s = limits, now_s
        # What a vehicle would fly that has only the fleet file's acceleration.
        self._slowest_mps, self._trim_mps = velocity_mps[:2].copy(), np.zeros(2)

    def corrected_mps(self, command_mps: Array, velocity_mps: Array, now_s: float) -> Array:
        step_s, self._at_s = now_s - self._at_s, now_s
        wanted_mps, flown_mps = command_mps[:2], velocity_mps[:2]
        # A vehicle that is quicker to obey than that has made no error.
        left_mps = wanted_mps - self._slowest_mps
        done = (flown_mps - self._slowest_mps) @ left_mps / (left_mps @ left_mps + 1e-12)
        least = self._limits.acceleration_mps2 * step_s / (math.hypot(*left_mps) + 1e-12)
        self._slowest_mps += min(max(done, least), 1) * left_mps
        error_mps = self._slowest_mps - flown_mps
        # Nor has one that only falls short, as into a wind. A push would linger once it is told to stop.
        if (short := error_mps @ wanted_mps) > 0 and flown_mps @ wanted_mps > 0:
            error_mps -= short / (wanted_mps @ wanted_mps) * wanted_mps
        self._trim_mps += (_at_most(error_mps, _MOST_MPS) - self._trim_mps) * min(step_s / _SMOOTHING_S, 1)
        return np.append(_at_most(wanted_mps + self._trim_mps, self._limits.speed_mps), command_mps[2])


def _at_most(vector: Array, length: float) -> Array:
    return vector * (length / max(math.hypot(*vector), length))
