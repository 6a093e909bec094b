"""What the critic is told by the model under the linear mapping: each task's latency, with its gradient."""

import torch
from torch import Tensor

from muav_mec.allocation.linear import claim
from muav_mec.learning.decision import Decision, straight_through
from muav_mec.learning.networks.load_gradient import log_gains
from muav_mec.model.channel import rate_bps, signal_hz
from muav_mec.model.energy import sending_j
from muav_mec.model.latency import latency_s, stages
from muav_mec.model.parameters import parameters

_LEAST_POWER_W = 1e-4  # An endless transfer would have no gradient.
_SOFTNESS = 1.5  # The log of latency over deadline is squeezed into this range, keeping some slope.


def latency_gradient(decision: Decision, look_ahead_s: float) -> tuple[Tensor, Tensor]:
    """[batch, device] about log(latency / deadline) if the task is served, and the energy that it spends.

    Sums and look-ups are products, so that gradients reach the bids. A task with no connection loads no UAV,
    but is timed as if it joined its likeliest.
    """
    p, world, proposal, member = (
        parameters(decision.scenario),
        decision.world,
        decision.proposal,
        decision.member,
    )
    chance, leased = decision.log_chance[:, 1:].softmax(1), bool(decision.state.lease_holder.size)
    likeliest = (decision.held + chance.detach() / 2).argmax(1, keepdim=True)
    assignment = torch.zeros_like(chance).scatter_(1, likeliest, 1) + straight_through(chance)
    waiting = 1 - member.sum(1)

    def pick(per_pair: Tensor) -> Tensor:
        return (assignment * per_pair).sum(1)

    def own_uavs_total(per_task: Tensor) -> Tensor:
        return pick((member * per_task[:, None]).sum(-1, keepdim=True))

    def part(claims: Tensor, of_own_uav: bool) -> Tensor:
        total = own_uavs_total(claims) if of_own_uav else (member.sum(1) * claims).sum(1, keepdim=True)
        return claims / (total + waiting * claims).clamp(min=1e-6)

    links = claim(proposal.backhaul_weight)
    if leased:
        uplink_hz, backhaul_hz, server_hz = (world.lease_hz + 1).split(1, -1)
        uplink_hz, backhaul_hz, server_hz = pick(uplink_hz), backhaul_hz[..., 0], pick(server_hz)
    else:
        uplink_hz, backhaul_hz, server_hz = (
            p.uplink_hz,
            links / links.sum(1, keepdim=True) * p.backhaul_hz,
            p.server_cpu_hz,
        )

    log_gain, log_backhaul = map(straight_through, log_gains(decision, look_ahead_s))
    power_w, alpha, cpu = (
        pick(proposal.device_power_w),
        pick(proposal.priority).clamp(0, 1),
        claim(pick(proposal.cpu_weight)),
    )
    uplink = signal_hz(p, power_w, pick(world.gain * log_gain.exp()))
    backhaul = signal_hz(
        p, proposal.uav_power_w.clamp(min=_LEAST_POWER_W), world.backhaul_gain * log_backhaul.exp()
    )
    times = stages(
        p, world.bits, world.cycles_per_bit, alpha,
        rate_bps(uplink, part(claim(pick(proposal.uplink_weight)), leased) * uplink_hz),
        part(cpu, True) * p.uav_cpu_hz,
        own_uavs_total((1 - alpha) * world.bits) + waiting * (1 - alpha) * world.bits,
        pick(rate_bps(backhaul, backhaul_hz)[..., None]), part(cpu, leased) * server_hz,
    )  # fmt: skip
    log_lateness = (latency_s(times, p.delay_s) / world.deadline_s).clamp(1e-3, 1e3).log()
    spent_j = decision.held.sum(1) * sending_j(power_w, times.uplink_s, world.deadline_s)
    return (log_lateness / _SOFTNESS).tanh() * _SOFTNESS, spent_j
