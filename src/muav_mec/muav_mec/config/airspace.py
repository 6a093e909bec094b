"""Where UAVs may be: inside the fence, and apart from each other."""

from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field

from muav_mec.config.schema import Metres, Section
from muav_mec.errors import InputError

Corners = tuple[tuple[float, float], ...]

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))  # Turning by it fills a disc evenly.
_SPIRAL_POINTS, _SPIRAL_PITCH = 5000, 0.2  # The pitch is in separations.


class Fence(NamedTuple):
    """A convex polygon, as the points with `outward @ point <= offset_m`."""

    outward: NDArray[np.floating]  # [side, 2] unit vectors
    offset_m: NDArray[np.floating]  # [side]

    def room_m(self, position_m: NDArray[np.floating]) -> NDArray[np.floating]:
        """[..., side] the distance from points [..., 2 or 3] to each side; negative beyond it."""
        return np.asarray(self.offset_m - position_m[..., :2] @ self.outward.T)


@cache
def fence_through(corners_m: Corners) -> Fence:
    points_m = np.array(corners_m, float)
    along_m = np.roll(points_m, -1, axis=0) - points_m
    normal = along_m[:, ::-1] * (1, -1) / np.linalg.norm(along_m, axis=1, keepdims=True)
    outward = normal * np.sign((normal * (points_m - points_m.mean(0))).sum(1, keepdims=True))
    return Fence(outward, (outward * points_m).sum(1))


def _convex(corners_m: Corners) -> Corners:
    if corners_m[0] == corners_m[-1]:  # Mapping tools close a polygon in this way.
        corners_m = corners_m[:-1]
    if len(set(corners_m)) < max(len(corners_m), 3):
        raise ValueError("give three or more corners, each once")
    fence, points_m = fence_through(corners_m), np.array(corners_m)
    if fence.room_m(points_m).min() < -1e-6 or fence.room_m(points_m.mean(0)).min() < 1e-3:
        raise ValueError("should be a convex polygon; give the corners in order, with no dent or crossing")
    return corners_m


Polygon = Annotated[
    tuple[tuple[Metres, Metres], ...], Field(min_length=3, max_length=64), AfterValidator(_convex)
]


class Safety(Section):
    fence_m: Polygon | None = Field(
        None, description="3 to 64 corners [[x, y], ...] of a convex fence; null is the area's edge"
    )
    separation_m: float = Field(
        10.0, ge=0, le=10_000, description="Least distance between UAVs, at the start too"
    )
    battery_reserve: float = Field(
        0.15, ge=0, lt=1, description="Share of the battery with which a UAV reaches home"
    )


def settle(corners_m: Corners, separation_m: float, wanted_m: NDArray[np.floating]) -> NDArray[np.floating]:
    """[uav, 3] start positions. One outside the fence, or too near an earlier one, takes a free spot."""
    fence, middle_m = fence_through(corners_m), np.mean(corners_m, axis=0)
    start_m = wanted_m.copy()
    if (outside := fence.room_m(start_m).min(1) < 0).any():
        inner_m = fence.room_m(middle_m)
        overshoot = ((inner_m - fence.room_m(start_m[outside])) / inner_m).max(1, keepdims=True)
        start_m[outside, :2] = middle_m + (start_m[outside, :2] - middle_m) / (overshoot * (1 + 1e-6))
    for uav in range(1, len(start_m)):
        if _clear(start_m[uav, None], start_m[:uav], separation_m)[0]:
            continue
        turn = np.arange(_SPIRAL_POINTS)
        around = np.stack([np.cos(turn * _GOLDEN_ANGLE), np.sin(turn * _GOLDEN_ANGLE), 0 * turn], axis=1)
        spots_m = start_m[uav] + around * (_SPIRAL_PITCH * separation_m * np.sqrt(turn))[:, None]
        spots_m = spots_m[fence.room_m(spots_m).min(1) >= 0]
        spots_m = spots_m[_clear(spots_m, start_m[:uav], separation_m)]
        if not len(spots_m):
            raise InputError(
                f"safety.separation_m: no room to start {len(start_m)} UAVs {separation_m:g} m apart; "
                "lower it, or widen the area or the fence"
            )
        start_m[uav] = spots_m[0]
    return start_m


def _clear(
    spots_m: NDArray[np.floating], taken_m: NDArray[np.floating], separation_m: float
) -> NDArray[np.bool_]:
    return np.asarray(((spots_m[:, None] - taken_m) ** 2).sum(-1).min(1) >= separation_m**2)
