"""Turns the simulator's snapshots into markers and TF, in a process of its own."""

import os

import numpy as np
from geometry_msgs.msg import Transform, TransformStamped, Vector3
from muav_mec_msgs import msg
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from muav_mec.ros.bringup.parameters import VisualizerParameters
from muav_mec.ros.bringup.program import DRAWING_NICENESS
from muav_mec.ros.nodes.base import KEPT, NEWEST, BaseNode
from muav_mec.ros.protocol import topics
from muav_mec.ros.protocol.convert import to_xyz
from muav_mec.ros.viz.attitude import attitude, to_quaternion
from muav_mec.ros.viz.markers import SceneMarkers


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
        os.nice(DRAWING_NICENESS)  # Not before now, as slot 0 waits for this node to start.

    def _on_snapshot(self, snapshot: msg.Snapshot) -> None:
        positions_m = np.reshape(snapshot.fleet.position_m, (-1, 3))
        velocities_mps = np.reshape(snapshot.fleet.velocity_mps, (-1, 3))
        transforms = [
            TransformStamped(
                header=snapshot.header,
                child_frame_id=topics.body_frame(uav),
                transform=Transform(
                    translation=to_xyz(Vector3, position_m),
                    rotation=to_quaternion(attitude(velocity_mps, self._airframe)),
                ),
            )
            for uav, (position_m, velocity_mps) in enumerate(zip(positions_m, velocities_mps, strict=True))
        ]
        self._tf.publish(TFMessage(transforms=transforms))
        self._markers.publish(MarkerArray(markers=self._scene.draw(snapshot)))
