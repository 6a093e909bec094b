"""What the UAVs and the ground server share: each runs one half of the same policy."""

import statistics
from collections import deque

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter

from muav_mec.errors import InputError
from muav_mec.ros.bringup.parameters import PolicyParameters
from muav_mec.ros.bringup.signals import StopSignals
from muav_mec.ros.nodes.lifecycle import ManagedNode
from muav_mec.ros.protocol.convert import KnownWorld
from muav_mec.ros.protocol.synchroniser import SlotSynchroniser

MAX_MISSED_SLOTS = 3  # After so many, the server stops waiting for a UAV, and a UAV for the server.
_TIMED_SLOTS = 250


class PolicyNode[ParametersT: PolicyParameters](ManagedNode[ParametersT]):
    changeable = ("policy",)

    def __init__(self, name: str, kind: type[ParametersT]) -> None:
        super().__init__(name, kind)
        self._policy_name = self.settings.policy or self.config.policy
        self.policy = self.config.load_policy(self._policy_name)
        self.world = KnownWorld(self.scenario.uavs.count, self.scenario.devices.count, self.scenario.slots)
        self.dropped = 0  # Beside those that the synchronisers count.
        self.decisions_s: deque[float] = deque(maxlen=_TIMED_SLOTS)
        self._synchronisers: list[SlotSynchroniser] = []
        self.add_on_set_parameters_callback(self._on_parameters)

    def add_synchroniser(self, *senders: str | int, follows: bool) -> SlotSynchroniser:
        self._synchronisers.append(SlotSynchroniser(self.scenario, self.settings.run, senders, follows))
        return self._synchronisers[-1]

    def metrics(self) -> dict[str, object]:
        return {
            "policy": self._policy_name,
            "decision_p50_s": statistics.median(self.decisions_s or [0.0]),
            "decision_max_s": max(self.decisions_s, default=0.0),
            "dropped_messages": self._dropped,
        }

    def spin(self, stop: StopSignals) -> None:
        super().spin(stop)
        if self._dropped:
            self.get_logger().info(
                f"dropped {self._dropped} messages: late, repeated, malformed or of another run"
            )

    @property
    def _dropped(self) -> int:
        return self.dropped + sum(synchroniser.dropped for synchroniser in self._synchronisers)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name == "policy":
                    self._swap(str(parameter.value))
        except InputError as error:
            self.get_logger().warning(f"keeps {self._policy_name}: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _swap(self, name: str) -> None:
        if not (name.isidentifier() or (name.endswith(".onnx") and ":" not in name)):
            raise InputError(f"{name}: a swap runs no Python code; give a policy's name or a file NAME.onnx")
        policy = self.config.load_policy(name)
        if policy.mapping != self.policy.mapping:
            raise InputError(
                f"{name}: has the {policy.mapping} action mapping, and the fleet flies on "
                f"{self.policy.mapping}; start all nodes again to change that"
            )
        self.policy, self._policy_name = policy, name
        self.get_logger().info(f"now flies {name}")
