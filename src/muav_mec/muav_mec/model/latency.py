"""How long each task takes (section 2.3 of the paper)."""

from typing import NamedTuple

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, ByUav, namespace
from muav_mec.model.channel import rate_bps, signal_hz
from muav_mec.model.records import Action, State


class Timing(NamedTuple):
    uplink_s: Array  # [batch, device]
    local_s: Array  # [batch, device]
    backhaul_s: Array  # [batch, device]
    server_s: Array  # [batch, device]
    relay_s: Array  # [batch, uav] time to send all that a UAV forwards
    local_cycles: Array  # [batch, device]
    latency_s: Array  # [batch, device] inf if unserved


def duration_s(work: Array, per_second: Array) -> Array:
    """Zero work takes no time, and work with no resource never ends."""
    with np.errstate(divide="ignore", over="ignore"):
        return work / (per_second + (work == 0))


def timing(scenario: Scenario, state: State, action: Action, by_uav: ByUav) -> Timing:
    """Time an action that is within the limits, so that an unserved task has no resources."""
    xp, radio = namespace(state.bits), scenario.radio
    uplink = signal_hz(radio, action.device_power_w, by_uav.pick(state.gain))
    backhaul_bps = rate_bps(signal_hz(radio, action.uav_power_w, state.backhaul_gain), action.backhaul_hz)
    uplink_s = duration_s(state.bits, rate_bps(uplink, action.uplink_hz))

    forwarded_bits = (1 - action.alpha) * state.bits * (action.association >= 0)
    uav_bits = by_uav.total(forwarded_bits)
    shared = radio.backhaul_sharing == "shared"
    awaited_bits = by_uav.spread(uav_bits) * (forwarded_bits > 0) if shared else forwarded_bits
    backhaul_s = duration_s(awaited_bits, by_uav.spread(backhaul_bps))
    server_s = duration_s(forwarded_bits * state.cycles_per_bit, action.server_cpu_hz)

    local_cycles = action.alpha * state.bits * state.cycles_per_bit
    local_s = duration_s(local_cycles, action.uav_cpu_hz)
    with np.errstate(over="ignore"):
        latency_s = uplink_s + xp.maximum(local_s, backhaul_s + server_s) + scenario.decision_delay_s
    if scenario.tasks.sporadic:  # No task would otherwise pass for one done in no time.
        latency_s = xp.where(state.bits > 0, latency_s, xp.inf)
    relay_s = duration_s(uav_bits, backhaul_bps)
    return Timing(uplink_s, local_s, backhaul_s, server_s, relay_s, local_cycles, latency_s)
