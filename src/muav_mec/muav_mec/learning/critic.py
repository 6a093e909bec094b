"""The centralised twin critics: one value for each device, in two parts, from what the model tells them."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from muav_mec.learning.sensitivity import Load, log_gains
from muav_mec.model.energy import device_energy_j
from muav_mec.model.records import State
from muav_mec.model.scenario import Scenario
from muav_mec.policy.proposal import Proposal

_WIDTH = 24
_NOW_INPUTS, _LATER_INPUTS = 3, 6
_TYPICAL_LOG_GAIN = -24.0


class View(NamedTuple):
    """A state and an action as the critics see them."""

    admitted: Tensor  # [batch, device] 1 or 0
    now: Tensor  # [batch, device, input] this slot
    later: Tensor  # [batch, device, input] what the slot leaves behind


def critic_view(
    scenario: Scenario, state: State, proposal: Proposal, load: Load, admitted: Tensor, worth: Tensor
) -> View:
    """Every input is scaled to about [-1, 1]."""
    spent_j = device_energy_j(proposal.device_power_w, load.uplink_s, state.deadline_s[:, None])
    spent_j = (load.served * spent_j).sum(1)
    battery_j = state.device_battery_j
    now = [load.log_load[:, None] * 3, worth.log(), (spent_j / (battery_j + 1e-12)).clamp(max=2)]

    slots_left = (scenario.slots - state.slot - 1).clamp(min=1)
    full_j = scenario.devices.power_w[1] * scenario.tasks.deadline_s[1]
    with torch.no_grad():  # Velocity learns from the model's slope, which is far less noisy than this one.
        log_gain, log_backhaul = log_gains(scenario, state, proposal.velocity_mps * scenario.slot_s)
        nearest = log_gain.softmax(1)
        link = (nearest * log_gain).sum(1)
        mean_link = link.mean(1, keepdim=True)
    later = [
        ((battery_j - spent_j) / (slots_left * full_j)).clamp(0, 1).add(0.01).sqrt() * 4 - 2,
        (link - mean_link) * 0.5,
        (mean_link - _TYPICAL_LOG_GAIN) * 0.3,
        ((nearest * log_backhaul[..., None]).sum(1) - _TYPICAL_LOG_GAIN) * 0.3,
        worth.log(),
        state.slot / scenario.slots,
    ]
    return View(admitted, *(torch.stack(torch.broadcast_tensors(*part), -1) for part in (now, later)))


class TwinMlp(nn.Module):
    """Two independent MLPs with one output, run as one batched product."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        sizes = [(inputs, _WIDTH), (_WIDTH, _WIDTH), (_WIDTH, 1)]
        self.weights = nn.ParameterList((torch.rand(2, a, b) * 2 - 1) / a**0.5 for a, b in sizes)
        self.biases = nn.ParameterList((torch.rand(2, 1, b) * 2 - 1) / a**0.5 for a, b in sizes)

    def forward(self, inputs: Tensor) -> Tensor:
        """[..., input] to [twin, ...]."""
        hidden = inputs.flatten(0, -2).expand(2, -1, -1)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = torch.baddbmm(bias, hidden.relu() if layer else hidden, weight)
        return hidden.reshape(2, *inputs.shape[:-1])


class Critics(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.now = TwinMlp(_NOW_INPUTS)  # This slot's reward, if the task is admitted.
        self.later = TwinMlp(_LATER_INPUTS)  # The discounted mean of the rewards after it.
        self.now.biases[-1].data += 1  # Admission must look worth having from the first step.
