"""Twin critics that are told the model: one value for each device, in two parts."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from muav_mec.allocation import fairness
from muav_mec.learning.decision import Decision, straight_through
from muav_mec.learning.networks.energy_cost import computing_on_device_j, flight_w, upload_j
from muav_mec.learning.networks.latency_gradient import latency_gradient
from muav_mec.learning.networks.load_gradient import load_gradient, log_gains
from muav_mec.learning.settings import Settings
from muav_mec.model.energy import sending_j

_WIDTH = 24
_NOW_INPUTS, _LATER_INPUTS = 3, 6
_OWN_INPUTS = 7  # More of this slot, for a user's reward.
_HOLDING_COST = 0.3  # Successes lost for each task, and each e-fold of its pool's load.
_TYPICAL_FLIGHT_W = 150.0
_TYPICAL_LOG_GAIN = -24.0
_TASK_KEYS = ("bits", "cycles_per_bit", "deadline_s")


class View(NamedTuple):
    """A state and an action as the critics see them."""

    admitted: Tensor  # [batch, device] 1 or 0
    now: Tensor  # [batch, device, input] this slot
    later: Tensor  # [batch, device, input] what the slot leaves behind
    cost: Tensor  # [batch, device] the objective's energy terms, and the slope of what is held


def weights_view(decision: Decision, settings: Settings) -> View:
    """Under the sharing rule, a task is as late as its pool is loaded."""
    admitted, log_load, uplink_s = load_gradient(decision, settings.look_ahead_s)
    power_w = (decision.held * decision.proposal.device_power_w).sum(1)
    spent_j = sending_j(power_w, uplink_s, decision.world.deadline_s)
    priced_j = spent_j if settings.objective.is_success_alone else upload_j(decision, admitted, uplink_s)
    return _view(decision, settings, admitted, log_load, spent_j, priced_j)


def linear_view(decision: Decision, settings: Settings) -> View:
    log_lateness, spent_j = latency_gradient(decision, settings.look_ahead_s)
    return _view(decision, settings, decision.member.sum(1), log_lateness, spent_j, spent_j)


def _view(
    decision: Decision,
    settings: Settings,
    admitted: Tensor,
    log_lateness: Tensor,
    spent_j: Tensor,
    priced_j: Tensor,
) -> View:
    """Every input is scaled to about [-1, 1]. `priced_j` is what a task would spend if it were admitted."""
    scenario, state = decision.scenario, decision.world
    if settings.rations_batteries:  # The actor would else save twice.
        spent_j = spent_j.detach()
    local_j = computing_on_device_j(decision)
    spent_j = spent_j + local_j
    lead = fairness.lead(
        state.success_rate, state.success_rate.mean(1, keepdim=True), state.slot * scenario.slot_s
    )
    battery_j, log_worth = state.device_battery_j, fairness.worth(lead, settings.objective.fairness).log()
    now = [log_lateness * 3, log_worth, (spent_j / (battery_j + 1e-12)).clamp(max=2)]

    slots_left = (scenario.slots - state.slot - 1).clamp(min=1)
    full_j = scenario.devices.power_w[1] * min(scenario.tasks.deadline_s[1], scenario.task_slot_s)
    with torch.no_grad():  # Velocity learns from the model's slope, which is far less noisy than this one.
        log_gain, log_backhaul = log_gains(decision, scenario.slot_s)
        nearest = log_gain.softmax(1)
        link = (nearest * log_gain).sum(1)
        mean_link = link.mean(1, keepdim=True)
    later = [
        ((battery_j - spent_j) / (slots_left * full_j)).clamp(0, 1).add(0.01).sqrt() * 4 - 2,
        (link - mean_link) * 0.5,
        (mean_link - _TYPICAL_LOG_GAIN) * 0.3,
        ((nearest * log_backhaul[..., None]).sum(1) - _TYPICAL_LOG_GAIN) * 0.3,
        log_worth,
        state.slot / scenario.slots,
    ]
    objective, cost = settings.objective, torch.zeros_like(admitted)
    if scenario.tasks_last:
        # What a task holds is lacking in later slots. A critic that is left to learn this takes held CPU
        # for a sign of a burst, and so of rewards to come.
        cost = _HOLDING_COST * admitted.detach() * straight_through(log_lateness)
    if objective.device_energy_per_j:
        cost = cost + objective.device_energy_per_j * (admitted * priced_j + local_j)
    if objective.uav_power_per_w:
        cost = cost + objective.uav_power_per_w * flight_w(decision)
    if objective.function:
        now += [
            *(getattr(state, key) / getattr(scenario.tasks, key)[1] * 4 - 2 for key in _TASK_KEYS),
            (state.bits > 0).float(),
            state.success_rate * 2 - 1,
            priced_j / full_j * 4 - 1,
            (flight_w(decision) / _TYPICAL_FLIGHT_W).log1p(),
        ]
    now_inputs, later_inputs = (torch.stack(torch.broadcast_tensors(*part), -1) for part in (now, later))
    return View(admitted + decision.local, now_inputs, later_inputs, cost)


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


class ModelCritics(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        inputs = _NOW_INPUTS + _OWN_INPUTS * bool(settings.objective.function)
        self.now = TwinMlp(inputs)  # This slot's reward, if the task is admitted.
        self.later = TwinMlp(_LATER_INPUTS)  # The discounted mean of the rewards after it.
        self.now.biases[-1].data += 1  # Admission must look worth having from the first step.
        # This slot's reward if it is not. Only a user's reward has one.
        self.refused = TwinMlp(inputs) if settings.objective.function else None

    def view(self, decision: Decision) -> View:
        return (weights_view if self.settings.mapping == "weights" else linear_view)(decision, self.settings)

    def values(self, view: View, slots_left: Tensor) -> Tensor:
        """[twin, batch, device], with so many slots after this one."""
        values: Tensor = self._reward(view) + self.later(view.later) * self._horizon(slots_left)
        return values

    def losses(self, view: View, reward: Tensor, following: Tensor, slots_left: Tensor) -> dict[str, Tensor]:
        """Bellman errors, given the value of the `following` state."""
        target = self.settings.discount * following / self._horizon(slots_left).clamp(min=1e-6)
        return {
            "critic/now_loss": (self._reward(view) - reward).square().mean(),
            "critic/later_loss": ((self.later(view.later) - target) * (slots_left > 0)).square().mean(),
        }

    def _reward(self, view: View) -> Tensor:
        reward: Tensor = self.now(view.now) * view.admitted - view.cost
        return reward + self.refused(view.now) * (1 - view.admitted) if self.refused else reward

    def _horizon(self, slots: Tensor) -> Tensor:
        """The discounted number of the next so many slots."""
        discount = self.settings.discount
        return discount * (1 - discount ** slots.clamp(min=0)) / (1 - discount)
