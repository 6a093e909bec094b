"""Serving with no ground server: each UAV has its own CPU and a fixed share of the uplink band."""

import math

import numpy as np

from muav_mec.allocation.admission import allocate
from muav_mec.allocation.matching import match
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, row_sum
from muav_mec.model.channel import signal_hz, spectral_efficiency
from muav_mec.model.records import UNSERVED, Action, State
from muav_mec.policy import fairness
from muav_mec.policy.proposal import Proposal, blank_proposal

_FAIRNESS = 2.0


def with_shares(scenario: Scenario, shares: int) -> Scenario:
    """The scenario with so many of the UAVs' fixed shares of the uplink band."""
    band_hz = scenario.radio.uplink_hz * (shares / scenario.uavs.count)
    return scenario.model_copy(update={"radio": scenario.radio.model_copy(update={"uplink_hz": band_hz})})


class Fallback:
    def __init__(self, scenario: Scenario, uav: int) -> None:
        no_server = scenario.server.model_copy(update={"cpu_hz": 1.0})
        self._scenario, self._uav = with_shares(scenario, 1).model_copy(update={"server": no_server}), uav

    def act(self, state: State, own: Proposal) -> Action:
        """One UAV's action in a batch of one. Of its policy's proposal it keeps the powers."""
        scenario, uav, uavs = self._scenario, self._uav, self._scenario.uavs
        power_w = np.where(own.device_power_w > 0, own.device_power_w, scenario.devices.power_w[1])
        proposal = blank_proposal(uavs.count, scenario.devices.count)
        proposal.bid[uav] = self._division(state) == uav
        proposal.device_power_w[uav] = power_w
        proposal.priority[uav] = self._priority(state, power_w)
        action = allocate(scenario, state, proposal)
        # The allocation serves its first task even if that is too much for one UAV, and the rest is lost.
        served = (action.association != UNSERVED).astype(np.float32)
        return action._replace(alpha=served, server_cpu_hz=0 * served, backhaul_hz=0 * action.backhaul_hz)

    def _division(self, state: State) -> Array:
        """[1, device] whose each task is. Every UAV finds the same from the broadcasts, in equal parts."""
        flying = state.uav_battery_j > 0
        pending = (state.bits > 0) & (state.device_battery_j > 0)
        offset_m = state.uav_position_m[:, :, None, :2] - state.device_position_m[:, None]
        closeness = flying[..., None] * pending[:, None] / (row_sum(offset_m**2) + 1)
        return match(closeness, math.ceil(pending.sum() / max(flying.sum(), 1)) or 1)

    def _priority(self, state: State, power_w: Array) -> Array:
        """Worth over cost, a task's cost being (sqrt(share of the band) + sqrt(share of the CPU))^2."""
        radio, uavs = self._scenario.radio, self._scenario.uavs
        signal = signal_hz(radio, power_w, state.gain[:, self._uav])
        band_bps = spectral_efficiency(signal, radio.uplink_hz / uavs.max_devices) * radio.uplink_hz
        per_bit_s = (1 / np.sqrt(band_bps + 1e-6) + np.sqrt(state.cycles_per_bit / uavs.cpu_hz)) ** 2
        lead = fairness.lead(state.success_rate, state.slot * self._scenario.slot_s)
        return fairness.worth(lead, _FAIRNESS) * state.deadline_s / (state.bits * per_bit_s + 1e-12)
