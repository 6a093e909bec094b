"""RViz markers from arrays, with ids that stay the same from one picture to the next."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Vector3
from numpy.typing import ArrayLike
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from muav_mec.model.arrays import Array
from muav_mec.ros.protocol.convert import to_xyz

Colour = Sequence[float] | Array  # Red, green, blue and, unless opaque, alpha.

# RViz 2 takes the width of a space from scale.x. Left at zero, it suits letters 1 m high whatever ours are.
_SPACE_WIDTH = 0.55


class MarkerBuilder:
    """Markers are numbered in the order drawn within a layer, so every picture must draw the same shapes."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._drawn: Counter[str] = Counter()
        self.markers: list[Marker] = []

    def solid(self, layer: str, shape: int, centre_m: ArrayLike, size_m: ArrayLike, colour: Colour) -> Marker:
        marker = Marker(
            header=self._header,
            ns=layer,
            id=self._drawn[layer],
            type=shape,
            scale=to_xyz(Vector3, size_m),
            color=_rgba(colour),
        )
        marker.pose.position = to_xyz(Point, centre_m)
        self._drawn[layer] += 1
        self.markers.append(marker)
        return marker

    def text(self, layer: str, words: str, centre_m: ArrayLike, height_m: float, colour: Colour) -> None:
        size_m = (_SPACE_WIDTH * height_m, 0, height_m)
        marker = self.solid(layer, Marker.TEXT_VIEW_FACING, centre_m, size_m, colour)
        marker.text = re.sub(r"[^ -~]", "?", words)  # RViz's font has no other letters.
        if not words:
            marker.action = Marker.DELETE

    def lines(self, layer: str, ends_m: ArrayLike, width_m: float, colour: Colour) -> None:
        """Segments [..., 2, 3]."""
        self._list(layer, Marker.LINE_LIST, ends_m, (width_m, 0, 0), colour)

    def path(self, layer: str, points_m: ArrayLike, width_m: float, colour: Colour) -> None:
        self._list(layer, Marker.LINE_STRIP, points_m, (width_m, 0, 0), colour)

    def triangles(self, layer: str, corners_m: ArrayLike, colour: Colour) -> None:
        """[..., 3, 3], each counter-clockwise as seen from the side that shows."""
        self._list(layer, Marker.TRIANGLE_LIST, corners_m, (1, 1, 1), colour)

    def dots(self, layer: str, centres_m: ArrayLike, size_m: float, colours: Array) -> None:
        marker = self._list(layer, Marker.SPHERE_LIST, centres_m, (size_m,) * 3, (1, 1, 1))
        marker.colors = [_rgba(colour) for colour in colours]

    def _list(self, layer: str, shape: int, points_m: ArrayLike, size_m: ArrayLike, colour: Colour) -> Marker:
        marker = self.solid(layer, shape, (0, 0, 0), size_m, colour)
        marker.points = [to_xyz(Point, point) for point in np.asarray(points_m).reshape(-1, 3)]
        if not marker.points:  # Takes away what the last picture had here.
            marker.action = Marker.DELETE
        return marker


def _rgba(colour: Colour) -> ColorRGBA:
    red, green, blue, alpha = (*map(float, colour), 1.0)[:4]
    return ColorRGBA(r=red, g=green, b=blue, a=alpha)
