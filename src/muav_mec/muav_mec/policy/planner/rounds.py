"""One slot of the planner: rounds of quoting, admission and repricing, of which the best allocation wins."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from muav_mec.allocation import fairness
from muav_mec.allocation.admission import admit
from muav_mec.allocation.matching import can_serve, match, rooms
from muav_mec.allocation.pools import gather, time_left_s, write
from muav_mec.allocation.sharing import Pool
from muav_mec.compiled import jit, kernel
from muav_mec.model.arrays import Array, Doubles1, Ints1
from muav_mec.model.channel import signal_hz
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import UNSERVED, Action, State
from muav_mec.model.workload import MeanTasks
from muav_mec.policy.planner.prices import Prices, Quote, blend, open_prices, requote, revise
from muav_mec.policy.proposal import Proposal
from muav_mec.policy.rules import rationed_power_w, worth_computing_locally

ROUNDS = 12
_SETTLING_ROUNDS = 3  # Prices adapt to the slot before any task changes its UAV.
_MEMORY = 0.04  # Weight of this slot's prices in the usual ones; more while those are still a guess.
_WORTH_MOVING = 0.97  # A task moves to a UAV where it costs less than this share.
_FAIRNESS = 0.85  # A lift for starved devices that just keeps Jain's index at 0.995 on `disaster`.
_QUOTE = Quote.dtype

PriceTable = Annotated[NDArray[Any], Prices.dtype, 2]  # [batch, uav]; all zero before the first slot


@jit
def _open_market(
    episode: int, p: Parameters, state: State, usual: MeanTasks, proposal: Proposal, action: Action
) -> tuple[Array, Doubles1]:
    """[uav, device] quotes, of which those with no bits cannot be served, and [device] each task's worth."""
    _, uavs, devices = state.gain.shape
    quotes, worth = np.zeros((uavs, devices), _QUOTE), np.zeros(devices)
    mean_rate = fairness.mean(state.success_rate[episode])
    for device in range(devices):
        at = episode, device
        power_w = rationed_power_w(
            p, state.device_battery_j[at], state.slot, usual.arrivals[device], usual.deadline_s[device]
        )
        action.local[at] = worth_computing_locally(episode, p, state, device, usual.arrivals[device])
        action.wanted[at] = not action.local[at]
        for uav in range(uavs):
            quote = quotes[uav, device]
            quote.cost, proposal.uav_power_w[episode * uavs + uav] = math.inf, p.uav_max_w
            if can_serve(episode, state, uav, device) and not action.local[at]:
                lead = fairness.lead(state.success_rate[at], mean_rate, state.slot * p.slot_s)
                worth[device] = fairness.worth(lead, _FAIRNESS)
                quote.bits, quote.time_s = (
                    state.bits[at],
                    max(time_left_s(state.deadline_s[at], p.exchange_delay_s), 1e-6),
                )
                quote.cpu_hz, quote.uplink_hz = (
                    quote.bits * state.cycles_per_bit[at] / quote.time_s,
                    p.uplink_hz / devices,
                )
                quote.signal_hz = signal_hz(p, power_w * p.gain_margin, state.gain[episode, uav, device])
                proposal.device_power_w[episode * uavs + uav, device] = power_w
    return quotes, worth


@jit
def _quote_all(
    episode: int, p: Parameters, prices: Array, quotes: Array, worth: Doubles1, proposal: Proposal
) -> None:
    for uav, price in enumerate(prices):
        row = episode * len(prices) + uav
        proposal.backhaul_weight[row] = price.backhaul_weight
        for device, quote in enumerate(quotes[uav]):
            if quote.bits:
                requote(p, price, quote)
                proposal.priority[row, device] = worth[device] / quote.cost
                proposal.uplink_weight[row, device] = quote.uplink_weight
                proposal.cpu_weight[row, device] = quote.cpu_weight


@jit
def _first_association(quotes: Array, room: Ints1) -> Ints1:
    """By each value over the device's second best, so that a full UAV keeps the tasks that need it most."""
    bids = np.empty(quotes.shape, np.float32)
    for device in range(quotes.shape[1]):
        best = second = 0.0
        for quote in quotes[:, device]:
            best, second = max(best, 1 / quote.cost), max(second, min(best, 1 / quote.cost))
        for uav, quote in enumerate(quotes[:, device]):
            bids[uav, device] = (
                1 / quote.cost / (max(second, 1e-3 * best + 1e-30) if len(quotes) > 1 else 1.0)
            )
    return match(bids, room)


@jit
def _next_association(quotes: Array, pools: list[Pool], room: Ints1) -> Ints1:
    """Move the served task that gains most by it; the others take the cheapest places that are left."""
    bids, load = np.empty(quotes.shape, np.float32), np.zeros(len(quotes))
    for uav in range(len(quotes)):
        for device, quote in enumerate(quotes[uav]):
            bids[uav, device] = 1 / (1 + quote.cost)
    for pool in pools:
        for task in pool.tasks:
            load[task.uav] += task.served
    most, move = 0.0, (UNSERVED, UNSERVED, UNSERVED)
    for pool in pools:
        for task in pool.tasks:
            for uav in range(len(quotes) if task.served else 0):
                bids[uav, task.device_id] = 2.0 * (uav == task.uav)
                gain = (
                    quotes[task.uav, task.device_id].cost * _WORTH_MOVING - quotes[uav, task.device_id].cost
                )
                if gain > most and load[uav] < room[uav]:
                    most, move = gain, (task.device_id, task.uav, uav)
    if most:
        bids[move[1], move[0]], bids[move[2], move[0]] = 0.0, 2.0
    return match(bids, room)


@jit
def _keep(episode: int, p: Parameters, pools: list[Pool], action: Action) -> None:
    action.association[episode] = UNSERVED
    for field in (
        action.device_power_w,
        action.uplink_hz,
        action.alpha,
        action.uav_cpu_hz,
        action.server_cpu_hz,
    ):
        field[episode] = 0.0
    for pool in pools:
        write(episode, p, pool, action)


@kernel(nanoseconds=3000)
def plan_slot(
    episode: int,
    p: Parameters,
    state: State,
    tasks: MeanTasks,
    usual: PriceTable,
    scratch: Proposal,
    action: Action,
) -> None:
    """Write the action that serves the most worth, and bring the `usual` prices up to date.

    Tasks pick their UAVs at the usual prices and then move one at a time: if all followed each round's
    prices, they would flock from one UAV to the next.
    """
    uavs = usual.shape[1]
    for uav, price in enumerate(usual[episode]):
        action.uav_power_w[episode, uav], action.delay_s[episode, uav] = p.uav_max_w, p.exchange_delay_s
        if not price.uplink:
            open_prices(p, price, state.backhaul_gain[episode, uav], uavs)
    prices, (quotes, worth) = usual[episode].copy(), _open_market(episode, p, state, tasks, scratch, action)
    room = rooms(episode, state, p.max_devices)
    for _ in range(2):  # The first only finds each link's bandwidth.
        _quote_all(episode, p, prices, quotes, worth, scratch)
    association, best_worth = _first_association(quotes, room), -1.0
    all_worth = fairness.mean(worth) * len(worth) * (1 - 1e-9)
    for turn in range(1, ROUNDS + 1):
        pools, served_worth = gather(episode, p, state, scratch, 0, association, p.exchange_delay_s), 0.0
        for pool in pools:
            admit(p, pool)
            for task in pool.tasks:
                served_worth += task.served * worth[task.device_id]
        if served_worth > best_worth * (1 + 1e-9):
            best_worth = served_worth
            _keep(episode, p, pools, action)

        revise(p, prices, quotes, pools)
        if turn == _SETTLING_ROUNDS:
            old, new = usual[episode].view(np.float64), prices.view(np.float64)
            for index in range(len(old)):
                old[index] = blend(old[index], new[index], max(_MEMORY, 2 / (state.slot + 4)))
        if turn == ROUNDS or (turn >= _SETTLING_ROUNDS and best_worth >= all_worth):
            break
        _quote_all(episode, p, prices, quotes, worth, scratch)
        if turn >= _SETTLING_ROUNDS - 1:
            association = _next_association(quotes, pools, room)
