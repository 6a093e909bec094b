"""The operator's orders to a flying fleet, each as service calls to the nodes that it concerns."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from muav_mec_msgs.srv import ClearPeer, Command
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from muav_mec.flight.orders import Word
from muav_mec.ros.bringup.permissions import OPERATOR
from muav_mec.ros.nodes.base import ALL_REPORTS, STALE_REPORT_S
from muav_mec.ros.protocol import topics

_REPEAT_S = 0.4
_SPIN_S = 0.05


class Answer(NamedTuple):
    who: str
    success: bool
    text: str


class Report(NamedTuple):
    is_ok: bool
    message: str
    values: Mapping[str, str]
    heard_s: float


class _Errand:
    """An order to one UAV. It is repeated until that UAV tells how it ended."""

    def __init__(self, client: Any, word: Word, number: int) -> None:
        self._client, self._request = client, Command.Request(word=word.value, number=number)
        self._calls: list[Any] = []
        self._sent_s, self.heard_s = -math.inf, time.monotonic()
        self.response: Any = None

    @property
    def is_finished(self) -> bool:
        return bool(self.response and self.response.finished)

    def poll(self) -> None:
        now_s = time.monotonic()
        for call in [call for call in self._calls if call.done()]:
            self._calls.remove(call)
            if not self.is_finished:
                self.response, self.heard_s, self._request.repeat = call.result(), now_s, True
        if not self.is_finished and now_s - self._sent_s > _REPEAT_S and self._client.service_is_ready():
            self._sent_s = now_s
            self._calls.append(self._client.call_async(self._request))


class Operator:
    def __init__(
        self, node: Node, executor: SingleThreadedExecutor, uavs: Sequence[int], patience_s: float
    ) -> None:
        self._node, self._executor, self._patience_s = node, executor, patience_s
        self.names = [topics.uav_name(uav) for uav in uavs]
        self.reports: dict[str, Report] = {}
        self._clients: dict[str, Any] = {}
        node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, ALL_REPORTS)

    def order(
        self,
        word: Word,
        names: Sequence[str],
        on_progress: Callable[[str, str], None],
        until: Callable[[], bool] = lambda: False,
    ) -> Iterator[Answer]:
        """Waits for each UAV for as long as it answers that it is still carrying out the order."""
        number, told = time.time_ns(), dict[str, str]()
        errands = {
            name: _Errand(self._client(Command, f"{name}/{topics.COMMAND}"), word, number) for name in names
        }
        waiting = dict(errands)
        while waiting and not until():
            self.spin_once()
            for name, errand in list(waiting.items()):
                errand.poll()
                if errand.is_finished or time.monotonic() - errand.heard_s > self._patience_s:
                    del waiting[name]
                elif errand.response and told.get(name) != errand.response.message:
                    told[name] = errand.response.message
                    on_progress(name, told[name])
        for name, errand in errands.items():
            if errand.is_finished:
                yield Answer(name, errand.response.success, errand.response.message)
            else:
                last = f"; it was last {told[name]}" if name in told else ""
                yield Answer(name, False, self._unanswered(name).text + last)

    def clear(self, peer: int) -> Iterator[Answer]:
        others = [name for name in self.names if name != topics.uav_name(peer)]
        return self._call({name: f"{name}/{topics.CLEAR_PEER}" for name in others}, ClearPeer, uav=peer)

    def swap(self, policy: str) -> Iterator[Answer]:
        services = {name: f"{name}/uav/set_parameters" for name in self.names}
        return self._call(
            services, SetParameters, parameters=[Parameter("policy", value=policy).to_parameter_msg()]
        )

    def status(self) -> Iterator[Answer]:
        expected = ["ground_server", *self.names]
        self.spin(self._patience_s, lambda: self.reports.keys() >= set(expected))
        for name in dict.fromkeys([*expected, *self.reports]):
            if report := self.reports.get(name):
                metrics = ", ".join(f"{key} {value}" for key, value in report.values.items())
                yield Answer(name, report.is_ok, f"{report.message} ({metrics})")
            else:
                yield self._unanswered(name)

    def table(self) -> list[list[str]]:
        """What each node last reported."""
        rows = [
            ["node", "east", "north", "up", "m/s", "control", "mode", "battery", "nearest peer", "alarms"]
        ]
        for name in dict.fromkeys([*self.names, "ground_server", *self.reports]):
            _, message, values, heard_s = self.reports.get(name) or Report(False, "never heard", {}, math.inf)
            if (age_s := time.monotonic() - heard_s) > STALE_REPORT_S:
                message = f"NOT HEARD for {age_s:.0f} s; before that: {message}"
            cells = [values.get(key, "") for key in ("x_m", "y_m", "z_m", "speed_mps", "control", "mode")]
            battery = f"{float(values['battery_share']):.0%}" if "battery_share" in values else ""
            nearest = (
                "uav_{nearest_peer} {nearest_peer_m} m".format_map(values) if "nearest_peer" in values else ""
            )
            rows.append([name, *cells, battery, nearest, message])
        return rows

    def spin_once(self) -> None:
        self._executor.spin_once(_SPIN_S)

    def spin(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        end_s = time.monotonic() + seconds
        while not until() and time.monotonic() < end_s:
            self.spin_once()

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        def text(words: str) -> str:  # Control characters must not reach the operator's terminal.
            return "".join(filter(str.isprintable, words))

        for status in report.status:
            if name := topics.member(self._node.get_namespace(), status.name):
                values = {text(item.key): text(item.value) for item in status.values}
                is_ok = status.level == DiagnosticStatus.OK
                self.reports[name] = Report(is_ok, text(status.message), values, time.monotonic())

    def _client(self, kind: Any, service: str) -> Any:
        if service not in self._clients:
            self._clients[service] = self._node.create_client(kind, service)
        return self._clients[service]

    def _call(self, services: Mapping[str, str], kind: Any, **fields: Any) -> Iterator[Answer]:
        """Calls each service as soon as it is found, so that a UAV that is out of reach delays no other."""
        clients = {name: self._client(kind, service) for name, service in services.items()}
        calls: dict[str, Any] = {}

        def all_answered() -> bool:
            for name, client in clients.items():
                if name not in calls and client.service_is_ready():
                    calls[name] = client.call_async(kind.Request(**fields))
            return len(calls) == len(clients) and all(call.done() for call in calls.values())

        self.spin(self._patience_s, all_answered)
        for name in clients:
            if not (name in calls and (response := calls[name].result())):
                yield self._unanswered(name)
            elif kind is SetParameters:
                yield Answer(name, response.results[0].successful, response.results[0].reason or "swapped")
            else:
                yield Answer(name, response.success, response.message)

    def _unanswered(self, name: str) -> Answer:
        return Answer(name, False, f"no answer in {self._patience_s:g} s")


@contextmanager
def operating(uavs: Sequence[int], patience_s: float, namespace: str = "") -> Iterator[Operator]:
    rclpy.init(
        args=["--ros-args", "--enclave", f"/{OPERATOR}"], signal_handler_options=SignalHandlerOptions.NO
    )
    try:
        node, executor = Node(OPERATOR, namespace=topics.absolute(namespace)), SingleThreadedExecutor()
        executor.add_node(node)
        yield Operator(node, executor, uavs, patience_s)
        executor.shutdown()
        node.destroy_node()
    finally:
        rclpy.shutdown()
