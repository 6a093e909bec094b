"""How long a task takes (section 2.3 of the paper, with the delays of deciding and of the ground link)."""

from typing import NamedTuple

from muav_mec.compiled import jit
from muav_mec.model.arrays import Numeric
from muav_mec.model.elementwise import maximum
from muav_mec.model.parameters import Parameters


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
) -> Stages:
    forwarded_bits = (1 - alpha) * bits
    waiting_s = duration_s(awaited_bits(p, forwarded_bits, uav_forwarded_bits), backhaul_bps)
    return Stages(
        duration_s(bits, uplink_bps),
        duration_s(alpha * bits * cycles_per_bit, uav_cpu_hz),
        waiting_s + (forwarded_bits > 0) * p.link_delay_s,
        duration_s(forwarded_bits * cycles_per_bit, server_cpu_hz),
    )


@jit
def latency_s(times: Stages, delay_s: Numeric) -> Numeric:
    return times.uplink_s + maximum(times.local_s, times.backhaul_s + times.server_s) + delay_s
