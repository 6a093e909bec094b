"""Whether a message has the scenario's sizes, and numbers that the model can take."""

import math
from collections.abc import Sequence
from typing import Any

from muav_mec_msgs import msg

from muav_mec.config.scenario import Scenario
from muav_mec.policy.proposal import PER_DEVICE_COLUMNS
from muav_mec.ros.protocol.convert import TASK_FIELDS, from_xyz
from muav_mec.ros.protocol.offers import PER_DEVICE


def is_valid(message: Any, scenario: Scenario) -> bool:
    devices, uavs = scenario.devices.count, scenario.uavs.count

    def arrays(length: int, *names: str, least: float = -math.inf) -> bool:
        return all(
            len(values := getattr(message, name)) == length and _within(values, least) for name in names
        )

    match message:
        case msg.DeviceTable():
            return (
                arrays(devices, "battery_j", *TASK_FIELDS, least=0)
                and arrays(2 * devices, "position_m")
                and _within([message.answer_within_s], 0)
            )
        case msg.Beacons():
            aged = len(message.age_s) == uavs and all(age_s >= 0 for age_s in message.age_s)
            return (
                aged
                and arrays(3 * uavs, "position_m", "velocity_mps")
                and arrays(uavs, "in_service", "silent")
            )
        case msg.Channel():
            return arrays(devices, "gain", least=0) and _within([message.backhaul_gain], 0)
        case msg.Energy():
            return _within([message.battery_j], 0)
        case msg.Proposal():
            vectors = map(from_xyz, (message.velocity_mps, message.position_m, message.flown_mps))
            return (
                arrays(devices, *PER_DEVICE_COLUMNS)
                and _within([message.backhaul_weight, message.uav_power_w, *map(sum, vectors)])
                and is_valid(message.channel, scenario)
                and is_valid(message.energy, scenario)
            )
        case msg.Offer():
            return (
                arrays(len(message.devices), *PER_DEVICE)
                and max(message.devices, default=0) < devices
                and _within([message.uav_power_w, message.backhaul_hz, *from_xyz(message.velocity_mps)])
            )
        case msg.Vehicle():
            pose = [*from_xyz(message.position_m), *from_xyz(message.velocity_mps)]
            return _within(pose) and _within([message.battery_j], 0)
    raise TypeError(f"no rules for {type(message).__name__}")


def _within(values: Sequence[float], least: float = -math.inf) -> bool:
    """On a message's short arrays, Python's own sum and min are several times faster than NumPy's."""
    return math.isfinite(sum(values)) and (least == -math.inf or min(values, default=least) >= least)
