"""From latitude and longitude (WGS 84) to the model's metres east and north."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from muav_mec.config.schema import Section


class Place(Section):
    latitude_deg: float = Field(ge=-90, le=90)
    longitude_deg: float = Field(ge=-180, le=180)


def east_north_m(
    origin: Place, latitude_deg: ArrayLike, longitude_deg: ArrayLike
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """On the plane that touches the ellipsoid at `origin`; within 50 km, lengths are true to 1 in 30,000."""
    import pymap3d  # Only sites in degrees pay for loading it.

    east_m, north_m, _ = pymap3d.geodetic2enu(
        latitude_deg, longitude_deg, 0, origin.latitude_deg, origin.longitude_deg, 0
    )
    return east_m, north_m


def chord_m(origin: Place, latitude_deg: ArrayLike, longitude_deg: ArrayLike) -> NDArray[np.floating]:
    """The straight distance. On the plane, the far side of the Earth would seem near."""
    import pymap3d

    offset_m = pymap3d.geodetic2enu(
        latitude_deg, longitude_deg, 0, origin.latitude_deg, origin.longitude_deg, 0
    )
    return np.linalg.norm(offset_m, axis=0).reshape(np.shape(latitude_deg))
