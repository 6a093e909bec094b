"""One UAV's safety filter, with all that it has to remember from step to step."""

import numpy as np

from muav_mec.model.arrays import Array
from muav_mec.safety.braking import Braking
from muav_mec.safety.filter import SafetyFilter, launched_at
from muav_mec.safety.half_spaces import PeerStates
from muav_mec.safety.homing import Phase
from muav_mec.safety.peers import PeerTracker


class SafetyController:
    def __init__(self, braking: Braking, uav: int, home_m: Array) -> None:
        self._braking, self._uav = braking, uav
        self._filter, self._memory = SafetyFilter(braking, uav), launched_at(home_m[None, None])
        self.peers = PeerTracker(braking)

    @property
    def phase(self) -> Phase:
        return Phase(self._memory.phase.item())

    def command_mps(self, wanted_mps: Array, battery_j: float, now_s: float) -> Array:
        self._memory, command_mps = self._filter.step(
            self._memory, self._traffic(now_s), np.array([[battery_j]]), np.reshape(wanted_mps, (1, 1, 3))
        )
        return command_mps[0, 0]

    def _traffic(self, now_s: float) -> PeerStates:
        return self.peers.traffic(now_s)
