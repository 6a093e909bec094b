"""How long a task takes (section 2.3 of the paper, with the delays of deciding and of the ground link)."""

from typing import NamedTuple

import numpy as np

from muav_mec.compiled import borrowing, jit
from muav_mec.model.arrays import Numeric
from muav_mec.model.channel import rate_bps, signal_hz
from muav_mec.model.elementwise import maximum
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import BACKHAUL_BUSY_S, Action, State
from muav_mec.model.reservations import held


class Stages(NamedTuple):
    uplink_s: Numeric
    local_s: Numeric
    backhaul_s: Numeric  # With the ground link's delay.
    server_s: Numeric


@jit
def duration_s(work: Numeric, per_second: Numeric) -> Numeric:
    """Zero work takes no time, and work with no resource never ends."""
    return work / (per_second + (work == 0))


@jit
def awaited_bits(p: Parameters, forwarded_bits: Numeric, uav_forwarded_bits: Numeric) -> Numeric:
    """On a shared backhaul, a task that is forwarded at all waits for all that its UAV forwards."""
    return uav_forwarded_bits * (forwarded_bits > 0) if p.shared_backhaul else forwarded_bits


@jit
def earlier_bits_s(p: Parameters, uplink_s: Numeric, backhaul_busy_s: Numeric) -> Numeric:
    """How long a task that has been uploaded waits for the bits of earlier slots on a shared backhaul."""
    return maximum(backhaul_busy_s - uplink_s, 0.0) if p.tasks_last and p.shared_backhaul else 0.0


@jit
def stages(
    p: Parameters,
    bits: Numeric,
    cycles_per_bit: Numeric,
    alpha: Numeric,
    uplink_bps: Numeric,
    uav_cpu_hz: Numeric,
    uav_forwarded_bits: Numeric,
    backhaul_bps: Numeric,
    server_cpu_hz: Numeric,
    backhaul_busy_s: Numeric = 0.0,
) -> Stages:
    """`backhaul_busy_s` is how long after the decision the backhaul still sends bits of earlier slots."""
    forwarded_bits, uplink_s = (1 - alpha) * bits, duration_s(bits, uplink_bps)
    waiting_s = duration_s(awaited_bits(p, forwarded_bits, uav_forwarded_bits), backhaul_bps)
    return Stages(
        uplink_s,
        duration_s(alpha * bits * cycles_per_bit, uav_cpu_hz),
        waiting_s + (forwarded_bits > 0) * (earlier_bits_s(p, uplink_s, backhaul_busy_s) + p.link_delay_s),
        duration_s(forwarded_bits * cycles_per_bit, server_cpu_hz),
    )


@borrowing
def granted_stages(
    episode: int,
    device: int,
    p: Parameters,
    state: State,
    action: Action,
    gain_factor: float,
    uav_forwarded_bits: float,
    backhaul_bps: float,
) -> Stages:
    """Of a task that the action serves."""
    at, uav = (episode, device), action.association[episode, device]
    signal = signal_hz(p, action.device_power_w[at], state.gain[episode, uav, device]) * gain_factor
    return stages(
        p, np.float64(state.bits[at]), state.cycles_per_bit[at], action.alpha[at],
        rate_bps(signal, action.uplink_hz[at]), action.uav_cpu_hz[at], uav_forwarded_bits, backhaul_bps,
        action.server_cpu_hz[at], held(episode, state, uav, BACKHAUL_BUSY_S) - action.delay_s[episode, uav],
    )  # fmt: skip


@jit
def latency_s(times: Stages, delay_s: Numeric) -> Numeric:
    return times.uplink_s + maximum(times.local_s, times.backhaul_s + times.server_s) + delay_s
