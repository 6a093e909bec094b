"""The decentralised actors. Each UAV runs the same one, on its own observation."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from muav_mec.errors import InputError
from muav_mec.learning.networks.featuriser import FeatureTensors, Featuriser, columns, weighted_sums
from muav_mec.learning.settings import Settings
from muav_mec.policy.features import BATTERY_SCALE, FEATURE_SETS, Recipe, recipe, to_vector, vector_size
from muav_mec.policy.mappings import (
    DEVICE_OUTPUTS,
    LINK_OUTPUTS,
    MAPPINGS,
    UAV_OUTPUTS,
    action_size,
    spherical,
)
from muav_mec.user_code import is_reference, reported

Noise = Callable[[Tensor], Tensor]  # Draws of unit variance, shaped like its argument.

_STEERING_GAIN = 3.0  # Lets pulls of ordinary size reach full speed.
_PULL_M = 200.0  # The distance at which a device or the server pulls with a strength of 1.
_SATURATED = 3.0
_BID_SPREAD, _BID_LIMIT = 8.0, 30.0
_LOGIT_GAIN, _FIRST_LOCAL = 4.0, 0.5
_LEAD_S = 5.0  # A device that moves pulls from where it will be in about this time, which steering adjusts.
_RATION = 3.4  # A task sends for about this many times less than the longest deadline.


class Choice(NamedTuple):
    """The outputs before they are given physical ranges."""

    per_device: Tensor  # [row, device, PER_DEVICE_COLUMNS]
    per_uav: Tensor  # [row, 1, PER_UAV_COLUMNS]
    local: Tensor  # [row, device, 1] a logit; in policy format 1, [row, device, 0]


class Inputs(NamedTuple):
    """What an actor reads. A stored actor keeps its own, whatever features have been added since."""

    recipe: Recipe
    steering: int  # Steering reads so many of the first features.


def current_inputs(settings: Settings) -> Inputs:
    chosen = FEATURE_SETS[settings.features]
    return Inputs(recipe(chosen), chosen.steering)


def stored_inputs(weights: Mapping[str, Tensor]) -> Inputs:
    """From an actor's `state_dict`."""
    unused = torch.zeros(1)
    stored = Recipe._make(weights.get(f"featuriser.{name}", unused).cpu().numpy() for name in Recipe._fields)
    return Inputs(stored, weights.get("steering.first.weight", unused).shape[-1])


class Actor(nn.Module):
    """Called on an observation, it gives the two outputs of the ONNX contract, with no exploration."""

    ranges: Tensor
    fixed_ranges: Tensor
    unsquashed: Tensor

    def __init__(self, settings: Settings, inputs: Inputs) -> None:
        super().__init__()
        self.mapping, self.featuriser = settings.mapping, Featuriser(inputs.recipe)
        self.feature_count, self.format = len(inputs.recipe.offset), inputs.recipe.format
        self._appended = int(self.format > 1)  # Outputs of a device, beyond those of format 1.
        battery = int(inputs.recipe.top.argmin())
        self._battery = slice(battery, battery + 1) if settings.rations_batteries else None
        self._always_bids = settings.always_bids
        self.uav_bias = nn.Parameter(torch.tensor([0, 1.5, 0, 0, 0]))
        self.log_std = nn.Parameter(torch.full((DEVICE_OUTPUTS - 1 + UAV_OUTPUTS,), settings.log_std))
        for name, array in MAPPINGS[self.mapping].ranges._asdict().items():
            self.register_buffer(name, torch.tensor(array))
        # A bid has no ends, and nor has a priority.
        unbounded = 2 if self.mapping == "weights" else 1
        self.register_buffer("unsquashed", torch.arange(DEVICE_OUTPUTS) < unbounded)

    def choose(self, features: FeatureTensors) -> Choice:
        """The mean of the action distribution."""
        raise NotImplementedError

    def squash_uav(self, per_uav: Tensor) -> Tensor:
        """Into [-1, 1], the velocity as shares of the speed limits."""
        raise NotImplementedError

    def explore(self, mean: Choice, noise: Noise) -> Choice:
        """A reparametrised sample of the continuous choices. The logits are for the caller to sample."""
        device_std, uav_std = self.log_std.exp().split([DEVICE_OUTPUTS - 1, UAV_OUTPUTS])
        per_device = mean.per_device + noise(mean.per_device) * nn.functional.pad(device_std, (1, 0))
        return Choice(per_device, mean.per_uav + noise(mean.per_uav) * uav_std, mean.local)

    def entropy(self) -> Tensor:
        """Of each continuous choice, before squashing: full power and full speed then cost no entropy."""
        return self.log_std + 0.5 * math.log(2 * math.pi * math.e)

    def drift(self, mean: Choice, held: Tensor) -> Tensor:
        """A penalty on saturation, and on the common level of outputs that matter only against each other."""
        squashed = mean.per_device[..., 1:], mean.per_uav[..., :LINK_OUTPUTS], mean.per_uav[..., -1]
        saturation = sum((part.abs() - _SATURATED).relu().square().mean() for part in squashed)
        relative = mean.per_device[..., 1 if self.mapping == "weights" else 2 : -1]  # A split is absolute.
        levels = (relative * held[..., None]).sum((0, 1)) / held.sum().clamp(min=1)
        if self._appended:
            saturation = saturation + (mean.local.abs() - _SATURATED).relu().square().mean()
        return levels.square().sum() + mean.per_uav[..., 0].mean().square() + saturation

    def squash(self, choice: Choice) -> Choice:
        outputs = choice.per_device.mT
        per_device = torch.where(self.unsquashed[:, None], outputs, outputs.tanh())
        return Choice(per_device.mT, self.squash_uav(choice.per_uav), choice.local)

    def scale(self, squashed: Choice, features: FeatureTensors) -> tuple[Tensor, Tensor]:
        """The contract's `per_device` and `per_uav`."""
        sizes = [DEVICE_OUTPUTS, DEVICE_OUTPUTS, UAV_OUTPUTS, UAV_OUTPUTS]
        own = features.own[..., : len(self.ranges)] if self._appended else features.own
        ranges = own @ self.ranges + self.fixed_ranges
        device_middle, device_reach, uav_middle, uav_reach = ranges.split(sizes, -1)
        per_device = device_middle.mT + device_reach.mT * squashed.per_device.mT
        if self._battery is not None:
            others, power_w = per_device.split([DEVICE_OUTPUTS - 1, 1], 1)
            affordable = (features.values.mT[:, self._battery] / BATTERY_SCALE).exp() * _RATION
            least_w = (device_middle - device_reach)[..., -1:]
            per_device = torch.cat([others, torch.maximum(power_w * affordable.clamp(max=1), least_w)], 1)
        if self._appended:
            per_device = torch.cat([per_device, squashed.local.mT * _LOGIT_GAIN], 1)
        return per_device.mT, (uav_middle + uav_reach * squashed.per_uav)[:, 0]

    def forward(self, devices: Tensor, fleet: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
        features = self.featuriser(devices, fleet, own)
        per_device, per_uav = self.scale(self.squash(self.choose(features)), features)
        if self._always_bids:  # In the same order, and all above zero.
            bid, others = columns(per_device, [1, per_device.shape[-1] - 1])
            per_device = torch.cat([(bid / _BID_SPREAD).clamp(-_BID_LIMIT, _BID_LIMIT).exp(), others], 1).mT
        return per_device, per_uav


def _first_choice(settings: Settings) -> Tensor:
    """Start by bidding for most devices at high power, so that there are successes to learn from."""
    return torch.tensor([settings.first_bid, 0, 0, 0, 1.0])


class SetNetwork(nn.Module):
    """An MLP on each device, whose second layer also sees the first layer pooled over the UAV's devices."""

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, width, False), nn.Linear(width, width, False)
        self.context, self.last = nn.Linear(width, width, False), nn.Linear(width, outputs)
        self.last.weight.data *= 0.1
        self.last.bias.data.zero_()

    def forward(self, features: Tensor, share: Tensor) -> Tensor:
        hidden = weighted_sums(self.first.weight, features.mT).relu()  # Devices last, as in `Featuriser`.
        hidden = (weighted_sums(self.second.weight, hidden) + self.context(share @ hidden.mT).mT).relu()
        return (weighted_sums(self.last.weight, hidden) + self.last.bias[:, None]).mT


class OwnNetwork(nn.Module):
    """A user's module in place of a `SetNetwork`, with a bias that gives it the same start."""

    def __init__(self, settings: Settings, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        kind, rows, devices = settings.load("network"), 2, 3
        with reported(settings.network):
            self.layers = kind(inputs, width, outputs)
            trial = self.layers(torch.ones(rows, devices, inputs), torch.ones(rows, 1, devices) / devices)
        if not isinstance(self.layers, nn.Module) or getattr(trial, "shape", ()) != (rows, devices, outputs):
            raise InputError(f"{settings.network}: must be a torch module that gives [row, device, outputs]")
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, features: Tensor, share: Tensor) -> Tensor:
        outputs: Tensor = self.layers(features, share) + self.bias
        return outputs


class SetActor(Actor):
    """The same small networks for every (UAV, device) pair, so any fleet can use it."""

    lengths: Tensor
    mixing: Tensor

    def __init__(self, settings: Settings, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        is_own = is_reference(settings.network)
        network = partial(OwnNetwork, settings) if is_own else SetNetwork
        self.serving = network(
            self.feature_count, settings.width, DEVICE_OUTPUTS + LINK_OUTPUTS + self._appended
        )
        # Steering has its own network, blind to the slot's tasks and fading, so that flight is smooth.
        self._steering_inputs = FEATURE_SETS[settings.features].steering if is_own else inputs.steering
        self.steering = network(self._steering_inputs, settings.width * 2 // 3, 3 + self._appended)
        if isinstance(self.serving, SetNetwork):
            # Where batteries never ran low in training, a low one then changes nothing.
            self.serving.first.weight.data[:, inputs.recipe.top == 0] = 0
        bias = self.serving.get_parameter("bias" if is_own else "last.bias")
        bias.data[:DEVICE_OUTPUTS] = _first_choice(settings)
        # Sums squares so that each output has a length of its own, but vx and vy share one (C10).
        self.register_buffer("lengths", torch.block_diag(torch.eye(2), torch.ones(2, 2), torch.eye(1)))
        # From (link outputs, pull of the devices, pull of the server, climb) to the per-UAV outputs.
        level, up = torch.diag(torch.tensor([1.0, 1, 0])) / _PULL_M, torch.tensor([[0.0, 0, 1]])
        self.register_buffer(
            "mixing", torch.block_diag(torch.eye(2), torch.cat([level, up]) * _STEERING_GAIN)
        )

    def choose(self, features: FeatureTensors) -> Choice:
        values, share = features.values, features.share
        per_device, link, local = columns(
            self.serving(values, share), [DEVICE_OUTPUTS, LINK_OUTPUTS, self._appended]
        )
        place = values.mT[:, : self._steering_inputs].mT
        attention, to_server, climb, lead = columns(self.steering(place, share), [1, 1, 1, self._appended])
        to_device_m = features.to_device_m.mT
        if self._appended:
            ahead_m = features.device_mps.mT * (lead + 1) * _LEAD_S
            to_device_m = to_device_m + nn.functional.pad(ahead_m, (0, 0, 0, 1))
        pull = attention.clamp(-30.0, 8.0).exp() * to_device_m + to_server * features.to_server_m.mT
        per_uav = share @ torch.cat([link, pull, climb], 1).mT @ self.mixing + self.uav_bias
        return Choice(per_device.mT, per_uav, (local + _FIRST_LOCAL).mT)

    def squash_uav(self, per_uav: Tensor) -> Tensor:
        length = ((per_uav * per_uav) @ self.lengths).clamp(1e-10, 1e30).sqrt()
        return per_uav * (length.tanh() / length)


def mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    """Two hidden layers; the outputs start near zero."""
    last = nn.Linear(width, outputs)
    last.weight.data *= 0.1
    last.bias.data.zero_()
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), last)


class FlatActor(Actor):
    """The paper's: one MLP from all that a UAV sees to all that it decides, for one number of devices."""

    def __init__(self, settings: Settings, inputs: Inputs, devices: int) -> None:
        super().__init__(settings, inputs)
        inputs_size = vector_size(devices, self.feature_count, self.format)
        self.layers = mlp(inputs_size, settings.width, action_size(devices, self.format))
        first = nn.functional.pad(_first_choice(settings), (0, self._appended)).repeat(devices)
        self.layers.get_parameter("4.bias").data[:-UAV_OUTPUTS] = first

    def choose(self, features: FeatureTensors) -> Choice:
        outputs = self.layers(to_vector(features, torch.cat))
        sizes = [DEVICE_OUTPUTS, self._appended]
        per_device, local = columns(outputs[:, :-UAV_OUTPUTS].unflatten(1, (-1, sum(sizes))), sizes)
        per_uav = outputs[:, None, -UAV_OUTPUTS:] + self.uav_bias
        return Choice(per_device.mT, per_uav, local.mT + _FIRST_LOCAL)

    def squash_uav(self, per_uav: Tensor) -> Tensor:
        link, movement = per_uav.tanh().split([LINK_OUTPUTS, 3], -1)
        return torch.cat([link, *spherical(*movement.split(1, -1))], -1)


def make_actor(settings: Settings, devices: int, inputs: Inputs | None = None) -> Actor:
    inputs = inputs or current_inputs(settings)
    return FlatActor(settings, inputs, devices) if settings.network == "flat" else SetActor(settings, inputs)
