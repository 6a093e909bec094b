"""What all our nodes share: checked parameters, quality of service, and the loop that runs them."""

import gc
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.duration import Duration
from rclpy.experimental.events_executor import EventsExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.task import Future

from muav_mec.config.schema import Section, validate
from muav_mec.ros.bringup.signals import StopSignals
from muav_mec.ros.nodes.timers import Timer, fire_due

# Reliable, and kept for late joiners. A message sent before discovery is over still arrives, so no node
# has to wait for its peers. A reader keeps only the newest, since older slots are over.
KEPT = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NEWEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LOSSY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)

_WAKE_S = 0.1  # How soon an idle node notices a signal.
_SOONEST_S = 1e-4  # With no timeout, rclpy 7.1.6 spins and handles nothing.
_FLUSH_S = 0.5

ParametersT = TypeVar("ParametersT", bound=Section)


class NodeError(RuntimeError):
    """The node cannot go on. The message says why."""


class BaseNode(Node, Generic[ParametersT]):
    changeable: tuple[str, ...] = ()  # The other parameters are read-only.

    def __init__(self, name: str, kind: type[ParametersT]) -> None:
        super().__init__(name)
        values = {}
        for key, field in kind.model_fields.items():
            # Typed by `kind` and not by ROS, which would refuse 10 for 10.0.
            about = ParameterDescriptor(
                description=field.description, read_only=key not in self.changeable, dynamic_typing=True
            )
            values[key] = self.declare_parameter(key, field.default, about).value
        self.settings = validate(kind, values, "parameters")
        self.done, self.starts_again, self.keeps_time = False, False, True
        self._failure = ""
        self._steady_timers: list[Timer] = []

    def create_steady_timer(
        self, period_s: float, callback: Callable[[], None], autostart: bool = True
    ) -> Timer:
        self._steady_timers.append(timer := Timer(period_s, callback))
        if autostart:
            timer.start()
        return timer

    def flush(self) -> None:
        """Give subscribers a moment to take the last messages, which vanish with this process."""
        deadline_s = time.monotonic() + _FLUSH_S
        for publisher in self.publishers:
            publisher.wait_for_all_acked(Duration(seconds=max(deadline_s - time.monotonic(), 0)))

    def fail(self, reason: str) -> None:
        """End with a `NodeError`. Raising it in a callback would make the executor print a traceback."""
        self.done, self._failure = True, reason

    def spin(self, stop: StopSignals) -> None:
        """Handle callbacks until the node is done or a signal comes."""
        gc.freeze()  # A full collection would else walk all that was imported, for most of a slot.
        # SingleThreadedExecutor builds its wait set anew, in Python, for each message: a third of a slot.
        with EventsExecutor() as executor:
            executor.add_node(self)
            while not (self.done or stop.received):
                timeout_s = min(max(fire_due(self._steady_timers), _SOONEST_S), _WAKE_S)
                if self.keeps_time:  # A callback may start a timer that is due sooner.
                    executor.spin_once(timeout_s)
                else:  # Staying in the executor for the whole timeout saves a tenth of a slot.
                    executor.spin_until_future_complete(Future(), timeout_s)
        if self._failure:
            raise NodeError(self._failure)
