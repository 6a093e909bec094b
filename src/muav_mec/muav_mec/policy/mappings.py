"""The two action mappings: from numbers in [-1, 1] to a proposal, and from proposals to an action."""

import math
from collections.abc import Callable
from typing import NamedTuple

from muav_mec.allocation.admission import allocate
from muav_mec.allocation.linear import allocate_linear
from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError
from muav_mec.model.arrays import Array, namespace
from muav_mec.model.mobility import shorten
from muav_mec.model.records import Action, State
from muav_mec.policy.features import columns, combinations
from muav_mec.policy.observation import OWN_COLUMNS, Observation
from muav_mec.policy.proposal import PER_DEVICE_COLUMNS, PER_UAV_COLUMNS, Policy, Proposal, unpack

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
    """The middles and reaches of all outputs are `own @ ranges + fixed_ranges`."""

    ranges: Array
    fixed_ranges: Array


class Mapping(NamedTuple):
    ranges: Ranges
    heading: Callable[[Array], Array]  # From three numbers in [-1, 1] to shares of the speed limits.
    allocate: Callable[[Scenario, State, Proposal], Action]
    renamed: dict[str, str]  # Columns that the ONNX contract knows by another name.


def cartesian(numbers: Array) -> Array:
    return namespace(numbers).concat([shorten(numbers[..., :2], 1.0), numbers[..., 2:]], axis=-1)


def spherical(numbers: Array) -> Array:
    """Radius, azimuth and elevation, as in section 3.2 of the paper."""
    xp, (radius, azimuth, elevation) = namespace(numbers), columns(numbers, [1, 1, 1])
    radius, azimuth, elevation = (radius + 1) / 2, azimuth * math.pi, elevation * (math.pi / 2)
    level = radius * xp.cos(elevation)
    return xp.concat([level * xp.cos(azimuth), level * xp.sin(azimuth), radius * xp.sin(elevation)], axis=-1)


def _ranges(table: _Ranges) -> Ranges:
    groups = (PER_DEVICE_COLUMNS, PER_UAV_COLUMNS)
    sums = [table[name][part] for names in groups for part in (0, 1) for name in names]
    return Ranges(combinations(OWN_COLUMNS, sums), combinations(["one"], sums)[0])


MAPPINGS = {
    "weights": Mapping(_ranges(_WEIGHTS), cartesian, allocate, {}),
    "linear": Mapping(_ranges(_LINEAR), spherical, allocate_linear, _FRACTIONS),
}


def find_mapping(name: str) -> Mapping:
    if name not in MAPPINGS:
        raise InputError(f"mapping: there is no {name!r}; give {' or '.join(MAPPINGS)}")
    return MAPPINGS[name]


def stretch(ranges: Ranges, own: Array, per_device: Array, per_uav: Array) -> tuple[Array, Array]:
    """From [-1, 1] to the contract's two outputs. `own` and `per_uav` are shaped [row, 1, column]."""
    sizes = [DEVICE_OUTPUTS, DEVICE_OUTPUTS, UAV_OUTPUTS, UAV_OUTPUTS]
    device_middle, device_reach, uav_middle, uav_reach = columns(
        own @ ranges.ranges + ranges.fixed_ranges, sizes
    )
    return device_middle + device_reach * per_device, (uav_middle + uav_reach * per_uav)[:, 0]


def action_size(devices: int) -> int:
    return devices * DEVICE_OUTPUTS + UAV_OUTPUTS


def to_proposal(numbers: Array, observation: Observation, mapping: str = "weights") -> Proposal:
    """From NumPy [row, action_size] in [-1, 1]: five numbers for each device, then five for the UAV."""
    rules, numbers = find_mapping(mapping), numbers.clip(-1, 1)
    per_device = numbers[:, :-UAV_OUTPUTS].reshape(len(numbers), -1, DEVICE_OUTPUTS)
    link, movement = columns(numbers[:, None, -UAV_OUTPUTS:], [LINK_OUTPUTS, UAV_OUTPUTS - LINK_OUTPUTS])
    per_uav = namespace(numbers).concat([link, rules.heading(movement)], axis=-1)
    return unpack(*stretch(rules.ranges, observation.own[:, None], per_device, per_uav))


class MappedPolicy(Policy):
    """A policy whose UAVs decide, and whose ground server only applies the mapping."""

    def __init__(self, scenario: Scenario, mapping: str) -> None:
        super().__init__(scenario)
        self.mapping, self._allocate = mapping, find_mapping(mapping).allocate

    def grant(self, state: State, proposal: Proposal) -> Action:
        return self._allocate(self.scenario, state, proposal)
