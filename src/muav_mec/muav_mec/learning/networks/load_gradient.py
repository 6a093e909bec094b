"""What the critic is told by the model: how loaded the slot is, and how the action changes that.

Admission is a step, so it has no useful gradient. Load does, and `load_slopes` measures it at the set that
is admitted. Here those slopes become gradients of the actor's outputs.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from muav_mec.learning.decision import Decision, straight_through
from muav_mec.learning.networks.load_slopes import NO_CUT, Slopes, load_slopes
from muav_mec.model.channel import mean_gain
from muav_mec.model.parameters import parameters

_MARGIN_WIDTH = 0.1  # In units of priority.


class Admission(NamedTuple):
    """Each [batch, device]."""

    admitted: Tensor  # 1 or 0, with the slope of a smoothed cut
    log_load: Tensor  # Of the task's pool; linear in the proposal, so gradients reach it.
    uplink_s: Tensor


def load_gradient(decision: Decision, look_ahead_s: float) -> Admission:
    """The cut lies where a pool is full. Tasks near it gain by a higher priority, or by any fall in load.

    What one gains, the others near the cut give up in proportion to its cost.
    """
    proposal, held, member = decision.proposal, decision.held, decision.member
    measured = load_slopes(decision.scenario, decision.state, decision.played, not torch.is_grad_enabled())
    slopes: Any = Slopes._make(map(held.new_tensor, measured))  # Of tensors.
    served, cost, cut = slopes.served, slopes.cost, slopes.cut[..., None]
    if decision.scenario.tasks_last:  # A task keeps its load for all of its time.
        cost = cost * decision.world.deadline_s[:, None] * (2 / sum(decision.scenario.tasks.deadline_s))
    axes = (2,) if decision.state.lease_holder.size else (1, 2)

    def pooled(per_pair: Tensor) -> Tensor:
        """[batch, uav or 1, 1] sums over each pool."""
        return per_pair.sum(axes, keepdim=True)

    with torch.no_grad():
        connected = held.sum(1, keepdim=True) > 0
        favourite = held.where(connected, decision.log_chance[:, 1:].softmax(1))
        above = (served.sum(1, keepdim=True) > 0) | (~connected & (proposal.priority > cut))
        distance = (proposal.priority - cut).abs() / _MARGIN_WIDTH
        contested = held * (cut > NO_CUT)
        density = contested * (-distance).exp() / (2 * _MARGIN_WIDTH)
        nearest = distance.where(contested > 0, 1e12).amin(axes, keepdim=True)
        near = contested * (nearest - distance).clamp(max=0).exp()

    log_gain, log_backhaul = log_gains(decision, look_ahead_s)
    by_tasks = (
        slopes.signal * (log_gain + proposal.device_power_w.log())
        + slopes.uplink_weight * proposal.uplink_weight
        + slopes.cpu_weight * proposal.cpu_weight
    )
    # Where tasks last, one that is displaced only waits, while one with no bid blocks its queue.
    if not decision.scenario.tasks_last:
        by_tasks = by_tasks + above * member * cost
    by_links = slopes.backhaul_signal * (log_backhaul + (proposal.uav_power_w + 1e-9).log())
    by_links = by_links + slopes.backhaul_weight * proposal.backhaul_weight
    change = straight_through(pooled(by_tasks) + pooled(by_links[..., None]))

    claim = density * proposal.priority
    pressure = (change + pooled(claim * cost)) / (pooled(near * cost) + 1e-9)
    smooth = (above * member + claim - near * pressure).sum(1)
    log_load = (favourite * (slopes.log_load[..., None] + change)).sum(1)
    return Admission(served.sum(1) + straight_through(smooth), log_load, slopes.uplink_s.sum(1))


def log_gains(decision: Decision, ahead_s: float) -> tuple[Tensor, Tensor]:
    """Of the uplinks and the backhauls, before fading, after all have moved for so long.

    One slot moves a UAV too little to matter. Judged further ahead, a velocity also learns to ease off
    before it would overshoot.
    """
    p, world = parameters(decision.scenario), decision.world
    move_m, device_m = decision.proposal.velocity_mps * ahead_s, world.device_position_m
    if decision.state.device_velocity_mps.size:
        device_m = device_m + world.device_velocity_mps * ahead_s
    east_m, north_m, up_m = (world.uav_position_m + move_m).split(1, -1)
    # The band holds the value but passes the gradient, so that a UAV pressing on one end can leave it.
    up_m = up_m.detach().clamp(p.lowest_m, p.highest_m) + straight_through(up_m)
    server_m = move_m.new_tensor([[p.server_x_m, p.server_y_m]]).expand(len(move_m), 1, 2)
    points_m = torch.cat([device_m, server_m], 1)[:, None]
    log_gain = (mean_gain(p, (east_m, north_m, up_m), points_m[..., 0], points_m[..., 1]) + 1e-30).log()
    return log_gain[..., :-1], log_gain[..., -1]
