"""The objective's energy terms as a known function of the action, so that their slopes need no learning."""

import torch
from torch import Tensor

from muav_mec.learning.decision import Decision
from muav_mec.model.channel import rate_bps, signal_hz
from muav_mec.model.energy import cycle_j, propulsion_w, sending_j
from muav_mec.model.parameters import parameters


def upload_j(decision: Decision, admitted: Tensor, uplink_s: Tensor) -> Tensor:
    """[batch, device] what a task's upload costs if it is admitted; `uplink_s` is zero for one that was not.

    Less power makes an upload longer. That slope, and the time of a task that was turned away, are those of
    an equal share of the band.
    """
    p, world, held = parameters(decision.scenario), decision.world, decision.held
    likeliest = held + (1 - held.sum(1, keepdim=True)) * decision.log_chance[:, 1:].detach().softmax(1)
    power_w = (likeliest * decision.proposal.device_power_w).sum(1)
    band_hz = p.uplink_hz / admitted.detach().sum(1, keepdim=True).clamp(min=1)
    bps = rate_bps(signal_hz(p, power_w, (likeliest * world.gain).sum(1)), band_hz) + 1
    sent_bits = torch.where(uplink_s > 0, uplink_s * bps.detach(), world.bits)
    spent_j: Tensor = sending_j(power_w, sent_bits / bps, world.deadline_s)
    return spent_j


def computing_on_device_j(decision: Decision) -> Tensor:
    """[batch, device] what the tasks that stay on their devices cost. All of those are on time."""
    p, world = parameters(decision.scenario), decision.world
    spent_j: Tensor = (
        decision.local * world.bits * world.cycles_per_bit * cycle_j(p.device_capacitance, p.device_cpu_hz)
    )
    return spent_j


def flight_w(decision: Decision) -> Tensor:
    """[batch, 1] the UAVs' mean power of propulsion."""
    speed_mps = (decision.proposal.velocity_mps.square().sum(-1) + 1e-6).sqrt()
    power_w: Tensor = propulsion_w(parameters(decision.scenario), speed_mps)
    return (power_w * (decision.world.uav_battery_j > 0)).mean(1, keepdim=True)
