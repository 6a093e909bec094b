"""One update of TD3 (Fujimoto et al., 2018), with a straight-through association."""

import copy

import torch
from torch import Tensor

from muav_mec.config.scenario import Scenario
from muav_mec.learning.decision import decide
from muav_mec.learning.learner import DRIFT_WEIGHT, Learner, follow
from muav_mec.learning.settings import Settings
from muav_mec.learning.storage.replay import Transitions

_NOISE_CLIP = 2.5  # In standard deviations.


class Td3(Learner):
    def __init__(self, settings: Settings, scenario: Scenario, device: torch.device) -> None:
        super().__init__(settings, scenario)
        self.targets = copy.deepcopy(self.critics).requires_grad_(False)
        self.target_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.finish(device)

    def update(self, batch: Transitions, step: int, progress: float) -> dict[str, Tensor]:
        slots_left = batch.slots_left
        with torch.no_grad():
            smoothed = decide(self.target_actor, batch.scenario, batch.following, _clipped_noise)
            following = self.targets.values(self.targets.view(smoothed), slots_left - 1).amin(0)
        losses: dict[str, Tensor] = self.critics.losses(batch.view, batch.reward, following, slots_left)
        torch.autograd.backward(list(losses.values()))

        due = (step + 1) % self.settings.policy_delay == 0
        if due:
            decision = decide(self.actor, batch.scenario, batch.following, noise=None)
            value = self.critics.values(self.critics.view(decision), slots_left - 1)[0].mean()
            actor_loss = DRIFT_WEIGHT * decision.drift(self.actor) - value
            torch.autograd.backward(actor_loss, inputs=list(self.actor.parameters()))
            losses["actor/value"] = value

        self.descend(progress)
        if due:
            follow(self.targets, self.critics, self.settings.target_rate)
            follow(self.target_actor, self.actor, self.settings.target_rate)
        return losses


def _clipped_noise(like: Tensor) -> Tensor:
    return torch.randn_like(like).clamp(-_NOISE_CLIP, _NOISE_CLIP)
