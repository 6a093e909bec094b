"""What the algorithms share: an actor, critics, their optimiser, and the way that a slot is recorded."""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from muav_mec.config.scenario import Scenario
from muav_mec.learning.decision import Decision
from muav_mec.learning.networks.actor import Actor, make_actor
from muav_mec.learning.networks.model_critic import ModelCritics
from muav_mec.learning.networks.plain_critic import PlainCritics, centre_flat_values
from muav_mec.learning.settings import Settings
from muav_mec.learning.storage.replay import Transitions
from muav_mec.model.records import Action
from muav_mec.policy.mappings import allocate

DRIFT_WEIGHT = 0.003
_OTHER_RATE = 1e-2  # Of parameters that belong to no network.
_LAST_RATE = 0.01  # Of the first learning rate.


class Learner(nn.Module):
    """An algorithm adds its own parts, calls `finish`, and defines `update`."""

    model_input: ClassVar[bool] = True  # Whether the critics of a set network are told the model.
    on_policy: ClassVar[bool] = False  # Then it learns from its last round alone.
    action_values: ClassVar[bool] = True  # Twin values of an action, or else one value of a state.

    def __init__(self, settings: Settings, scenario: Scenario) -> None:
        super().__init__()
        self.settings, self.actor = settings, make_actor(settings, scenario.devices.count)
        told = self.model_input and self.action_values and settings.network != "flat"
        self.critics: Any = (
            ModelCritics(settings) if told else PlainCritics(settings, scenario, self.action_values)
        )

    def finish(self, device: torch.device, *others: Tensor) -> None:
        self.to(device)
        settings, actor, critics = self.settings, [*self.actor.parameters()], [*self.critics.parameters()]
        if settings.actor_learning_rate is None:
            networks, self._rates = [actor + critics], [settings.learning_rate]
        else:
            networks, self._rates = [actor, critics], [settings.actor_learning_rate, settings.learning_rate]
        groups = [{"params": group} for group in (*networks, list(others)) if group]
        self.optimiser = torch.optim.Adam(groups, _OTHER_RATE, betas=(0.9, 0.99), fused=True)

    def record(self, actor: Actor, decision: Decision) -> tuple[Action, Any]:
        """The action to play, and what an update needs to know of it."""
        action = allocate(decision.scenario, decision.state, decision.played, actor.mapping)
        return action, self.critics.view(decision)

    def review(self, played: Transitions) -> Transitions:
        """A round as it goes into replay."""
        centre_flat_values(self, played.view, played.reward)
        return played

    def update(self, batch: Transitions, step: int, progress: float) -> dict[str, Tensor]:
        """One gradient step, `progress` of the way through the run; returns metrics to log."""
        raise NotImplementedError

    def descend(self, progress: float) -> None:
        decay = _LAST_RATE + (1 - _LAST_RATE) * (1 + math.cos(math.pi * progress)) / 2
        for group, rate in zip(self.optimiser.param_groups, self._rates, strict=False):
            group["lr"] = rate * decay
        networks = [list(network.parameters()) for network in (*self.actor.children(), self.critics)]
        norms = [nn.utils.clip_grad_norm_(network, 1.0, foreach=True) for network in networks if network]
        if torch.stack(norms).sum().isfinite():  # One overflow would else spoil the weights for good.
            self.optimiser.step()
        self.optimiser.zero_grad()


@torch.no_grad()
def follow(follower: nn.Module, leader: nn.Module, rate: float) -> None:
    """The soft update of a target network."""
    for behind, ahead in zip(follower.parameters(), leader.parameters(), strict=True):
        behind.lerp_(ahead, rate)
