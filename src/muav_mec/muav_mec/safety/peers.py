"""What one UAV remembers of its peers: where each was when last heard, and which the operator has cleared."""

import numpy as np
from numpy.typing import ArrayLike

from muav_mec.compiled import kernel
from muav_mec.model.arrays import Array, Doubles1, Doubles2, Doubles3
from muav_mec.model.records import ABSENT_M
from muav_mec.model.vectors import store, vector
from muav_mec.safety.half_spaces import PeerStates

_MOST_DOUBT_M = 100.0  # Also for a doubt that is not a number. An autopilot gives up its position far sooner.


class PeerTracker:
    def __init__(self, uavs: int, fresh_s: float) -> None:
        self._fresh_s = fresh_s
        self._position_m, self._velocity_mps = np.zeros((1, uavs, 3)), np.zeros((1, uavs, 3))
        self._heard_s = np.full((1, uavs), -np.inf)
        self._cleared: set[int] = set()
        self.doubt_m = np.zeros(uavs)
        self.piloted: set[int] = set()
        self.claims_m: dict[int, Array] = {}

    def hear(self, position_m: Doubles3, velocity_mps: Doubles3, age_s: Doubles1, now_s: float) -> None:
        """Take in poses [1, uav, 3]. One of infinite age is no news."""
        _hear(
            (1,), position_m, velocity_mps, age_s, now_s, self._position_m, self._velocity_mps, self._heard_s
        )
        if self._cleared:
            self._cleared = {uav for uav in self._cleared if age_s[uav] > self._fresh_s}

    def tell(
        self, uav: int, piloted: bool = False, doubt_m: float = 0.0, claim_m: ArrayLike | None = None
    ) -> None:
        """What a UAV says of itself, beside its pose.

        A `piloted` one avoids nobody. `doubt_m` is how much further than usual its position may be off.
        It needs the air over `claim_m`, east and north, between its altitude and the floor of the band.
        """
        self.doubt_m[uav] = max(doubt_m, 0.0) if doubt_m < _MOST_DOUBT_M else _MOST_DOUBT_M
        (self.piloted.add if piloted else self.piloted.discard)(uav)
        self.claims_m.pop(uav, None)
        if claim_m is not None and np.isfinite(claim_m).all():
            self.claims_m[uav] = np.array(claim_m, float)[:2]

    def silent_peers(self, own: int, now_s: float) -> list[int]:
        silent = np.flatnonzero(now_s - self._heard_s > self._fresh_s).tolist()
        return [uav for uav in silent if uav != own and uav not in self._cleared]

    def clear(self, uav: int) -> None:
        """Forget a peer, which the operator knows to be out of the air, until it speaks again."""
        self._cleared.add(uav)

    def states(self, now_s: float) -> PeerStates:
        fleet = PeerStates(self._position_m.copy(), self._velocity_mps.copy(), now_s - self._heard_s)
        for uav in self._cleared:
            fleet.position_m[0, uav], fleet.age_s[0, uav] = ABSENT_M, 0
        return fleet


@kernel(nanoseconds=0)
def _hear(
    episode: int,
    position_m: Doubles3,
    velocity_mps: Doubles3,
    age_s: Doubles1,
    now_s: float,
    known_m: Doubles3,
    known_mps: Doubles3,
    heard_s: Doubles2,
) -> None:
    for uav in range(len(age_s)):
        if age_s[uav] < np.inf:
            store(known_m[episode, uav], vector(position_m[episode, uav]))
            store(known_mps[episode, uav], vector(velocity_mps[episode, uav]))
            heard_s[episode, uav] = now_s - age_s[uav]
