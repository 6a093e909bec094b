"""How UAVs move: inertia, the edge of the area and the altitude band (C12)."""

import math

from muav_mec.compiled import jit
from muav_mec.model.elementwise import clip
from muav_mec.model.parameters import Parameters
from muav_mec.model.vectors import Vector, length, minus, plus, scaled, shorten, shorten_level_and_vertical


@jit
def confine(p: Parameters, position_m: Vector) -> Vector:
    """The nearest point that is over the area and in the altitude band."""
    east_m, north_m, up_m = position_m
    return clip(east_m, 0.0, p.east_m), clip(north_m, 0.0, p.north_m), clip(up_m, p.lowest_m, p.highest_m)


@jit
def next_velocity_mps(p: Parameters, flown_mps: Vector, command_mps: Vector) -> Vector:
    if math.isinf(p.acceleration_mps2):
        return command_mps
    return plus(flown_mps, 1.0, shorten(minus(command_mps, flown_mps), p.acceleration_mps2 * p.slot_s))


@jit
def fly(
    p: Parameters, position_m: Vector, flown_mps: Vector, command_mps: Vector
) -> tuple[Vector, Vector, bool]:
    """The position after one slot, the velocity flown, and whether the UAV was held at the area's edge."""
    free_m = plus(position_m, p.slot_s, next_velocity_mps(p, flown_mps, command_mps))
    held_m = confine(p, free_m)
    at_edge = held_m[0] != free_m[0] or held_m[1] != free_m[1]
    return held_m, scaled(minus(held_m, position_m), 1 / p.slot_s), at_edge


@jit
def braking_time_s(speed_mps: float, acceleration_mps2: float) -> float:
    """The braking distance over the speed: a UAV stops this many times its velocity further on."""
    return speed_mps / (2 * acceleration_mps2)


@jit
def approach_time_s(p: Parameters, distance_m: float, least_s: float) -> float:
    """The way to a target over this is a velocity that can stop on it with half of the acceleration."""
    return max(math.sqrt(distance_m / p.acceleration_mps2), least_s)


@jit
def steer(p: Parameters, position_m: Vector, target_m: Vector, pace_s: float = 0.0) -> Vector:
    """The velocity that reaches a target soonest, or in `pace_s`, and under inertia can still stop on it."""
    offset_m = minus(target_m, position_m)
    least_s = max(p.slot_s * (1 if math.isinf(p.acceleration_mps2) else 2), pace_s)
    time_s = approach_time_s(p, length(offset_m), least_s)
    return shorten_level_and_vertical(scaled(offset_m, 1 / time_s), p.speed_mps, p.climb_mps)
