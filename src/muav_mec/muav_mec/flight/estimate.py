"""How far to trust an autopilot's position and its battery gauge."""

import math

import numpy as np

from muav_mec.model.arrays import Array

_JUMP_M = 3.0  # Between two fixes, beyond what the vehicle has flown. A receiver's noise is a tenth of it.
_LONGEST_GAP_S = 1.5
_FOLLOWS_WITHIN_S = 15.0  # A fix that jumps back leaves the estimate wrong for up to so long.
_GLITCH_M = 5.0  # The least doubt while the autopilot reports a glitch.
# A lithium-polymer cell's voltage at rest, and its charge. Li-ion cells hold more than this says.
_CELL_V, _CELL_SHARE = (3.3, 3.7, 3.8, 3.85, 3.95, 4.1, 4.2), (0, 0.15, 0.4, 0.55, 0.7, 0.9, 1)
_FULLEST_CELL_V = 4.25
_MOST_GUESSED_CELLS = 6  # A larger pack that is half empty has the voltage of a full one with a cell less.
_GAUGE_TOLERANCE = 0.1


class PositionDoubt:
    """An autopilot follows a satellite fix that has jumped within seconds, and then calls all well again.

    So the jumps are summed here, and the doubt lasts until the fix jumps back or the vehicle is disarmed.
    """

    def __init__(self) -> None:
        self.is_glitching = False
        self._jumped_m, self._accuracy_m = np.zeros(2), 0.0
        self._earlier_m, self._earlier_until_s = 0.0, -math.inf
        self._fix: tuple[float, Array] | None = None

    def add_fix(self, fix_s: float, level_m: Array, accuracy_m: float, velocity_mps: Array) -> None:
        """`fix_s` is on the autopilot's clock."""
        if self._fix and 0 < (gap_s := fix_s - self._fix[0]) < _LONGEST_GAP_S:
            jump_m = level_m - self._fix[1] - velocity_mps[:2] * gap_s
            if math.hypot(*jump_m) > _JUMP_M + math.hypot(*velocity_mps[:2]) * gap_s / 2:
                self._earlier_m = max(self._earlier_m, math.hypot(*self._jumped_m))
                self._earlier_until_s = fix_s + _FOLLOWS_WITHIN_S
                self._jumped_m += jump_m
        self._earlier_m *= fix_s < self._earlier_until_s
        self._fix, self._accuracy_m = (fix_s, level_m), accuracy_m

    def forget_jumps(self) -> None:
        self._jumped_m[:] = self._earlier_m = 0

    def beyond_m(self, budget_m: float) -> float:
        """How much further than `budget_m` the position may be off."""
        jumped_m = max(math.hypot(*self._jumped_m), self._earlier_m)
        return max(
            jumped_m * (jumped_m > _JUMP_M), _GLITCH_M * self.is_glitching, self._accuracy_m - budget_m
        )


def guess_cells(voltage_v: float) -> int | None:
    cells = math.ceil(voltage_v / _FULLEST_CELL_V)
    return cells if 0 < cells <= _MOST_GUESSED_CELLS else None


def overstated_share(reported_share: float, resting_v: float, cells: int) -> float:
    """What a gauge shows beyond the charge that the pack's voltage allows."""
    excess = reported_share - float(np.interp(resting_v / cells, _CELL_V, _CELL_SHARE))
    return excess if excess > _GAUGE_TOLERANCE else 0.0
