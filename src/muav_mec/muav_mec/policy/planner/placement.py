"""Where the planner sends the UAVs: an iterated local search on a fluid model of the average slot.

The model prices a placement as `prices` prices a slot, with every task the mean task. A UAV supplies
computing from its own CPU and, at a rising cost, through its backhaul, so the search weighs being near
devices against being near the server, and balances the load.
"""

import math
from typing import NamedTuple

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, row_sum
from muav_mec.model.channel import mean_backhaul_gain, mean_gain, signal_hz, spectral_efficiency
from muav_mec.model.mobility import shorten_level_and_vertical
from muav_mec.model.records import State
from muav_mec.model.workload import Workload
from muav_mec.policy.baselines import best_altitude_m

_CANDIDATES = 16
_CANDIDATE_PAIRS = 50_000  # Large fleets try fewer candidates, down to three.
_DESCENT_STEPS = 4
_BALANCING_STEPS = 8
# Parts of the time left at which a flight is priced; later ones get replanned.
_FLIGHT_SAMPLES = (0.05, 0.2, 0.6)
_LOYALTY = 0.9995  # A new plan must be this much cheaper, or the fleet would dither.
# Fitted. A real plan gets more from a backhaul than the mean task would: it forwards the tasks with the
# most cycles per bit and the longest deadlines, and moves spectrum to whichever link needs it in that slot.
_FORWARDED_RICHNESS = 3.0
_CHOICE_SHARPNESS = 200.0  # A device favours a UAV that is 0.5% cheaper in root cost by a factor e.
_OVERSHOOT = 1.5  # Weiszfeld's steps are short.


class _Solution(NamedTuple):
    cost: Array  # [batch, candidate]
    pull: Array  # [batch, candidate, uav, device + 1] cost saved per unit of log gain; the server is last


class FluidModel:
    def __init__(
        self, scenario: Scenario, tasks: Workload, state: State, uplink_price: Array, served_share: Array
    ) -> None:
        """`uplink_price` and `served_share` [batch] are those of recent slots."""
        self._scenario = scenario
        self._devices_m = state.device_position_m[:, None]
        self._in_service = (state.uav_battery_j > 0)[:, None, :]
        bits, self._cycles_per_bit, deadline_s = (
            float(np.mean(sum(ends) / 2)) for ends in (tasks.bits, tasks.cycles_per_bit, tasks.deadline_s)
        )
        # A device that sends more than the others counts as so many mean devices.
        traffic = sum(tasks.bits) / sum(tasks.deadline_s) * tasks.arrival_probability
        served = served_share[:, None] * (state.device_battery_j > 0) * (traffic / np.mean(traffic))
        self._served = served.astype(np.float32)[:, None, None]
        bits_per_s = bits / max(deadline_s - scenario.decision_delay_s, 1e-6)
        self._sending = uplink_price[:, None, None, None] * bits_per_s
        self._compute = math.sqrt(bits_per_s * self._cycles_per_bit)

    def solve(self, position_m: Array) -> _Solution:
        """Price placements [batch, candidate, uav, 3]."""
        scenario, radio, limits = self._scenario, self._scenario.radio, self._scenario.uavs
        signal = signal_hz(
            radio, scenario.devices.power_w[1], mean_gain(scenario, position_m, self._devices_m)
        )
        efficiency = (
            spectral_efficiency(signal, radio.uplink_hz / row_sum(self._served)[..., None].clip(1, None))
            + 1e-3
        )
        send = np.sqrt(self._sending / efficiency) + np.float32(1e12) * ~self._in_service[..., None]
        backhaul_signal = signal_hz(radio, limits.power_w, mean_backhaul_gain(scenario, position_m))
        backhaul_hz = np.full_like(backhaul_signal, radio.backhaul_hz / limits.count)

        root_price = np.full_like(backhaul_signal, 1.2)  # The square root of the price of UAV CPU.
        crowding = np.zeros_like(root_price)
        member = np.zeros_like(send)
        for step in range(_BALANCING_STEPS):
            root_cost = send + ((root_price + crowding) * self._compute)[..., None]
            choice = np.exp(
                (1 - root_cost / root_cost.min(-2, keepdims=True)).clip(-0.3, 0) * _CHOICE_SHARPNESS
            )
            member += (choice * (self._served / choice.sum(-2, keepdims=True)) - member) / (step + 1)
            count = row_sum(member)
            backhaul_efficiency = spectral_efficiency(backhaul_signal, backhaul_hz) + 1e-3
            carried_hz = backhaul_hz * backhaul_efficiency * self._cycles_per_bit * _FORWARDED_RICHNESS
            if radio.backhaul_sharing == "per_task":
                carried_hz = carried_hz * count.clip(1, None)
            # Demand is rigid + elastic / root_price, and supply cpu + carried * (1 - 1 / root_price).
            free_hz = limits.cpu_hz - count * self._compute**2
            elastic_hz = row_sum(member * send) * self._compute
            alone = elastic_hz / free_hz.clip(1, None)
            helped = (elastic_hz + carried_hz) / (free_hz + carried_hz).clip(1, None)
            root_price = np.minimum(alone, np.maximum(helped, 1)).clip(0.3, 6)
            profit = carried_hz * (root_price - 1).clip(0, None) ** 2
            excess = (count - limits.max_devices).clip(0, None)
            crowding = 0.1 * excess
            wish = backhaul_hz * np.sqrt(profit / backhaul_hz + 1e-3) + 1e-3 * radio.backhaul_hz
            backhaul_hz = wish * (radio.backhaul_hz / row_sum(wish))[..., None]

        root_cost = send + (root_price * self._compute)[..., None]
        paid = row_sum(member * root_cost**2) + excess * crowding * 2 * self._compute**2
        cost = row_sum((paid - root_price**2 * limits.cpu_hz - profit + limits.cpu_hz) * self._in_service)
        pulls = [member * root_cost * send / efficiency, (profit / backhaul_efficiency)[..., None]]
        return _Solution(cost, np.concatenate(pulls, axis=-1))

    def descend(self, position_m: Array) -> Array:
        """One step of Weiszfeld's method on the pulls, and the best altitude there."""
        pull = self.solve(position_m).pull
        server_m = np.broadcast_to(
            np.array(self._scenario.server.position_m, np.float32), self._devices_m[:, :, :1].shape
        )
        points_m = np.concatenate([self._devices_m, server_m], axis=-2)
        ground2_m2 = row_sum((position_m[..., None, :2] - points_m[:, :, None]) ** 2)
        weight = pull / (ground2_m2 + position_m[..., 2:] ** 2) + 1e-12
        centre_m = weight @ points_m / row_sum(weight)[..., None]
        level_m = position_m[..., :2] + _OVERSHOOT * (centre_m - position_m[..., :2])
        altitude_m = best_altitude_m(self._scenario, ground2_m2, pull)
        return np.concatenate(
            [level_m.clip(0, np.array(self._scenario.extent_m, np.float32)), altitude_m], axis=-1
        )


def replan(scenario: Scenario, state: State, model: FluidModel, target_m: Array) -> Array:
    """The best of the present targets [batch, uav, 3] and some variations, counting the flight there."""
    batch, uavs, devices = state.gain.shape
    count = min(_CANDIDATES, max(3, _CANDIDATE_PAIRS // (uavs * devices)))
    here_m = state.uav_position_m.astype(np.float32)[:, None]
    candidates_m = np.repeat(target_m[:, None], count, axis=1)
    candidates_m[:, 1:2] = here_m
    generator = np.random.default_rng(state.slot)  # The same moves for every episode, whatever the batch.
    for jumping in (np.arange(2, count), np.arange(2, count, 3)):
        uav, device = generator.integers((uavs, devices), size=(len(jumping), 2)).T
        candidates_m[:, jumping, uav, :2] = state.device_position_m[:, device]
    for _ in range(_DESCENT_STEPS):
        candidates_m = model.descend(candidates_m)
    candidates_m = _uncross(here_m, candidates_m, state.uav_battery_j > 0)

    remaining_s = (scenario.slots - state.slot) * scenario.slot_s
    cost: Array = sum(
        model.solve(_on_the_way(scenario, here_m, candidates_m, part * remaining_s)).cost
        for part in _FLIGHT_SAMPLES
    )
    cost[:, 0] -= (1 - _LOYALTY) * abs(cost[:, 0])
    return candidates_m[np.arange(batch), cost.argmin(1)]


def _uncross(here_m: Array, target_m: Array, in_service: Array) -> Array:
    """Let pairs of UAVs swap targets where that shortens their flights."""
    batch, count, uavs, _ = target_m.shape
    episode, candidate = np.ogrid[:batch, :count]
    both = (in_service[:, :, None] & in_service[:, None])[:, None]
    for _ in range(3):
        apart = row_sum((here_m[:, :, :, None] - target_m[:, :, None]) ** 2)
        own = np.diagonal(apart, axis1=2, axis2=3)
        saved = (own[..., :, None] + own[..., None, :] - apart - apart.swapaxes(2, 3)) * both
        one, other = (
            (episode, candidate, k) for k in np.divmod(saved.reshape(batch, count, -1).argmax(-1), uavs)
        )
        target_m[one], target_m[other] = target_m[other], target_m[one]
    return target_m


def _on_the_way(scenario: Scenario, here_m: Array, target_m: Array, after_s: float) -> Array:
    uavs = scenario.uavs
    return here_m + shorten_level_and_vertical(
        target_m - here_m, uavs.speed_mps * after_s, uavs.climb_mps * after_s
    )
