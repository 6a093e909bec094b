"""The planner's prices: what each task would cost on each UAV, and what an allocation says they should be.

The unit of cost is a hertz of server CPU. At fixed prices each task has a cheapest way to meet its
deadline in closed form; at the prices that clear every budget, those ways are the optimal allocation.
"""

import math

from muav_mec.allocation.sharing import Backhaul, Pool
from muav_mec.compiled import Record, jit
from muav_mec.model.arrays import Array
from muav_mec.model.channel import rate_bps, rate_slope, signal_hz, spectral_efficiency
from muav_mec.model.elementwise import clip
from muav_mec.model.parameters import Parameters

_DECISIVENESS = 40.0  # CPU weight per share of cost saved by computing on the UAV: all but all-or-nothing.
_STEP = 0.3  # How far a round moves a price.
_IDLE_FALL = 0.8  # An idle CPU's price is aimed no lower than this share of it, or tasks would flock there.
_LEAST_SNR = 1e-3  # Links are quoted as no worse than this, which is hopeless enough.


class Prices(Record):
    """One UAV's."""

    uplink: float  # Of a hertz of uplink; the same for all UAVs.
    uav_cpu: float  # Of a hertz of its CPU.
    wait_s: float  # How long a shared backhaul keeps a forwarded task.
    bit: float  # Of a forwarded bit, through the wait that it adds for the others.
    backhaul_bps: float
    backhaul_weight: float


class Quote(Record):
    """One task on one UAV, and its cheapest way there."""

    bits: float
    time_s: float
    cpu_hz: float  # What it would need if sending took no time.
    signal_hz: float
    cost: float
    uplink_hz: float
    uplink_weight: float
    cpu_weight: float


@jit
def blend(old: float, new: float, step: float) -> float:
    return old + step * (new - old)


@jit
def even_bps(p: Parameters, backhaul_gain: float, uavs: int) -> float:
    return float(rate_bps(signal_hz(p, p.uav_max_w * p.gain_margin, backhaul_gain), p.backhaul_hz / uavs) + 1)


@jit
def open_prices(p: Parameters, prices: Prices, backhaul_gain: float, uavs: int) -> None:
    prices.uplink, prices.uav_cpu = (p.server_cpu_hz + uavs * p.uav_cpu_hz) / p.uplink_hz, 1.5
    prices.wait_s, prices.backhaul_bps = (
        0.2 * p.shortest_deadline_s * p.shared_backhaul,
        even_bps(p, backhaul_gain, uavs),
    )


@jit
def _forwards_whole(p: Parameters) -> bool:
    """A task that is forwarded at all then waits in full, so it is best forwarded whole."""
    return p.shared_backhaul or p.link_delay_s > 0


@jit
def requote(p: Parameters, prices: Prices, quote: Quote) -> None:
    """The link's efficiency is taken at the bandwidth of the last quote."""
    efficiency, elasticity = _link(quote.signal_hz, quote.uplink_hz)
    least_hz = quote.bits / (quote.time_s * efficiency)
    sending = prices.uplink * least_hz  # The cost of sending, if that could take the whole deadline.
    cost, sent = _cheapest(sending, prices.uav_cpu * quote.cpu_hz, elasticity)
    need_hz = quote.cpu_hz / (1 - sent)
    if _forwards_whole(p):
        wait_s = p.link_delay_s + max(prices.wait_s, quote.bits / prices.backhaul_bps)
        left = max(1 - wait_s / quote.time_s, 0.01)
        remote_cost, remote_sent = _cheapest(sending, quote.cpu_hz, elasticity)
        remote_cost = remote_cost / left + prices.bit * quote.bits
        quote.cpu_weight = _DECISIVENESS * (remote_cost - cost) / (prices.uav_cpu * need_hz)
        sent = blend(left * remote_sent, sent, 1 / (1 + math.exp(-quote.cpu_weight / 2)))
        quote.cost = min(cost, remote_cost)
    else:  # At the optimum, every task's backhaul takes the same share of the time it has left.
        whole = quote.bits / (prices.backhaul_bps * quote.time_s * (1 - sent))
        forwarded = clip((1 - 1 / math.sqrt(prices.uav_cpu)) / whole, 0.0, 1.0)
        quote.cpu_weight = math.log(max(1 - forwarded, 1e-3))
        quote.cost = cost + need_hz * forwarded * (1 / (1 - forwarded * whole) - prices.uav_cpu)
    spare_hz = least_hz / sent - least_hz
    quote.uplink_weight = math.log(spare_hz / math.sqrt(least_hz * quote.cpu_hz / prices.uplink))
    quote.uplink_hz = min(least_hz / sent, p.uplink_hz)


@jit
def revise(p: Parameters, prices: Array, quotes: Array, pools: list[Pool]) -> None:
    """Move each UAV's prices towards those at which the pools' allocation would be optimal."""
    asked_hz = all_saved = 0.0
    for pool in pools:
        for backhaul in pool.backhauls:
            own, price = pool.tasks[backhaul.first : backhaul.last], prices[backhaul.uav]
            all_saved += _revise_uav(p, price, quotes[backhaul.uav], own, backhaul, len(prices))
            for task in own:
                asked_hz += task.served * quotes[task.uav, task.device_id].uplink_hz
    for pool in pools:
        for backhaul in pool.backhauls:
            # The backhaul is well split when one more hertz would save as much server CPU on every UAV.
            price, due = prices[backhaul.uav], backhaul.pull / (all_saved + 1e-9)
            shortfall = math.log((due + 1e-3) / (backhaul.band_hz / p.backhaul_hz + 1e-3))
            price.backhaul_weight = clip(price.backhaul_weight + 0.5 * shortfall, -2.0, 2.0)
            price.uplink = clip(price.uplink * clip((asked_hz / p.uplink_hz) ** 2, 0.5, 2.0), 1e-6, 1e12)


@jit
def _revise_uav(
    p: Parameters, prices: Prices, quotes: Array, tasks: Array, backhaul: Backhaul, uavs: int
) -> float:
    """Returns the server CPU that its backhaul's band saves at the margin, and leaves that in its `pull`."""
    bps, uav_bits = backhaul.bps + 1, backhaul.forwarded_bits
    used_hz = margin = paid = urgency = saved = 0.0
    for task in tasks:
        if not task.served:
            continue
        forwarded, left_s = 1 - task.alpha, max(task.left_s, 1e-5)
        wait_s = (uav_bits if p.shared_backhaul else forwarded * task.bits) / bps
        server_s = max(left_s - p.link_delay_s - wait_s, 0.1 * left_s)
        per_second = forwarded * task.cycles / server_s**2  # Server CPU that one more second would save.
        urgency, saved, used_hz = (
            urgency + per_second,
            saved + per_second * wait_s,
            used_hz + task.alpha * task.need_hz,
        )
        # A UAV's CPU is worth what the tasks at its margin would pay, and less while some of it is idle.
        if _forwards_whole(p):
            weight = (task.alpha * forwarded + 1e-9) * task.cycles
            break_even = prices.uav_cpu * clip(
                1 + quotes[task.device_id].cpu_weight / _DECISIVENESS, 0.2, 5.0
            )
        else:
            weight, break_even = (task.alpha + 1e-3) * forwarded * task.cycles, (left_s / server_s) ** 2
        margin, paid = margin + weight, paid + weight * break_even
    idle_price = prices.uav_cpu * clip((used_hz / p.uav_cpu_hz) ** 2, _IDLE_FALL, 1.0)
    worth = clip(paid / (margin + 1e-12) if uav_bits > 0 else idle_price, 0.02, 50.0)
    prices.uav_cpu *= (worth / prices.uav_cpu) ** _STEP
    if p.shared_backhaul:
        prices.wait_s = blend(prices.wait_s, min(uav_bits / bps, p.longest_deadline_s), _STEP)
        prices.bit = blend(prices.bit, urgency / bps, _STEP)
    # A UAV that forwards little has next to no band, but would get some if it began to.
    even = rate_bps(backhaul.signal_hz, p.backhaul_hz / uavs) + 1
    prices.backhaul_bps = max(bps, even * (0.3 if uav_bits > 0 else 1.0))
    backhaul.pull = saved * _link(backhaul.signal_hz, backhaul.band_hz + 1)[1]
    return backhaul.pull


@jit
def _cheapest(sending: float, computing: float, elasticity: float) -> tuple[float, float]:
    """The cost, and the share of the time spent sending: it goes by the roots of the two costs."""
    ratio = clip(math.sqrt(computing * elasticity / sending), 1e-4, 1e4)
    return (sending + computing / ratio) * (1 + ratio), 1 / (1 + ratio)


@jit
def _link(signal: float, bandwidth_hz: float) -> tuple[float, float]:
    """Spectral efficiency, and the rate's elasticity: the percent it gains from 1% more bandwidth."""
    signal = signal + _LEAST_SNR * bandwidth_hz
    efficiency = spectral_efficiency(signal, bandwidth_hz)
    return efficiency, max(rate_slope(signal, bandwidth_hz, efficiency) / efficiency, 0.01)
