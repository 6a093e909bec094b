"""The air-to-ground channel (section 2.2 of the paper)."""

import math

import numpy as np

from muav_mec.compiled import jit
from muav_mec.model.arrays import Numeric
from muav_mec.model.elementwise import log
from muav_mec.model.parameters import Parameters
from muav_mec.model.path_loss import path_gain

_NARROWEST_HZ = 1e-3  # Keeps the SNR of a link with no bandwidth finite; its rate is zero all the same.


@jit
def mean_gain(p: Parameters, uav_m: Numeric, east_m: Numeric, north_m: Numeric) -> Numeric:
    """The gain before fading between a UAV at (east, north, up) and a point on the ground."""
    return path_gain(p, (uav_m[0] - east_m) ** 2 + (uav_m[1] - north_m) ** 2, uav_m[2])


@jit
def signal_hz(p: Parameters, power_w: Numeric, gain: Numeric) -> Numeric:
    """Received power over noise density: the bandwidth at which the SNR would be 1."""
    return gain * (1 / p.noise_w_per_hz) * power_w


@jit
def spectral_efficiency(signal: Numeric, bandwidth_hz: Numeric) -> Numeric:
    """Shannon's bit/s/Hz of a link, from its `signal_hz`."""
    return log(1 + signal / (bandwidth_hz + _NARROWEST_HZ)) * (1 / math.log(2))


@jit
def rate_bps(signal: Numeric, bandwidth_hz: Numeric) -> Numeric:
    return spectral_efficiency(signal, bandwidth_hz) * bandwidth_hz


@jit
def rate_slope(signal: Numeric, bandwidth_hz: Numeric, efficiency: Numeric) -> Numeric:
    """The bit/s that one more hertz would add to a link of this spectral efficiency."""
    return efficiency - signal / (signal + bandwidth_hz) * (1 / math.log(2))


def best_overhead_gain(p: Parameters) -> float:
    """The highest gain before fading that any allowed position gives a device.

    A search serves every model. Each pass narrows the band 500 times, so three leave only rounding.
    """
    low_m, high_m = p.lowest_m, p.highest_m
    for _ in range(3):
        altitude_m = np.geomspace(low_m, high_m, 1001)
        gain = path_gain(p, 0.0, altitude_m)
        low_m, high_m = altitude_m.take(gain.argmax() + np.array([-1, 1]), mode="clip")
    return float(gain.max())
