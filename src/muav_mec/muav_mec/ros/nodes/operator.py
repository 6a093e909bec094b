"""The operator's words to a flying fleet, each as a service call to the nodes that it concerns."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from muav_mec_msgs.srv import ClearPeer
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import SetBool

from muav_mec.ros.bringup.permissions import OPERATOR
from muav_mec.ros.nodes.base import LOSSY
from muav_mec.ros.protocol import topics


class Answer(NamedTuple):
    who: str
    success: bool
    text: str


class Operator:
    def __init__(self, node: Node, uavs: list[int], patience_s: float) -> None:
        self._node, self._names, self._patience_s = node, [topics.uav_name(uav) for uav in uavs], patience_s

    def steer(self, on: bool) -> Iterator[Answer]:
        return self._call({name: f"{name}/{topics.STEER}" for name in self._names}, SetBool, data=on)

    def clear(self, peer: int) -> Iterator[Answer]:
        others = [name for name in self._names if name != topics.uav_name(peer)]
        return self._call({name: f"{name}/{topics.CLEAR_PEER}" for name in others}, ClearPeer, uav=peer)

    def swap(self, policy: str) -> Iterator[Answer]:
        services = {name: f"{name}/uav/set_parameters" for name in self._names}
        return self._call(
            services, SetParameters, parameters=[Parameter("policy", value=policy).to_parameter_msg()]
        )

    def status(self) -> Iterator[Answer]:
        heard: dict[str, Any] = {}

        def note(report: DiagnosticArray) -> None:
            heard.update({status.name.strip("/").removesuffix("/uav"): status for status in report.status})

        lossy = rclpy.qos.QoSProfile(depth=200, reliability=LOSSY.reliability)
        self._node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, note, lossy)
        expected = ["ground_server", *self._names]
        self._spin(lambda: heard.keys() >= set(expected))
        for name in dict.fromkeys([*expected, *heard]):
            if status := heard.get(name):
                metrics = ", ".join(f"{item.key} {item.value}" for item in status.values)
                yield Answer(name, status.level == DiagnosticStatus.OK, f"{status.message} ({metrics})")
            else:
                yield self._unanswered(name)

    def _call(self, services: Mapping[str, str], kind: Any, **fields: Any) -> Iterator[Answer]:
        """Each as soon as it is found, so that a UAV that is out of reach delays no other."""
        clients = {name: self._node.create_client(kind, service) for name, service in services.items()}
        calls: dict[str, Any] = {}

        def all_answered() -> bool:
            for name, client in clients.items():
                if name not in calls and client.service_is_ready():
                    calls[name] = client.call_async(kind.Request(**fields))
            return len(calls) == len(clients) and all(call.done() for call in calls.values())

        self._spin(all_answered)
        for name in clients:
            if not (name in calls and (response := calls[name].result())):
                yield self._unanswered(name)
            elif kind is SetParameters:
                yield Answer(name, response.results[0].successful, response.results[0].reason or "swapped")
            else:
                yield Answer(name, response.success, response.message)

    def _spin(self, until: Callable[[], bool]) -> None:
        end_s = time.monotonic() + self._patience_s
        while not until() and time.monotonic() < end_s:
            rclpy.spin_once(self._node, timeout_sec=0.02)

    def _unanswered(self, name: str) -> Answer:
        return Answer(name, False, f"no answer in {self._patience_s:g} s")


@contextmanager
def operating(uavs: list[int], patience_s: float) -> Iterator[Operator]:
    rclpy.init(
        args=["--ros-args", "--enclave", f"/{OPERATOR}"], signal_handler_options=SignalHandlerOptions.NO
    )
    try:
        node = Node(OPERATOR)
        yield Operator(node, uavs, patience_s)
        node.destroy_node()
    finally:
        rclpy.shutdown()
