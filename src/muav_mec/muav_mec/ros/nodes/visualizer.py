"""Turns the simulator's snapshots into markers and TF, in a process of its own."""

import math
import os
import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Transform, TransformStamped, Vector3
from muav_mec_msgs import msg
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from muav_mec.ros.bringup.parameters import VisualizerParameters
from muav_mec.ros.bringup.program import DRAWING_NICENESS
from muav_mec.ros.nodes.base import ALL_REPORTS, KEPT, NEWEST, STALE_REPORT_S, BaseNode
from muav_mec.ros.protocol import topics
from muav_mec.ros.protocol.convert import to_xyz
from muav_mec.ros.viz.attitude import attitude, to_quaternion
from muav_mec.ros.viz.markers import SceneMarkers

_REPEAT_S = 1.0  # RViz's Reset clears the picture, and does not ask for the last one again.


class VisualizerNode(BaseNode[VisualizerParameters]):
    def __init__(self) -> None:
        super().__init__("visualizer", VisualizerParameters)
        config = self.settings.config()
        self._scene = SceneMarkers(
            config.scenario, config.margins, self.settings.trail_points, config.endless
        )
        self._airframe = config.scenario.uavs.airframe
        self._tf = self.create_publisher(TFMessage, "/tf", KEPT)
        self._markers = self.create_publisher(MarkerArray, topics.MARKERS, NEWEST)
        self.create_subscription(msg.Snapshot, topics.SNAPSHOT, self._on_snapshot, NEWEST)
        self.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, ALL_REPORTS)
        self._stale_s = STALE_REPORT_S + config.scenario.slot_s
        self._last_slot = None if config.endless else config.scenario.slots - 1
        self._snapshot, self._snapshot_s = msg.Snapshot(), math.inf
        self._errors: dict[str, tuple[str, float]] = {}  # By node: its message, and when that was heard.
        self._repeater = self.create_steady_timer(_REPEAT_S, self._publish, autostart=False)
        os.nice(DRAWING_NICENESS)  # Not before now, as slot 0 waits for this node to start.

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if node := topics.member(self.get_namespace(), status.name):
                self._errors.pop(node, None)
                if status.level == DiagnosticStatus.ERROR:
                    self._errors[node] = status.message, time.monotonic()

    def _on_snapshot(self, snapshot: msg.Snapshot) -> None:
        self._snapshot, self._snapshot_s = snapshot, time.monotonic()
        self._publish()
        self._repeater.start()

    def _current_errors(self) -> dict[str, str]:
        if self._snapshot.metrics.stamp.slot == self._last_slot:  # The run is over, so silence is no fault.
            return {}
        now_s = time.monotonic()
        errors = {node: text for node, (text, at_s) in self._errors.items() if now_s - at_s < STALE_REPORT_S}
        if (age_s := now_s - self._snapshot_s) > self._stale_s:
            errors["picture"] = f"no news for {age_s:.0f} s"
        return errors

    def _publish(self) -> None:
        snapshot = self._snapshot
        positions_m = np.reshape(snapshot.fleet.position_m, (-1, 3))
        velocities_mps = np.reshape(snapshot.fleet.velocity_mps, (-1, 3))
        transforms = [
            TransformStamped(
                header=snapshot.header,
                child_frame_id=topics.body_frame(self.get_namespace(), uav),
                transform=Transform(
                    translation=to_xyz(Vector3, position_m),
                    rotation=to_quaternion(attitude(velocity_mps, self._airframe)),
                ),
            )
            for uav, (position_m, velocity_mps) in enumerate(zip(positions_m, velocities_mps, strict=True))
        ]
        self._tf.publish(TFMessage(transforms=transforms))
        self._markers.publish(MarkerArray(markers=self._scene.draw(snapshot, self._current_errors())))
