"""What one UAV remembers of the fleet. A silent peer stays where it was last heard."""

import numpy as np

from muav_mec.model.arrays import Array
from muav_mec.model.records import ABSENT_M
from muav_mec.safety.braking import Braking
from muav_mec.safety.half_spaces import PeerStates


class PeerTracker:
    def __init__(self, braking: Braking) -> None:
        uavs, self._fresh_s = braking.scenario.uavs.count, braking.fresh_s
        self._position_m, self._velocity_mps = np.zeros((uavs, 3)), np.zeros((uavs, 3))
        self._heard_s = np.full(uavs, -np.inf)
        self._cleared = np.zeros(uavs, bool)

    def hear(self, position_m: Array, velocity_mps: Array, age_s: Array, now_s: float) -> None:
        """Take in poses [uav, 3]. One of infinite age is no news."""
        known = age_s < np.inf
        self._position_m[known], self._velocity_mps[known] = position_m[known], velocity_mps[known]
        self._heard_s[known] = now_s - age_s[known]
        self._cleared &= age_s > self._fresh_s

    def silent_peers(self, own: int, now_s: float) -> list[int]:
        kept_out_of = (now_s - self._heard_s > self._fresh_s) & ~self._cleared
        return [int(uav) for uav in np.flatnonzero(kept_out_of) if uav != own]

    def clear(self, uav: int) -> None:
        """Forget a peer, which the operator knows to be out of the air, until it speaks again."""
        self._cleared[uav] = True

    def traffic(self, now_s: float) -> PeerStates:
        position_m = np.where(self._cleared[:, None], ABSENT_M, self._position_m)
        age_s = np.where(self._cleared, 0, now_s - self._heard_s)
        return PeerStates(position_m[None], self._velocity_mps[None].copy(), age_s[None])
