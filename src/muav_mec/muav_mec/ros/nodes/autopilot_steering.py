"""How a UAV's node moves a real vehicle. Only the nodes that have one load this."""

import statistics
import time
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from geometry_msgs.msg import Vector3
from muav_mec_msgs import msg

from muav_mec.flight.dispatcher import Dispatcher
from muav_mec.flight.offboard import SETPOINT_S, SLOT_SHARE
from muav_mec.flight.orders import Reply, Word
from muav_mec.model.arrays import Array
from muav_mec.model.records import State
from muav_mec.ros.bringup.parameters import UavParameters
from muav_mec.ros.nodes.base import KEPT, LOSSY
from muav_mec.ros.nodes.lifecycle import Health
from muav_mec.ros.nodes.policy_node import PolicyNode
from muav_mec.ros.nodes.steering import Steering
from muav_mec.ros.protocol import poses, topics
from muav_mec.ros.protocol.validation import is_valid

_POSE_S = 1.5 * SETPOINT_S  # A pose goes to every peer, so it is sent only with every second setpoint.


class AutopilotSteering(Steering):
    """The velocity in a grant is never flown: only the policy on this computer steers."""

    def __init__(self, node: PolicyNode[UavParameters], own: PurePosixPath) -> None:
        super().__init__(node, own)
        fleet = node.config.fleet
        assert fleet is not None
        self._dispatcher = Dispatcher(fleet, self._uav, Path(node.settings.log))
        self._controller = self._dispatcher.controller
        self._poses = node.create_publisher(msg.Vehicle, str(own / topics.VEHICLE), KEPT)
        for peer in fleet.autopilots.keys() - {self._uav}:
            topic = own.parent / topics.of_uav(peer, topics.VEHICLE)
            node.create_subscription(msg.Vehicle, str(topic), partial(self._on_pose, peer), LOSSY)
        self._told_s = 0.0
        node.create_steady_timer(SETPOINT_S, self._tick)

    @property
    def is_idle(self) -> bool:
        return self._controller.authority.is_idle

    def note(self, state: State, proposed_mps: Array) -> None:
        world, now_s = self._node.world, time.monotonic()
        self._controller.peers.hear_source(
            world.beacon_position_m[0], state.uav_velocity_mps[0], world.beacon_age_s, now_s
        )
        self._controller.want(proposed_mps.copy(), now_s)

    def to_commit_mps(self, granted_mps: Vector3) -> Array:
        return np.zeros(3)

    def hold(self) -> None:
        self._tell(Word.HOLD, time.time_ns(), False)

    def let_go(self) -> None:
        self._controller.let_go()

    def health(self) -> Health:
        now_s, controller, autopilot = time.monotonic(), self._controller, self._controller.autopilot
        guidance, nearest = controller.guidance, controller.peers.nearest(autopilot.position_m, now_s)
        metrics: dict[str, object] = {
            "control": controller.control,
            "link": "up" if autopilot.is_heard(now_s) else autopilot.link.fault,
            "mode": autopilot.mode_name,
            "armed": autopilot.beat.armed,
            "phase": guidance.filter.phase.name.lower(),
        }
        if autopilot.battery_share is not None:
            metrics["battery_share"] = autopilot.battery_share
        if autopilot.has_pose(now_s):
            metrics |= self._whereabouts(
                autopilot.position_m, autopilot.velocity_mps, nearest and nearest[:2]
            )
        warnings = list(self._silence_warnings())
        if controller.is_stopped:
            warnings.append("is stopped until it is released")
        if controller.authority.steers and guidance.is_battery_low:
            warnings.append("returns to launch on a low battery")
        if controller.authority.steers and (peer := guidance.filter.giving_way_to) is not None:
            warnings.append(f"gives way to {topics.uav_name(peer)}")
        errors = filter(None, [*controller.alarms.active(now_s), controller.log.fault])
        return Health(metrics, tuple(warnings), tuple(errors))

    def _tell(self, word: Word, number: int, is_repeat: bool) -> Reply:
        node, unfit = self._node, ""
        taken_s, budget_s = statistics.median(node.decisions_s or [0.0]), SLOT_SHARE * node.scenario.slot_s
        # In a rehearsal the whole fleet shares one computer, which says nothing of a drone's own.
        if taken_s > budget_s and node.settings.purpose == "flight":
            unfit = f"a decision takes {taken_s * 1000:.1f} ms here; the limit is {budget_s * 1000:g} ms"
        unfit = unfit if node.is_active else "the node is not active"
        return self._dispatcher.tell(word, number, is_repeat, time.monotonic(), unfit)

    def _silent_peers(self) -> list[int]:
        return self._controller.peers.silent(time.monotonic())

    def _clear(self, peer: int) -> None:
        self._controller.peers.clear(peer)

    def _on_pose(self, peer: int, message: Any) -> None:
        if not is_valid(message, self._node.scenario):
            self._node.dropped += 1
        elif self._node.has_radio:
            self._controller.peers.hear(peer, poses.from_message(message), message.age_s, time.monotonic())

    def _tick(self) -> None:
        controller, autopilot, now_s = self._controller, self._controller.autopilot, time.monotonic()
        before = controller.control
        self._dispatcher.tick(now_s)
        if controller.control != before:
            why = f", as {controller.authority.reason}" * bool(controller.authority.reason)
            self._node.get_logger().info(f"control: {controller.control}{why}")
        if autopilot.has_pose(now_s) and self._node.has_radio and now_s - self._told_s >= _POSE_S:
            self._told_s = now_s
            age_s = now_s - autopilot.pose_s
            self._poses.publish(
                poses.to_message(controller.pose(now_s), age_s, controller.guidance.battery_j)
            )
