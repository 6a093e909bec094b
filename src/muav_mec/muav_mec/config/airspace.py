"""The keys that say where UAVs may be: inside the fence, out of the no-fly zones, and apart.

Every kernel imports this module, and is compiled again when a module that it imports at the top changes.
So the geometry is imported where it is used.
"""

from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field

from muav_mec.config.schema import Metres, Section

Corners = tuple[tuple[float, float], ...]

MAX_CORNERS, MAX_ZONES = 128, 64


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


def _simple(corners_m: Corners) -> Corners:
    from muav_mec.config.geofence import simple_polygon

    return simple_polygon(corners_m)


def _list_of_polygons(zones: Any) -> Any:
    match zones:
        case [[int() | float(), *_], *_]:
            raise ValueError(
                "should be a list of polygons; put one more pair of brackets around a single one"
            )
    return zones


Polygon = Annotated[
    tuple[tuple[Metres, Metres], ...], Field(min_length=3, max_length=MAX_CORNERS), AfterValidator(_simple)
]
Zones = Annotated[tuple[Polygon, ...], Field(max_length=MAX_ZONES), BeforeValidator(_list_of_polygons)]


class Safety(Section):
    fence_m: Polygon | None = Field(
        None, description=f"3 to {MAX_CORNERS} corners [[x, y], ...] of the fence; null is the area's edge"
    )
    no_fly_m: Zones = Field((), description="Polygons [[[x, y], ...], ...] that no UAV enters")
    separation_m: float = Field(
        10.0, ge=0, le=10_000, description="Least distance between UAVs, at the start too"
    )
    battery_reserve: float = Field(
        0.15, ge=0, lt=1, description="Share of the battery with which a UAV reaches home"
    )
