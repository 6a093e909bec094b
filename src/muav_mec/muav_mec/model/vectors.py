"""Vectors east, north and up as tuples, which a kernel keeps in registers."""

import math
from typing import TypeAlias

import numpy as np

from muav_mec.compiled import jit
from muav_mec.model.arrays import Array

Vector: TypeAlias = tuple[float, float, float]
ZERO = (0.0, 0.0, 0.0)


@jit
def vector(row: Array) -> Vector:
    return np.float64(row[0]), np.float64(row[1]), np.float64(row[2])


@jit
def store(row: Array, value: Vector) -> None:
    row[0], row[1], row[2] = value


@jit
def plus(a: Vector, factor: float, b: Vector) -> Vector:
    """a + factor * b"""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@jit
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@jit
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@jit
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@jit
def level_length(a: Vector) -> float:
    return math.sqrt(a[0] * a[0] + a[1] * a[1])


@jit
def shorten(a: Vector, limit: float) -> Vector:
    size = length(a)
    return scaled(a, limit / size) if size > limit else a


@jit
def shorten_level_and_vertical(a: Vector, level_limit: float, vertical_limit: float) -> Vector:
    """Limit the two parts apart, as C10 and C11 do."""
    east, north, _ = shorten((a[0], a[1], 0.0), level_limit)
    return east, north, min(max(a[2], -vertical_limit), vertical_limit)
