"""Where the parts of the picture lie, and the camera that sees them all. It needs no ROS.

Lengths without a unit in their name are in hundredths of the area's longer side, so any area reads the same.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array

PITCH = 0.82  # Of the view that RViz opens with. Every view looks north.
HEADING_TOP, LEGEND_BOTTOM, TEXT_WIDTH = 25.0, -13.0, 108.0

_HALF_HEIGHT = math.tan(math.pi / 8)  # RViz keeps Ogre's vertical field of view, 45 degrees.
_HALF_WIDTH = 1.35 * _HALF_HEIGHT  # What our window leaves beside its panels.
_SIDE_MARGIN = 9.0  # For labels.


def view_axes(pitch: float = PITCH) -> Array:
    """[3, 3]: the screen's right, the screen's up, and the way to the camera."""
    sine, cosine = math.sin(pitch), math.cos(pitch)
    return np.array([(1, 0, 0), (0, sine, cosine), (0, -cosine, sine)])


class Camera(NamedTuple):
    focus_m: Array
    distance_m: float
    pitch: float

    def magnification(self, points_m: Array) -> Array:
        """How much larger things look there than at the focus."""
        nearer_m: Array = (points_m - self.focus_m) @ view_axes(self.pitch)[2]
        return self.distance_m / (self.distance_m - nearer_m)

    def on_screen_m(self, points_m: Array) -> Array:
        """[point, 2]: right and up, in the plane of the focus."""
        flat_m: Array = (points_m - self.focus_m) @ view_axes(self.pitch)[:2].T
        return flat_m * self.magnification(points_m)[:, None]


class Layout:
    def __init__(self, scenario: Scenario) -> None:
        self.unit_m = max(scenario.extent_m) / 100
        self.east, self.north = (side_m / self.unit_m for side_m in scenario.extent_m)
        self._ceiling = scenario.uavs.altitude_m[1] / self.unit_m

    def at(self, east: float, north: float, up: float = 0.0) -> Array:
        point_m: Array = np.array([east, north, up], float) * self.unit_m
        return point_m

    def in_heading(self, above: float) -> Array:
        """The middle of a line of text, above all that flies."""
        lift_m: Array = above * self.unit_m * view_axes()[1]
        return self.at(self.east / 2, self.north, self._ceiling) + lift_m

    def in_legend(self, right: float, north: float) -> Array:
        return self.at(self.east / 2 + right, north)

    def camera(self, pitch: float = PITCH) -> Camera:
        """The nearest one that sees the airspace, the heading and the legend."""
        sides = (-_SIDE_MARGIN, self.east + _SIDE_MARGIN), (0, self.north), (0, self._ceiling)
        points_m = [self.at(*corner) for corner in itertools.product(*sides)]
        for right in (-TEXT_WIDTH / 2, TEXT_WIDTH / 2):
            points_m += [
                self.in_heading(HEADING_TOP) + self.at(right, 0),
                self.in_legend(right, LEGEND_BOTTOM),
            ]

        def looking_at(north: float) -> Camera:
            focus_m = self.at(self.east / 2, north)
            right_m, up_m, nearer_m = view_axes(pitch) @ (np.array(points_m) - focus_m).T
            needed_m = nearer_m + np.maximum(abs(right_m) / _HALF_WIDTH, abs(up_m) / _HALF_HEIGHT)
            return Camera(focus_m, float(needed_m.max()), pitch)

        norths = np.linspace(LEGEND_BOTTOM, self.north + self._ceiling + HEADING_TOP, 200)
        return min(map(looking_at, norths), key=lambda camera: camera.distance_m)
