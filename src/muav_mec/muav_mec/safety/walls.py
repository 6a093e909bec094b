"""A concave fence and no-fly zones as arrays for the kernel, with the shortest ways between their corners."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.geometry.polygon import orient

from muav_mec.config.geofence import Geofence
from muav_mec.model.arrays import Array, Doubles2, Doubles3

# How much further from the walls routes keep than the filter demands, and the mitre limit at their corners.
# The first is taken that closes no gap: a UAV that has slipped through one must also find its way back.
_LEEWAYS = ((2.0, 1.5), (2.0, 1.1), (1.0, 1.1), (0.2, 1.02))
_ROUNDING_M = 0.01


class Walls(NamedTuple):
    """Points are vectors whose altitude is zero. What is inside an outline lies to the left of its sides."""

    sides_m: Doubles3  # [side, 2, 3] the outline of where UAVs may be
    lanes_m: Doubles3  # [side, 2, 3] the outline of where routes run
    turns_m: Doubles2  # [turn, 3] the corners of the lanes at which a shortest route may bend
    between_m: Doubles2  # [turn, turn] the length of the shortest route; inf if there is none
    lane_m: float  # From the walls to the lanes.
    passing_m: float  # A UAV heads for the next turn once the line to it keeps this far from the walls.


@lru_cache(maxsize=16)
def walls_of(geofence: Geofence, nearest_m: float) -> Walls:
    """`nearest_m` is how near to a wall the filter lets a UAV go."""
    lanes, leeway_m = _lanes(geofence, nearest_m)
    turns_m = np.concatenate([np.empty((0, 3)), *map(_reflex_corners_m, _rings_m(lanes))])
    return Walls(
        _sides_m(geofence.free),
        _sides_m(lanes),
        turns_m,
        _shortest_routes_m(lanes, turns_m),
        nearest_m + leeway_m,
        nearest_m + leeway_m / 2,
    )


def approaches_m(geofence: Geofence, nearest_m: float, home_m: Array) -> Array:
    """[point, 2, 3] each home [point, 2], just inside, and where a route to it leaves the lanes."""
    inside_m, lanes = geofence.moved_inside(home_m), _lanes(geofence, nearest_m)[0]
    gate_m = inside_m
    if not lanes.is_empty:
        links = shapely.shortest_line(lanes, shapely.points(inside_m))
        in_sight = ~shapely.intersects(geofence.free.boundary, links)
        gate_m = np.where(in_sight[:, None], shapely.get_coordinates(links)[::2], inside_m)
    return np.pad(np.stack([inside_m, gate_m], 1), ((0, 0), (0, 0), (0, 1)))


@lru_cache(maxsize=16)
def _lanes(geofence: Geofence, nearest_m: float) -> tuple[Any, float]:
    """The area in which routes run, and its leeway."""
    choices = [
        (geofence.free.buffer(-nearest_m - leeway_m, join_style="mitre", mitre_limit=limit), leeway_m)
        for leeway_m, limit in _LEEWAYS
    ]
    tightest = shapely.get_parts(choices[-1][0])
    for lanes, leeway_m in choices[:-1]:
        if (
            not lanes.is_empty
            and shapely.get_num_geometries(lanes) <= shapely.intersects(tightest, lanes).sum()
        ):
            return lanes, leeway_m
    return choices[-1]


def _rings_m(area: Any) -> list[Array]:
    parts = [orient(part) for part in shapely.get_parts(area) if not part.is_empty]
    rings = [ring for part in parts for ring in (part.exterior, *part.interiors)]
    return [np.pad(shapely.get_coordinates(ring)[:-1], ((0, 0), (0, 1))) for ring in rings]


def _sides_m(area: Any) -> Doubles3:
    sides_m = [np.stack([ring_m, np.roll(ring_m, -1, 0)], 1) for ring_m in _rings_m(area)]
    return np.concatenate([np.empty((0, 2, 3)), *sides_m])


def _reflex_corners_m(ring_m: Array) -> Array:
    leftward = np.cross(ring_m - np.roll(ring_m, 1, 0), np.roll(ring_m, -1, 0) - ring_m)[:, 2]
    return np.asarray(ring_m[leftward < 0])


def _shortest_routes_m(lanes: Any, turns_m: Array) -> Doubles2:
    """Floyd and Warshall's algorithm on the visibility graph."""
    room = lanes.buffer(_ROUNDING_M, join_style="mitre")
    shapely.prepare(room)
    first, second = np.triu_indices(len(turns_m), 1)
    lines = shapely.linestrings(np.stack([turns_m[first, :2], turns_m[second, :2]], 1))
    between_m = np.zeros((len(turns_m), len(turns_m)))
    between_m[first, second] = np.where(shapely.covers(room, lines), shapely.length(lines), np.inf)
    between_m += between_m.T
    for via in range(len(turns_m)):
        np.minimum(between_m, between_m[:, via, None] + between_m[via], out=between_m)
    return between_m
