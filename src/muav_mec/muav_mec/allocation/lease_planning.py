"""What each UAV should hold, from the reported means.

The means are taken as a fluid, and scaled until they just fill the band and the server's CPU. At the prices
that clear both, devices move to the UAVs where they cost least, and each UAV is lent what it would buy.
The unit of cost is a hertz of the server's CPU.
"""

import math

import numpy as np

from muav_mec.allocation import fairness
from muav_mec.allocation.load import Load
from muav_mec.allocation.prices import root_cpu_price, root_server_price, share_of_resources
from muav_mec.compiled import Record, jit, kernel
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, Bools2, Doubles1, Doubles2, Doubles3, Ints1, Ints2
from muav_mec.model.channel import signal_hz, spectral_efficiency
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.records import BACKHAUL, RESOURCES, SERVER_CPU, UNSERVED, UPLINK

_PASSES = 3
# These were chosen on `congested_field`, `disaster_field` and random scenarios; success is flat around them.
_FAIRNESS = 1.5
_TELLING_ARRIVALS = 0.2  # Of a device in a slot.
_HOPELESS_COST = 4.0  # In typical costs. Admission turns away half of the tasks that cost this much.
_FORWARDED_RICHNESS = 4.0  # UAVs forward the tasks that get most from a backhaul, not the mean ones.
_WORTH_MOVING = 0.98  # A device moves to a UAV where it costs less than this share.
_LOST_TASK_COST = 2.0  # In mean costs, of each task beyond a UAV's `max_devices`.
# A slot's tasks differ from the means, so every UAV gets some backhaul, and server CPU to go with it.
_EVEN_BACKHAUL, _SPARE_SERVER_CPU = 0.4, 0.6


class _Uav(Record):
    """Sums over the UAV's devices, before the fluid is scaled, and what follows from them."""

    tasks: float
    cycles_per_s: float
    bits_per_s: float
    least_hz: float
    pull: float  # The sum of sqrt(least_hz * cycles_per_s).
    backhaul_signal_hz: float
    backhaul_hz: float
    carried_hz: float  # The most computing that its backhaul could carry.
    root_price: float
    uplink_hz: float
    server_hz: float
    value: float


class _Market(Record):
    scale: float
    root_band_price: float
    root_server_price: float  # Above 1 by the time that the ground link takes.
    task_value: float
    max_devices: float
    uav_cpu_hz: float


_UAV, _MARKET = _Uav.dtype, _Market.dtype


def plan_leases(
    scenario: Scenario,
    load: Load,
    slot: int,
    active: list[int],
    free_devices: Bools2,
    free_hz: Doubles2,
    earlier_holder: Ints2,
) -> tuple[Ints2, Doubles3]:
    """[batch, device] holders and [batch, uav, RESOURCES] budgets for the `active` UAVs."""
    holder, budget_hz = earlier_holder.copy(), np.zeros((*load.backhaul_gain.shape, len(RESOURCES)))
    known = parameters(scenario), load, slot, np.array(active), free_devices, free_hz
    _plan(load.gain.shape, *known, holder, budget_hz)
    return holder, budget_hz


@jit
def _price(market: _Market, uav: _Uav) -> None:
    """What the UAV would buy at the market's prices, and what that would cost."""
    scale, root_band = market.scale, market.root_band_price
    free_hz, elastic_hz = market.uav_cpu_hz - scale * uav.cycles_per_s, scale * uav.pull * root_band
    root = root_cpu_price(free_hz, elastic_hz, uav.carried_hz, market.root_server_price)
    uav.root_price = root = min(root, 30.0)
    excess = max(root - market.root_server_price, 0.0)
    uav.uplink_hz = scale * (uav.least_hz + uav.pull * root / root_band)
    uav.server_hz = uav.carried_hz * excess * market.root_server_price
    uav.value = scale * uav.least_hz * root_band**2 + 2 * root * elastic_hz - root**2 * free_hz
    uav.value += market.task_value * max(uav.tasks * min(scale, 1.0) - market.max_devices, 0.0)
    uav.value -= uav.carried_hz * excess**2


@jit
def _clear(market: _Market, uavs: Array, free_hz: Doubles1) -> None:
    """Find the largest scale at which some price of the band keeps both it and the server within budget."""
    all_cpu_hz, low = len(uavs) * market.uav_cpu_hz + free_hz[SERVER_CPU], -12.0
    typical, high = math.sqrt(all_cpu_hz / (free_hz[UPLINK] + 1)), 12.0
    for last in range(13, -1, -1):
        middle = (low + high) / 2 if last else low
        market.scale, cheap, dear = math.exp(middle), -8.0, 8.0
        band_hz = server_hz = 0.0
        for final in range(12, -1, -1):
            guess = (cheap + dear) / 2 if final else dear
            market.root_band_price, band_hz, server_hz = typical * math.exp(guess), 0.0, 0.0
            for uav in uavs:
                _price(market, uav)
                band_hz, server_hz = band_hz + uav.uplink_hz, server_hz + uav.server_hz
            cheap, dear = (guess, dear) if band_hz > free_hz[UPLINK] else (cheap, guess)
        fits = band_hz <= free_hz[UPLINK] and server_hz <= free_hz[SERVER_CPU]
        low, high = (middle, high) if fits else (low, middle)


@jit
def _split_backhaul(p: Parameters, market: _Market, uavs: Array, band_hz: float) -> None:
    """Towards the split at which one more hertz saves as much on every UAV."""
    total = 0.0
    for uav in uavs:
        saving = uav.carried_hz * max(uav.root_price - market.root_server_price, 0.0) ** 2
        uav.backhaul_hz = math.sqrt(uav.backhaul_hz * saving)
        total += uav.backhaul_hz
    for uav in uavs:
        part = uav.backhaul_hz / total if total else 1 / len(uavs)
        uav.backhaul_hz = band_hz * ((1 - _EVEN_BACKHAUL) * part + _EVEN_BACKHAUL / len(uavs))
        cycles_per_bit = (uav.cycles_per_s + 1e-9) / (uav.bits_per_s + 1e-9)
        bps = uav.backhaul_hz * spectral_efficiency(uav.backhaul_signal_hz, uav.backhaul_hz)
        parallel = 1.0 if p.shared_backhaul else max(uav.tasks, 1.0)
        uav.carried_hz = bps * cycles_per_bit * _FORWARDED_RICHNESS * parallel / market.root_server_price**2


@jit
def _add(uav: _Uav, sign: float, demand: Doubles1, least_hz: float) -> None:
    tasks, bits_per_s, cycles_per_s = demand[0], demand[1], demand[2]
    # Taking the last device away could else leave a sum just below zero.
    uav.tasks = max(uav.tasks + sign * tasks, 0.0)
    uav.bits_per_s = max(uav.bits_per_s + sign * bits_per_s, 0.0)
    uav.cycles_per_s = max(uav.cycles_per_s + sign * cycles_per_s, 0.0)
    uav.least_hz = max(uav.least_hz + sign * least_hz, 0.0)
    uav.pull = max(uav.pull + sign * math.sqrt(least_hz * cycles_per_s), 0.0)


@jit
def _change(market: _Market, uav: _Uav, sign: float, demand: Doubles1, least_hz: float) -> float:
    """What adding a device, or taking it away, would add to the UAV's cost."""
    before = uav.value
    _add(uav, sign, demand, least_hz)
    _price(market, uav)
    change = uav.value - before
    _add(uav, -sign, demand, least_hz)
    uav.value = before
    return change


@jit
def _demands(episode: int, p: Parameters, load: Load, slot: int, able: Ints1) -> tuple[Doubles2, Doubles2]:
    """[device, 3] tasks, bits and cycles that are likely to be served, and [device, uav] their least band.

    The band is negative for a UAV whose policy mostly does not bid for the device.
    """
    devices, first = load.gain.shape[2], (episode, able[0])
    demand, least_hz, cost = np.empty((devices, 3)), np.empty((devices, len(able))), np.zeros(devices)
    tasks, log_cost, all_cpu_hz = 1e-9, 0.0, p.server_cpu_hz + len(able) * p.uav_cpu_hz
    for device in range(devices):
        tasks += load.arrivals[first][device]
    for device in range(devices):
        arrivals, bits_per_s = load.arrivals[first][device], load.bits_per_s[first][device]
        best_gain = most_bids = 0.0
        for uav in able:
            best_gain, most_bids = (
                max(best_gain, load.gain[episode, uav, device]),
                max(most_bids, load.bids[episode, uav, device]),
            )
        for index, uav in enumerate(able):
            signal = signal_hz(p, p.device_max_w, load.gain[episode, uav, device])
            least_hz[device, index] = 1 / (spectral_efficiency(signal, p.uplink_hz / max(tasks, 1.0)) + 1e-3)
            if load.bids[episode, uav, device] < most_bids / 2:
                least_hz[device, index] *= -1
        if bits_per_s > 0:
            traffic = bits_per_s / arrivals, load.cycles_per_s[first][device] / bits_per_s
            signal = signal_hz(p, p.device_max_w, best_gain)
            cost[device] = share_of_resources(*traffic, signal, p.uplink_hz, all_cpu_hz, max(tasks, 1.0))
            log_cost += arrivals * math.log(cost[device]) / tasks
    mean_rate = fairness.mean(load.success_rate[first])
    for device in range(devices):
        lead = fairness.lead(load.success_rate[first][device], mean_rate, slot * p.slot_s)
        served = fairness.worth(lead, _FAIRNESS) / (
            1 + (cost[device] / (_HOPELESS_COST * math.exp(log_cost))) ** 2
        )
        demand[device, 0] = load.arrivals[first][device] * min(served, 1.0)
        demand[device, 1] = load.bits_per_s[first][device] * served
        demand[device, 2] = load.cycles_per_s[first][device] * served
    # Where tasks are rare, a device's recent ones say little of its next, so all are drawn towards the mean.
    doubt = max(1 - tasks / devices / _TELLING_ARRIVALS, 0.0)
    for column in range(demand.shape[1] if doubt else 0):
        usual = fairness.mean(demand[:, column])
        for device in range(devices):
            demand[device, column] += doubt * (usual - demand[device, column])
    for device in range(devices):
        for index in range(len(able)):
            least_hz[device, index] *= demand[device, 1] + 1e-9
    return demand, least_hz


@kernel(nanoseconds=1000)
def _plan(
    episode: int,
    p: Parameters,
    load: Load,
    slot: int,
    active: Ints1,
    free_devices: Bools2,
    free_hz: Doubles2,
    holder: Ints2,
    budget_hz: Doubles3,
) -> None:
    able, count, devices = np.empty(len(active), np.int64), 0, holder.shape[1]
    for uav in active:
        able[count] = uav
        count += load.backhaul_gain[episode, uav] > 0
    if not count:
        for device in range(devices):
            holder[episode, device] = UNSERVED
        return
    able, uavs, market = able[:count], np.zeros(count, _UAV), np.zeros(1, _MARKET)
    demand, least_hz = _demands(episode, p, load, slot, able)

    place, tasks = np.empty(devices, np.int64), 1e-9  # Each device's UAV, as an index into `able`.
    for device in range(devices):
        best = UNSERVED
        for index, uav in enumerate(able):
            band_hz = least_hz[device, index]
            if free_devices[episode, device] and band_hz > 0:
                if uav == holder[episode, device]:
                    best = index
                    break
                if best == UNSERVED or band_hz < least_hz[device, best]:
                    best = index
        place[device] = best
        if best != UNSERVED:
            _add(uavs[best], 1.0, demand[device], least_hz[device, best])
            tasks += demand[device, 0]

    prices = market[0]
    prices.root_server_price = root_server_price(p, p.delay_s)
    prices.uav_cpu_hz, prices.max_devices = p.uav_cpu_hz, p.max_devices
    for index, uav in enumerate(uavs):
        uav.backhaul_signal_hz = signal_hz(p, p.uav_max_w, load.backhaul_gain[episode, able[index]])
    for turn in range(_PASSES + 2):
        _split_backhaul(p, prices, uavs, free_hz[episode, BACKHAUL])
        _clear(prices, uavs, free_hz[episode])
        if turn in (0, _PASSES + 1):
            continue
        mean_cost = 0.0
        for uav in uavs:
            mean_cost += (
                uav.uplink_hz * prices.root_band_price**2 + p.uav_cpu_hz * uav.root_price**2 + uav.server_hz
            ) / tasks
        prices.task_value = _LOST_TASK_COST * mean_cost
        for uav in uavs:
            _price(prices, uav)
        for device, old in enumerate(place):
            if old == UNSERVED:
                continue
            saving = -_change(prices, uavs[old], -1.0, demand[device], least_hz[device, old])
            best, least = int(old), saving * _WORTH_MOVING
            for index, uav in enumerate(uavs):
                if index != old and least_hz[device, index] > 0:
                    cost = _change(prices, uav, 1.0, demand[device], least_hz[device, index])
                    if cost < least:
                        best, least = index, cost
            if best != old:
                place[device] = best
                _add(uavs[old], -1.0, demand[device], least_hz[device, old])
                _add(uavs[best], 1.0, demand[device], least_hz[device, best])
                _price(prices, uavs[old])
                _price(prices, uavs[best])

    for device, chosen in enumerate(place):
        holder[episode, device] = UNSERVED if chosen == UNSERVED else able[chosen]
    band_hz = server_hz = 0.0
    for uav in uavs:
        uav.uplink_hz += 1e-3 * free_hz[episode, UPLINK] / count
        uav.server_hz += (
            _SPARE_SERVER_CPU
            * uav.backhaul_hz
            / (free_hz[episode, BACKHAUL] + 1)
            * free_hz[episode, SERVER_CPU]
            + 1
        )
        band_hz, server_hz = band_hz + uav.uplink_hz, server_hz + uav.server_hz
    for index, uav in enumerate(uavs):
        lent = budget_hz[episode, able[index]]
        lent[UPLINK] = uav.uplink_hz * free_hz[episode, UPLINK] / (band_hz + 1e-9)
        lent[BACKHAUL] = uav.backhaul_hz
        lent[SERVER_CPU] = uav.server_hz * free_hz[episode, SERVER_CPU] / server_hz
