"""The paper's action mapping: the UAVs name splits and shares outright, with no priors and no admission.

It reads a proposal thus: `priority` is the split (the paper's alpha), and the three weights are claims in
[0, 1]. Each budget is divided in proportion to the claims on it; `cpu_weight` claims from both CPUs.
"""

import numpy as np

from muav_mec.allocation.budgets import budget_hz, free_hz
from muav_mec.allocation.matching import match, rooms, valid_bids, write_bids
from muav_mec.allocation.pacing import reserve_as_needed
from muav_mec.allocation.pools import finite, write_flight
from muav_mec.compiled import borrowing, jit, kernel
from muav_mec.model.arrays import Floats2, Numeric
from muav_mec.model.elementwise import clip
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import BACKHAUL, SERVER_CPU, UAV_CPU, UNSERVED, UPLINK, Action, State
from muav_mec.model.reservations import held
from muav_mec.policy.proposal import Proposal

_LEAST_CLAIM = 1e-3  # So that claims of zero still divide a budget.
_BUDGETS = UAV_CPU + 1
_LEAST_FREE = 0.25  # With less than this share of the band or a CPU free, a UAV leaves new tasks waiting.


@jit
def claim(weight: Numeric) -> Numeric:
    return clip(weight, _LEAST_CLAIM, 1.0)


@borrowing
def _is_taken(episode: int, p: Parameters, state: State, uav: int) -> bool:
    for resource in (UPLINK, UAV_CPU, SERVER_CPU):
        if free_hz(episode, p, state, uav, resource) < _LEAST_FREE * budget_hz(
            episode, p, state, uav, resource
        ):
            return True
    return False


@kernel(nanoseconds=30)
def allocate_by_claims(
    episode: int,
    p: Parameters,
    state: State,
    proposal: Proposal,
    server_weight: Floats2,
    first_uav: int,
    delay_s: float,
    action: Action,
) -> None:
    """`server_weight` [row, device] are the claims on the server's CPU."""
    bids = valid_bids(episode, p, state, proposal, first_uav)
    write_bids(episode, p, state, proposal, first_uav, bids, action)
    rows, uavs = len(proposal.bid) // len(state.bits), state.gain.shape[1]
    first_row, leased = episode * rows - first_uav, state.lease_holder.size > 0
    budgets_hz = np.empty((uavs, _BUDGETS))
    for uav in range(first_uav, first_uav + rows):
        for resource in range(_BUDGETS):
            budgets_hz[uav, resource] = free_hz(episode, p, state, uav, resource)
        if p.tasks_last and _is_taken(episode, p, state, uav):
            bids[uav] = 0
    association = match(bids, rooms(episode, state, p.max_devices))

    claims, own_claims = np.zeros((uavs, _BUDGETS)), np.zeros(uavs)  # The whole fleet's are in row 0.
    for uav in range(first_uav, first_uav + rows):
        if state.uav_battery_j[episode, uav] > 0:
            action.backhaul_hz[episode, uav] = claim(finite(proposal.backhaul_weight[first_row + uav]))
            claims[uav * leased, BACKHAUL] += action.backhaul_hz[episode, uav]
    for device, uav in enumerate(association):
        if uav != UNSERVED:
            claims[uav * leased, UPLINK] += claim(proposal.uplink_weight[first_row + uav, device])
            claims[uav * leased, SERVER_CPU] += claim(server_weight[first_row + uav, device])
            own_claims[uav] += claim(proposal.cpu_weight[first_row + uav, device])

    for uav in range(first_uav, first_uav + rows):
        part = action.backhaul_hz[episode, uav] / (claims[uav * leased, BACKHAUL] + 1e-12)
        own_hz = 0.0 if leased else held(episode, state, uav, BACKHAUL)
        wanted_hz = part * budget_hz(episode, p, state, uav, BACKHAUL)
        action.backhaul_hz[episode, uav] = min(
            wanted_hz, own_hz + part * (budgets_hz[uav, BACKHAUL] - own_hz)
        )
    for device, uav in enumerate(association):
        if uav != UNSERVED:
            at, asked = (episode, device), (first_row + uav, device)
            own, claimed = budgets_hz[uav], claims[uav * leased]
            action.association[at] = uav
            action.device_power_w[at] = clip(proposal.device_power_w[asked], p.device_min_w, p.device_max_w)
            alpha = clip(proposal.priority[asked], 0.0, 1.0) if own[SERVER_CPU] else 1.0
            action.alpha[at] = alpha if p.divisible else np.rint(alpha)
            action.uplink_hz[at] = own[UPLINK] * claim(proposal.uplink_weight[asked]) / claimed[UPLINK]
            action.uav_cpu_hz[at] = own[UAV_CPU] * claim(proposal.cpu_weight[asked]) / own_claims[uav]
            action.server_cpu_hz[at] = own[SERVER_CPU] * claim(server_weight[asked]) / claimed[SERVER_CPU]
    write_flight(episode, p, proposal, first_uav, delay_s, action)
    if p.tasks_last:
        reserve_as_needed(episode, p, state, action)
