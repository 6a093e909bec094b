"""What a UAV does in a slot under either coordination."""

from pathlib import PurePosixPath
from typing import Any, NamedTuple

from muav_mec_msgs import msg
from rclpy.publisher import Publisher

from muav_mec.model.records import State
from muav_mec.policy.proposal import Proposal
from muav_mec.ros.bringup.parameters import UavParameters
from muav_mec.ros.nodes.base import KEPT
from muav_mec.ros.nodes.policy_node import PolicyNode
from muav_mec.ros.nodes.steering import Steering
from muav_mec.ros.protocol import topics


class Inputs(NamedTuple):
    table: msg.DeviceTable
    beacons: msg.Beacons
    channel: msg.Channel
    energy: msg.Energy
    received_s: float  # When the last of them came, on the monotonic clock.


class SlotClient:
    def __init__(self, node: PolicyNode[UavParameters], own: PurePosixPath, steering: Steering) -> None:
        self._node, self._uav, self._steering = node, node.settings.uav_id, steering
        self._commits = node.create_publisher(msg.Offer, str(own / topics.COMMIT), KEPT)
        self._sent: tuple[Publisher, Any] | None = None  # The last message, in case it must be repeated.
        self.missed_slots = self.slots_alone = 0

    def play(self, inputs: Inputs, state: State, proposal: Proposal) -> None:
        raise NotImplementedError

    def warnings(self) -> tuple[str, ...]:
        raise NotImplementedError

    def repeat(self, stamp: msg.SlotStamp) -> None:
        if self._sent and stamp == self._sent[1].stamp:
            self._send(*self._sent)

    def _send(self, publisher: Publisher, message: Any) -> None:
        publisher.publish(message)
        self._sent = publisher, message
