"""One update of MU-SAC (section 3.2 of the paper)."""

import copy
import math

import torch
from torch import Tensor, nn

from muav_mec.learning.actor import Actor
from muav_mec.learning.critic import Critics
from muav_mec.learning.decision import decide
from muav_mec.learning.replay import Transitions
from muav_mec.learning.settings import Settings
from muav_mec.policy.proposal import PER_DEVICE_COLUMNS, PER_UAV_COLUMNS

_OUTPUTS = PER_DEVICE_COLUMNS + PER_UAV_COLUMNS  # Each has a temperature of its own.
# Target entropies in nats, at the start and at the end of a run: the association's, then the others'.
_FIRST_ENTROPY = (0.3, *[-0.6] * (len(_OUTPUTS) - 1))
_LAST_ENTROPY = (0.05, *[-2.5] * (len(_OUTPUTS) - 1))
_FIRST_TEMPERATURE = 1e-3
_LOG_TEMPERATURE_RANGE = (-16.0, 0.0)
_TEMPERATURE_RATE = 1e-2
_DRIFT_WEIGHT = 0.003
_LAST_RATE = 0.01  # Of the first learning rate.


class MuSac(nn.Module):
    def __init__(self, settings: Settings, device: torch.device) -> None:
        super().__init__()
        self.settings = settings
        self.actor, self.critics = Actor(settings.width), Critics()
        self.targets = copy.deepcopy(self.critics).requires_grad_(False)
        self.log_temperature = nn.Parameter(torch.full((len(_OUTPUTS),), math.log(_FIRST_TEMPERATURE)))
        self.to(device)
        groups = [[*self.actor.parameters(), *self.critics.parameters()], [self.log_temperature]]
        self.optimiser = torch.optim.Adam(
            [{"params": group} for group in groups], _TEMPERATURE_RATE, betas=(0.9, 0.99), fused=True
        )

    def update(self, batch: Transitions, progress: float) -> dict[str, Tensor]:
        """One gradient step on actor, critics and temperatures, `progress` of the way through the run."""
        settings, temperature = self.settings, self.log_temperature.detach().exp()
        slots_left = batch.reward.new_tensor(batch.scenario.slots - batch.following.slot)[:, None]
        self.optimiser.zero_grad()

        # One fresh decision in the following state serves both the actor and the critics' target.
        decision = decide(self.actor, batch.scenario, settings, batch.following)

        def soft_value(critics: Critics) -> Tensor:
            now = critics.now(decision.view.now) * decision.view.admitted
            later = critics.later(decision.view.later) * self._horizon(slots_left - 1)
            value: Tensor = (now + later).amin(0) + decision.entropy @ temperature
            return value

        actor_loss = _DRIFT_WEIGHT * decision.drift - soft_value(self.critics).mean()
        torch.autograd.backward(actor_loss, inputs=list(self.actor.parameters()))

        with torch.no_grad():
            target = settings.discount * soft_value(self.targets) / self._horizon(slots_left).clamp(min=1e-6)
        now_loss = (self.critics.now(batch.view.now) * batch.view.admitted - batch.reward).square().mean()
        later_loss = ((self.critics.later(batch.view.later) - target) * (slots_left > 0)).square().mean()

        entropy = decision.entropy.detach().mean((0, 1))
        wanted = entropy.new_tensor(_FIRST_ENTROPY).lerp(entropy.new_tensor(_LAST_ENTROPY), progress)
        temperature_loss = self.log_temperature @ (entropy - wanted)
        (now_loss + later_loss + temperature_loss).backward()

        decay = _LAST_RATE + (1 - _LAST_RATE) * (1 + math.cos(math.pi * progress)) / 2
        self.optimiser.param_groups[0]["lr"] = settings.learning_rate * decay
        for network in (self.actor.serving, self.actor.steering, self.critics):
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        self.optimiser.step()
        with torch.no_grad():
            self.log_temperature.clamp_(*_LOG_TEMPERATURE_RANGE)
            for follower, leader in zip(self.targets.parameters(), self.critics.parameters(), strict=True):
                follower.lerp_(leader, settings.target_rate)

        figures = {"critic/now_loss": now_loss.detach(), "critic/later_loss": later_loss.detach()}
        for name, value, weight in zip(_OUTPUTS, entropy, temperature, strict=True):
            figures |= {f"entropy/{name}": value, f"temperature/{name}": weight}
        return figures

    def _horizon(self, slots: Tensor) -> Tensor:
        """The discounted number of the next so many slots."""
        discount = self.settings.discount
        return discount * (1 - discount ** slots.clamp(min=0)) / (1 - discount)
