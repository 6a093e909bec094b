"""Models of the mean air-to-ground gain. To add one, write its function and enter it in `MODELS`."""

import math
from collections.abc import Callable

from muav_mec.config.channel import ENVIRONMENTS, PathLoss
from muav_mec.model.arrays import Array, namespace

_DECIBELS_PER_NEPER = 10 / math.log(10)  # For powers.
_LIGHT_MPS = 299_792_458.0


def _altitude_exponent(keys: PathLoss, ground_distance2_m2: Array, altitude_m: Array) -> Array:
    """Section 2.2 of the MU-SAC paper: the exponent falls with altitude, down to that of free space."""
    xp = namespace(altitude_m)
    exponent = (keys.p1 - keys.p2 * _DECIBELS_PER_NEPER * xp.log(altitude_m)).clip(2.0, None)
    log_gain = xp.log(ground_distance2_m2 + altitude_m * altitude_m)
    log_gain *= -0.5 * exponent
    log_gain += keys.gain_at_1m_db / _DECIBELS_PER_NEPER
    return xp.exp(log_gain)


def _al_hourani(keys: PathLoss, ground_distance2_m2: Array, altitude_m: Array) -> Array:
    """Free space, plus an excess loss averaged in decibels over having a line of sight or not."""
    xp, (a, b, clear_db, blocked_db) = namespace(altitude_m), ENVIRONMENTS[str(keys.environment)]
    ground_m = xp.sqrt(ground_distance2_m2 + 1e-6)  # Keeps the gradient finite straight overhead.
    elevation_deg = xp.atan2(altitude_m, ground_m) * (180 / math.pi)
    excess_db = blocked_db + (clear_db - blocked_db) / (1 + a * xp.exp(-b * (elevation_deg - a)))
    at_1m = (_LIGHT_MPS / (4 * math.pi * keys.carrier_hz)) ** 2
    return at_1m * xp.exp(excess_db / -_DECIBELS_PER_NEPER) / (ground_distance2_m2 + altitude_m * altitude_m)


# Each takes NumPy arrays or torch tensors. The ceiling relies on the gain falling with ground distance.
MODELS: dict[str, Callable[[PathLoss, Array, Array], Array]] = {
    "altitude_exponent": _altitude_exponent,
    "al_hourani": _al_hourani,
}
