"""A frame for `render`: the area from above, north up. It needs no plotting library."""

import numpy as np
from numpy.typing import ArrayLike

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.records import State

_SIDE, _BORDER = 480, 16  # Pixels.
_GROUND, _SERVER, _UAV, _SPENT_UAV = (244, 246, 248), (34, 39, 46), (0, 114, 178), (138, 145, 154)
_FAILING, _SUCCEEDING = np.array([213, 94, 0]), np.array([0, 158, 115])


def picture(scenario: Scenario, state: State, episode: int) -> Array:
    """[row, column, RGB] with the server, the devices in the colour of their success rate, and the UAVs."""
    frame = np.full((_SIDE, _SIDE, 3), 255, np.uint8)
    per_metre = (_SIDE - 2 * _BORDER) / max(scenario.extent_m)

    def pixel(position_m: Array | tuple[float, float]) -> tuple[int, int]:
        east, north = (np.clip(position_m[:2], 0, scenario.extent_m) * per_metre).astype(int) + _BORDER
        return _SIDE - north, east

    def square(position_m: Array | tuple[float, float], reach: int, colour: ArrayLike) -> None:
        row, column = pixel(position_m)
        frame[row - reach : row + reach + 1, column - reach : column + reach + 1] = colour

    top, right = pixel(scenario.extent_m)
    frame[top:-_BORDER, _BORDER:right] = _GROUND
    square(scenario.server.position_m, 8, _SERVER)
    for position_m, rate in zip(state.device_position_m[episode], state.success_rate[episode], strict=True):
        square(position_m, 3, _FAILING + rate * (_SUCCEEDING - _FAILING))
    for position_m, battery_j in zip(
        state.uav_position_m[episode], state.uav_battery_j[episode], strict=True
    ):
        square(position_m, 6, _UAV if battery_j else _SPENT_UAV)
    return frame
