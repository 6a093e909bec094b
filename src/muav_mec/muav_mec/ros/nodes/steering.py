"""How a UAV's node moves its vehicle: by its commits to the simulator, or over MAVLink."""

import time
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Vector3
from muav_mec_msgs import msg
from muav_mec_msgs.srv import ClearPeer
from std_srvs.srv import SetBool

from muav_mec.model.arrays import Array
from muav_mec.model.luck import episode_seeds
from muav_mec.model.records import State
from muav_mec.model.simulator import Simulator
from muav_mec.policy.base import CENTRAL
from muav_mec.ros.bringup.parameters import UavParameters
from muav_mec.ros.nodes.base import KEPT
from muav_mec.ros.nodes.lifecycle import Health
from muav_mec.ros.nodes.policy_node import PolicyNode
from muav_mec.ros.protocol import convert, topics
from muav_mec.safety.controller import SafetyController
from muav_mec.safety.homing import Phase


class Steering:
    def __init__(
        self, node: PolicyNode[UavParameters], own: PurePosixPath, controller: SafetyController
    ) -> None:
        self._node, self._uav, self._controller = node, node.settings.uav_id, controller
        self._battery_j: float | None = None
        node.create_service(ClearPeer, str(own / topics.CLEAR_PEER), self._on_clear_peer)
        node.create_service(SetBool, str(own / topics.STEER), self._on_steer)

    def note(self, state: State, proposed_mps: Array) -> None:
        """Take in a slot's beacons, and the velocity that this UAV's own policy wants."""
        world, self._battery_j = self._node.world, state.uav_battery_j.item(self._uav)
        self._controller.peers.hear(
            world.beacon_position_m, state.uav_velocity_mps, world.beacon_age_s, self._now_s()
        )

    def to_commit_mps(self, granted_mps: Vector3) -> Array:
        raise NotImplementedError

    def hold(self) -> None:
        """Stop until the operator says otherwise. A simulated UAV stops by not committing."""

    def let_go(self) -> None:
        """The node is ending."""

    def health(self) -> Health:
        if self._battery_j is None:
            return Health({})
        warnings = [f"keeps away from silent {topics.uav_name(uav)}" for uav in self._silent_peers()]
        if self._controller.phase is not Phase.FOLLOWING:
            warnings.append("returns to launch on a low battery")
        share = self._battery_j / self._node.scenario.uavs.battery_j
        return Health({"battery_share": share, "phase": self._controller.phase.name.lower()}, tuple(warnings))

    def _now_s(self) -> float:
        raise NotImplementedError

    def _silent_peers(self) -> list[int]:
        return self._controller.peers.silent_peers(self._uav, self._now_s())

    def _on_clear_peer(self, request: Any, response: Any) -> Any:
        name = topics.uav_name(request.uav)
        response.success = request.uav in self._silent_peers()
        response.message = f"{name} is cleared" if response.success else f"{name} is no silent peer"
        if response.success:
            self._controller.peers.clear(request.uav)
        return response

    def _on_steer(self, request: Any, response: Any) -> Any:
        response.success, response.message = request.data, "it is simulated, and always steered by the policy"
        return response


class SimulatedSteering(Steering):
    def __init__(self, node: PolicyNode[UavParameters], own: PurePosixPath) -> None:
        uav, start = (
            node.settings.uav_id,
            Simulator(node.scenario, episode_seeds(node.settings.seed, 1)).state,
        )
        super().__init__(
            node,
            own,
            SafetyController(node.scenario, node.config.margins, uav, start.uav_position_m[0, uav, :2]),
        )
        self._is_central, self._safe_mps = node.policy.mapping == CENTRAL, np.zeros(3)

    def note(self, state: State, proposed_mps: Array) -> None:
        super().note(state, proposed_mps)
        if not self._is_central:  # The grant would only repeat it, so it is filtered while the server works.
            self._safe_mps = self._controller.command_mps(proposed_mps, self._battery_j or 0.0, self._now_s())

    def to_commit_mps(self, granted_mps: Vector3) -> Array:
        if self._is_central:
            return self._controller.command_mps(
                np.array(convert.from_xyz(granted_mps)), self._battery_j or 0.0, self._now_s()
            )
        return self._safe_mps

    def _now_s(self) -> float:
        return 0.0  # Simulated time stands still within a slot, and each slot's beacons tell every age anew.


class AutopilotSteering(Steering):
    """The velocity in a grant is never flown: only the policy on this computer steers."""

    def __init__(self, node: PolicyNode[UavParameters], own: PurePosixPath) -> None:
        # A simulated UAV need not load pymavlink.
        from muav_mec.flight.autopilot import Autopilot
        from muav_mec.flight.log import FlightLog
        from muav_mec.flight.offboard import SETPOINT_S, OffboardController

        uav, fleet = node.settings.uav_id, node.config.fleet
        assert fleet is not None
        autopilot = Autopilot(fleet.autopilots[uav], fleet.file.origin)
        self._pilot = OffboardController(
            node.scenario, node.config.margins, uav, autopilot, FlightLog(Path(node.settings.log), uav)
        )
        super().__init__(node, own, self._pilot)
        self._reports = node.create_publisher(msg.Vehicle, str(own / topics.VEHICLE), KEPT)
        node.create_steady_timer(SETPOINT_S, self._tick)

    def note(self, state: State, proposed_mps: Array) -> None:
        super().note(state, proposed_mps)
        self._pilot.want(proposed_mps, self._now_s())

    def to_commit_mps(self, granted_mps: Vector3) -> Array:
        return np.zeros(3)

    def hold(self) -> None:
        self._pilot.hold()

    def let_go(self) -> None:
        self._pilot.let_go()

    def health(self) -> Health:
        now_s, pilot, autopilot = self._now_s(), self._pilot, self._pilot.autopilot
        self._battery_j = pilot.battery_j
        metrics, warnings, _ = super().health()
        link = "up" if autopilot.is_heard(now_s) else autopilot.link.fault
        error = f"autopilot link: {link}" if link != "up" else "" if pilot.has_pose(now_s) else "no position"
        own = {"link": link, "control": pilot.authority.control.value, "armed": autopilot.armed}
        return Health({**metrics, **own}, warnings, tuple(filter(None, [error, pilot.log.fault])))

    def _now_s(self) -> float:
        return time.monotonic()

    def _tick(self) -> None:
        pilot, autopilot = self._pilot, self._pilot.autopilot
        before, last_pose_s = pilot.authority.control, autopilot.pose_s
        pilot.tick(self._now_s())
        if pilot.authority.control is not before:
            self._node.get_logger().info(f"control: {pilot.authority.control}")
        if autopilot.pose_s > last_pose_s and pilot.has_pose(self._now_s()):
            position, velocity = (
                convert.to_xyz(Point, autopilot.position_m),
                convert.to_xyz(Vector3, autopilot.velocity_mps),
            )
            self._reports.publish(
                msg.Vehicle(position_m=position, velocity_mps=velocity, battery_j=pilot.battery_j)
            )

    def _on_steer(self, request: Any, response: Any) -> Any:
        hindrance = None
        if request.data:
            hindrance = self._pilot.steer(self._now_s()) if self._node.is_active else "the node is not active"
        else:
            self._pilot.hold()
        response.success, response.message = not hindrance, hindrance or self._pilot.authority.control.value
        return response
