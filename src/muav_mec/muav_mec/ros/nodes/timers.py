"""Timers on the monotonic clock, since /clock stops when the simulator does.

They are not rclpy's: under its events executor, resetting one timer can make another fire twice and then
skip a beat, which closes a slot as soon as it has opened.
"""

import math
import time
from collections.abc import Callable, Sequence


class Timer:
    def __init__(
        self, period_s: float, callback: Callable[[], None], on_start: Callable[[float], None]
    ) -> None:
        """At each start, `on_start` is called with the time at which the timer will be due."""
        self._period_s, self._callback, self._on_start, self.due_s = period_s, callback, on_start, math.inf

    @property
    def is_running(self) -> bool:
        return self.due_s < math.inf

    def start(self, period_s: float | None = None) -> None:
        self._period_s = period_s or self._period_s
        self.due_s = time.monotonic() + self._period_s
        self._on_start(self.due_s)

    def stop(self) -> None:
        self.due_s = math.inf

    def fire_if_due(self) -> None:
        """It keeps its phase, and drops the beats that it has missed."""
        if (late_s := time.monotonic() - self.due_s) >= 0:
            self.due_s += self._period_s * (1 + late_s // self._period_s)
            self._callback()


def fire_due(timers: Sequence[Timer]) -> float:
    """Returns the time until the next is due."""
    for timer in timers:
        timer.fire_if_due()
    return min((timer.due_s for timer in timers), default=math.inf) - time.monotonic()
