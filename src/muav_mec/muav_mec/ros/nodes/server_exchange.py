"""The ground server in the exchange: it settles each slot's bids, and grants spectrum and its own CPU."""

import time
from functools import partial

from muav_mec_msgs import msg

from muav_mec.ros.bringup.parameters import ServerParameters
from muav_mec.ros.nodes.base import KEPT
from muav_mec.ros.nodes.lifecycle import Health
from muav_mec.ros.nodes.policy_node import MAX_MISSED_SLOTS, PolicyNode
from muav_mec.ros.protocol import topics
from muav_mec.ros.protocol.fault_injection import SERVER_LOST, to_server
from muav_mec.ros.protocol.offers import fill_offer


class ExchangeService:
    def __init__(self, node: PolicyNode[ServerParameters]) -> None:
        self._node, scenario = node, node.scenario
        self._uavs = uavs = range(scenario.uavs.count)
        self._slot = node.add_synchroniser(topics.TASKS, *uavs, follows=True)
        node.subscribe(msg.DeviceTable, topics.TASKS, self._on_table, SERVER_LOST)
        node.subscribe(msg.Beacons, topics.BEACONS, self._on_beacons, SERVER_LOST)
        for uav in uavs:
            topic = topics.of_uav(uav, topics.PROPOSAL)
            node.subscribe(msg.Proposal, topic, partial(self._on_proposal, uav), *to_server(uav))
        self._grants = [
            node.create_publisher(msg.Offer, topics.of_uav(uav, topics.GRANT), KEPT) for uav in uavs
        ]
        self._cutoff = node.create_steady_timer(scenario.slot_s, self._grant, autostart=False)
        # Entry n is the scenario with n of the UAVs' K equal shares of the uplink band.
        bands_hz = (scenario.radio.uplink_hz * (shares / len(uavs)) for shares in range(len(uavs) + 1))
        radios = (scenario.radio.model_copy(update={"uplink_hz": band_hz}) for band_hz in bands_hz)
        self._scenarios = [scenario.model_copy(update={"radio": radio}) for radio in radios]
        self._misses = [0 for _ in uavs]  # Slots in a row with no proposal.
        self._missed_slots = 0
        self._stamp: msg.SlotStamp | None = None  # Of the last slot that was granted.
        self._offers = [msg.Offer() for _ in uavs]
        self._granted: set[int] = set()

    def health(self) -> Health:
        unheard = [topics.uav_name(uav) for uav in self._uavs if self._misses[uav] >= MAX_MISSED_SLOTS]
        return Health(
            {"missed_slots": self._missed_slots}, tuple(f"no proposals from {name}" for name in unheard)
        )

    def _on_table(self, table: msg.DeviceTable) -> None:
        if not self._slot.put(topics.TASKS, table):
            return
        if table.answer_within_s > 0:
            self._cutoff.start(table.answer_within_s * self._node.settings.proposal_wait)
        self._grant_if_all_are_in()

    def _on_beacons(self, beacons: msg.Beacons) -> None:
        self._slot.put(topics.BEACONS, beacons)

    def _on_proposal(self, uav: int, proposal: msg.Proposal) -> None:
        if self._slot.put(uav, proposal):
            self._grant_if_all_are_in()
        elif proposal.stamp == self._stamp:
            self._misses[uav] = 0
            if proposal.alone or uav in self._granted:  # It repeats its proposal, so it lacks our answer.
                self._answer(uav)

    def _grant_if_all_are_in(self) -> None:
        if table := self._slot.messages.get(topics.TASKS):
            waits_for_all = table.answer_within_s == 0
            if not any(waits_for_all or self._misses[uav] < MAX_MISSED_SLOTS for uav in self._slot.missing):
                self._grant()

    def _grant(self) -> None:
        """Share everything among the UAVs heard so far, so that a silent one holds up no other."""
        self._cutoff.stop()
        if topics.TASKS not in self._slot.messages:  # The cut-off was for a slot that is already over.
            return
        started_s, proposals, policy = time.perf_counter(), self._slot.close(), self._node.policy
        table, beacons = proposals.pop(topics.TASKS), proposals.pop(topics.BEACONS, None)
        asking = {uav: proposal for uav, proposal in proposals.items() if not proposal.alone}
        self._stamp, self._granted = table.stamp, set(asking)
        if asking:
            # Any other UAV may be serving alone, unless this slot's beacons forbid it.
            free = [uav in asking or bool(beacons and beacons.silent[uav]) for uav in self._uavs]
            policy.scenario = self._scenarios[sum(free)]
            action = policy.grant(*self._node.world.on_server(table, asking))
        for uav in proposals:
            if uav in asking:
                fill_offer(self._offers[uav], action, uav).stamp = table.stamp
            self._answer(uav)
        self._misses = [0 if uav in proposals else misses + 1 for uav, misses in enumerate(self._misses)]
        self._missed_slots += len(asking) < len(self._uavs)
        self._node.decisions_s.append(time.perf_counter() - started_s)

    def _answer(self, uav: int) -> None:
        self._grants[uav].publish(self._offers[uav] if uav in self._granted else msg.Offer(stamp=self._stamp))
