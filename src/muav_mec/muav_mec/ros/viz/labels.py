"""Finds each label a place where, from the opening view, it covers neither a UAV nor another label."""

import math

import numpy as np

from muav_mec.model.arrays import Array
from muav_mec.ros.viz.layout import Camera, view_axes

LETTER_WIDTH = 0.62  # In heights, for RViz's font.

# Directions from the thing that is named, the most wanted first; then the same, further out.
_WAYS = [(0, 1), (1, 0.3), (-1, 0.3), (1, 1), (-1, 1), (0, -1), (1, -1), (-1, -1)]
_OFFSETS = np.array([np.multiply(way, ring) for ring in range(1, 9) for way in _WAYS])


class LabelPlacer:
    def __init__(self, camera: Camera, clear_m: float) -> None:
        """`clear_m` is kept free around each thing that is named."""
        self._camera, self._clear_m = camera, clear_m
        self._chosen: dict[int, int] = {}

    def place(self, named_m: Array, sizes_m: Array) -> Array:
        """The middles [label, 3] of labels with these widths and heights [label, 2]."""
        scales = self._camera.magnification(named_m)[:, None]
        spots_m = self._camera.on_screen_m(named_m)
        halves_m = scales * sizes_m / 2
        taken_m = np.concatenate([spots_m, np.tile(scales * self._clear_m, 2)], axis=1)  # Middles and halves.
        middles_m = np.empty_like(named_m)
        for label, (spot_m, half_m, scale) in enumerate(zip(spots_m, halves_m, scales, strict=True)):
            offsets_m = _OFFSETS * (half_m + scale * self._clear_m) * 1.02
            apart_m = abs((spot_m + offsets_m)[:, None] - taken_m[:, :2])
            clashes = (apart_m < half_m + taken_m[:, 2:]).all(-1).sum(-1)
            best, last = int(clashes.argmin()), self._chosen.get(label)
            # A label stays in its ring for as long as it can, or it would flicker between two places.
            if last is not None and not clashes[last] and last // len(_WAYS) <= best // len(_WAYS):
                best = last
            self._chosen[label] = best
            taken_m = np.vstack([taken_m, [*(spot_m + offsets_m[best]), *half_m]])
            middles_m[label] = self._in_the_air(named_m[label], offsets_m[best] / scale, sizes_m[label, 1])
        return middles_m

    def _in_the_air(self, named_m: Array, offset_m: Array, height_m: float) -> Array:
        middle_m: Array = named_m + offset_m @ view_axes(self._camera.pitch)[:2]
        # One that would be in the ground comes towards the camera, which does not move it on the screen.
        eye_m = self._camera.focus_m + self._camera.distance_m * view_axes(self._camera.pitch)[2]
        share = max(height_m - middle_m[2], 0) / math.fabs(eye_m[2] - middle_m[2])
        raised_m: Array = middle_m + share * (eye_m - middle_m)
        return raised_m
