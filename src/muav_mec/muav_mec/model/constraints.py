"""C1-C4, C7-C11 and the server's cap: turns any action into one that buys no more than exists.

The batteries (C5, C6) are kept in `slot`, and the altitude band (C12) in `mobility`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError
from muav_mec.model.arrays import Array, ByUav, cast, namespace, row_sum
from muav_mec.model.records import UNSERVED, Action, State

ROUNDING = 1e-4  # An excess below this share is corrected without counting as a violation.
_SUMMING_ERROR = 4e-7  # Float32 cannot tell a sum this close to its budget from one that meets it.


class Lawful(NamedTuple):
    action: Action
    by_uav: ByUav
    violations: Array  # [batch]


class _Corrections:
    """Applies limits and counts breaches. A look at the extremes spares a lawful batch the rest."""

    def __init__(self, like: Array) -> None:
        self.xp, self.like = namespace(like), like
        self.count = self.xp.zeros_like(like[:, 0], dtype=self.xp.int64)

    def note(self, broken: Array) -> None:
        self.count = self.count + broken.reshape(broken.shape[0], -1).sum(-1)

    def within(self, values: Array, low: float, high: float) -> Array:
        """Clip to a range that holds zero; NaN becomes zero."""
        if not (values.min() >= low and values.max() <= high):
            self.note(~((values >= low * (1 + ROUNDING)) & (values <= high * (1 + ROUNDING))))
            values = self.xp.where(self.xp.isnan(values), 0, values).clip(low, high)
        return cast(values, self.like)

    def fit(self, values: Array, used: Array, budget: float, spread: Callable[[Array], Array]) -> Array:
        """Scale values down where their sums, `used`, exceed the budget; `spread` undoes the summing."""
        over = used > budget * (1 + _SUMMING_ERROR)
        if not over.any():
            return values
        self.note(used > budget * (1 + ROUNDING))
        return values * spread(self.xp.where(over, budget / used.clip(1e-12, None), 1))

    def shares(self, claims: Array, entitled: Array, budget: float) -> Array:
        claims = self.within(claims, 0, budget) * entitled
        return self.fit(claims, row_sum(claims), budget, lambda factor: factor[:, None])

    def velocity(self, asked_mps: Array, speed_mps: float, climb_mps: float) -> Array:
        """C10 and C11."""
        xp = self.xp
        if abs(asked_mps).max() <= speed_mps:  # Then squaring cannot overflow.
            squares = cast(asked_mps, self.like) ** 2
            fastest2 = (squares[..., 0] + squares[..., 1]).max()
            if fastest2 <= speed_mps**2 * (1 + _SUMMING_ERROR) and squares[..., 2].max() <= climb_mps**2:
                return cast(asked_mps, self.like)
        east, north = (self.within(asked_mps[..., axis], -speed_mps, speed_mps) for axis in (0, 1))
        level = self.fit(
            xp.stack([east, north]), xp.sqrt(east * east + north * north), speed_mps, lambda factor: factor
        )
        return xp.stack([*level, self.within(asked_mps[..., 2], -climb_mps, climb_mps)], axis=-1)


def enforce(scenario: Scenario, state: State, action: Action) -> Lawful:
    _check_shapes(state, action)
    uavs, radio = scenario.uavs, scenario.radio
    fix = _Corrections(state.bits)
    xp = fix.xp
    in_service = cast(state.uav_battery_j > 0, state.bits)
    asked = action.association
    if scenario.tasks.sporadic:  # A device with no task takes no seat, whatever is asked.
        asked = xp.where(state.bits > 0, asked, UNSERVED)
    association, by_uav = _associate(fix, asked, in_service, uavs.max_devices)
    served = cast(association >= 0, state.bits)

    lowest_w, highest_w = scenario.devices.power_w
    power_w, floor_w = fix.within(action.device_power_w, 0, highest_w) * served, served * lowest_w
    if (too_weak := power_w < floor_w * (1 - ROUNDING)).any():
        fix.note(too_weak)

    cpu_hz = fix.within(action.uav_cpu_hz, 0, uavs.cpu_hz) * served

    lawful = Action(
        association=association,
        device_power_w=xp.maximum(power_w, floor_w),
        uplink_hz=fix.shares(action.uplink_hz, served, radio.uplink_hz),
        alpha=fix.within(action.alpha, 0, 1) * served,
        uav_cpu_hz=fix.fit(cpu_hz, by_uav.total(cpu_hz), uavs.cpu_hz, by_uav.spread),
        server_cpu_hz=fix.shares(action.server_cpu_hz, served, scenario.server.cpu_hz),
        uav_power_w=fix.within(action.uav_power_w, 0, uavs.power_w) * in_service,
        backhaul_hz=fix.shares(action.backhaul_hz, in_service, radio.backhaul_hz),
        velocity_mps=fix.velocity(action.velocity_mps, uavs.speed_mps, uavs.climb_mps)
        * in_service[..., None],
    )
    return Lawful(lawful, by_uav, fix.count)


def _associate(fix: _Corrections, asked: Array, in_service: Array, room: int) -> tuple[Array, ByUav]:
    """C1 and C2. A UAV that is asked for too many devices keeps those with the lowest ids."""
    xp, uavs = fix.xp, in_service.shape[1]
    if not (asked.dtype == xp.int64 and asked.min() >= UNSERVED and asked.max() < uavs):
        asked = xp.astype(asked, xp.float64)
        valid = (asked >= UNSERVED) & (asked < uavs) & (asked == xp.floor(asked))
        fix.note(~valid)
        asked = xp.astype(xp.where(valid, asked, UNSERVED), xp.int64)
    by_uav = ByUav(asked, uavs)
    if in_service.min() == 0:
        asked = xp.where(by_uav.spread(in_service) > 0, asked, UNSERVED)
    load = by_uav.total(cast(asked >= 0, in_service))
    if load.max() > room:
        fix.note(load > room)
        for uav in range(uavs):
            own = asked == uav
            asked = xp.where(own & (own.cumsum(-1) > room), UNSERVED, asked)
    return asked, by_uav


def _check_shapes(state: State, action: Action) -> None:
    """Broadcasting would let one number stand for all devices and slip past the budgets."""
    per_device, per_uav = tuple(state.bits.shape), tuple(state.backhaul_gain.shape)
    special = {"uav_power_w": per_uav, "backhaul_hz": per_uav, "velocity_mps": (*per_uav, 3)}
    for name, field in zip(Action._fields, action, strict=True):
        expected = special.get(name, per_device)
        if tuple(np.shape(field)) != expected:
            raise InputError(f"action.{name} has shape {tuple(np.shape(field))}; it must be {expected}")
