"""The air-to-ground channel (section 2.2 of the paper)."""

import math
from functools import cache

import numpy as np

from muav_mec.config.channel import PathLoss
from muav_mec.config.scenario import Radio, Scenario
from muav_mec.model.arrays import Array, cast, namespace
from muav_mec.model.path_loss import MODELS

_NARROWEST_HZ = 1e-3  # Keeps the SNR of a link with no bandwidth finite; its rate is zero all the same.


def path_gain(path_loss: PathLoss, ground_distance2_m2: Array, altitude_m: Array) -> Array:
    """Power gain before fading, from the squared horizontal distance."""
    return MODELS[path_loss.model](path_loss, ground_distance2_m2, altitude_m)


def mean_gain(scenario: Scenario, uav_position_m: Array, device_position_m: Array) -> Array:
    """[batch, uav, device] gains before fading."""
    uav_m = cast(uav_position_m, device_position_m)
    east_m = uav_m[..., 0:1] - device_position_m[..., None, :, 0]
    north_m = uav_m[..., 1:2] - device_position_m[..., None, :, 1]
    ground2_m2 = east_m * east_m
    ground2_m2 += north_m * north_m
    return path_gain(scenario.radio.path_loss, ground2_m2, uav_m[..., 2:3])


def mean_backhaul_gain(scenario: Scenario, uav_position_m: Array) -> Array:
    """[batch, uav] gains to the ground server before fading."""
    east_m = uav_position_m[..., 0] - scenario.server.position_m[0]
    north_m = uav_position_m[..., 1] - scenario.server.position_m[1]
    return path_gain(scenario.radio.path_loss, east_m * east_m + north_m * north_m, uav_position_m[..., 2])


def rician_power(radio: Radio, radius_draw: Array, phase_draw: Array) -> Array:
    """|fading|^2, of mean 1, from two uniform draws in [0, 1).

    A complex Gaussian has an exponential power and a uniform phase, which is cheaper than two normals.
    """
    xp = namespace(radius_draw)
    factor = 10 ** (radio.rician_db / 10)
    direct = factor / (factor + 1)
    power = xp.log(1 - radius_draw)
    power *= -1 / (factor + 1)  # Of the scattered part.
    cross = xp.cos(phase_draw * (2 * math.pi))
    cross *= xp.sqrt(power * (4 * direct))
    power += cross
    power += direct
    return abs(power)  # Rounding can dip below zero in the deepest fade.


def signal_hz(radio: Radio, power_w: Array, gain: Array) -> Array:
    """Received power over noise density: the bandwidth at which the SNR would be 1."""
    return power_w * gain * (1 / radio.noise_w_per_hz)


def spectral_efficiency(signal: Array, bandwidth_hz: Array) -> Array:
    """Shannon's bit/s/Hz of a link, from its `signal_hz`."""
    return namespace(signal).log(1 + signal / (bandwidth_hz + _NARROWEST_HZ)) * (1 / math.log(2))


def rate_bps(signal: Array, bandwidth_hz: Array) -> Array:
    return bandwidth_hz * spectral_efficiency(signal, bandwidth_hz)


def rate_slope(signal: Array, bandwidth_hz: Array) -> Array:
    """The bit/s that one more hertz would add."""
    return spectral_efficiency(signal, bandwidth_hz) - signal / (signal + bandwidth_hz) / math.log(2)


def best_overhead_gain(scenario: Scenario) -> float:
    """The highest gain before fading that any allowed position gives a device."""
    return _best_overhead_gain(scenario.radio.path_loss, *scenario.uavs.altitude_m)


@cache
def _best_overhead_gain(path_loss: PathLoss, low_m: float, high_m: float) -> float:
    """A search serves every model. Each pass narrows the band 500 times, so three leave only rounding."""
    for _ in range(3):
        altitude_m = np.geomspace(low_m, high_m, 1001)
        gain = path_gain(path_loss, np.zeros_like(altitude_m), altitude_m)
        low_m, high_m = altitude_m.take(gain.argmax() + np.array([-1, 1]), mode="clip")
    return float(gain.max())
