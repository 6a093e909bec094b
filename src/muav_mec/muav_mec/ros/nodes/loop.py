"""The one loop of a process, which handles the callbacks and the timers of all its nodes."""

import gc
import math
import time
from collections.abc import Callable, Sequence

from rclpy.experimental.events_executor import EventsExecutor
from rclpy.node import Node
from rclpy.task import Future

from muav_mec.ros.nodes.timers import Timer, fire_due

_WAKE_S = 0.1  # How soon an idle node notices a signal.
_SOONEST_S = 1e-4  # With no timeout, rclpy 7.1.6 spins and handles nothing.


class Loop:
    def __init__(self) -> None:
        self._timers: list[Timer] = []
        self._alarm, self._wakes_s = Future(), -math.inf

    def add_timer(self, period_s: float, callback: Callable[[], None]) -> Timer:
        self._timers.append(timer := Timer(period_s, callback, self._wake_by))
        return timer

    def run(self, nodes: Sequence[Node], is_over: Callable[[], bool]) -> None:
        gc.freeze()  # A full collection would otherwise walk all that was imported, for most of a slot.
        # SingleThreadedExecutor builds its wait set anew, in Python, for each message: a third of a slot.
        with EventsExecutor() as executor:
            for node in nodes:
                executor.add_node(node)
            while not is_over():
                timeout_s = min(max(fire_due(self._timers), _SOONEST_S), _WAKE_S)
                self._alarm, self._wakes_s = Future(), time.monotonic() + timeout_s
                # Staying in the executor from one message to the next saves a tenth of a slot.
                executor.spin_until_future_complete(self._alarm, timeout_s)
                self._wakes_s = -math.inf

    def _wake_by(self, due_s: float) -> None:
        if due_s < self._wakes_s:
            self._wakes_s = -math.inf
            self._alarm.set_result(None)
