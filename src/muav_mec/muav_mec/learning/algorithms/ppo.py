"""One update of PPO (Schulman et al., 2017).

Each device's part of the action, and each UAV's, has a ratio of its own, and all share the fleet's
advantage. One ratio for the whole action would be clipped after the smallest step.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from muav_mec.config.scenario import Scenario
from muav_mec.learning.decision import Decision, local_logit, log_chances
from muav_mec.learning.learner import DRIFT_WEIGHT, Learner
from muav_mec.learning.networks.actor import Actor, Choice
from muav_mec.learning.networks.featuriser import FeatureTensors
from muav_mec.learning.networks.plain_critic import PlainView
from muav_mec.learning.settings import Settings
from muav_mec.learning.storage.replay import Transitions
from muav_mec.model.records import Action
from muav_mec.policy.mappings import DEVICE_OUTPUTS, UAV_OUTPUTS


class Slot(NamedTuple):
    """What was seen and drawn. Every field starts [batch]; features and choices, [batch, uav]."""

    view: PlainView
    features: FeatureTensors
    choice: Choice
    wanted: Tensor  # [batch, 1, device] 0 for no connection, or 1 + the UAV that was drawn
    held: Tensor  # [batch, uav, device]
    closed: Tensor  # [batch, uav, device] as in `Decision`
    local: Tensor  # [batch, device] 1 if the task stayed on its device, -1 if it could have, and else 0
    log_density: Tensor  # [batch, device + uav] of each part of the action, when it was drawn


class Ppo(Learner):
    action_values, on_policy = False, True

    def __init__(self, settings: Settings, scenario: Scenario, device: torch.device) -> None:
        super().__init__(settings, scenario)
        self.finish(device)

    def record(self, actor: Actor, decision: Decision) -> tuple[Action, Slot]:
        action, view = super().record(actor, decision)
        held, closed = decision.held, decision.closed
        bid = held.new_tensor(decision.played.bid).reshape(held.shape) + closed
        wanted = torch.nn.functional.pad(bid, (0, 0, 1, 0)).argmax(1, keepdim=True)
        drawn = wanted, held, closed, 2 * decision.local - decision.fits
        log_density = _log_density(actor, decision.features, decision.mean, decision.choice, *drawn)
        features = FeatureTensors._make(rows.unflatten(0, held.shape[:2]) for rows in decision.features)
        choice = Choice._make(rows.unflatten(0, held.shape[:2]) for rows in decision.choice)
        return action, Slot(view, features, choice, *drawn, log_density)

    @torch.no_grad()
    def review(self, played: Transitions) -> Transitions:
        """Replace the rewards by two columns: the generalised advantage, and the value to fit."""
        discount, slots = self.settings.discount, played.scenario.slots
        values = self._value(played.view).reshape(slots, -1)
        following = torch.cat([values[1:], values[-1:]])  # The episode is only cut short.
        advantage = played.reward.mean(-1).reshape(slots, -1).lerp(following, discount) - values
        for slot in reversed(range(slots - 1)):
            advantage[slot] += discount * self.settings.gae_lambda * advantage[slot + 1]
        scaled = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        return played._replace(reward=torch.stack([scaled, values + advantage], -1).flatten(0, 1))

    def update(self, batch: Transitions, step: int, progress: float) -> dict[str, Tensor]:
        slot, clip, (advantage, target) = batch.view, self.settings.clip, batch.reward.split(1, -1)
        features, choice = (
            part._make(rows.flatten(0, 1) for rows in part) for part in (slot.features, slot.choice)
        )
        mean = self.actor.choose(features)
        log_ratio = (
            _log_density(self.actor, features, mean, choice, slot.wanted, slot.held, slot.closed, slot.local)
            - slot.log_density
        )
        ratio = log_ratio.clamp(max=10).exp()
        gain = torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()
        critic_loss = (self._value(slot) - target[:, 0]).square().mean()
        (critic_loss + DRIFT_WEIGHT * self.actor.drift(mean, slot.held.flatten(0, 1)) - gain).backward()
        self.descend(progress)
        clipped = ((ratio - 1).abs() > clip).float().mean()
        return {
            "critic/loss": critic_loss,
            "actor/clipped": clipped,
            "actor/log_std": self.actor.log_std.mean(),
        }

    def _value(self, slot: Slot) -> Tensor:
        value: Tensor = self.critics.values(slot.view)[0].mean(-1)
        return value


def _log_density(
    actor: Actor,
    features: FeatureTensors,
    mean: Choice,
    choice: Choice,
    wanted: Tensor,
    held: Tensor,
    closed: Tensor,
    local: Tensor,
) -> Tensor:
    """[batch, device + uav] less a constant, without choices for devices that the UAV did not get."""
    logits = actor.scale(mean, features)[0].unflatten(0, held.shape[:2])
    bid = logits[..., 0] + closed
    log_stds = actor.log_std.split([DEVICE_OUTPUTS - 1, UAV_OUTPUTS])
    errors = (choice.per_device - mean.per_device)[..., 1:], choice.per_uav - mean.per_uav
    per_pair, per_uav = (
        -(0.5 * (error / log_std.exp()).square() + log_std).sum(-1)
        for error, log_std in zip(errors, log_stds, strict=True)
    )
    per_device = log_chances(bid).gather(1, wanted)[:, 0] + (held * per_pair.reshape(held.shape)).sum(1)
    if actor.format > 1:
        per_device = per_device + torch.nn.functional.logsigmoid(local * local_logit(logits[..., -1], closed))
    return torch.cat([per_device, per_uav.reshape(held.shape[:2])], -1)
