"""The planner's prices: what each task would cost on each UAV, and what a plan says the prices should be.

The unit of cost is a hertz of server CPU. At fixed prices each task has a cheapest way to meet its
deadline in closed form; at the prices that clear every budget, those ways are the optimal allocation.
"""

from typing import NamedTuple

import numpy as np

from muav_mec.allocation.admission import Plan, priced_bits
from muav_mec.allocation.sharing import total
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, cast, row_sum
from muav_mec.model.channel import rate_bps, rate_slope, signal_hz, spectral_efficiency
from muav_mec.model.records import State
from muav_mec.model.workload import Workload

_DECISIVENESS = 40.0  # CPU weight per share of cost saved by computing on the UAV: all but all-or-nothing.
_STEP = 0.3  # How far a round moves a price.
_SENDING_SHARE = 0.42  # Of a deadline, for rationing a battery. An error mends itself as slots pass.
_IDLE_FALL = 0.8  # An idle CPU's price is aimed no lower than this share of it, or tasks would flock there.
_LEAST_SNR = 1e-3  # Links are quoted as no worse than this, which is hopeless enough.


class Prices(NamedTuple):
    uplink: Array  # [batch, 1, 1] of a hertz of uplink
    uav_cpu: Array  # [batch, uav, 1] of a hertz of that UAV's CPU
    wait_s: Array  # [batch, uav, 1] how long a shared backhaul keeps a forwarded task
    bit: Array  # [batch, uav, 1] of a forwarded bit, through the wait that it adds for the others
    backhaul_bps: Array  # [batch, uav, 1]
    backhaul_weight: Array  # [batch, uav, 1]


class Quotes(NamedTuple):
    """Each task's cheapest way on each UAV, [batch, uav, device]."""

    cost: Array
    uplink_hz: Array
    uplink_weight: Array
    cpu_weight: Array


def blend(old: Array, new: Array, step: float = _STEP) -> Array:
    return old + step * (new - old)


class Market:
    """One slot's tasks, each at the highest power that its battery could keep up to the end."""

    def __init__(self, scenario: Scenario, tasks: Workload, state: State) -> None:
        self._scenario, radio = scenario, scenario.radio
        self._shared = radio.backhaul_sharing == "shared"
        self._bits = priced_bits(scenario, state)[:, None]
        self._time_s = (state.deadline_s - scenario.decision_delay_s).clip(1e-6, None)[:, None]
        self._cpu_hz = self._bits * state.cycles_per_bit[:, None] / self._time_s
        tasks_left = np.maximum((scenario.slots - state.slot) * tasks.arrival_probability, 1)
        sending_s = _SENDING_SHARE * sum(tasks.deadline_s) / 2 * tasks_left
        self.power_w = cast(state.device_battery_j[:, None] / sending_s, state.bits).clip(
            *scenario.devices.power_w
        )
        self._signal_hz = signal_hz(radio, self.power_w, state.gain)
        self._backhaul_signal_hz = signal_hz(radio, scenario.uavs.power_w, state.backhaul_gain)[..., None]
        self._even_bps = rate_bps(self._backhaul_signal_hz, radio.backhaul_hz / scenario.uavs.count) + 1

    def opening_prices(self) -> Prices:
        scenario, ones = self._scenario, np.ones_like(self._even_bps)
        all_cpu_hz = scenario.server.cpu_hz + scenario.uavs.count * scenario.uavs.cpu_hz
        return Prices(
            uplink=ones[:, :1] * (all_cpu_hz / scenario.radio.uplink_hz),
            uav_cpu=ones * 1.5,
            wait_s=ones * (0.2 * scenario.tasks.deadline_s[0]),
            bit=ones * 0,
            backhaul_bps=self._even_bps,
            backhaul_weight=ones * 0,
        )

    def quote(self, prices: Prices, guess_hz: Array = None) -> Quotes:
        """A link's efficiency is taken at the bandwidth `guess_hz`, at first an equal part of the band."""
        band_hz = self._scenario.radio.uplink_hz
        guess_hz = np.float32(band_hz / self._bits.shape[-1]) if guess_hz is None else guess_hz
        efficiency, elasticity = _link(self._signal_hz, guess_hz)
        least_hz = self._bits / (self._time_s * efficiency)
        sending = prices.uplink * least_hz  # The cost of sending, if that could take the whole deadline.

        def cheapest(cpu_price: Array) -> tuple[Array, Array]:
            """The cost, and the share of the time spent sending: it goes by the roots of the two costs."""
            ratio = np.sqrt(cpu_price * self._cpu_hz * elasticity / sending).clip(1e-4, 1e4)
            return (sending + cpu_price * self._cpu_hz / ratio) * (1 + ratio), 1 / (1 + ratio)

        cost, sent = cheapest(prices.uav_cpu)
        need_hz = self._cpu_hz / (1 - sent)
        if self._shared:  # A task that is forwarded at all waits in full, so it is best forwarded whole.
            left = (1 - np.maximum(prices.wait_s, self._bits / prices.backhaul_bps) / self._time_s).clip(
                0.01, None
            )
            remote_cost, remote_sent = cheapest(1)
            remote_cost = remote_cost / left + prices.bit * self._bits
            cpu_weight = _DECISIVENESS * (remote_cost - cost) / (prices.uav_cpu * need_hz)
            sent = blend(left * remote_sent, sent, 0.5 + 0.5 * np.tanh(cpu_weight / 4))
            cost = np.minimum(cost, remote_cost)
        else:  # At the optimum, every task's backhaul takes the same share of the time it has left.
            whole = self._bits / (prices.backhaul_bps * self._time_s * (1 - sent))
            forwarded = ((1 - prices.uav_cpu**-0.5) / whole).clip(0, 1)
            cpu_weight = np.log((1 - forwarded).clip(1e-3, None))
            cost = cost + need_hz * forwarded * (1 / (1 - forwarded * whole) - prices.uav_cpu)
        uplink_hz = least_hz / sent
        uplink_weight = np.log((uplink_hz - least_hz) / np.sqrt(least_hz * self._cpu_hz / prices.uplink))
        return Quotes(cost, uplink_hz.clip(None, band_hz), uplink_weight, cpu_weight)

    def revise(self, prices: Prices, quotes: Quotes, plan: Plan) -> Prices:
        """Move the prices towards those at which `plan` would be optimal."""
        scenario, radio, shares = self._scenario, self._scenario.radio, plan.shares

        def seated(per_pair: Array) -> Array:
            return np.take_along_axis(per_pair, plan.device, -1)

        def per_uav(per_seat: Array) -> Array:
            return row_sum(per_seat * plan.served)[..., None]

        bits, time_s = seated(self._bits), seated(self._time_s)
        cycles, forwarded = seated(self._cpu_hz) * time_s, 1 - shares.alpha
        backhaul_hz, backhaul_bps = shares.backhaul_hz[..., None], shares.backhaul_bps[..., None] + 1
        uav_bits = per_uav(forwarded * bits)
        left_s = (time_s * plan.pace[:, None, None] - shares.uplink_s).clip(1e-5, None)
        wait_s = (uav_bits if self._shared else forwarded * bits) / backhaul_bps
        server_s = np.maximum(left_s - wait_s, 0.1 * left_s)
        urgency = forwarded * cycles / server_s**2  # Server CPU that one more second would save.

        # A UAV's CPU is worth what the tasks at its margin would pay, and less while some of it is idle.
        if self._shared:
            margin = (shares.alpha * forwarded + 1e-9) * cycles
            break_even = prices.uav_cpu * (1 + seated(quotes.cpu_weight) / _DECISIVENESS).clip(0.2, 5)
        else:
            margin, break_even = (shares.alpha + 1e-3) * forwarded * cycles, (left_s / server_s) ** 2
        idle_price = prices.uav_cpu * ((per_uav(shares.uav_cpu_hz) / scenario.uavs.cpu_hz) ** 2).clip(
            _IDLE_FALL, 1
        )
        uav_cpu = np.where(uav_bits > 0, per_uav(margin * break_even) / (per_uav(margin) + 1e-12), idle_price)

        # The backhaul is well split when one more hertz would save as much server CPU on every UAV.
        saved = per_uav(urgency * wait_s) * _link(self._backhaul_signal_hz, backhaul_hz + 1)[1]
        due = saved / (saved.sum(1, keepdims=True) + 1e-9)
        shortfall = np.log((due + 1e-3) / (backhaul_hz / radio.backhaul_hz + 1e-3))

        asked = total(plan.served * seated(quotes.uplink_hz))[:, None, None] / radio.uplink_hz
        return Prices(
            uplink=(prices.uplink * (asked**2).clip(0.5, 2)).clip(1e-6, 1e12),
            uav_cpu=np.exp(blend(np.log(prices.uav_cpu), np.log(uav_cpu.clip(0.02, 50)))),
            wait_s=blend(prices.wait_s, (uav_bits / backhaul_bps).clip(None, scenario.tasks.deadline_s[1])),
            bit=blend(prices.bit, per_uav(urgency) / backhaul_bps),
            # A UAV that forwards little has next to no band, but would get some if it began to.
            backhaul_bps=np.maximum(
                backhaul_bps, self._even_bps * np.where(uav_bits > 0, 0.3, 1).astype(np.float32)
            ),
            backhaul_weight=(prices.backhaul_weight + 0.5 * shortfall).clip(-2, 2),
        )


def _link(signal: Array, bandwidth_hz: Array) -> tuple[Array, Array]:
    """Spectral efficiency, and the rate's elasticity: the percent it gains from 1% more bandwidth."""
    signal = signal + _LEAST_SNR * bandwidth_hz
    efficiency = spectral_efficiency(signal, bandwidth_hz)
    return efficiency, (rate_slope(signal, bandwidth_hz) / efficiency).clip(0.01, None)
