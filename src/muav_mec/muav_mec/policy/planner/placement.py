"""Where the planner sends the UAVs: an iterated local search on a fluid model of the average slot.

The model prices a placement as `prices` prices a slot, with every task the mean task. A UAV supplies
computing from its own CPU and, at a rising cost, through its backhaul, so the search weighs being near
devices against being near the server, and balances the load.
"""

import math
from typing import NamedTuple

import numpy as np

from muav_mec.allocation import fairness
from muav_mec.allocation.prices import root_cpu_price, root_server_price
from muav_mec.compiled import Record, jit, kernel
from muav_mec.model.arrays import Array, Doubles1, Doubles2, Doubles3, Ints1, Ints3
from muav_mec.model.channel import mean_gain, signal_hz, spectral_efficiency
from muav_mec.model.elementwise import clip
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import State
from muav_mec.model.vectors import minus, plus, shorten_level_and_vertical, store, vector
from muav_mec.model.workload import MeanTasks
from muav_mec.policy.rules import best_altitude_m
from muav_mec.policy.stations import in_service, uncross

_CANDIDATES = 16
_CANDIDATE_PAIRS = 50_000  # Large fleets try fewer candidates, down to three.
_DESCENT_STEPS = 4
_BALANCING_STEPS = 8
# Parts of the time left at which a flight is priced; later ones get replanned.
_FLIGHT_SAMPLES = (0.05, 0.2, 0.6)
_LOYALTY = 0.9995  # A new plan must be this much cheaper, or the fleet would dither.
# Fitted. A real allocation gets more from a backhaul than the mean task would: it forwards the tasks with the
# most cycles per bit and the longest deadlines, and moves spectrum to whichever link needs it in that slot.
_FORWARDED_RICHNESS = 3.0
_CHOICE_SHARPNESS = 200.0  # A device favours a UAV that is 0.5% cheaper in root cost by a factor e.
_OVERSHOOT = 1.5  # Weiszfeld's steps are short.


class _Fluid(NamedTuple):
    points_m: Doubles2  # [device + 1, 2] the server is last
    served: Doubles1  # [device] so many mean tasks
    flying: Ints1
    sending: float  # The mean task's cost of band, at 1 bit/s/Hz and with all of its time.
    compute: float  # The square root of its cycles over its time.
    cycles_per_bit: float


class _Uav(Record):
    signal_hz: float
    backhaul_hz: float
    efficiency: float
    root_price: float
    crowding: float
    excess: float
    profit: float  # Of its backhaul.


_UAV = _Uav.dtype


def replan(
    p: Parameters,
    state: State,
    tasks: MeanTasks,
    uplink_price: Doubles1,
    served_share: Doubles1,
    targets_m: Doubles3,
) -> None:
    """Replace the targets [batch, uav, 3] by the best of them and some variations, counting the flight there.

    `uplink_price` and `served_share` [batch] are those of recent slots.
    """
    _, uavs, devices = state.gain.shape
    count = min(_CANDIDATES, max(3, _CANDIDATE_PAIRS // (uavs * devices)))
    # In each variation, one or two UAVs jump to a device. Every episode has the same, whatever the batch.
    jumps = np.random.default_rng(state.slot).integers((uavs, devices), size=(count, 2, 2))
    _replan(state.gain.shape, p, state, tasks, uplink_price, served_share, jumps, targets_m)


@jit
def _solve(p: Parameters, fluid: _Fluid, position_m: Doubles2) -> tuple[float, Doubles2]:
    """A placement's cost, and [uav, point] the cost saved per unit of log gain."""
    devices, uavs = len(fluid.served), np.zeros(len(position_m), _UAV)
    efficiency, send = np.empty((len(uavs), devices)), np.empty((len(uavs), devices))
    member, band_hz = (
        np.zeros((len(uavs), devices + 1)),
        p.uplink_hz / max(fairness.mean(fluid.served) * devices, 1.0),
    )
    for index in fluid.flying:
        uav, uav_m = uavs[index], vector(position_m[index])
        for device in range(devices):
            gain = mean_gain(p, uav_m, fluid.points_m[device, 0], fluid.points_m[device, 1])
            efficiency[index, device] = (
                spectral_efficiency(signal_hz(p, p.device_max_w, gain), band_hz) + 1e-3
            )
            send[index, device] = math.sqrt(fluid.sending / efficiency[index, device])
        uav.signal_hz = signal_hz(p, p.uav_max_w, mean_gain(p, uav_m, p.server_x_m, p.server_y_m))
        uav.backhaul_hz, uav.root_price = p.backhaul_hz / len(fluid.flying), 1.2
    for step in range(_BALANCING_STEPS):
        _choose(fluid, uavs, send, 1 / (step + 1), member)
        _balance(p, fluid, uavs, send, member)

    cost = 0.0
    for index in fluid.flying:
        uav = uavs[index]
        cost += (
            uav.excess * uav.crowding * 2 * fluid.compute**2
            + (1 - uav.root_price**2) * p.uav_cpu_hz
            - uav.profit
        )
        for device in range(devices):
            root_cost = send[index, device] + uav.root_price * fluid.compute
            cost += member[index, device] * root_cost**2
            member[index, device] *= root_cost * send[index, device] / efficiency[index, device]
        member[index, devices] = uav.profit / uav.efficiency
    return cost, member


@jit
def _choose(fluid: _Fluid, uavs: Array, send: Doubles2, step: float, member: Doubles2) -> None:
    """Move each device's membership a step towards its cheapest UAVs."""
    choice = np.empty(len(uavs))
    for device, served in enumerate(fluid.served):
        least, total = math.inf, 0.0
        for index in fluid.flying:
            choice[index] = (
                send[index, device] + (uavs[index].root_price + uavs[index].crowding) * fluid.compute
            )
            least = min(least, choice[index])
        for index in fluid.flying:
            exponent = (1 - choice[index] / least) * _CHOICE_SHARPNESS
            choice[index] = math.exp(exponent) if exponent > -12 else 0.0
            total += choice[index]
        for index in fluid.flying:
            member[index, device] += step * (choice[index] * served / total - member[index, device])


@jit
def _balance(p: Parameters, fluid: _Fluid, uavs: Array, send: Doubles2, member: Doubles2) -> None:
    """Price each UAV's CPU for its members, and move the backhaul band to where it is worth most."""
    server, wished_hz = root_server_price(p, p.exchange_delay_s), 0.0
    for index in fluid.flying:
        uav, count, elastic_hz = uavs[index], 0.0, 0.0
        for device in range(len(fluid.served)):
            count += member[index, device]
            elastic_hz += member[index, device] * send[index, device] * fluid.compute
        uav.efficiency = spectral_efficiency(uav.signal_hz, uav.backhaul_hz) + 1e-3
        carried_hz = uav.backhaul_hz * uav.efficiency * fluid.cycles_per_bit * _FORWARDED_RICHNESS / server**2
        carried_hz *= 1.0 if p.shared_backhaul else max(count, 1.0)
        root = root_cpu_price(p.uav_cpu_hz - count * fluid.compute**2, elastic_hz, carried_hz, server)
        uav.root_price, uav.excess = clip(root, 0.3, 6.0), max(count - p.max_devices, 0.0)
        uav.profit, uav.crowding = carried_hz * max(uav.root_price - server, 0.0) ** 2, 0.1 * uav.excess
        uav.backhaul_hz = (
            uav.backhaul_hz * math.sqrt(uav.profit / uav.backhaul_hz + 1e-3) + 1e-3 * p.backhaul_hz
        )
        wished_hz += uav.backhaul_hz
    for uav in uavs:
        uav.backhaul_hz *= p.backhaul_hz / wished_hz


@jit
def _descend(p: Parameters, fluid: _Fluid, position_m: Doubles2) -> None:
    """One step of Weiszfeld's method on the pulls, and the best altitude there."""
    pull = _solve(p, fluid, position_m)[1]
    for uav in fluid.flying:
        (east_m, north_m, up_m), total, to_east_m, to_north_m = vector(position_m[uav]), 0.0, 0.0, 0.0
        for point in range(len(fluid.points_m)):
            way_m = fluid.points_m[point, 0] - east_m, fluid.points_m[point, 1] - north_m
            weight = pull[uav, point] / (way_m[0] ** 2 + way_m[1] ** 2 + up_m**2) + 1e-12
            total, to_east_m, to_north_m = (
                total + weight,
                to_east_m + weight * way_m[0],
                to_north_m + weight * way_m[1],
            )
        position_m[uav, 0] = clip(east_m + _OVERSHOOT * to_east_m / total, 0.0, p.east_m)
        position_m[uav, 1] = clip(north_m + _OVERSHOOT * to_north_m / total, 0.0, p.north_m)
        position_m[uav, 2] = best_altitude_m(p, east_m, north_m, fluid.points_m, pull[uav])


@jit
def _fluid(
    episode: int, p: Parameters, state: State, tasks: MeanTasks, uplink_price: float, served_share: float
) -> _Fluid:
    devices = len(tasks.bits)
    points_m, served = np.empty((devices + 1, 2)), np.empty(devices)
    points_m[devices, 0], points_m[devices, 1] = p.server_x_m, p.server_y_m
    for device in range(devices):
        points_m[device, 0], points_m[device, 1] = state.device_position_m[episode, device]
        served[device] = tasks.bits[device] / tasks.deadline_s[device] * tasks.arrivals[device]
    mean_traffic = fairness.mean(served)
    for device in range(devices):  # A device that sends more than the others counts as so many mean devices.
        served[device] *= served_share * (state.device_battery_j[episode, device] > 0) / mean_traffic
    bits_per_s = fairness.mean(tasks.bits) / max(fairness.mean(tasks.deadline_s) - p.exchange_delay_s, 1e-6)
    cycles_per_bit, flying = fairness.mean(tasks.cycles_per_bit), in_service(episode, state)
    return _Fluid(
        points_m,
        served,
        flying,
        uplink_price * bits_per_s,
        math.sqrt(bits_per_s * cycles_per_bit),
        cycles_per_bit,
    )


@kernel(nanoseconds=15_000)
def _replan(
    episode: int,
    p: Parameters,
    state: State,
    tasks: MeanTasks,
    uplink_price: Doubles1,
    served_share: Doubles1,
    jumps: Ints3,
    targets_m: Doubles3,
) -> None:
    fluid = _fluid(episode, p, state, tasks, uplink_price[episode], served_share[episode])
    here_m, present_m, least = state.uav_position_m[episode], targets_m[episode].copy(), math.inf
    for candidate in range(len(jumps) if len(fluid.flying) else 0):
        candidate_m, flown_m = (here_m if candidate == 1 else present_m).copy(), here_m.copy()
        for jump in range(0 if candidate < 2 else 2 if candidate % 3 == 2 else 1):
            uav, device = jumps[candidate, jump, 0], jumps[candidate, jump, 1]
            candidate_m[uav, 0], candidate_m[uav, 1] = fluid.points_m[device, 0], fluid.points_m[device, 1]
        for _ in range(_DESCENT_STEPS):
            _descend(p, fluid, candidate_m)
        uncross(here_m, candidate_m, fluid.flying)

        cost = 0.0
        for part in _FLIGHT_SAMPLES:
            after_s = part * (p.slots - state.slot) * p.slot_s
            for uav in fluid.flying:
                way_m = minus(vector(candidate_m[uav]), vector(here_m[uav]))
                way_m = shorten_level_and_vertical(way_m, p.speed_mps * after_s, p.climb_mps * after_s)
                store(flown_m[uav], plus(vector(here_m[uav]), 1.0, way_m))
            cost += _solve(p, fluid, flown_m)[0]
        if candidate == 0:
            cost -= (1 - _LOYALTY) * abs(cost)
        if cost < least:
            least = cost
            for uav in fluid.flying:
                store(targets_m[episode, uav], vector(candidate_m[uav]))
