"""The fence and the no-fly zones as geometry. Only a concave fence or a zone loads shapely."""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from muav_mec.config.airspace import Corners, fence_through
from muav_mec.config.scenario import Scenario

MAX_ALL_CORNERS = 512  # Finding a route takes time with the square of their number.

_ON_THE_LINE_M = 1e-6
_THINNEST_M = 1e-3
_JUST_INSIDE_M = 0.01


class Geofence:
    """Points are [..., 2 or 3], and a distance is negative on the forbidden side."""

    def __init__(self, fence_m: Corners, no_fly_m: tuple[Corners, ...] = ()) -> None:
        self.fence_m, self.no_fly_m = fence_m, no_fly_m
        self.is_convex = not no_fly_m and _is_convex(fence_m)

    @cached_property
    def free(self) -> Any:
        """Where UAVs may be, as a shapely geometry. Zones may cut it into several parts."""
        return self._fence.difference(self._zones)

    def fence_distance_m(self, points_m: ArrayLike) -> NDArray[np.floating]:
        if not self.is_convex:
            return _depth_m(self._fence, points_m)
        level_m = np.asarray(points_m, float)[..., :2]
        room_m = np.asarray(fence_through(self.fence_m).room_m(level_m).min(-1))
        if (outside := room_m < 0).any():  # Beyond a corner, the sides' lines are nearer than the fence.
            room_m[outside] = -_outline_distance_m(self.fence_m, level_m[outside])
        return room_m

    def zone_distance_m(self, points_m: ArrayLike) -> NDArray[np.floating]:
        if not self.no_fly_m:
            return np.full(np.shape(points_m)[:-1], math.inf)
        return -_depth_m(self._zones, points_m)

    def clearance_m(self, points_m: ArrayLike) -> NDArray[np.floating]:
        return np.asarray(np.minimum(self.fence_distance_m(points_m), self.zone_distance_m(points_m)))

    def allows(self, points_m: NDArray[np.floating]) -> NDArray[np.bool_]:
        """Quicker than a distance, for many points."""
        if self.is_convex:
            return np.asarray(fence_through(self.fence_m).room_m(points_m).min(-1) >= 0)
        import shapely

        return np.asarray(shapely.contains_xy(self._inner, points_m[..., 0], points_m[..., 1]))

    def breach(self, point_m: ArrayLike) -> str | None:
        """Where a point is, if no UAV may be there."""
        if not self.fence_distance_m(point_m) >= -_ON_THE_LINE_M:
            return "outside the fence"
        if self.zone_distance_m(point_m) < -_ON_THE_LINE_M:
            depths_m = [_depth_m(_polygon(zone_m), point_m) for zone_m in self.no_fly_m]
            return f"in no-fly zone {np.argmax(depths_m)}"
        return None

    def moved_inside(self, points_m: NDArray[np.floating]) -> NDArray[np.floating]:
        """[point, 2] the nearest points that are just clear of every wall."""
        import shapely

        links = shapely.shortest_line(self._inner, shapely.points(points_m[:, :2]))
        return np.asarray(shapely.get_coordinates(links)[::2])

    @cached_property
    def _fence(self) -> Any:
        return _polygon(self.fence_m)

    @cached_property
    def _zones(self) -> Any:
        import shapely

        return shapely.union_all([_polygon(zone_m) for zone_m in self.no_fly_m])

    @cached_property
    def _inner(self) -> Any:
        return self.free.buffer(-_JUST_INSIDE_M, join_style="mitre")

    @property
    def is_empty(self) -> bool:
        return not self.is_convex and self._inner.is_empty


_geofence = lru_cache(maxsize=16)(Geofence)


def geofence_of(scenario: Scenario) -> Geofence:
    return _geofence(scenario.fence_m, scenario.safety.no_fly_m)


def check_airspace(scenario: Scenario) -> None:
    """Raise a ValueError if the fence, the zones, the area and the start positions do not fit together."""
    fence_m = np.array(scenario.fence_m)
    if not ((fence_m >= 0) & (fence_m <= scenario.extent_m)).all():
        raise ValueError(
            "safety.fence_m: keep x within [0, {:g}] and y within [0, {:g}]".format(*scenario.extent_m)
        )
    if (corners := len(fence_m) + sum(map(len, scenario.safety.no_fly_m))) > MAX_ALL_CORNERS:
        raise ValueError(
            f"safety.no_fly_m: the zones and the fence have {corners} corners, and the limit is "
            f"{MAX_ALL_CORNERS}; draw them more simply"
        )
    geofence = geofence_of(scenario)
    if geofence.is_empty:
        raise ValueError("safety.no_fly_m: the zones leave no room inside the fence; make them smaller")
    for index, position_m in enumerate(scenario.uavs.start_m or ()):
        if geofence.fence_distance_m(position_m) < -_ON_THE_LINE_M:
            raise ValueError(f"uavs.start_m[{index}]: is outside safety.fence_m; move it in")
        if breach := geofence.breach(position_m):
            raise ValueError(f"uavs.start_m[{index}]: is {breach}; move it out")


def simple_polygon(corners_m: Corners) -> Corners:
    """The corners, each once, or a ValueError if they enclose no single area."""
    # Mapping tools close a polygon with its first corner, and a double click repeats one.
    following_m = (*corners_m[1:], corners_m[0])
    corners_m = tuple(corner for corner, after in zip(corners_m, following_m, strict=True) if corner != after)
    if len(set(corners_m)) < max(len(corners_m), 3):
        raise ValueError("give three or more corners, each once")
    if not _is_convex(corners_m):
        polygon = _polygon(corners_m)
        if not polygon.is_valid or polygon.buffer(-_THINNEST_M).is_empty:
            raise ValueError("its sides cross or overlap; give the corners in order; it need not be convex")
    return corners_m


def _is_convex(corners_m: Corners) -> bool:
    fence, points_m = fence_through(corners_m), np.array(corners_m)
    return bool(
        fence.room_m(points_m).min() >= -_ON_THE_LINE_M
        and fence.room_m(points_m.mean(0)).min() >= _THINNEST_M
    )


def _outline_distance_m(corners_m: Corners, points_m: NDArray[np.floating]) -> NDArray[np.floating]:
    start_m = np.array(corners_m, float)
    along_m, offset_m = np.roll(start_m, -1, axis=0) - start_m, points_m[:, None] - start_m
    part = ((offset_m * along_m).sum(-1) / (along_m**2).sum(-1)).clip(0, 1)
    return np.asarray(np.linalg.norm(offset_m - part[..., None] * along_m, axis=-1).min(-1))


def _polygon(corners_m: Corners) -> Any:
    import shapely

    return shapely.Polygon(corners_m)


def _depth_m(area: Any, points_m: ArrayLike) -> NDArray[np.floating]:
    """How far inside a shapely area the points are."""
    import shapely

    points = shapely.points(np.asarray(points_m, float)[..., :2])
    with np.errstate(invalid="ignore"):  # A position that is not a number has no distance either.
        return np.asarray(np.where(shapely.covers(area, points), 1, -1) * area.boundary.distance(points))
