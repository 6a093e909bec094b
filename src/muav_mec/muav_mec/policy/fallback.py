"""Serving when the exchange fails: each UAV has its own CPU and a fixed share of the uplink band."""

import numpy as np

from muav_mec.allocation.fixed_shares import divide_devices
from muav_mec.config.scenario import Scenario
from muav_mec.model.records import RESOURCES, UPLINK, Action, State
from muav_mec.policy.heuristic import HeuristicPolicy


class Fallback:
    """It follows the heuristic, as a policy's bids and priorities were meant for the whole fleet."""

    def __init__(self, scenario: Scenario, uav: int) -> None:
        self._uav, self._rule = uav, HeuristicPolicy(scenario)
        self._share_hz = np.zeros((1, scenario.uavs.count, len(RESOURCES)))
        self._share_hz[0, uav, UPLINK] = scenario.radio.uplink_hz / scenario.uavs.count

    def act(self, state: State) -> Action:
        """One UAV's action in a batch of one."""
        state = state._replace(lease_holder=divide_devices(state), lease_hz=self._share_hz)
        return self._rule.grant(
            state, self._rule.decide(state, self._uav), self._uav, self._rule.scenario.delay_s
        )
