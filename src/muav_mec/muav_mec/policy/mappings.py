"""The two action mappings: from numbers in [-1, 1] to a proposal, and from proposals to an action."""

import math
from typing import NamedTuple

import numpy as np

from muav_mec.allocation.admission import allocate_by_weights
from muav_mec.allocation.linear import allocate_by_claims
from muav_mec.compiled import jit, kernel
from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError
from muav_mec.model.arrays import Array, Floats1, Floats2, Numeric
from muav_mec.model.elementwise import clip, cos, sin
from muav_mec.model.parameters import parameters
from muav_mec.model.records import Action, State, blank_action
from muav_mec.model.vectors import shorten_level_and_vertical, vector
from muav_mec.policy.features import combinations
from muav_mec.policy.observation import OWN_COLUMNS, Observation
from muav_mec.policy.proposal import PER_DEVICE_COLUMNS, PER_UAV_COLUMNS, Proposal, blank_proposal

DEVICE_OUTPUTS, UAV_OUTPUTS = len(PER_DEVICE_COLUMNS), len(PER_UAV_COLUMNS)
LINK_OUTPUTS = 2  # The per-UAV outputs before the velocity.

# Each output is middle + reach * (a number in [-1, 1]). Both are weighted sums of the UAV's own columns
# and of "one". Weights reach so many e-folds.
_Ranges = dict[str, tuple[dict[str, float], dict[str, float]]]
_WEIGHTS: _Ranges = {
    "bid": ({}, {"one": 4}),
    "priority": ({}, {"one": 1}),
    "uplink_weight": ({}, {"one": 1.5}),
    "cpu_weight": ({}, {"one": 6}),
    "device_power_w": (
        {"device_max_w": 0.5, "device_min_w": 0.5},
        {"device_max_w": 0.5, "device_min_w": -0.5},
    ),
    "backhaul_weight": ({}, {"one": 1.5}),
    "uav_power_w": ({"uav_max_w": 0.5}, {"uav_max_w": 0.5}),
    "vx_mps": ({}, {"speed_mps": 1}),
    "vy_mps": ({}, {"speed_mps": 1}),
    "vz_mps": ({}, {"climb_mps": 1}),
}
# What the linear mapping calls the columns that it reads as fractions.
_FRACTIONS = {
    "priority": "alpha",
    "uplink_weight": "uplink_claim",
    "cpu_weight": "cpu_claim",
    "backhaul_weight": "backhaul_claim",
}
_LINEAR: _Ranges = _WEIGHTS | {name: ({"one": 0.5}, {"one": 0.5}) for name in _FRACTIONS}


class Ranges(NamedTuple):
    """`own @ ranges + fixed_ranges` gives the devices' middles and reaches, and then the UAV's."""

    ranges: Floats2
    fixed_ranges: Floats1


class Mapping(NamedTuple):
    ranges: Ranges
    renamed: dict[str, str]  # Columns that the ONNX contract knows by another name.


def _ranges(table: _Ranges) -> Ranges:
    groups = (PER_DEVICE_COLUMNS, PER_UAV_COLUMNS)
    sums = [table[name][part] for names in groups for part in (0, 1) for name in names]
    return Ranges(combinations(OWN_COLUMNS, sums), combinations(["one"], sums)[0])


MAPPINGS = {"weights": Mapping(_ranges(_WEIGHTS), {}), "linear": Mapping(_ranges(_LINEAR), _FRACTIONS)}


def find_mapping(name: str) -> Mapping:
    if name not in MAPPINGS:
        raise InputError(f"mapping: there is no {name!r}; give {' or '.join(MAPPINGS)}")
    return MAPPINGS[name]


def allocate(
    scenario: Scenario,
    state: State,
    proposal: Proposal,
    mapping: str = "weights",
    first_uav: int = 0,
    delay_s: float = 0.0,
    server_weight: Floats2 | None = None,
) -> Action:
    """The action for the proposals of the UAVs from `first_uav` on.

    If the state has leases, each UAV keeps within its own. Otherwise the server decides, and the tasks wait
    for the exchange. `delay_s` is planned with if it is longer than the scenario's. Under the linear mapping,
    `server_weight` may replace `cpu_weight` in the claims on the server.
    """
    shape, p = state.gain.shape, parameters(scenario)
    delay_s = max(
        delay_s, scenario.decision_delay_s if state.lease_holder.size else scenario.exchange_delay_s
    )
    action = blank_action(*shape)
    if mapping == "weights":
        allocate_by_weights(shape, p, state, proposal, first_uav, delay_s, action)
    else:
        claims = proposal.cpu_weight if server_weight is None else server_weight
        allocate_by_claims(shape, p, state, proposal, claims, first_uav, delay_s, action)
    return action


@jit
def spherical(radius: Numeric, azimuth: Numeric, elevation: Numeric) -> tuple[Numeric, Numeric, Numeric]:
    """From three numbers in [-1, 1] to shares of the speed limits, as in section 3.2 of the paper."""
    radius, azimuth, elevation = (radius + 1) / 2, azimuth * math.pi, elevation * (math.pi / 2)
    level = radius * cos(elevation)
    return level * cos(azimuth), level * sin(azimuth), radius * sin(elevation)


def action_size(devices: int, format: int = 1) -> int:
    return devices * (DEVICE_OUTPUTS + (format > 1)) + UAV_OUTPUTS


def to_proposal(numbers: Array, observation: Observation, mapping: str = "weights") -> Proposal:
    """From [row, action_size] in [-1, 1]: five for each device, or six in format 2, then five for the UAV."""
    rows, devices, _ = observation.devices.shape
    if numbers.shape != (shape := (rows, action_size(devices, observation.format))):
        raise InputError(f"the actions have shape {numbers.shape}; it must be {shape}")
    proposal, ranges = blank_proposal(rows, devices), find_mapping(mapping).ranges
    _stretch((rows, devices), ranges, mapping == "linear", observation.own, numbers, proposal)
    return proposal


@kernel(nanoseconds=25)
def _stretch(
    row: int, ranges: Ranges, is_spherical: bool, own: Floats2, numbers: Floats2, proposal: Proposal
) -> None:
    ends, stride = ranges.fixed_ranges.copy(), (numbers.shape[1] - UAV_OUTPUTS) // proposal.bid.shape[1]
    for device in range(proposal.bid.shape[1] if stride > DEVICE_OUTPUTS else 0):
        proposal.local[row, device] = numbers[row, device * stride + DEVICE_OUTPUTS]
    for column in range(len(ranges.ranges)):
        for end in range(len(ends)):
            ends[end] += own[row, column] * ranges.ranges[column, end]
    per_device = (
        proposal.bid,
        proposal.priority,
        proposal.uplink_weight,
        proposal.cpu_weight,
        proposal.device_power_w,
    )
    for output, field in enumerate(per_device):
        for device in range(field.shape[1]):
            number = clip(numbers[row, device * stride + output], -1.0, 1.0)
            field[row, device] = ends[output] + ends[DEVICE_OUTPUTS + output] * number

    per_uav, ends = np.empty(UAV_OUTPUTS), ends[2 * DEVICE_OUTPUTS :]
    for output in range(UAV_OUTPUTS):
        per_uav[output] = clip(numbers[row, output - UAV_OUTPUTS], -1.0, 1.0)
    movement = vector(per_uav[LINK_OUTPUTS:])
    heading = spherical(*movement) if is_spherical else shorten_level_and_vertical(movement, 1.0, 1.0)
    proposal.backhaul_weight[row] = ends[0] + ends[UAV_OUTPUTS] * per_uav[0]
    proposal.uav_power_w[row] = ends[1] + ends[UAV_OUTPUTS + 1] * per_uav[1]
    for axis, part in enumerate(heading):
        proposal.velocity_mps[row, axis] = ends[UAV_OUTPUTS + LINK_OUTPUTS + axis] * part
