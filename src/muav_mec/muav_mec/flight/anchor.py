"""Where a vehicle that is told to stop has to stay. On PX4 a zero velocity is no position hold."""

import math

import numpy as np

from muav_mec.model.arrays import Array

_STOPPED_MPS = 0.3
_LAG_S = 1.0
_JUMP_M = 2.0
_GAIN_PER_S, _MOST_MPS = 0.8, 3.0


class Anchor:
    """It drags along while the vehicle brakes, so that the vehicle does not fly back to where it was told."""

    def __init__(self, position_m: Array, velocity_mps: Array, braking_mps2: float, now_s: float) -> None:
        speed_mps = math.hypot(*velocity_mps[:2])
        self._heading = velocity_mps[:2] / max(speed_mps, _STOPPED_MPS)
        self._stopped_by_s = now_s + _LAG_S + speed_mps / braking_mps2  # Even if a gust keeps it moving.
        self.spot_m, self.is_set = position_m.copy(), False
        self._seen = position_m, now_s

    def drag(self, position_m: Array, velocity_mps: Array, now_s: float) -> None:
        # When the estimate jumps, the vehicle has not moved, and must not be flown back.
        jump_m = (position_m - self._seen[0] - velocity_mps * (now_s - self._seen[1]))[:2]
        self.spot_m[:2] += jump_m * (math.hypot(*jump_m) > _JUMP_M)
        self._seen = position_m, now_s
        if not self.is_set:
            self.spot_m = position_m.copy()
            self.is_set = float(self._heading @ velocity_mps[:2]) < _STOPPED_MPS or now_s > self._stopped_by_s

    def pull_mps(self, position_m: Array, climb_mps: float) -> Array:
        east_mps, north_mps, up_mps = (_GAIN_PER_S * (self.spot_m - position_m)).tolist()
        share = _MOST_MPS / max(math.hypot(east_mps, north_mps), _MOST_MPS)
        return np.array([share * east_mps, share * north_mps, max(min(up_mps, climb_mps), -climb_mps)])
