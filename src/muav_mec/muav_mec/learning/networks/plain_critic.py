"""Centralised critics that are told nothing by the model: they see features and actions alone."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from muav_mec.config.scenario import Scenario
from muav_mec.learning.decision import Decision
from muav_mec.learning.networks.actor import mlp
from muav_mec.learning.settings import Settings
from muav_mec.policy.features import FEATURE_SETS, to_vector, vector_size
from muav_mec.policy.mappings import DEVICE_OUTPUTS, LINK_OUTPUTS, UAV_OUTPUTS

_WAY_M = 300.0
_ACTION_GAIN = 2.0  # Actions vary much less than features do.
_STATE_GAIN = 0.3  # A flat critic has over five features for each action, and they would drown it.


class PlainView(NamedTuple):
    inputs: Tensor  # [batch, device, input] for a set network, [batch, input] for a flat one
    assignment: Tensor  # [batch, uav, device] how far each device is on each UAV


class _SetValue(nn.Module):
    """A value for each device, which sees the others pooled over its UAV and over the fleet."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first, self.second, self.last = (
            nn.Linear(inputs, width),
            nn.Linear(width, width),
            nn.Linear(width, 1),
        )
        self.of_uav, self.of_fleet = nn.Linear(width, width, False), nn.Linear(width, width, False)

    def forward(self, view: PlainView) -> Tensor:
        hidden, (_, uavs, devices) = self.first(view.inputs).relu(), view.assignment.shape
        neighbours = view.assignment.mT @ self.of_uav(view.assignment @ hidden * (uavs / devices))
        context = neighbours + self.of_fleet(hidden.mean(1, keepdim=True))
        values: Tensor = self.last((self.second(hidden) + context).relu())[..., 0]
        return values


class _FlatValue(nn.Module):
    """One value for the fleet."""

    centre: Tensor
    level: Tensor

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.layers = mlp(inputs, width, 1)
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("level", torch.zeros(()))

    def forward(self, view: PlainView) -> Tensor:
        values: Tensor = self.layers(view.inputs - self.centre) + self.level
        return values


def centre_flat_values(learner: nn.Module, view: PlainView, reward: Tensor) -> None:
    """Once, on the first round. Climbing to the mean reward would leave false slopes in the actions."""
    for module in learner.modules():
        if isinstance(module, _FlatValue) and not module.centre.any():
            module.centre.copy_(view.inputs.mean(0))
            module.level.copy_(reward.mean())


class PlainCritics(nn.Module):
    """Twin values of an action; or, for PPO, one value of a state. Each is a discounted mean of rewards."""

    def __init__(self, settings: Settings, scenario: Scenario, action_values: bool) -> None:
        super().__init__()
        self.settings, self._acts = settings, action_values
        devices, uavs = scenario.devices.count, scenario.uavs.count
        features, format = len(FEATURE_SETS[settings.features].features), settings.policy_format
        choices = DEVICE_OUTPUTS - 1 + (format > 1)
        if settings.network == "flat":
            actions = devices * (uavs + choices) + uavs * UAV_OUTPUTS
            kind, inputs = _FlatValue, uavs * vector_size(devices, features, format) + self._acts * actions
        else:
            actions = features + choices + UAV_OUTPUTS
            kind, inputs = _SetValue, features + self._acts * actions  # type: ignore[assignment]
        self.copies = nn.ModuleList(kind(inputs, settings.width) for _ in range(1 + self._acts))

    def view(self, decision: Decision) -> PlainView:
        return self._flat_view(decision) if self.settings.network == "flat" else self._set_view(decision)

    def values(self, view: PlainView, slots_left: Tensor | None = None) -> Tensor:
        """[copy, batch, device or 1]. An episode is taken to be cut short, so its end changes nothing."""
        return torch.stack([copy(view) for copy in self.copies])

    def losses(
        self, view: PlainView, reward: Tensor, following: Tensor, slots_left: Tensor
    ) -> dict[str, Tensor]:
        """The Bellman error, given the value of the `following` state."""
        return {
            "critic/loss": (self.values(view) - reward.lerp(following, self.settings.discount))
            .square()
            .mean()
        }

    def _flat_view(self, decision: Decision) -> PlainView:
        member = decision.member
        parts = [to_vector(decision.features, torch.cat)]
        if self._acts:
            per_device = decision.squashed.per_device[..., 1:].unflatten(0, member.shape[:2])
            taken = (member[..., None] * per_device).sum(1)  # A bid's slope must count these too.
            parts = [parts[0] * _STATE_GAIN, member, taken * _ACTION_GAIN, decision.squashed.per_uav]
            parts += self._local(decision)
        return PlainView(torch.cat([part.reshape(len(member), -1) for part in parts], -1), member)

    def _set_view(self, decision: Decision) -> PlainView:
        features, member = decision.features, decision.member

        def by_device(assignment: Tensor, per_pair: Tensor) -> Tensor:
            return torch.sum(assignment[..., None] * per_pair.unflatten(0, assignment.shape[:2]), 1)

        owner = features.share.reshape(member.shape)
        owner = owner / owner.sum(1, keepdim=True)
        situation = by_device(owner, features.values)
        if not self._acts:
            return PlainView(situation, owner)
        link, level, climb = decision.squashed.per_uav.split([LINK_OUTPUTS, 2, 1], -1)
        # A velocity means something to a device only as an approach: to the device, and to the server.
        ways_m = features.to_device_m, features.to_server_m
        approach = [(level * (way_m[..., :2] / _WAY_M).tanh()).sum(-1, keepdim=True) for way_m in ways_m]
        of_uav = [part.expand(-1, member.shape[-1], -1) for part in (link, *approach, climb)]
        per_pair = torch.cat(
            [features.values, decision.squashed.per_device[..., 1:] * _ACTION_GAIN, *of_uav], -1
        )
        return PlainView(
            torch.cat([situation, by_device(member, per_pair), *self._local(decision)], -1), member
        )

    def _local(self, decision: Decision) -> list[Tensor]:
        return [decision.local[..., None]] * (self.settings.policy_format > 1)
