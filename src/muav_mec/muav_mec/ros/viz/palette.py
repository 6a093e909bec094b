"""The picture's colours. Reds, yellows and greens are kept for success, batteries and trouble."""

import colorsys
from collections.abc import Sequence

import numpy as np

from muav_mec.model.arrays import Array

WHITE, GREY, RED, AMBER = (0.95, 0.96, 0.98), (0.62, 0.67, 0.74), (1.0, 0.27, 0.23), (1.0, 0.7, 0.15)
GROUND, GRID = (0.2, 0.24, 0.31), (0.28, 0.32, 0.4)

_RAMP = np.array([(0.9, 0.16, 0.16), (1.0, 0.82, 0.2), (0.15, 0.85, 0.55)])  # At 0, a half and 1.
_HUES = 175 / 360, 325 / 360  # From turquoise through blue to pink.
_LIGHTNESS = 0.72, 0.87, 0.6
_HUES_TO_A_LIGHTNESS = 6


def ramp(shares: Array) -> Array:
    """[share, 3] colours from red at 0 to green at 1."""
    return np.stack([np.interp(shares, (0, 0.5, 1), channel) for channel in _RAMP.T], axis=-1)


def paler(colour: Sequence[float] | Array) -> tuple[float, ...]:
    """For letters, which in a deep blue cannot be read on the ground."""
    return tuple((1 + channel) / 2 for channel in colour)


def uav_colours(uavs: int) -> list[tuple[float, float, float]]:
    """A colour for each UAV. In a large fleet the hues are close, so neighbours also differ in lightness."""
    shades = _LIGHTNESS[: -(-uavs // _HUES_TO_A_LIGHTNESS)]
    hues = np.linspace(*_HUES, uavs).tolist()
    return [colorsys.hls_to_rgb(hue, shades[uav % len(shades)], 1.0) for uav, hue in enumerate(hues)]
