"""One slot of the planner: rounds of quoting, admission and repricing, of which the best plan wins."""

import numpy as np

from muav_mec.allocation.admission import admit, server_load, serviceable, to_action
from muav_mec.allocation.matching import match
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, ByUav, membership
from muav_mec.model.records import Action, State
from muav_mec.policy.planner.prices import Market, Prices, blend
from muav_mec.policy.proposal import Proposal

ROUNDS = 12
_SETTLING_ROUNDS = 3  # Prices adapt to the slot before any task changes its UAV.
_MEMORY = 0.04  # Weight of this slot's prices in the usual ones; more while those are still a guess.
_WORTH_MOVING = 0.97  # A task moves to a UAV where it costs less than this share.


def plan_slot(
    scenario: Scenario, market: Market, state: State, worth: Array, usual: Prices | None
) -> tuple[Action, Prices]:
    """The action that serves the most worth [batch, device], and the usual prices brought up to date.

    Tasks pick their UAVs at the usual prices and then move one at a time: if all followed each round's
    prices, they would flock from one UAV to the next.
    """
    able, room = serviceable(state), scenario.uavs.max_devices
    prices = usual = usual or market.opening_prices()
    quotes = market.quote(prices, market.quote(prices).uplink_hz)
    association = match(_regret(able / quotes.cost), room)
    best, best_worth, all_worth = None, np.full(len(worth), -1.0), (worth * able.any(1)).sum(-1)
    for turn in range(1, ROUNDS + 1):
        proposal = Proposal(
            bid=able,
            priority=worth[:, None] / quotes.cost,
            uplink_weight=quotes.uplink_weight,
            cpu_weight=quotes.cpu_weight,
            device_power_w=np.broadcast_to(market.power_w, state.gain.shape),
            backhaul_weight=prices.backhaul_weight[..., 0],
            uav_power_w=np.full_like(state.backhaul_gain, scenario.uavs.power_w),
            velocity_mps=np.zeros_like(state.uav_velocity_mps),
        )
        plan = admit(scenario, state, proposal, association)
        action = to_action(scenario, proposal, plan)
        served = action.association >= 0
        served_worth = (worth * served).sum(-1) * (server_load(scenario, plan) <= 1)
        best = _merged(served_worth > best_worth, action, best or action)
        best_worth = np.maximum(served_worth, best_worth)

        prices = market.revise(prices, quotes, plan)
        if turn == _SETTLING_ROUNDS:
            usual = Prices._make(
                blend(old, new, max(_MEMORY, 2 / (state.slot + 4)))
                for old, new in zip(usual, prices, strict=True)
            )
        if turn == ROUNDS or (turn >= _SETTLING_ROUNDS and (best_worth >= all_worth).all()):
            break
        quotes = market.quote(prices, quotes.uplink_hz)
        if turn >= _SETTLING_ROUNDS - 1:
            association = _moved(action.association, np.where(able, quotes.cost, np.inf), room)
    assert best is not None
    return best, usual


def _regret(value: Array) -> Array:
    """Each value over the device's second best, so that a full UAV keeps the tasks that need it most."""
    if value.shape[1] == 1:
        return value
    second = np.partition(value, -2, axis=1)[:, -2:-1]
    return value / np.maximum(second, 1e-3 * value.max(1, keepdims=True) + 1e-30)


def _moved(association: Array, cost: Array, room: int) -> Array:
    """Move the served task that gains most by it; the unserved take the cheapest seats that are left."""
    batch, uavs, devices = cost.shape
    served = (association >= 0)[:, None]
    held = membership(association, uavs)
    open_seat = served & (held.sum(-1, keepdims=True) < room)
    own_cost = np.where(served, ByUav(association, uavs).pick(cost)[:, None], 0)
    gain = np.where(open_seat, own_cost * _WORTH_MOVING - cost, 0).reshape(batch, -1)
    (episode,) = np.nonzero(gain.max(-1) > 0)
    uav, device = np.divmod(gain.argmax(-1)[episode], devices)
    held[episode, :, device] = False
    held[episode, uav, device] = True
    return match(np.where(served, 2 * held, 1 / (1 + cost)), room)


def _merged(take_new: Array, new: Action, old: Action) -> Action:
    return Action._make(np.where(take_new, a.T, b.T).T for a, b in zip(new, old, strict=True))
