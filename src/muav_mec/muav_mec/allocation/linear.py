"""The paper's action mapping: the UAVs name splits and shares outright, with no priors and no admission.

It reads a proposal thus: `priority` is the split (the paper's alpha), and the three weights are claims in
[0, 1]. Each budget is divided in proportion to the claims on it; `cpu_weight` claims from both CPUs.
"""

import numpy as np

from muav_mec.allocation.matching import match, valid_bids
from muav_mec.allocation.pools import finite, write_flight
from muav_mec.compiled import jit, kernel
from muav_mec.model.arrays import Floats2, Numeric
from muav_mec.model.elementwise import clip
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import BACKHAUL, RESOURCES, SERVER_CPU, UNSERVED, UPLINK, Action, State
from muav_mec.policy.proposal import Proposal

_LEAST_CLAIM = 1e-3  # So that claims of zero still divide a budget.
_RESOURCES = len(RESOURCES)


@jit
def claim(weight: Numeric) -> Numeric:
    return clip(weight, _LEAST_CLAIM, 1.0)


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
    association = match(valid_bids(episode, state, proposal, first_uav), p.max_devices)
    rows, uavs, leased = (
        len(proposal.bid) // len(state.bits),
        state.gain.shape[1],
        state.lease_holder.size > 0,
    )
    first_row = episode * rows - first_uav
    budgets_hz = np.empty((uavs, _RESOURCES))
    claims, own_claims = np.zeros((uavs, _RESOURCES)), np.zeros(uavs)  # The whole fleet's are in row 0.
    for uav in range(first_uav, first_uav + rows):
        for resource, whole_hz in enumerate((p.uplink_hz, p.backhaul_hz, p.server_cpu_hz)):
            budgets_hz[uav, resource] = state.lease_hz[episode, uav, resource] if leased else whole_hz
        if state.uav_battery_j[episode, uav] > 0:
            action.backhaul_hz[episode, uav] = claim(finite(proposal.backhaul_weight[first_row + uav]))
            claims[uav * leased, BACKHAUL] += action.backhaul_hz[episode, uav]
    for device, uav in enumerate(association):
        if uav != UNSERVED:
            claims[uav * leased, UPLINK] += claim(proposal.uplink_weight[first_row + uav, device])
            claims[uav * leased, SERVER_CPU] += claim(server_weight[first_row + uav, device])
            own_claims[uav] += claim(proposal.cpu_weight[first_row + uav, device])

    for uav in range(first_uav, first_uav + rows):
        action.backhaul_hz[episode, uav] *= budgets_hz[uav, BACKHAUL] / (
            claims[uav * leased, BACKHAUL] + 1e-12
        )
    for device, uav in enumerate(association):
        if uav != UNSERVED:
            at, asked, budget_hz, claimed = (
                (episode, device),
                (first_row + uav, device),
                budgets_hz[uav],
                claims[uav * leased],
            )
            action.association[at] = uav
            action.device_power_w[at] = clip(proposal.device_power_w[asked], p.device_min_w, p.device_max_w)
            action.alpha[at] = clip(proposal.priority[asked], 0.0, 1.0) if budget_hz[SERVER_CPU] else 1.0
            action.uplink_hz[at] = budget_hz[UPLINK] * claim(proposal.uplink_weight[asked]) / claimed[UPLINK]
            action.uav_cpu_hz[at] = p.uav_cpu_hz * claim(proposal.cpu_weight[asked]) / own_claims[uav]
            action.server_cpu_hz[at] = (
                budget_hz[SERVER_CPU] * claim(server_weight[asked]) / claimed[SERVER_CPU]
            )
    write_flight(episode, p, proposal, first_uav, delay_s, action)
