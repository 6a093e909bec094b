"""Between a site's coordinates, in metres or in degrees (WGS 84), and metres east and north."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from muav_mec.config.layout import Place

MAX_REACH_M = 100e3  # From a frame's middle. The projection is true to 1 in 8,000 there.


def east_north_m(
    origin: Place, latitude_deg: ArrayLike, longitude_deg: ArrayLike
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """On the plane that touches the ellipsoid at `origin`; within 50 km, lengths are true to 1 in 30,000."""
    east_m, north_m, _ = _east_north_up_m(origin, latitude_deg, longitude_deg)
    return east_m, north_m


def latitude_longitude_deg(
    origin: Place, east_m: ArrayLike, north_m: ArrayLike
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """The inverse of `east_north_m`."""
    import pymap3d

    # The ground curves away under the plane. Ignoring that would put a point 12 m off at 100 km.
    up_m = np.zeros(np.shape(east_m))
    for _ in range(2):
        latitude_deg, longitude_deg, height_m = pymap3d.enu2geodetic(
            east_m, north_m, up_m, origin.latitude_deg, origin.longitude_deg, 0
        )
        up_m = up_m - height_m
    return latitude_deg, longitude_deg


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

    def strays(self, points: NDArray[np.floating]) -> NDArray[np.intp]:
        """The indices of the points that are too far from the middle."""
        if not self.in_degrees:
            return np.flatnonzero(self._distance_m(points) > MAX_REACH_M)
        valid = on_the_globe(points)
        return np.flatnonzero(~valid | (self._distance_m(points * valid[:, None]) > MAX_REACH_M))

    def why(self, stray: NDArray[np.floating]) -> str:
        if self.in_degrees and not on_the_globe(stray):
            if on_the_globe(stray[::-1]):
                return (
                    f"latitude {stray[0]:g} is past 90, so latitude and longitude seem swapped; exchange them"
                )
            return "({:g}, {:g}) is not on Earth; give degrees within ±90 and ±180".format(*stray)
        if not len(self.strays(stray[None, ::-1])):
            axes = "latitude and longitude" if self.in_degrees else "x and y"
            return f"{axes} seem swapped, compared with {self.name}; exchange them"
        return (
            "({:.10g}, {:.10g}) ".format(*stray)
            + f"is {self._distance_m(stray[None])[0] / 1000:.6g} km from "
            f"{self.name}, and the limit is {MAX_REACH_M / 1000:g} km; correct or remove it"
        )

    def outlier(self, points: NDArray[np.floating]) -> tuple[int, str] | None:
        """The first stray point, and why it is one."""
        return next(((int(index), self.why(points[index])) for index in self.strays(points)), None)

    def _distance_m(self, points: NDArray[np.floating]) -> NDArray[np.floating]:
        # In three dimensions: on the plane, the far side of the Earth would seem near.
        offset_m = _east_north_up_m(self.origin, *points.T) if self.origin else (points - self.middle).T
        return np.atleast_1d(np.linalg.norm(offset_m, axis=0)).round(-3)


def on_the_globe(points: NDArray[np.floating]) -> NDArray[np.bool_]:
    """[...] of latitudes and longitudes [..., 2]."""
    return np.asarray((abs(points) <= (90, 180)).all(-1))
