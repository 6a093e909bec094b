"""From a site's coordinates, in metres or in degrees (WGS 84), to metres east and north."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from muav_mec.config.layout import Place as Place

MAX_REACH_M = 100e3  # From a frame's middle. The projection is true to 1 in 8,000 there.


def east_north_m(
    origin: Place, latitude_deg: ArrayLike, longitude_deg: ArrayLike
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """On the plane that touches the ellipsoid at `origin`; within 50 km, lengths are true to 1 in 30,000."""
    east_m, north_m, _ = _east_north_up_m(origin, latitude_deg, longitude_deg)
    return east_m, north_m


def _east_north_up_m(
    origin: Place, latitude_deg: ArrayLike, longitude_deg: ArrayLike
) -> tuple[NDArray[np.floating], ...]:
    import pymap3d  # Only sites in degrees pay for loading it.

    return tuple(
        pymap3d.geodetic2enu(latitude_deg, longitude_deg, 0, origin.latitude_deg, origin.longitude_deg, 0)
    )


class Frame(NamedTuple):
    """The coordinates in which a file gives its points [point, 2]: x and y, or latitude and longitude."""

    middle: tuple[float, float]
    in_degrees: bool
    name: str  # What messages call the middle.

    @property
    def origin(self) -> Place | None:
        return Place(latitude_deg=self.middle[0], longitude_deg=self.middle[1]) if self.in_degrees else None

    def to_metres(self, points: NDArray[np.floating]) -> NDArray[np.floating]:
        """Degrees become metres east and north of the middle; metres stay as they are."""
        return np.column_stack(east_north_m(self.origin, *points.T)) if self.origin else points

    def outlier(self, points: NDArray[np.floating]) -> tuple[int, str] | None:
        """The first point that is too far from the middle, and why."""
        if self.in_degrees and (fault := _off_the_globe(points)):
            return fault
        for index in np.flatnonzero((distance_m := self._distance_m(points)) > MAX_REACH_M)[:1]:
            axes = "latitude and longitude" if self.in_degrees else "x and y"
            if self._distance_m(points[index, None, ::-1])[0] <= MAX_REACH_M:
                return index, f"{axes} seem swapped, compared with {self.name}; exchange them"
            return index, (
                "({:.10g}, {:.10g}) ".format(*points[index]) + f"is {distance_m[index] / 1000:.6g} km from "
                f"{self.name}, and the limit is {MAX_REACH_M / 1000:g} km; correct or remove it"
            )
        return None

    def _distance_m(self, points: NDArray[np.floating]) -> NDArray[np.floating]:
        # In three dimensions: on the plane, the far side of the Earth would seem near.
        offset_m = _east_north_up_m(self.origin, *points.T) if self.origin else (points - self.middle).T
        return np.atleast_1d(np.linalg.norm(offset_m, axis=0)).round(-3)


def _off_the_globe(points: NDArray[np.floating]) -> tuple[int, str] | None:
    for index in np.flatnonzero((abs(points) > (90, 180)).any(1))[:1]:
        latitude, longitude = points[index]
        if abs(latitude) <= 180 and abs(longitude) <= 90:
            return (
                index,
                f"latitude {latitude:g} is past 90, so latitude and longitude seem swapped; exchange them",
            )
        return index, f"({latitude:g}, {longitude:g}) is not on Earth; give degrees within ±90 and ±180"
    return None
