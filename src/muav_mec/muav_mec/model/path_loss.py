"""Models of the mean air-to-ground gain. The ceiling relies on the gain falling with ground distance."""

import math

import numpy as np
from numba.extending import overload

from muav_mec.compiled import jit
from muav_mec.config.channel import ALTITUDE_STEP, ALTITUDES, MODELS, MOST_LOSS_DB, OFFSET_STEP, OFFSETS
from muav_mec.model.arrays import Array, Numeric
from muav_mec.model.elementwise import atan2, clip, exp, log, maximum, sqrt
from muav_mec.model.parameters import Parameters

DECIBELS_PER_NEPER = 10 / math.log(10)  # For powers.
_LIGHT_MPS = 299_792_458.0
_AL_HOURANI, _TABLE = MODELS.index("al_hourani"), MODELS.index("table")


@jit
def path_gain(p: Parameters, ground_distance2_m2: Numeric, altitude_m: Numeric) -> Numeric:
    """Power gain before fading, from the squared horizontal distance."""
    if p.path_loss == _AL_HOURANI:
        return _al_hourani(p, ground_distance2_m2, altitude_m)
    if p.path_loss == _TABLE:
        return _tabulated(p, ground_distance2_m2, altitude_m)
    return _altitude_exponent(p, ground_distance2_m2, altitude_m)


@jit
def _altitude_exponent(p: Parameters, ground_distance2_m2: Numeric, altitude_m: Numeric) -> Numeric:
    """Section 2.2 of the MU-SAC paper: the exponent falls with altitude, down to that of free space."""
    exponent = maximum(log(altitude_m) * (-p.p2 * DECIBELS_PER_NEPER) + p.p1, 2.0)
    log_distance = log(ground_distance2_m2 + altitude_m * altitude_m) / 2
    return exp(-exponent * log_distance + p.gain_at_1m_db / DECIBELS_PER_NEPER)


@jit
def _al_hourani(p: Parameters, ground_distance2_m2: Numeric, altitude_m: Numeric) -> Numeric:
    """Free space, plus an excess loss averaged in decibels over having a line of sight or not."""
    ground_m = sqrt(ground_distance2_m2 + 1e-6)  # Keeps the gradient finite straight overhead.
    elevation_deg = atan2(altitude_m, ground_m) * (180 / math.pi)
    line_of_sight = 1 / (exp((elevation_deg - p.sight_a) * -p.sight_b) * p.sight_a + 1)
    excess_db = line_of_sight * (p.clear_db - p.blocked_db) + p.blocked_db
    at_1m = (_LIGHT_MPS / (4 * math.pi * p.carrier_hz)) ** 2
    return exp(excess_db / -DECIBELS_PER_NEPER) * at_1m / (ground_distance2_m2 + altitude_m * altitude_m)


@jit
def _tabulated(p: Parameters, ground_distance2_m2: Numeric, altitude_m: Numeric) -> Numeric:
    """Bilinear in decibels, and carried on in a straight line past the table's far ends."""
    altitude_m = maximum(altitude_m, 1.0)
    slope2 = (ground_distance2_m2 + 1e-6) / (altitude_m * altitude_m)  # As for al_hourani.
    up, out = log(altitude_m) / ALTITUDE_STEP, log(sqrt(slope2) + sqrt(slope2 + 1)) / OFFSET_STEP
    row, column = _cell(up, ALTITUDES - 2), _cell(out, OFFSETS - 2)
    at, up, out = row * OFFSETS + column, up - row, out - column
    below_db = _entry(p.table_db, at) * (1 - out) + _entry(p.table_db, at + 1) * out
    above_db = _entry(p.table_db, at + OFFSETS) * (1 - out) + _entry(p.table_db, at + OFFSETS + 1) * out
    return exp(clip(below_db * (1 - up) + above_db * up, 0.0, MOST_LOSS_DB) / -DECIBELS_PER_NEPER)


def _cell(place: Numeric, last: int) -> Numeric:
    return (place.long() if hasattr(place, "clamp") else np.asarray(place).astype(int)).clip(0, last)


def _entry(table: Array, index: Numeric) -> Numeric:
    return index.float().new_tensor(table)[index] if hasattr(index, "clamp") else table[index]


overload(_cell, strict=False)(lambda place, last: lambda place, last: max(min(int(place), last), 0))
overload(_entry, strict=False)(lambda table, index: lambda table, index: table[index])
