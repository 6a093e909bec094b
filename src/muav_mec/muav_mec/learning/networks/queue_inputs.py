"""What a slot leaves to later ones where tasks last, as inputs of the critic of later rewards."""

import torch
from torch import Tensor

from muav_mec.learning.decision import Decision, straight_through
from muav_mec.model.parameters import parameters
from muav_mec.model.records import QUEUED, SERVER_CPU, UAV_CPU

QUEUE_INPUTS = 6


def left_behind(decision: Decision, admitted: Tensor, log_load: Tensor) -> list[Tensor]:
    """Each [batch, device], of about unit size: the work that is reserved, and the tasks that still wait."""
    p, world = parameters(decision.scenario), decision.world
    if not p.tasks_last:
        return [torch.zeros_like(admitted)] * QUEUE_INPUTS
    all_cpu_hz = p.server_cpu_hz + world.held.shape[1] * p.uav_cpu_hz
    usual_s = (p.shortest_deadline_s + p.longest_deadline_s) / 2
    # A task that loads its pool more holds more CPU for the same cycles.
    work = world.bits * world.cycles_per_bit / (all_cpu_hz * usual_s)
    taken = (work * (admitted + admitted.detach() * straight_through(log_load))).sum(1, keepdim=True)
    held = (world.held[..., UAV_CPU] + world.held[..., SERVER_CPU]).sum(1, keepdim=True) / all_cpu_hz
    has_task = (world.bits > 0).float()
    # No gradient: the critic overrates a task that waits, and the actor would learn to leave tasks waiting.
    waits = (has_task - admitted - decision.local).detach()
    time_left = (world.deadline_s - p.task_slot_s) / usual_s
    behind = (world.queue[..., QUEUED] - has_task).clamp(max=4) / 2
    size = (work * world.bits.shape[1] / 4).clamp(max=3)
    return [taken * 4 + held * 2 - 2, waits, waits * time_left, waits * size, behind, waits * behind]
