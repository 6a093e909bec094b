"""From the model's metres, which start at the area's corner, back to the site's own coordinates."""

import numpy as np

from muav_mec.config.geodesy import latitude_longitude_deg
from muav_mec.config.layout import Place
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array


def origin_of(scenario: Scenario) -> Place | None:
    """None unless the site was given in degrees, or with a coordinate system."""
    points = scenario.devices.layout.points
    return points.origin if points else None


def corner_m(scenario: Scenario) -> Array:
    points = scenario.devices.layout.points
    return np.array(points.corner_m if points else (0.0, 0.0))


def longitude_latitude_deg(scenario: Scenario, position_m: Array) -> Array:
    """[..., 2] from [..., 2]. Longitudes run on past 180, so that a site on the antimeridian stays whole."""
    origin = origin_of(scenario)
    assert origin
    east_m, north_m = np.moveaxis(position_m + corner_m(scenario), -1, 0)
    latitude_deg, longitude_deg = latitude_longitude_deg(origin, east_m, north_m)
    return np.stack(
        [origin.longitude_deg + wrapped_deg(longitude_deg - origin.longitude_deg), latitude_deg], -1
    )


def wrapped_deg(longitude_deg: Array) -> Array:
    return np.asarray((longitude_deg + 180) % 360 - 180)
