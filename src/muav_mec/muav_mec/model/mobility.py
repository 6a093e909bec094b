"""How UAVs move: inertia, the edge of the area and the altitude band (C12)."""

from typing import NamedTuple

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, cast, length, namespace


class Flight(NamedTuple):
    position_m: Array  # [batch, uav, 3] at the end of the slot
    velocity_mps: Array  # [batch, uav, 3] as flown
    out_of_area: Array  # [batch, uav] bool: held at the edge


def shorten(vector: Array, limit: float) -> Array:
    """Scale vectors along the last axis down to a length of at most `limit`."""
    return vector * (limit / length(vector).clip(max(limit, 1e-12), None))[..., None]


def shorten_level_and_vertical(vector: Array, level_limit: float, vertical_limit: float) -> Array:
    """Limit the two parts of vectors [..., 3] apart, as C10 and C11 do."""
    parts = [shorten(vector[..., :2], level_limit), vector[..., 2:].clip(-vertical_limit, vertical_limit)]
    return namespace(vector).concat(parts, axis=-1)


def confine(scenario: Scenario, position_m: Array) -> Array:
    """The nearest points [..., 3] that are over the area and in the altitude band."""
    east_m, north_m = (position_m[..., axis].clip(0, side_m) for axis, side_m in enumerate(scenario.extent_m))
    up_m = position_m[..., 2].clip(*scenario.uavs.altitude_m)
    return namespace(position_m).stack([east_m, north_m, up_m], axis=-1)


def fly(scenario: Scenario, position_m: Array, velocity_mps: Array, command_mps: Array) -> Flight:
    """Fly one slot on a command that is within C10 and C11."""
    uavs, wanted_mps = scenario.uavs, cast(command_mps, position_m)
    if uavs.acceleration_mps2 is not None:
        change_mps = shorten(wanted_mps - velocity_mps, uavs.acceleration_mps2 * scenario.slot_s)
        wanted_mps = velocity_mps + change_mps
    free_m = position_m + wanted_mps * scenario.slot_s
    held_m = confine(scenario, free_m)
    outside = (held_m[..., 0] != free_m[..., 0]) | (held_m[..., 1] != free_m[..., 1])
    return Flight(held_m, (held_m - position_m) / scenario.slot_s, outside)
