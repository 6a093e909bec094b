"""The ground server under leases: it answers the UAVs' reports, and takes no part in a slot."""

import math
import secrets
import time
from functools import partial

from muav_mec_msgs import msg

from muav_mec.allocation.leases import LeaseServer, timing
from muav_mec.ros.bringup.parameters import ServerParameters
from muav_mec.ros.nodes.base import KEPT
from muav_mec.ros.nodes.lifecycle import Health
from muav_mec.ros.nodes.policy_node import PolicyNode
from muav_mec.ros.protocol import lease_messages, topics
from muav_mec.ros.protocol.fault_injection import to_server
from muav_mec.ros.protocol.validation import is_valid


class LeaseService:
    def __init__(self, node: PolicyNode[ServerParameters]) -> None:
        self._node, uavs = node, range(node.scenario.uavs.count)
        for uav in uavs:
            topic = topics.of_uav(uav, topics.REPORT)
            node.subscribe(msg.Report, topic, partial(self._on_report, uav), *to_server(uav))
        self._leases = [
            node.create_publisher(msg.Lease, topics.of_uav(uav, topics.LEASE), KEPT) for uav in uavs
        ]
        wait_s = node.settings.proposal_wait * node.scenario.slot_s
        self._cutoff = node.create_steady_timer(wait_s, self._lend, autostart=False)
        self._timeout_s = timing(node.scenario).timeout * node.scenario.slot_s
        # A simulation waits for every node to start, so there it is no trouble that one has not reported yet.
        self._heard_s = [time.monotonic() if node.config.fleet else math.inf for _ in uavs]
        self._start_afresh(node.settings.run)

    def health(self) -> Health:
        oldest_s = time.monotonic() - self._timeout_s
        unheard = (uav for uav, heard_s in enumerate(self._heard_s) if heard_s < oldest_s)
        return Health({}, tuple(f"no reports from {topics.uav_name(uav)}" for uav in unheard))

    def _start_afresh(self, run: int) -> None:
        """The server takes a new name, as after a restart, so that no earlier report or lease counts."""
        self._run, self._server = run, LeaseServer(self._node.scenario, 1, 1 + secrets.randbits(63))
        self._heard: set[int] = set()  # Since the last answer.

    def _on_report(self, uav: int, message: msg.Report) -> None:
        is_ours = self._node.settings.run in (0, message.stamp.run)
        if not (is_ours and is_valid(message, self._node.scenario)):
            self._node.dropped += 1
            return
        report = lease_messages.from_report(message)
        if message.stamp.run != self._run or self._server.began_again(uav, report):
            self._start_afresh(message.stamp.run)
        self._server.receive(uav, report)
        self._heard.add(uav)
        self._heard_s[uav] = time.monotonic()
        if all(silent or other in self._heard for other, silent in enumerate(report.silent)):
            self._lend()
        elif not (message.awaited or self._cutoff.is_running):
            self._cutoff.start()

    def _lend(self) -> None:
        started_s, self._heard = time.perf_counter(), set()
        self._cutoff.stop()
        for uav, lease in self._server.lend().items():
            self._leases[uav].publish(lease_messages.to_lease(self._run, lease))
        self._node.decisions_s.append(time.perf_counter() - started_s)
