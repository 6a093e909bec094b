"""The paper's action mapping: the UAVs name splits and shares outright, with no priors and no shedding.

It reads a proposal thus: `priority` is the split (the paper's alpha), and the three weights are claims in
[0, 1]. Each budget is divided in proportion to the claims on it; `cpu_weight` claims from both CPUs.
"""

from muav_mec.allocation.admission import screen
from muav_mec.allocation.matching import match
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, ByUav, cast, row_sum
from muav_mec.model.records import UNSERVED, Action, State
from muav_mec.policy.proposal import Proposal

_LEAST_CLAIM = 1e-3  # So that claims of zero still divide a budget.


def allocate_linear(scenario: Scenario, state: State, proposal: Proposal) -> Action:
    proposal = screen(state, proposal)
    association = match(proposal.bid, scenario.uavs.max_devices)
    served = cast(association != UNSERVED, state.bits)
    by_uav = ByUav(association, scenario.uavs.count)
    _, *per_device, uav_power_w, backhaul_hz, velocity_mps = divide(scenario, state, proposal, by_uav, served)
    return Action._make(
        [association, *(x * served for x in per_device), uav_power_w, backhaul_hz, velocity_mps]
    )


def divide(scenario: Scenario, state: State, proposal: Proposal, by_uav: ByUav, served: Array) -> Action:
    """On NumPy or torch, for a proposal shaped [batch, uav].

    A task that is not `served` is given what it would get if it joined the others. The association is
    left at zero.
    """
    radio, waiting = scenario.radio, 1 - served
    uplink, cpu = (
        by_uav.pick(x).clip(_LEAST_CLAIM, 1) for x in (proposal.uplink_weight, proposal.cpu_weight)
    )
    backhaul = proposal.backhaul_weight.clip(_LEAST_CLAIM, 1) * (state.uav_battery_j > 0)
    served_cpu, waiting_cpu = served * cpu, waiting * cpu
    return Action(
        association=0 * served,
        device_power_w=by_uav.pick(proposal.device_power_w).clip(*scenario.devices.power_w),
        uplink_hz=radio.uplink_hz * uplink / (row_sum(served * uplink)[:, None] + waiting * uplink),
        alpha=by_uav.pick(proposal.priority).clip(0, 1),
        uav_cpu_hz=scenario.uavs.cpu_hz * cpu / (by_uav.spread(by_uav.total(served_cpu)) + waiting_cpu),
        server_cpu_hz=scenario.server.cpu_hz * cpu / (row_sum(served_cpu)[:, None] + waiting_cpu),
        uav_power_w=proposal.uav_power_w,
        backhaul_hz=radio.backhaul_hz * backhaul / (row_sum(backhaul)[:, None] + 1e-12),
        velocity_mps=proposal.velocity_mps,
    )
