"""From a UAV's observation to what its actor reads. This runs inside the exported graph.

Features are logs of dimensionless ratios, or geometry, so they mean the same in a fleet of any size.
A small graph's time goes on its number of operations, so each feature is written as a weighted sum of
terms, and two matrix products compute them all.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from muav_mec.policy.fairness import SETTLING_S
from muav_mec.policy.observation import OWN_COLUMNS

# A term is the log of the quantity that it names, but for `lead`.
_DEVICE_TERMS = (
    "bits",
    "cycles_per_bit",
    "deadline_s",
    "device_battery_j",
    "gain",
    "distance2",
    "rivalry",
    "lead",
)
_OWN_TERMS = (*OWN_COLUMNS, "server_distance2")
_LIMIT = 4.0


class _Feature(NamedTuple):
    """scale * (the weighted sum of the terms - centre), which for typical values is near [-1, 1]."""

    terms: dict[str, float]
    centre: float
    scale: float
    top: float = _LIMIT


# Geometry is all that steering reads, so a fleet comes to rest. Given `lead`, UAVs shuttle between clusters.
_PLACE = {
    "one": _Feature({}, -1, 1),  # Serves as the layers' bias, which then needs no operation of its own.
    "distance": _Feature({"distance2": 0.5}, math.log(150), 1.4),
    "rivalry": _Feature({"rivalry": 1}, 1, 0.6),
    "altitude": _Feature({"z_m": 1}, math.log(80), 3),
    "server_distance": _Feature({"server_distance2": 0.5}, math.log(250), 1.6),
}
_TASK = {
    "lead": _Feature({"lead": 1}, 0, 8),
    "snr": _Feature(
        {"gain": 1, "device_max_w": 1, "noise_w_per_hz": -1, "uplink_hz": -1, "devices": 1}, 8, 0.4
    ),
    "uplink_demand": _Feature({"bits": 1, "deadline_s": -1, "uplink_hz": -1, "devices": 1}, 1.8, 2),
    "intensity": _Feature({"cycles_per_bit": 1, "uplink_hz": 1, "uav_cpu_hz": -1, "uavs": -1}, -1.6, 2),
    "deadline": _Feature({"deadline_s": 1, "max_deadline_s": -1}, -0.3, 4),
    "backhaul_snr": _Feature(
        {"backhaul_gain": 1, "uav_max_w": 1, "noise_w_per_hz": -1, "backhaul_hz": -1, "uavs": 1}, 7, 0.4
    ),
    # Zero while the battery would last to the end at full power.
    "battery": _Feature(
        {"device_battery_j": 1, "slots_left": -1, "device_max_w": -1, "max_deadline_s": -1}, 0, 0.7, 0
    ),
}
FEATURES = _PLACE | _TASK
PLACE_FEATURES = len(_PLACE)


class Features(NamedTuple):
    values: Tensor  # [row, device, FEATURES]
    share: Tensor  # [row, 1, device] soft ownership; sums to 1 for a UAV with its fair part of the devices
    to_device_m: Tensor  # [row, device, 3]
    to_server_m: Tensor  # [row, 1, 3]
    own: Tensor  # [row, 1, OWN_COLUMNS]


def combinations(names: Sequence[str], sums: Sequence[Mapping[str, float]]) -> Tensor:
    """[name, sum] the matrix that takes these weighted sums of named columns."""
    return torch.tensor([[float(weights.get(name, 0)) for weights in sums] for name in names])


class Featuriser(nn.Module):
    device_weights: Tensor
    own_weights: Tensor
    offset: Tensor
    top: Tensor

    def __init__(self) -> None:
        super().__init__()
        terms, *numbers = zip(*FEATURES.values(), strict=True)
        centre, scale, top = torch.tensor(numbers)
        self.register_buffer("device_weights", combinations(_DEVICE_TERMS, terms) * scale)
        self.register_buffer("own_weights", combinations(_OWN_TERMS, terms) * scale)
        self.register_buffer("offset", -centre * scale)
        self.register_buffer("top", top.clone())

    def forward(self, devices: Tensor, fleet: Tensor, own: Tensor) -> Features:
        device_m, measured, rate = devices.split([3, 5, 1], -1)
        own = own[:, None]
        here_m, server_m, elapsed_s, uavs, count, _ = own.split([3, 3, 1, 1, 1, len(OWN_COLUMNS) - 9], -1)
        offset_m = device_m.transpose(1, 2)[:, None] - fleet[..., None]  # Devices last, where it vectorises.
        distances2 = (offset_m * offset_m).sum(2)
        distance2 = distances2[:, :1]
        # A UAV's claim on a device goes by distance to the power of -4. Rivalry is all claims over its own.
        ratio = distance2 / distances2
        rivalry = (ratio * ratio).sum(1, keepdim=True)
        geometry = torch.cat([distance2, rivalry], 1).transpose(1, 2)
        lead = (rate - rate.mean(1, keepdim=True)) * (elapsed_s / (elapsed_s + SETTLING_S))
        to_server_m = server_m - here_m
        server2 = (to_server_m * to_server_m).sum(-1, keepdim=True)

        device_terms = torch.cat([_log(torch.cat([measured, geometry], -1)), lead], -1)
        own_part = _log(torch.cat([own, server2], -1)) @ self.own_weights + self.offset
        values = device_terms @ self.device_weights + own_part
        return Features(
            values=values.minimum(self.top).clamp(-_LIMIT, _LIMIT),
            share=uavs / count / rivalry,
            to_device_m=device_m - here_m,
            to_server_m=to_server_m,
            own=own,
        )


def _log(values: Tensor) -> Tensor:
    return values.clamp(1e-30, 1e30).log()
