"""A fence and no-fly zones in degrees, from keys or from the geofence of a QGroundControl `.plan`."""

import json
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StrictBool, ValidationError

from muav_mec.config.airspace import MAX_CORNERS, MAX_ZONES, Corners
from muav_mec.config.geodesy import MAX_REACH_M, Frame, latitude_longitude_deg
from muav_mec.config.geofence import simple_polygon
from muav_mec.config.layout import Place
from muav_mec.config.schema import check_format, read_limited
from muav_mec.errors import InputError

MAX_PLAN_BYTES = 10_000_000  # A survey's waypoints are in the same file.

_CIRCLE_CORNERS = 24  # The polygon then differs from the circle by under 1% of the radius.

_Degrees = Sequence[Sequence[float]]  # [corner, 2] latitude and longitude
_Point = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]


class _Part(BaseModel):
    """Unlike our own files, a plan has keys that are of no concern here."""

    model_config = ConfigDict(allow_inf_nan=False)


class _Polygon(_Part):
    inclusion: StrictBool
    polygon: tuple[_Point, ...] = Field(min_length=3, max_length=MAX_CORNERS)


class _Disc(_Part):
    center: _Point
    radius: float = Field(ge=0.1, le=MAX_REACH_M)


class _Circle(_Part):
    inclusion: StrictBool
    circle: _Disc


class _GeoFence(_Part):
    polygons: list[_Polygon] = Field(max_length=MAX_ZONES + 1)
    circles: list[_Circle] = Field(max_length=MAX_ZONES + 1)


class Plan(NamedTuple):
    """Corners are latitude and longitude."""

    fence_deg: Corners | None
    no_fly_deg: tuple[Corners, ...]


def airspace_m(
    frame: Frame,
    fence_deg: _Degrees | None,
    no_fly_deg: Sequence[_Degrees] | None,
    plan_path: Path | None,
    prefix: str = "",
) -> tuple[Corners | None, tuple[Corners, ...]]:
    """The fence and the zones in the frame's metres. `prefix` goes before the keys in errors."""
    in_metres = partial(_polygon_m, frame)
    fence_m = in_metres(fence_deg, f"{prefix}fence_deg") if fence_deg else None
    zones_m = [in_metres(zone, f"{prefix}no_fly_deg[{index}]") for index, zone in enumerate(no_fly_deg or ())]
    if plan_path:
        plan = read_plan(plan_path)
        if plan.fence_deg and fence_m:
            raise InputError(f"{prefix}fence_deg: {plan_path} has a fence too; remove one of the two")
        if plan.fence_deg:
            fence_m = in_metres(plan.fence_deg, f"{plan_path}: fence")
        zones_m += [in_metres(zone, f"{plan_path}: zone {at}") for at, zone in enumerate(plan.no_fly_deg)]
    return fence_m, tuple(zones_m)


def read_plan(path: Path) -> Plan:
    """Its mission and rally points are not read. A UAV must be inside every inclusion area."""
    geofence = _read_geofence(path)
    areas = [(each.inclusion, each.polygon) for each in geofence.polygons]
    areas += [(each.inclusion, _circle_deg(each)) for each in geofence.circles]
    if not areas:
        raise InputError(f"{path}: has no geofence; draw one under Fence in QGroundControl's Plan view")
    fences = [corners for inclusion, corners in areas if inclusion]
    zones = tuple(corners for inclusion, corners in areas if not inclusion)
    return Plan(_overlap_deg(fences, path) if len(fences) > 1 else next(iter(fences), None), zones)


def _read_geofence(path: Path) -> _GeoFence:
    data = read_limited(path, MAX_PLAN_BYTES)
    try:
        plan = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not JSON ({error}); save the plan again from QGroundControl") from None
    if not isinstance(plan, dict) or plan.get("fileType") != "Plan":
        raise InputError(f"{path}: not a QGroundControl plan; its fileType should be 'Plan'")
    check_format(plan.get("version"), [1], f"{path}: a plan of")
    geofence = plan.get("geoFence")
    # QGroundControl itself ignores the geofence of version 1.
    if not isinstance(geofence, dict) or geofence.get("version", 1) == 1:
        raise InputError(f"{path}: has no geofence of version 2; draw one in a current QGroundControl")
    check_format(geofence["version"], [2], f"{path}: a geofence of")
    try:
        return _GeoFence.model_validate(geofence)
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
        raise InputError(f"{path}: geoFence{key}: {first['msg']}") from None


def _polygon_m(frame: Frame, corners_deg: _Degrees, name: str) -> Corners:
    if not 3 <= len(corners_deg) <= MAX_CORNERS:
        raise InputError(f"{name}: give 3 to {MAX_CORNERS} corners, not {len(corners_deg)}")
    points_deg = np.array(corners_deg, float)
    if fault := frame.outlier(points_deg):
        raise InputError(f"{name}[{fault[0]}]: {fault[1]}")
    try:
        return simple_polygon(tuple(map(tuple, frame.to_metres(points_deg).tolist())))
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def _circle_deg(area: _Circle) -> Corners:
    """A fence's polygon lies inside its circle, and a zone's around it."""
    radius_m = area.circle.radius / (1 if area.inclusion else math.cos(math.pi / _CIRCLE_CORNERS))
    turn = np.linspace(0, 2 * math.pi, _CIRCLE_CORNERS, endpoint=False)
    return _degrees(area.circle.center, radius_m * np.cos(turn), radius_m * np.sin(turn))


def _overlap_deg(fences_deg: list[Corners], path: Path) -> Corners:
    import shapely

    frame = Frame(fences_deg[0][0], True, "the first inclusion area")
    overlap = shapely.intersection_all(
        [
            shapely.Polygon(_polygon_m(frame, corners, f"{path}: inclusion area {index}"))
            for index, corners in enumerate(fences_deg)
        ]
    )
    if overlap.geom_type != "Polygon" or overlap.is_empty:
        raise InputError(f"{path}: its inclusion areas do not overlap in one piece; keep one of them")
    return _degrees(frame.middle, *np.array(overlap.exterior.coords[:-1]).T)


def _degrees(middle_deg: tuple[float, float], east_m: Any, north_m: Any) -> Corners:
    origin = Place(latitude_deg=middle_deg[0], longitude_deg=middle_deg[1])
    latitude_deg, longitude_deg = latitude_longitude_deg(origin, east_m, north_m)
    return tuple(zip(latitude_deg.tolist(), longitude_deg.tolist(), strict=True))
