"""What all our nodes share: checked parameters, quality of service, and how they are run."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from muav_mec.config.schema import Section, validate
from muav_mec.ros.bringup.signals import StopSignals
from muav_mec.ros.nodes.loop import Loop
from muav_mec.ros.nodes.timers import Timer

# Reliable, and kept for late joiners. A message sent before discovery is over still arrives, so no node
# has to wait for its peers. A reader keeps only the newest, since older slots are over.
KEPT = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NEWEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LOSSY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# For readers of /diagnostics, on which every node of every fleet reports once a second.
ALL_REPORTS = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
STALE_REPORT_S = 3.0

# ROS arguments for the next node to be made, which come before those of its process.
OWN_ARGUMENTS = ContextVar[list[str] | None]("own_arguments", default=None)

_LOOP = Loop()
_FLUSH_S = 0.5


class NodeError(RuntimeError):
    """The node cannot go on. The message says why."""


class BaseNode[ParametersT: Section](Node):
    changeable: tuple[str, ...] = ()  # The other parameters are read-only.

    def __init__(self, name: str, kind: type[ParametersT]) -> None:
        super().__init__(name, cli_args=OWN_ARGUMENTS.get())
        values = {}
        for key, field in kind.model_fields.items():
            # Typed by `kind` and not by ROS, which would refuse 10 for 10.0.
            about = ParameterDescriptor(
                description=field.description, read_only=key not in self.changeable, dynamic_typing=True
            )
            values[key] = self.declare_parameter(key, field.default, about).value
        self.settings = validate(kind, values, "parameters")
        self.done = self.starts_again = False
        self._failure = ""
        self._host: BaseNode[Any] | None = None
        self._guests: list[BaseNode[Any]] = []

    def create_steady_timer(
        self, period_s: float, callback: Callable[[], None], autostart: bool = True
    ) -> Timer:
        timer = _LOOP.add_timer(period_s, callback)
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

    def join(self, host: "BaseNode[Any]") -> None:
        """Share a process: this node's `spin` then runs `host` too, inside it. A host may join another."""
        self._host, host._guests = host, [*self._guests, self]

    def spin(self, stop: StopSignals) -> None:
        """Handle callbacks until the nodes of this process are done, one has failed or a signal comes."""
        if self._host:
            self._host.spin(stop)
        else:
            nodes = [*self._guests, self]

            def is_over() -> bool:
                return all(node.done for node in nodes) or any(node._failure for node in nodes)

            _LOOP.run(nodes, lambda: bool(stop.received) or is_over())
        if self._failure:
            raise NodeError(self._failure)
