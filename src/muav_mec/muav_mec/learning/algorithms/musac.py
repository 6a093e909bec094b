"""One update of MU-SAC (section 3.2 of the paper)."""

import copy
import math
from typing import Any

import torch
from torch import Tensor, nn

from muav_mec.config.scenario import Scenario
from muav_mec.learning.decision import decide
from muav_mec.learning.learner import DRIFT_WEIGHT, Learner, follow
from muav_mec.learning.settings import Settings
from muav_mec.learning.storage.replay import Transitions
from muav_mec.policy.proposal import PER_DEVICE_COLUMNS, PER_UAV_COLUMNS

_OUTPUTS = PER_DEVICE_COLUMNS + PER_UAV_COLUMNS  # Each has a temperature of its own.
# Target entropies in nats, at the start and at the end of a run: the association's, and each other
# output's above `log_std`.
_DISCRETE_ENTROPY, _CONTINUOUS_ENTROPY = (0.3, 0.05), (1.4, -0.5)
_FIRST_TEMPERATURE = 1e-3
_LOG_TEMPERATURE_RANGE = (-16.0, 0.0)


class MuSac(Learner):
    def __init__(self, settings: Settings, scenario: Scenario, device: torch.device) -> None:
        super().__init__(settings, scenario)
        self.targets = copy.deepcopy(self.critics).requires_grad_(False)
        self.log_temperature = nn.Parameter(torch.full((len(_OUTPUTS),), math.log(_FIRST_TEMPERATURE)))
        self._entropies = [
            (discrete, *[settings.log_std + continuous] * (len(_OUTPUTS) - 1))
            for discrete, continuous in zip(_DISCRETE_ENTROPY, _CONTINUOUS_ENTROPY, strict=True)
        ]
        self.finish(device, self.log_temperature)

    def update(self, batch: Transitions, step: int, progress: float) -> dict[str, Tensor]:
        temperature, slots_left = self.log_temperature.detach().exp(), batch.slots_left

        # One fresh decision in the following state serves both the actor and the critics' target.
        decision = decide(self.actor, batch.scenario, batch.following)
        view = self.critics.view(decision)
        entropy, drift = decision.entropy(self.actor), decision.drift(self.actor)

        def soft_value(critics: Any) -> Tensor:
            value: Tensor = critics.values(view, slots_left - 1).amin(0) + entropy @ temperature
            return value

        actor_loss = DRIFT_WEIGHT * drift - soft_value(self.critics).mean()
        torch.autograd.backward(actor_loss, inputs=list(self.actor.parameters()))

        with torch.no_grad():
            following = soft_value(self.targets)
        losses: dict[str, Tensor] = self.critics.losses(batch.view, batch.reward, following, slots_left)

        mean_entropy = entropy.detach().mean((0, 1))
        first, last = mean_entropy.new_tensor(self._entropies)
        excess = mean_entropy - first.lerp(last, progress)
        if batch.following.lease_holder.size:  # A lease leaves no association to explore.
            excess[0] = 0
        temperature_loss = self.log_temperature @ excess
        sum(losses.values(), temperature_loss).backward()

        self.descend(progress)
        with torch.no_grad():
            self.log_temperature.clamp_(*_LOG_TEMPERATURE_RANGE)
        follow(self.targets, self.critics, self.settings.target_rate)

        for name, value, weight in zip(_OUTPUTS, mean_entropy, temperature, strict=True):
            losses |= {f"entropy/{name}": value, f"temperature/{name}": weight}
        return losses


class MuSacWithoutModel(MuSac):
    """The ablation whose critics learn from features and actions alone."""

    model_input = False
