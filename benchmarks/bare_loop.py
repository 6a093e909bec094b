"""A slot's messages, empty and with no work, which is all that ROS 2 itself costs.

ros_loop.py starts one process for each node: bare_loop.py exchange|lease UAVS SLOTS simulator|server|UAV_ID
"""

import sys
import time

import rclpy
from rclpy.experimental.events_executor import EventsExecutor
from std_msgs.msg import Empty

from muav_mec.ros.nodes.base import KEPT, NEWEST
from muav_mec.ros.nodes.scheduling import favour_throughput


class Relay:
    """Publishes on all `outputs` each time that all `inputs` have been heard."""

    def __init__(self, node: rclpy.node.Node, inputs: list[str], outputs: list[str]) -> None:
        self._publishers = [node.create_publisher(Empty, topic, KEPT) for topic in outputs]
        self._inputs, self._heard, self.rounds_s = len(inputs), 0, []
        for topic in inputs:
            node.create_subscription(Empty, topic, self._on_message, NEWEST)

    def publish(self) -> None:
        for publisher in self._publishers:
            publisher.publish(Empty())

    def _on_message(self, _: Empty) -> None:
        self._heard += 1
        if self._heard % self._inputs == 0:
            self.rounds_s.append(time.monotonic())
            self.publish()


def main(coordination: str, uavs: str, slots: str, role: str) -> None:
    def each(topic: str) -> list[str]:
        return [f"uav_{uav}/{topic}" for uav in range(int(uavs))]

    rclpy.init()
    node, own = rclpy.create_node(f"bare_{role}"), f"uav_{role}/"
    if role == "simulator":
        relay = Relay(node, each("commit"), ["tasks", "beacons", *each("channel"), *each("energy"), "clock"])
        relay.publish()
    elif role == "server":
        relay = Relay(node, ["tasks", "beacons", *each("proposal")], each("grant"))
    else:
        answer = "commit" if coordination == "lease" else "proposal"  # Reports and leases are left out.
        relay = Relay(node, ["tasks", "beacons", own + "channel", own + "energy"], [own + answer])
        Relay(node, [own + "grant"], [own + "commit"])
    favour_throughput()
    with EventsExecutor() as executor:
        executor.add_node(node)
        while role != "simulator" or len(relay.rounds_s) < int(slots):
            executor.spin_once(0.1)
    print((len(relay.rounds_s) - 1) / (relay.rounds_s[-1] - relay.rounds_s[0]))


if __name__ == "__main__":
    main(*sys.argv[1:])
