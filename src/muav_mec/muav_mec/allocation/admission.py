"""The ground server's work: from the UAVs' proposals to an action that keeps every budget."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from muav_mec.allocation.matching import match
from muav_mec.allocation.sharing import Demand, Shares, share, total
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import (
    Array,
    ByUav,
    cast,
    largest,
    may_hold,
    membership,
    namespace,
    repeat_while,
    smallest_first,
    sum_into,
)
from muav_mec.model.channel import signal_hz
from muav_mec.model.records import UNSERVED, Action, State
from muav_mec.policy.proposal import Proposal

WEIGHT_LIMIT = 10.0  # Weights are clipped to this, which keeps their factors well inside float32.
_SAFETY = 1 - 1e-4  # Aim just short of the deadline, so that rounding never makes a task late.
_SEATS_AT_ONCE = 10_000
_PACES = 0.9 ** np.arange(13)  # When all tasks fit, they are hurried to as little as 0.28 deadlines.


class Plan(NamedTuple):
    """A slot's allocation, seat by seat."""

    device: Array  # [batch, uav, seat] who sits there
    served: Array  # [batch, uav, seat] 1 or 0
    pace: Array  # [batch] the share of each deadline aimed at
    shares: Shares


def allocate(scenario: Scenario, state: State, proposal: Proposal) -> Action:
    """Match the bids, shed the lowest priorities until the rest fit, and divide spectrum and CPU."""
    proposal = screen(state, proposal)
    association = match(proposal.bid, scenario.uavs.max_devices)
    return to_action(scenario, proposal, admit(scenario, state, proposal, association))


def serviceable(state: State) -> Array:
    """[batch, uav, device] the pairs with a task, of which neither has an empty battery."""
    asking = (state.device_battery_j > 0) & (state.bits > 0)
    return (state.uav_battery_j > 0)[..., None] & asking[:, None]


def priced_bits(scenario: Scenario, state: State) -> Array:
    """One bit stands in for no task. It is never served, but keeps ratios and their gradients finite."""
    return state.bits + (state.bits == 0) if scenario.tasks.sporadic else state.bits


def screen(state: State, proposal: Proposal) -> Proposal:
    """Shape rows as [batch, uav], and void the bids that cannot be honoured, so that they harm no others."""
    shape = state.backhaul_gain.shape
    proposal = Proposal._make(field.reshape(*shape, *field.shape[1:]) for field in proposal)
    xp, able = namespace(state.bits), serviceable(state)
    broken = [~xp.isfinite(field) for field in proposal]
    if any(map(may_hold, broken)):
        for flaws in broken[:-1]:
            able = able & ~flaws.reshape(*shape, -1)
        proposal = Proposal._make(xp.where(flaws, 0, x) for flaws, x in zip(broken, proposal, strict=True))
    return proposal._replace(bid=proposal.bid * able)


def seat(scenario: Scenario, state: State, proposal: Proposal, device: Array) -> Demand:
    """The demand of the devices [batch, uav, seat], for a proposal shaped [batch, uav]."""
    xp, radio = namespace(device), scenario.radio
    batch, uavs, devices = state.gain.shape
    row = xp.cumulative_sum(xp.ones_like(device[..., 0]).reshape(-1)).reshape(batch, uavs, 1) - 1
    pair, task = row * devices + device, row // uavs * devices + device

    def tilt(weight: Array) -> Array:
        return xp.exp(weight.clip(-WEIGHT_LIMIT, WEIGHT_LIMIT))

    power_w = proposal.device_power_w.take(pair).clip(*scenario.devices.power_w)
    uav_power_w = proposal.uav_power_w.clip(0, scenario.uavs.power_w)
    bits = priced_bits(scenario, state)
    return Demand(
        bits=bits.take(task),
        cycles=(bits * state.cycles_per_bit).take(task),
        time_s=(state.deadline_s * _SAFETY - scenario.decision_delay_s).clip(1e-9, None).take(task),
        signal_hz=signal_hz(radio, power_w, state.gain.take(pair)),
        uplink_tilt=tilt(proposal.uplink_weight.take(pair)),
        cpu_tilt=tilt(proposal.cpu_weight.take(pair)),
        backhaul_signal_hz=signal_hz(radio, uav_power_w, state.backhaul_gain),
        backhaul_tilt=tilt(proposal.backhaul_weight),
    )


def admit(scenario: Scenario, state: State, proposal: Proposal, association: Array) -> Plan:
    """Serve the tasks down to the lowest priority at which all fit; if that is all of them, hurry them.

    Tasks of equal priority stand or fall together, and the highest priority is always served.
    """
    xp, (batch, uavs, devices) = namespace(association), state.gain.shape
    member = membership(association, uavs)
    seats = max(1, largest(member.sum(-1), min(scenario.uavs.max_devices, devices)))
    device = smallest_first(xp.where(member, -proposal.cpu_weight, np.inf), seats)
    demand = seat(scenario, state, proposal, device)

    episode, matched = np.arange(batch), association >= 0
    priority = xp.where(matched, ByUav(association, uavs).pick(proposal.priority), -np.inf)
    descending = priority[episode[:, None], smallest_first(-priority, devices)]
    last = (matched.sum(-1) - 1).clip(0, None)
    taken = association[episode[:, None, None], device] == np.arange(uavs)[:, None]
    seat_priority = xp.where(taken, priority[episode[:, None, None], device], np.nan)

    def attempt(rung: Array) -> Plan:
        """Rungs up to `last` admit one more task each, and those above quicken the pace."""
        lowest = descending[episode, xp.minimum(rung, last)]
        served = cast(seat_priority >= lowest[:, None, None], demand.bits)
        pace = cast(xp.asarray(_PACES)[xp.maximum(rung - last, 0)], demand.bits)
        return Plan(device, served, pace, share(scenario, demand, served, pace))

    top = last + len(_PACES) - 1
    rungs = 1 + largest(top, devices + len(_PACES) - 2)
    if batch > 1 or rungs * device.size > _SEATS_AT_ONCE:
        return attempt(_highest(top, lambda rung: server_load(scenario, attempt(rung)) <= 1))
    # One small slot costs by the call and not by the number, so there all rungs are tried at once.
    every = attempt(xp.minimum(np.arange(rungs), top))
    rung = _highest(top, (server_load(scenario, every) <= 1).take)
    return Plan(device, every.served[rung], every.pace[rung], Shares._make(x[rung] for x in every.shares))


def _highest(top: Array, fits: Callable[[Array], Array]) -> Array:
    """[batch] the highest rung up to `top` that fits, or else 0, by bisection."""
    xp = namespace(top)

    def halve(low: Array, high: Array) -> tuple[Array, Array, Array]:
        middle = (low + high + 1) // 2
        fit = fits(middle)
        low, high = xp.where(fit, middle, low), xp.where(fit, high, xp.maximum(middle - 1, low))
        return low < high, low, high

    return repeat_while(top > 0, halve, 0 * top, top)[0]


def server_load(scenario: Scenario, plan: Plan) -> Array:
    """[batch] the server CPU that a plan needs, over what there is. It fits if this is at most 1."""
    return total(plan.served * plan.shares.server_need_hz) / scenario.server.cpu_hz


def to_action(scenario: Scenario, proposal: Proposal, plan: Plan) -> Action:
    xp, shares, (batch, uavs, devices) = namespace(plan.served), plan.shares, proposal.bid.shape
    task = plan.device + np.arange(0, batch * devices, devices)[:, None, None]
    numbers = np.arange(1, task.size + 1) * (plan.served > 0).reshape(-1)
    place = sum_into(numbers, task.reshape(-1), batch * devices).reshape(batch, devices) - 1  # Of all seats.
    served = place >= 0
    association = xp.where(served, place // task.shape[-1] % uavs, UNSERVED)

    def per_device(per_seat: Array) -> Array:
        return xp.where(served, per_seat.take(place), 0)

    return Action(
        association=association,
        device_power_w=xp.where(served, ByUav(association, uavs).pick(proposal.device_power_w), 0),
        uplink_hz=per_device(shares.uplink_hz),
        alpha=per_device(shares.alpha),
        uav_cpu_hz=per_device(shares.uav_cpu_hz),
        server_cpu_hz=per_device(shares.server_need_hz) / (server_load(scenario, plan)[:, None] + 1e-12),
        uav_power_w=proposal.uav_power_w,
        backhaul_hz=shares.backhaul_hz,
        velocity_mps=proposal.velocity_mps,
    )
