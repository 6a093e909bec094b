"""How a UAV's node moves its vehicle, and takes orders. A simulated one moves by its commits."""

import math
import time
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from geometry_msgs.msg import Vector3
from muav_mec_msgs.srv import ClearPeer, Command
from std_srvs.srv import SetBool

from muav_mec.flight.orders import Reply, Word
from muav_mec.model.arrays import Array
from muav_mec.model.luck import episode_seeds
from muav_mec.model.records import State
from muav_mec.model.simulator import Simulator
from muav_mec.policy.base import CENTRAL
from muav_mec.ros.bringup.parameters import UavParameters
from muav_mec.ros.nodes.lifecycle import Health
from muav_mec.ros.nodes.policy_node import PolicyNode
from muav_mec.ros.protocol import convert, topics
from muav_mec.safety.controller import SafetyController
from muav_mec.safety.homing import Phase


class Steering:
    def __init__(self, node: PolicyNode[UavParameters], own: PurePosixPath) -> None:
        self._node, self._uav = node, node.settings.uav_id
        node.create_service(ClearPeer, str(own / topics.CLEAR_PEER), self._on_clear_peer)
        node.create_service(SetBool, str(own / topics.STEER), self._on_steer)
        if node.config.fleet:
            node.create_service(Command, str(own / topics.COMMAND), self._on_command)

    @property
    def is_idle(self) -> bool:
        """Whether no vehicle would notice if the node started again."""
        return True

    def note(self, state: State, proposed_mps: Array) -> None:
        """Take in a slot's beacons, and the velocity that this UAV's own policy wants."""
        raise NotImplementedError

    def to_commit_mps(self, granted_mps: Vector3) -> Array:
        raise NotImplementedError

    def hold(self) -> None:
        """Stop until the operator says otherwise. A simulated UAV stops by not committing."""

    def let_go(self) -> None:
        """The node is ending."""

    def health(self) -> Health:
        raise NotImplementedError

    def _tell(self, word: Word, number: int, is_repeat: bool) -> Reply:
        raise NotImplementedError

    def _silent_peers(self) -> list[int]:
        raise NotImplementedError

    def _clear(self, peer: int) -> None:
        raise NotImplementedError

    def _silence_warnings(self) -> tuple[str, ...]:
        return tuple(f"keeps away from silent {topics.uav_name(uav)}" for uav in self._silent_peers())

    @staticmethod
    def _whereabouts(
        position_m: Array, velocity_mps: Array, nearest: tuple[int, float] | None
    ) -> dict[str, object]:
        figures: dict[str, object] = {
            f"{axis}_m": f"{value:.1f}" for axis, value in zip("xyz", position_m, strict=True)
        }
        figures["speed_mps"] = f"{math.hypot(*velocity_mps):.1f}"
        return figures | (
            {"nearest_peer": nearest[0], "nearest_peer_m": f"{nearest[1]:.1f}"} if nearest else {}
        )

    def _on_clear_peer(self, request: Any, response: Any) -> Any:
        name = topics.uav_name(request.uav)
        response.success = request.uav in self._silent_peers()
        response.message = f"{name} is cleared" if response.success else f"{name} is no silent peer"
        if response.success:
            self._clear(request.uav)
        return response

    def _on_steer(self, request: Any, response: Any) -> Any:
        reply = self._tell(Word.STEER if request.data else Word.HOLD, time.time_ns(), False)
        response.success, response.message = reply.success or not reply.finished, reply.text
        return response

    def _on_command(self, request: Any, response: Any) -> Any:
        if request.word in list(Word):
            reply = self._tell(Word(request.word), request.number, request.repeat)
        else:
            reply = Reply(False, f"knows no order {request.word!r:.30}; give one of {', '.join(Word)}")
        response.success, response.message, response.finished = reply
        return response


class SimulatedSteering(Steering):
    """Simulated time stands still within a slot, and each slot's beacons tell every age anew."""

    def __init__(self, node: PolicyNode[UavParameters], own: PurePosixPath) -> None:
        super().__init__(node, own)
        start = Simulator(node.scenario, episode_seeds(node.settings.seed, 1)).state
        self._home_m = start.uav_position_m[0, self._uav, :2]
        self._controller = SafetyController(node.scenario, node.config.margins, self._uav, self._home_m)
        self._is_central, self._safe_mps = node.policy.mapping == CENTRAL, np.zeros(3)
        self._battery_j = math.inf
        self._state: State | None = None

    def note(self, state: State, proposed_mps: Array) -> None:
        if state.uav_battery_j.item(self._uav) > self._battery_j:  # It has landed, and has a fresh battery.
            self._controller.launch_from(self._home_m)
        world, self._battery_j, self._state = self._node.world, state.uav_battery_j.item(self._uav), state
        self._controller.peers.hear(world.beacon_position_m, state.uav_velocity_mps, world.beacon_age_s, 0.0)
        if not self._is_central:  # The grant would only repeat it, so it is filtered while the server works.
            self._safe_mps = self._controller.command_mps(proposed_mps, self._battery_j, 0.0)

    def to_commit_mps(self, granted_mps: Vector3) -> Array:
        if self._is_central:
            return self._controller.command_mps(np.array(convert.from_xyz(granted_mps)), self._battery_j, 0.0)
        return self._safe_mps

    def health(self) -> Health:
        if self._state is None:
            return Health({})
        phase, position_m = self._controller.phase, self._node.world.beacon_position_m[0]
        nearest = self._controller.nearest_peer(0.0)
        metrics = {
            "control": "simulated",
            "battery_share": self._battery_j / self._node.scenario.uavs.battery_j,
            "phase": phase.name.lower(),
            **self._whereabouts(position_m[self._uav], self._state.uav_velocity_mps[0, self._uav], nearest),
        }
        returning = ("returns to launch on a low battery",) * (phase is not Phase.FOLLOWING)
        return Health(metrics, self._silence_warnings() + returning)

    def _tell(self, word: Word, number: int, is_repeat: bool) -> Reply:
        return Reply(not word.halts, "it is simulated, and always steered by the policy")

    def _silent_peers(self) -> list[int]:
        return self._controller.peers.silent_peers(self._uav, 0.0)

    def _clear(self, peer: int) -> None:
        self._controller.peers.clear(peer)
