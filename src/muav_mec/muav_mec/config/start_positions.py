"""Where UAVs start: inside the fence, out of the no-fly zones, and apart."""

import numpy as np
from numpy.typing import NDArray

from muav_mec.config.airspace import Corners, fence_through
from muav_mec.config.geofence import geofence_of
from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))  # Turning by it fills a disc evenly.
_SPIRAL_POINTS, _SPIRAL_PITCH = 5000, 0.2  # The pitch is in separations.


def settle(scenario: Scenario, wanted_m: NDArray[np.floating]) -> NDArray[np.floating]:
    """[uav, 3] start positions. One that is forbidden, or too near an earlier one, takes a free spot."""
    geofence, separation_m, start_m = geofence_of(scenario), scenario.safety.separation_m, wanted_m.copy()
    if geofence.is_convex:
        _pull_towards_the_middle(geofence.fence_m, start_m)
    else:
        start_m[:, :2] = geofence.moved_inside(start_m)
    for uav in range(1, len(start_m)):
        if _clear(start_m[uav, None], start_m[:uav], separation_m)[0]:
            continue
        turn = np.arange(_SPIRAL_POINTS)
        around = np.stack([np.cos(turn * _GOLDEN_ANGLE), np.sin(turn * _GOLDEN_ANGLE), 0 * turn], axis=1)
        spots_m = start_m[uav] + around * (_SPIRAL_PITCH * separation_m * np.sqrt(turn))[:, None]
        spots_m = spots_m[geofence.allows(spots_m)]
        spots_m = spots_m[_clear(spots_m, start_m[:uav], separation_m)]
        if not len(spots_m):
            raise InputError(
                f"safety.separation_m: no room to start {len(start_m)} UAVs {separation_m:g} m apart; "
                "lower it, or widen the area or the fence"
            )
        start_m[uav] = spots_m[0]
    return start_m


def _pull_towards_the_middle(corners_m: Corners, start_m: NDArray[np.floating]) -> None:
    fence, middle_m = fence_through(corners_m), np.mean(corners_m, axis=0)
    if (outside := fence.room_m(start_m).min(1) < 0).any():
        inner_m = fence.room_m(middle_m)
        overshoot = ((inner_m - fence.room_m(start_m[outside])) / inner_m).max(1, keepdims=True)
        start_m[outside, :2] = middle_m + (start_m[outside, :2] - middle_m) / (overshoot * (1 + 1e-6))


def _clear(
    spots_m: NDArray[np.floating], taken_m: NDArray[np.floating], separation_m: float
) -> NDArray[np.bool_]:
    return np.asarray(((spots_m[:, None] - taken_m) ** 2).sum(-1).min(1) >= separation_m**2)
