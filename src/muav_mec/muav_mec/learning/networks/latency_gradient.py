"""What the critic is told by the model under the linear mapping: each task's latency, with its gradient."""

import torch
from torch import Tensor

from muav_mec.allocation.linear import divide
from muav_mec.learning.decision import Decision
from muav_mec.learning.networks.load_gradient import log_gains, straight_through
from muav_mec.model.arrays import ByUav
from muav_mec.model.energy import device_energy_j
from muav_mec.model.latency import timing

_LEAST_POWER_W = 1e-4  # An endless transfer would have no gradient.
_SOFTNESS = 1.5  # The log of latency over deadline is squeezed into this range, keeping some slope.


class _Seating(ByUav):
    """Sums and look-ups as products, so that gradients reach the bids.

    A task with no connection loads no UAV, but is timed on the one that it would most likely join.
    """

    def __init__(self, member: Tensor, bid: Tensor) -> None:
        chance, held = bid.softmax(1), member.detach()
        favourite = torch.zeros_like(held).scatter_(
            1, (held + chance.detach() / 2).argmax(1, keepdim=True), 1
        )
        self._member, self._seat = member, favourite + straight_through(chance)

    def total(self, per_task: Tensor) -> Tensor:
        return (self._member * per_task[:, None]).sum(-1)

    def spread(self, per_uav: Tensor) -> Tensor:
        return self.pick(per_uav[..., None])

    def pick(self, per_pair: Tensor) -> Tensor:
        return (self._seat * per_pair).sum(1)


def latency_gradient(decision: Decision, look_ahead_s: float) -> tuple[Tensor, Tensor]:
    """[batch, device] about log(latency / deadline) if the task is served, and the energy that it spends."""
    scenario, world, proposal = decision.scenario, decision.world, decision.proposal
    log_gain, log_backhaul = log_gains(scenario, world, proposal.velocity_mps * look_ahead_s)
    ahead = world._replace(
        gain=world.gain * straight_through(log_gain).exp(),
        backhaul_gain=world.backhaul_gain * straight_through(log_backhaul).exp(),
        uav_battery_j=torch.ones_like(world.uav_battery_j),  # One out of service holds no task anyway.
    )
    proposal = proposal._replace(uav_power_w=proposal.uav_power_w.clamp(min=_LEAST_POWER_W))
    seating, served = _Seating(decision.member, proposal.bid), decision.held.sum(1)
    action = divide(scenario, ahead, proposal, seating, decision.member.sum(1))
    times = timing(scenario, ahead, action, seating)
    log_lateness = (times.latency_s / world.deadline_s).clamp(1e-3, 1e3).log()
    spent_j = served * device_energy_j(action.device_power_w, times.uplink_s, world.deadline_s)
    return (log_lateness / _SOFTNESS).tanh() * _SOFTNESS, spent_j
