"""The nodes that take part in slots: a lifecycle, diagnostics, and the scenario's faults."""

import contextlib
import sched
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from lifecycle_msgs.srv import ChangeState
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNodeMixin, LifecycleState, TransitionCallbackReturn

from muav_mec.ros.bringup.isolation import is_local
from muav_mec.ros.bringup.network import addresses
from muav_mec.ros.bringup.parameters import RunParameters
from muav_mec.ros.bringup.signals import StopSignals
from muav_mec.ros.nodes.base import KEPT, LOSSY, NEWEST, BaseNode
from muav_mec.ros.nodes.scheduling import favour_throughput, is_crowded
from muav_mec.ros.protocol import topics
from muav_mec.ros.protocol.fault_injection import Cause, FaultInjector


class Health(NamedTuple):
    metrics: Mapping[str, object]
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()


class ManagedNode[ParametersT: RunParameters](LifecycleNodeMixin, BaseNode[ParametersT]):
    """Everything is loaded and checked at the start. Only an active node takes part in slots."""

    def __init__(self, name: str, kind: type[ParametersT]) -> None:
        self.addresses = addresses()  # Before DDS looks for them.
        BaseNode.__init__(self, name, kind)
        LifecycleNodeMixin.__init__(self)
        self.config = self.settings.config()
        self.scenario, self.is_active = self.config.scenario, False
        self.has_radio = True  # Only a rehearsal turns it off.
        self.fault_injector = FaultInjector(
            self.config.faults, self.scenario.slot_s, f"{self.settings.seed} {self._title}"
        )
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, KEPT)
        self._trouble = ""
        self._delayed = sched.scheduler(delayfunc=lambda _: None)
        self._delay_timer = self.create_steady_timer(1.0, self._run_delayed, autostart=False)
        self._put_off: dict[str, Callable[[], None]] = {}
        self.create_steady_timer(1.0, self._report_health)
        if self.config.fleet and not is_local():
            self.create_steady_timer(1.0, self._watch_network)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = _refusing_the_impossible(service.callback)

    def subscribe(
        self, message_type: Any, topic: str, callback: Callable[[Any], None], *cut_by: Cause
    ) -> None:
        """Subscribes to a topic of the slots. The scheduled faults in `cut_by` interrupt it."""

        def deliver(message: Any) -> None:
            if not (self.is_active and self.has_radio):
                # A simulation may wait for us without repeating the slot, so keep the message until we are
                # active. In a flight it would be stale by then.
                if not self.config.fleet:
                    self._put_off[topic] = partial(deliver, message)
            elif not self.config.faults:
                callback(message)
            else:
                arriving, delay_s = self.fault_injector.deliveries(message, cut_by)
                for each in arriving:
                    self._after(delay_s, partial(callback, each))

        # Between computers, DDS would repair a loss seconds later and hold back newer slots until then.
        self.create_subscription(message_type, topic, deliver, LOSSY if self.config.fleet else NEWEST)

    @property
    def may_rejoin(self) -> bool:
        """Whether nothing would be lost if the node started again."""
        return True

    def health(self) -> Health:
        raise NotImplementedError

    def spin(self, stop: StopSignals) -> None:
        is_paced = self.settings.pacing == "real_time"
        if not self.config.fleet and (not is_paced or is_crowded(self.scenario.uavs.count)):
            favour_throughput()
        if self.settings.start == "active":
            self.trigger_configure()
            self.trigger_activate()
        super().spin(stop)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.is_active = True
        while self._put_off:
            self._put_off.popitem()[1]()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.is_active = False
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.is_active, self.done = False, True
        return TransitionCallbackReturn.SUCCESS

    def _watch_network(self) -> None:
        if self.may_rejoin and (new := addresses() - self.addresses):
            self.get_logger().info(f"starts again, to use the new address {min(new)}")
            self.done = self.starts_again = True

    def _after(self, delay_s: float, callback: Callable[[], None]) -> None:
        self._delayed.enter(delay_s, 0, callback)
        self._run_delayed()

    def _run_delayed(self) -> None:
        if (next_s := self._delayed.run(blocking=False)) is None:
            self._delay_timer.stop()
        else:
            self._delay_timer.start(next_s)

    @property
    def _title(self) -> str:
        return str(self.get_fully_qualified_name())

    def _report_health(self) -> None:
        metrics, warnings, errors = self.health()
        warnings = warnings if self.is_active else ("not active",)
        trouble = "; ".join((*errors, *warnings))
        if trouble != self._trouble:
            self.get_logger().info(trouble or "all is well again")
            self._trouble = trouble
        level = (
            DiagnosticStatus.ERROR if errors else DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK
        )
        values = [
            KeyValue(key=key, value=f"{value:.4g}" if isinstance(value, float) else str(value))
            for key, value in metrics.items()
        ]
        report = DiagnosticArray(
            status=[DiagnosticStatus(level=level, name=self._title, message=trouble or "ok", values=values)]
        )
        report.header.stamp = self.get_clock().now().to_msg()
        if self.has_radio:
            self._diagnostics.publish(report)


def _refusing_the_impossible(change_state: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """rclpy raises on a transition that the state does not have, which would end a node in flight."""

    def callback(request: Any, response: Any) -> Any:
        with contextlib.suppress(rclpy_implementation.RCLError):
            change_state(request, response)
        return response

    return callback
