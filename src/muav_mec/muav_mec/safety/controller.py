"""One UAV's safety filter, with all that it has to remember from step to step."""

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.safety.braking import Margins
from muav_mec.safety.filter import SafetyFilter
from muav_mec.safety.half_spaces import PeerStates
from muav_mec.safety.homing import Phase
from muav_mec.safety.peers import PeerTracker


class SafetyController:
    def __init__(self, scenario: Scenario, margins: Margins, uav: int, home_m: Array) -> None:
        self._scenario, self._margins, self._uav = scenario, margins, uav
        self.peers = PeerTracker(scenario.uavs.count, margins.fresh_s)
        self._battery_j, self._wish_mps = np.zeros((1, 1)), np.zeros((1, 1, 3), np.float32)
        self.launch_from(home_m)

    @property
    def phase(self) -> Phase:
        return Phase(self._filter.phase.item())

    def launch_from(self, home_m: Array) -> None:
        self._filter = SafetyFilter(self._scenario, self._margins, home_m[None, None], self._uav)

    def command_mps(self, wanted_mps: Array, battery_j: float, now_s: float) -> Array:
        self._battery_j[0, 0], self._wish_mps[0, 0] = battery_j, wanted_mps
        command_mps: Array = self._filter.step(self._fleet(now_s), self._battery_j, self._wish_mps)[0, 0]
        return command_mps

    def _fleet(self, now_s: float) -> PeerStates:
        return self.peers.states(now_s)
