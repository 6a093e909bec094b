"""How spectrum and CPU are divided among a given set of tasks, on NumPy or, with gradients, on torch.

Spectrum follows the square-root rule, tilted by the proposal's weights. That fixes the time each task
has left, hence the CPU it needs. A UAV's CPU covers what it can, and the server must cover the rest:
the set fits if that rest is within the server's CPU.
"""

from typing import NamedTuple

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, namespace, row_sum
from muav_mec.model.channel import rate_bps, spectral_efficiency

_TINY = 1e-6  # In hertz. Stands in for an empty sum.
_NO_TIME_S = 1e-10  # What a task that is already late has left, so that its need is huge but finite.


class Demand(NamedTuple):
    """Tasks seated on UAVs, [batch, uav, seat], each UAV's in descending order of `cpu_tilt`."""

    bits: Array
    cycles: Array
    time_s: Array  # From the decision to the deadline.
    signal_hz: Array
    uplink_tilt: Array
    cpu_tilt: Array
    backhaul_signal_hz: Array  # [batch, uav]
    backhaul_tilt: Array  # [batch, uav]


class Shares(NamedTuple):
    uplink_hz: Array  # [batch, uav, seat]
    uplink_s: Array
    alpha: Array
    uav_cpu_hz: Array
    server_need_hz: Array  # The least server CPU with which the task is on time.
    backhaul_hz: Array  # [batch, uav]
    backhaul_bps: Array  # [batch, uav]


def total(per_seat: Array) -> Array:
    """[batch, uav, seat] to [batch]."""
    return row_sum(per_seat.reshape(per_seat.shape[0], -1))


def share(scenario: Scenario, demand: Demand, served: Array, pace: Array) -> Shares:
    """Divide everything among the seats where `served` is 1, aiming at `pace` [batch] times each deadline.

    The demand of a batch of one may be tried with a batch of `served` and `pace`.
    Per-seat results are as if the seat were served; multiply by `served` for what is handed out.
    """
    radio = scenario.radio
    time_s = demand.time_s * pace[:, None, None]
    tasks = (served, demand.signal_hz, demand.bits / time_s, demand.cycles / time_s, demand.uplink_tilt)
    uplink_hz = _square_root_rule(radio.uplink_hz, *(x.reshape(len(x), -1) for x in tasks))
    uplink_hz = uplink_hz.reshape(served.shape)
    uplink_s = demand.bits / (rate_bps(demand.signal_hz, uplink_hz) + _TINY)
    left_s = (time_s - uplink_s).clip(_NO_TIME_S, None)
    cpu_need_hz = demand.cycles / left_s
    alpha = _fill(scenario.uavs.cpu_hz, served * cpu_need_hz, demand.cpu_tilt)

    forwarded = 1 - alpha
    awaited_bits = forwarded * demand.bits
    if radio.backhaul_sharing == "shared":
        awaited_bits = row_sum(served * awaited_bits)[..., None]
    remote_hz = served * forwarded * cpu_need_hz
    uav_remote_hz = row_sum(remote_hz) + _TINY
    # The backhaul rate at which a UAV's typical forwarded task would have no time left.
    least_bps = row_sum(remote_hz / uav_remote_hz[..., None] * (awaited_bits / left_s)) + _TINY
    links = (demand.backhaul_signal_hz, least_bps, uav_remote_hz, demand.backhaul_tilt)
    backhaul_hz = _square_root_rule(radio.backhaul_hz, namespace(served).ones_like(least_bps), *links)
    backhaul_bps = rate_bps(demand.backhaul_signal_hz, backhaul_hz) + _TINY
    server_s = (left_s - awaited_bits / backhaul_bps[..., None]).clip(_NO_TIME_S, None)
    server_need_hz = forwarded * demand.cycles / server_s
    return Shares(uplink_hz, uplink_s, alpha, alpha * cpu_need_hz, server_need_hz, backhaul_hz, backhaul_bps)


def _square_root_rule(
    budget_hz: float, served: Array, signal_hz: Array, least_bps: Array, cpu_hz: Array, tilt: Array
) -> Array:
    """Split a band among links [batch, link] so as to leave the least need for CPU.

    Each gets the bandwidth that would use up its whole time, plus a part of what is spare in proportion
    to sqrt(that bandwidth * its CPU need). Efficiency depends on bandwidth, hence the second pass.
    """
    xp = namespace(served)
    hertz = budget_hz / row_sum(served).clip(1, None)[:, None]
    pull = xp.sqrt(cpu_hz) * tilt
    for _ in range(2):
        least_hz = least_bps / (spectral_efficiency(signal_hz, hertz) + _TINY)
        weight = xp.sqrt(least_hz) * pull
        used_hz = row_sum(served * least_hz).clip(_TINY, None)
        spare = (budget_hz - used_hz).clip(0, None) / (row_sum(served * weight) + _TINY)
        hertz = least_hz * (budget_hz / used_hz).clip(None, 1)[:, None] + weight * spare[:, None]
    return hertz


def _fill(budget_hz: float, need_hz: Array, tilt: Array) -> Array:
    """The share min(1, level * tilt) of each need that a UAV covers, at the level that uses its budget."""
    xp = namespace(need_hz)
    tilted_hz = need_hz * tilt
    # With the first j seats covered whole, the rest fix a level; the true level is the highest of these.
    rest_hz = xp.flip(xp.flip(tilted_hz, axis=-1).cumsum(-1), axis=-1)
    levels = (budget_hz - need_hz.cumsum(-1) + need_hz) / (rest_hz + _TINY)
    whole = xp.max(levels, axis=-1, keepdims=True) * tilt >= 1
    # Solved again for that set, so that gradients also hold for seats that are not served.
    free_hz = (budget_hz - row_sum(need_hz * whole)).clip(0, None)
    level = free_hz / (row_sum(tilted_hz * ~whole) + _TINY)
    return xp.where(whole, 1.0, (level[..., None] * tilt).clip(None, 1))
