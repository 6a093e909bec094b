"""What the critic is told by the model: how loaded the slot is, and how the action changes that.

Admission is a step, so it has no useful gradient. Load does: the factor by which all deadlines would
have to stretch for a set of tasks to fit. One backward pass through the sharing rule, at the set that
the server admits, gives the load's slope in every weight and gain, and what each pair would add to it.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from muav_mec.allocation.admission import Plan, seat
from muav_mec.allocation.sharing import share, total
from muav_mec.config.scenario import Scenario
from muav_mec.model.channel import mean_backhaul_gain, mean_gain, signal_hz, spectral_efficiency
from muav_mec.model.records import State
from muav_mec.policy.proposal import Proposal

_IDLE_LOAD = 0.02  # Keeps the log finite when the UAVs need no help from the server.
_COST_LIMIT = 6.0  # In average tasks. A pair that cannot be on time has an all but infinite cost.
_MARGIN_WIDTH = 0.1  # In units of priority.
_SLOPED = ("uplink_weight", "cpu_weight", "device_power_w", "backhaul_weight", "uav_power_w")


class Load(NamedTuple):
    log_load: Tensor  # [batch] of the admitted set; linear in the proposal, so gradients reach it
    cost: Tensor  # [batch, uav, device] what a pair adds to the log load
    gain_slope: Tensor  # [batch, uav, device] in the log of the gain
    backhaul_slope: Tensor  # [batch, uav]
    served: Tensor  # [batch, uav, device] 1 or 0
    uplink_s: Tensor  # [batch, uav, device]


def load_gradient(scenario: Scenario, state: State, proposal: Proposal, plan: Plan) -> Load:
    """`state` and `proposal` are tensors shaped [batch, uav]; `plan` is the server's answer to them."""
    admitted = np.zeros(state.gain.shape, np.float32)
    np.put_along_axis(admitted, plan.device, plan.served, -1)
    served, pace = (state.gain.new_tensor(array, requires_grad=True) for array in (admitted, plan.pace))
    gain, backhaul_gain = (part.detach().requires_grad_() for part in (state.gain, state.backhaul_gain))
    point = {name: getattr(proposal, name).detach().requires_grad_() for name in _SLOPED}
    device = proposal.cpu_weight.argsort(dim=-1, descending=True)  # Every pair gets a seat.
    with torch.enable_grad():
        linked = state._replace(gain=gain, backhaul_gain=backhaul_gain)
        demand, seated = seat(scenario, linked, proposal._replace(**point), device), served.gather(-1, device)
        shares = share(scenario, demand, seated, pace)
        log_need = (total(seated * shares.server_need_hz) / scenario.server.cpu_hz + _IDLE_LOAD).log()
        slopes = torch.autograd.grad(log_need.sum(), [pace, served, gain, backhaul_gain, *point.values()])

    with torch.no_grad():
        # From the server's CPU to time: how much longer the deadlines would have to be instead.
        by_pace, *by_others = (slope.nan_to_num(0, 0, 0) for slope in slopes)
        stretch = 1 / (-by_pace * pace).clamp(min=1)
        cost, by_gain, by_backhaul, *by_proposal = (
            s * stretch.view(-1, *[1] * (s.ndim - 1)) for s in by_others
        )
        load = Load(
            log_load=pace.log() + ((log_need - np.log1p(_IDLE_LOAD)) * stretch).clamp(-0.3, 1),
            cost=cost.maximum(_least_cost(scenario, state)).clamp(max=_COST_LIMIT / scenario.devices.count),
            gain_slope=by_gain * gain,
            backhaul_slope=by_backhaul * backhaul_gain,
            served=served.detach(),
            uplink_s=torch.empty_like(gain).scatter_(-1, device, shares.uplink_s),
        )
    moves = zip(_SLOPED, by_proposal, strict=True)
    change = sum(total(slope * straight_through(getattr(proposal, name))) for name, slope in moves)
    return load._replace(log_load=load.log_load + change)


def straight_through(values: Tensor) -> Tensor:
    """Zero, with the gradient of `values`."""
    return values - values.detach()


def admission(proposal: Proposal, load: Load, member: Tensor) -> tuple[Tensor, Load]:
    """[batch, device] 1 if admitted, with the slope of a smoothed cut; and the load, sloped in `member` too.

    The cut lies where the load is full. Tasks near it gain by a higher priority, or by any fall in
    load; what one gains, the others near the cut give up in proportion to its cost.
    """
    held, served = member.detach(), load.served.sum(1) > 0
    connected = held.sum(1) > 0
    favourite = torch.where(connected[:, None], held, proposal.bid.detach().softmax(1))
    priority = (favourite * proposal.priority).sum(1)
    with torch.no_grad():
        shed = connected & ~served
        contested = shed.any(1, keepdim=True) & served.any(1, keepdim=True)
        lowest = priority.where(served, torch.inf).amin(1, keepdim=True)
        cut = torch.where(
            contested, (lowest + priority.where(shed, -torch.inf).amax(1, keepdim=True)) / 2, -1e9
        )
        above = served | (~connected & (priority > cut))
        closeness = ((priority - cut).abs() / -_MARGIN_WIDTH).where(connected, -1e12)
        near = closeness.softmax(1) * contested
        cost = (held * load.cost).sum(1)

    claim = closeness.exp() * priority / (2 * _MARGIN_WIDTH)
    log_load = load.log_load + straight_through(total(above[:, None] * member * load.cost))
    pressure = log_load + (claim * cost).sum(1)
    smooth = above * member.sum(1) + claim - near * (pressure / ((near * cost).sum(1) + 1e-9))[:, None]
    return served + straight_through(smooth), load._replace(log_load=log_load)


def look_ahead(scenario: Scenario, state: State, proposal: Proposal, load: Load, seconds: float) -> Tensor:
    """[batch] zero, with the slope that the log load has in the velocities once they are flown so long.

    One slot moves a UAV too little to matter. Judged further ahead, a velocity also learns to ease off
    before it would overshoot.
    """
    log_gain, log_backhaul = log_gains(scenario, state, proposal.velocity_mps * seconds)
    return straight_through(total(load.gain_slope * log_gain) + total(load.backhaul_slope * log_backhaul))


def log_gains(scenario: Scenario, state: State, move_m: Tensor) -> tuple[Tensor, Tensor]:
    """Of the uplinks and the backhauls, before fading, after a move."""
    level_m, altitude_m = (state.uav_position_m + move_m).split([2, 1], -1)
    # The band holds the value but passes the gradient, so that a UAV pressing on one end can leave it.
    altitude_m = altitude_m.detach().clamp(*scenario.uavs.altitude_m) + straight_through(altitude_m)
    moved_m = torch.cat([level_m, altitude_m], -1)
    gains = mean_gain(scenario, moved_m, state.device_position_m), mean_backhaul_gain(scenario, moved_m)
    return (gains[0] + 1e-30).log(), (gains[1] + 1e-30).log()


def _least_cost(scenario: Scenario, state: State) -> Tensor:
    """A quarter of (sqrt(share of the band) + sqrt(share of all CPU))^2.

    While the server is idle every slope is zero; this floor still tells a good link from a bad one.
    """
    radio, uavs = scenario.radio, scenario.uavs
    least_bps = (state.bits / state.deadline_s)[:, None]
    signal = signal_hz(radio, scenario.devices.power_w[1], state.gain)
    band = least_bps / (
        spectral_efficiency(signal, radio.uplink_hz / scenario.devices.count) * radio.uplink_hz + 1e-6
    )
    cpu = least_bps * state.cycles_per_bit[:, None] / (scenario.server.cpu_hz + uavs.count * uavs.cpu_hz)
    return torch.square(band.sqrt() + cpu.sqrt()) / 4
