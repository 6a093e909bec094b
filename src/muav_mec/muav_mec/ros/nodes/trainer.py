"""Runs the training of `muav-mec train`, publishes its progress, and exports the policy."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING

from muav_mec_msgs import msg

from muav_mec.ros.bringup.parameters import TrainerParameters
from muav_mec.ros.bringup.signals import StopSignals
from muav_mec.ros.bringup.training import folder_of, job_of
from muav_mec.ros.nodes.base import KEPT, BaseNode
from muav_mec.ros.protocol import topics

if TYPE_CHECKING:
    from muav_mec.learning.runner import Progress

_STOP_WAIT_S = 1.0


class TrainerNode(BaseNode[TrainerParameters]):
    """Training has a thread of its own, so that the node answers its services and signals meanwhile."""

    def __init__(self) -> None:
        super().__init__("trainer", TrainerParameters)
        self._job, self._out = job_of(self.settings), folder_of(self.settings)
        self._progress = self.create_publisher(msg.TrainingProgress, topics.PROGRESS, KEPT)
        self._latest = msg.TrainingProgress()

    def spin(self, stop: StopSignals) -> None:
        self.get_logger().info(f"training on {self.settings.scenario} in {self._out}")
        training = ThreadPoolExecutor().submit(self._train, stop)
        training.add_done_callback(lambda _: setattr(self, "done", True))
        super().spin(stop)
        gc.unfreeze()  # Or torch's libraries would report at exit that their objects have leaked.
        finished, _ = wait([training], _STOP_WAIT_S)
        if finished and (policy := training.result()):
            self._latest.policy = str(policy)
            self._progress.publish(self._latest)
            self.flush()
            print(policy, flush=True)
            return
        self.get_logger().info(
            f"stopped; to go on, give the same arguments, out:={self._out} and mode:=resume"
        )
        if not finished:
            # Loading torch and exporting cannot be interrupted. Results are written whole or not at all.
            os._exit(0)

    def _train(self, stop: StopSignals) -> Path | None:
        from muav_mec.learning.runner import train  # Loads torch, which takes seconds.

        return train(
            self._job,
            self._out,
            resume=self.settings.mode == "resume",
            device=self.settings.device,
            on_progress=self._on_progress,
            should_stop=lambda: bool(stop.received),
        )

    def _on_progress(self, progress: "Progress") -> None:
        metrics = {name: float(value) for name, value in progress._asdict().items() if name != "steps"}
        self._latest = msg.TrainingProgress(steps=progress.steps, **metrics)
        self._progress.publish(self._latest)
        self.get_logger().info(
            f"{progress.fraction:.0%}, step {progress.steps}: "
            f"success {progress.success_rate:.3f}, Jain {progress.jain:.3f}"
        )
