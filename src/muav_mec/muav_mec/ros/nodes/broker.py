"""The source of real tasks: it shows the UAVs what waits at the gateways, and passes their commits on."""

import time

from muav_mec_msgs import msg

from muav_mec.errors import InputError
from muav_mec.model.luck import episode_seeds
from muav_mec.ros.bringup.signals import StopSignals
from muav_mec.ros.nodes.simulator import SimulatorNode
from muav_mec.ros.protocol.validation import is_valid
from muav_mec.serving.hub import Hub
from muav_mec.study.rollout import Rollout


class BrokerNode(SimulatorNode):
    """It keeps the slots, the beacons and the score as the simulator does, and draws no task."""

    def __init__(self) -> None:
        super().__init__("broker")

    def spin(self, stop: StopSignals) -> None:
        try:
            super().spin(stop)
        finally:
            self._hub.close()

    def _new_rollout(self) -> Rollout:
        if not (self.config.fleet and (serving := self.config.fleet.serving)):
            raise InputError("fleet: give a fleet file that has the section serving")
        self._hub = Hub(self.scenario, serving, episode_seeds(self.settings.seed, 1))
        return self._hub.rollout

    def _open_slot(self) -> None:
        with self._hub.lock:
            for uav in self._tracker.silent:
                self._hub.lend(uav, [])
            self._hub.rollout.show(time.monotonic())
            super()._open_slot()

    def _close_slot(self) -> None:
        with self._hub.lock:
            next_slot_s = self._opened_s + self.scenario.slot_s
            self._hub.rollout.ledger.expire(time.monotonic(), next_slot_s)
            super()._close_slot()

    def _on_commit(self, uav: int, commit: msg.Offer) -> None:
        """A UAV whose gateway is gone can serve nobody. It then counts as silent, and loses its lease."""
        with self._hub.lock:
            if not self._hub.is_linked(uav):
                return
            is_new = self._is_open and commit.stamp == self._stamp() and uav not in self._commits.messages
            if is_new and is_valid(commit, self.scenario):
                self._pass_on(uav, commit)
            super()._on_commit(uav, commit)

    def _pass_on(self, uav: int, commit: msg.Offer) -> None:
        """Grants a commit's tasks without waiting for the slot to close, as no UAV depends on another."""
        world, backhaul = self._hub.rollout.world, (commit.uav_power_w, commit.backhaul_hz)
        tasks = zip(commit.devices, commit.alpha, commit.device_power_w, commit.uplink_hz, strict=True)
        for device, alpha, power_w, band_hz in tasks:
            world.grant(uav, device, min(max(alpha, 0.0), 1.0), (power_w, band_hz), backhaul)
        for device in commit.local:
            if (task := world.shown.get(device)) and not task.grant:
                self._hub.rollout.ledger.decline(task, "the device can compute it in time", time.monotonic())
        self._hub.lend(uav, commit.lease_devices.tolist())
