"""The decentralised actor: the same small networks for every (UAV, device) pair, so any fleet can use it."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from muav_mec.learning.features import FEATURES, PLACE_FEATURES, Features, Featuriser, combinations
from muav_mec.policy.observation import OWN_COLUMNS
from muav_mec.policy.proposal import PER_DEVICE_COLUMNS, PER_UAV_COLUMNS

# Each output is middle + reach * (its choice squashed into [-1, 1]); bid and priority are not squashed.
# Both are weighted sums of the UAV's own columns and of "one". Weights reach so many e-folds.
_RANGES: dict[str, tuple[dict[str, float], dict[str, float]]] = {
    "bid": ({}, {"one": 4}),
    "priority": ({}, {"one": 1}),
    "uplink_weight": ({}, {"one": 1.5}),
    "cpu_weight": ({}, {"one": 6}),
    "device_power_w": (
        {"device_max_w": 0.5, "device_min_w": 0.5},
        {"device_max_w": 0.5, "device_min_w": -0.5},
    ),
    "backhaul_weight": ({}, {"one": 1.5}),
    "uav_power_w": ({"uav_max_w": 0.5}, {"uav_max_w": 0.5}),
    "vx_mps": ({}, {"speed_mps": 1}),
    "vy_mps": ({}, {"speed_mps": 1}),
    "vz_mps": ({}, {"climb_mps": 1}),
}
_DEVICE_OUTPUTS, _UAV_OUTPUTS = len(PER_DEVICE_COLUMNS), len(PER_UAV_COLUMNS)
_LINK_OUTPUTS = 2  # The per-UAV outputs before the velocity.
_STEERING_GAIN = 3.0  # Lets pulls of ordinary size reach full speed.
_PULL_M = 200.0  # The distance at which a device or the server pulls with a strength of 1.
_FIRST_LOG_STD = -2.0
_SATURATED = 3.0


class Choice(NamedTuple):
    """The outputs before squashing."""

    per_device: Tensor  # [row, device, PER_DEVICE_COLUMNS]
    per_uav: Tensor  # [row, 1, PER_UAV_COLUMNS]


class SetNetwork(nn.Module):
    """An MLP on each device, whose second layer also sees the first layer pooled over the UAV's devices."""

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, width, False), nn.Linear(width, width, False)
        self.context, self.last = nn.Linear(width, width, False), nn.Linear(width, outputs)
        self.last.weight.data *= 0.1
        self.last.bias.data.zero_()

    def forward(self, features: Tensor, share: Tensor) -> Tensor:
        hidden = self.first(features).relu()
        outputs: Tensor = self.last((self.second(hidden) + self.context(share @ hidden)).relu())
        return outputs


class Actor(nn.Module):
    """Called on an observation, it gives the two outputs of the ONNX contract, with no exploration."""

    ranges: Tensor
    fixed_ranges: Tensor
    unsquashed: Tensor
    lengths: Tensor
    mixing: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.featuriser = Featuriser()
        self.serving = SetNetwork(len(FEATURES), width, _DEVICE_OUTPUTS + _LINK_OUTPUTS)
        # Steering has its own network, blind to all but geometry, so that flight is smooth.
        self.steering = SetNetwork(PLACE_FEATURES, width * 2 // 3, 3)
        self.uav_bias = nn.Parameter(torch.tensor([0, 1.5, 0, 0, 0]))
        self.log_std = nn.Parameter(torch.full((_DEVICE_OUTPUTS - 1 + _UAV_OUTPUTS,), _FIRST_LOG_STD))
        # Start by bidding for most devices at high power, so that there are successes to learn from.
        self.serving.last.bias.data[[0, _DEVICE_OUTPUTS - 1]] = 1.0
        # Where batteries never ran low in training, a low one then changes nothing.
        self.serving.first.weight.data[:, list(FEATURES).index("battery")] = 0

        sums = [
            _RANGES[name][part]
            for names in (PER_DEVICE_COLUMNS, PER_UAV_COLUMNS)
            for part in (0, 1)
            for name in names
        ]
        self.register_buffer("ranges", combinations(OWN_COLUMNS, sums))
        self.register_buffer("fixed_ranges", combinations(["one"], sums)[0])
        self.register_buffer("unsquashed", torch.arange(_DEVICE_OUTPUTS) < 2)
        # Sums squares so that each output has a length of its own, but vx and vy share one (C10).
        self.register_buffer("lengths", torch.block_diag(torch.eye(2), torch.ones(2, 2), torch.eye(1)))
        # From (link outputs, pull of the devices, pull of the server, climb) to the per-UAV outputs.
        level, up = torch.diag(torch.tensor([1.0, 1, 0])) / _PULL_M, torch.tensor([[0.0, 0, 1]])
        self.register_buffer(
            "mixing", torch.block_diag(torch.eye(2), torch.cat([level, up]) * _STEERING_GAIN)
        )

    def choose(self, features: Features) -> Choice:
        """The mean of the action distribution."""
        values, share = features.values, features.share
        per_device, link = self.serving(values, share).split([_DEVICE_OUTPUTS, _LINK_OUTPUTS], -1)
        attention, to_server, climb = self.steering(values[..., :PLACE_FEATURES], share).split(1, -1)
        pull = attention.clamp(-30.0, 8.0).exp() * features.to_device_m + to_server * features.to_server_m
        return Choice(per_device, share @ torch.cat([link, pull, climb], -1) @ self.mixing + self.uav_bias)

    def explore(self, mean: Choice) -> Choice:
        """A reparametrised sample of the continuous choices. Bids are logits, for the caller to sample."""
        device_std, uav_std = self.log_std.exp().split([_DEVICE_OUTPUTS - 1, _UAV_OUTPUTS])
        stds = nn.functional.pad(device_std, (1, 0)), uav_std
        return Choice._make(part + torch.randn_like(part) * std for part, std in zip(mean, stds, strict=True))

    def entropy(self) -> Tensor:
        """Of each continuous choice, before squashing: full power and full speed then cost no entropy."""
        return self.log_std + 0.5 * math.log(2 * math.pi * math.e)

    def drift(self, mean: Choice, held: Tensor) -> Tensor:
        """A penalty on saturation, and on the common level of outputs that matter only against each other."""
        squashed = mean.per_device[..., 1:], mean.per_uav[..., :_LINK_OUTPUTS], mean.per_uav[..., -1]
        saturation = sum((part.abs() - _SATURATED).relu().square().mean() for part in squashed)
        levels = (mean.per_device[..., 1:-1] * held[..., None]).sum((0, 1)) / held.sum().clamp(min=1)
        return levels.square().sum() + mean.per_uav[..., 0].mean().square() + saturation

    def scale(self, choice: Choice, own: Tensor) -> tuple[Tensor, Tensor]:
        """Squash choices into physical ranges: the contract's `per_device` and `per_uav`."""
        sizes = [_DEVICE_OUTPUTS, _DEVICE_OUTPUTS, _UAV_OUTPUTS, _UAV_OUTPUTS]
        device_middle, device_reach, uav_middle, uav_reach = (own @ self.ranges + self.fixed_ranges).split(
            sizes, -1
        )
        per_device = torch.where(self.unsquashed, choice.per_device, choice.per_device.tanh())
        length = ((choice.per_uav * choice.per_uav) @ self.lengths).clamp(1e-10, 1e30).sqrt()
        per_uav = choice.per_uav * (length.tanh() / length)
        return device_middle + device_reach * per_device, (uav_middle + uav_reach * per_uav)[:, 0]

    def forward(self, devices: Tensor, fleet: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
        features = self.featuriser(devices, fleet, own)
        return self.scale(self.choose(features), features.own)
