"""Whether a message has the scenario's sizes, and numbers that the model can take."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from muav_mec_msgs import msg

from muav_mec.config.scenario import Scenario
from muav_mec.model.records import HELD, QUEUE, RESOURCES
from muav_mec.policy.proposal import PER_DEVICE_COLUMNS
from muav_mec.ros.protocol.convert import TASK_FIELDS, from_xyz
from muav_mec.ros.protocol.lease_messages import LOAD_FIELDS
from muav_mec.ros.protocol.offers import MARKED, PER_DEVICE, RESERVED

_TABLE_FIELDS = ("battery_j", *TASK_FIELDS)
_LONG_ARRAY = 200  # On shorter ones, Python's own sum and min are faster than NumPy's.


def is_valid(message: Any, scenario: Scenario) -> bool:
    devices, uavs = scenario.devices.count, scenario.uavs.count
    match type(message):
        case msg.Energy:
            return bool(0 <= message.battery_j < math.inf)
        case msg.Channel:
            return _arrays(message, ("gain",), devices, 0) and 0 <= message.backhaul_gain < math.inf
        case msg.Beacons:
            sized = len(message.age_s) == len(message.in_service) == len(message.silent) == uavs
            aged = sized and min(message.age_s) >= 0 and not math.isnan(sum(message.age_s))
            return aged and _arrays(message, ("position_m", "velocity_mps"), 3 * uavs)
        case msg.DeviceTable:
            placed = _arrays(message, ("position_m",), 2 * devices)
            return (
                placed
                and _optional(message, ("velocity_mps",), 2 * devices)
                and _optional(message, ("queue",), len(QUEUE) * devices, 0)
                and _optional(message, ("held",), len(HELD) * uavs, 0)
                and _arrays(message, _TABLE_FIELDS, devices, 0)
                and 0 <= message.answer_within_s < math.inf
            )
        case msg.Offer:
            numbers = (
                message.uav_power_w
                + message.backhaul_hz
                + message.delay_s
                + sum(from_xyz(message.velocity_mps))
            )
            return (
                _arrays(message, PER_DEVICE, len(message.devices))
                and _optional(message, RESERVED, len(message.devices))
                and all(max(getattr(message, ids), default=0) < devices for ids in ("devices", *MARKED))
                and math.isfinite(numbers)
                and (not message.lease_hz or _is_holding(message.lease_devices, message.lease_hz, devices))
            )
        case msg.Proposal:
            vectors = map(from_xyz, (message.velocity_mps, message.position_m, message.flown_mps))
            return (
                _arrays(message, PER_DEVICE_COLUMNS, devices)
                and _optional(message, ("local",), devices)
                and math.isfinite(message.backhaul_weight + message.uav_power_w + sum(map(sum, vectors)))
                and is_valid(message.channel, scenario)
                and is_valid(message.energy, scenario)
            )
        case msg.Report:
            return (
                _is_holding(message.devices, message.budget_hz, devices)
                and _arrays(message, LOAD_FIELDS, devices, 0)
                and len(message.silent) == uavs
                and 0 <= message.backhaul_gain < math.inf
            )
        case msg.Lease:
            return _is_holding(message.devices, message.budget_hz, devices)
        case msg.Vehicle:
            amounts = message.battery_j, message.age_s, message.doubt_m
            return (
                math.isfinite(sum(from_xyz(message.position_m)) + sum(from_xyz(message.velocity_mps)))
                and _optional(message, ("claim_m",), 2)
                and len(message.hears) == uavs
                and all(0 <= amount < math.inf for amount in amounts)
            )
    raise TypeError(f"no rules for {type(message).__name__}")


def _arrays(message: Any, names: Sequence[str], length: int, least: float = -math.inf) -> bool:
    for name in names:
        values = getattr(message, name)
        if len(values) != length:
            return False
        if length < _LONG_ARRAY:
            is_sound = math.isfinite(sum(values)) and (least < 0 or min(values, default=0) >= least)
        else:
            numbers = np.asarray(values)
            lowest, highest = numbers.min(), numbers.max()
            is_sound = math.isfinite(lowest) and math.isfinite(highest) and lowest >= least
        if not is_sound:
            return False
    return True


def _optional(message: Any, names: Sequence[str], length: int, least: float = -math.inf) -> bool:
    """Arrays that may all be empty."""
    return not any(getattr(message, name) for name in names) or _arrays(message, names, length, least)


def _is_holding(ids: Sequence[int], budget_hz: Sequence[float], devices: int) -> bool:
    lent = len(budget_hz) == len(RESOURCES) and math.isfinite(sum(budget_hz)) and min(budget_hz) >= 0
    return lent and max(ids, default=0) < devices
