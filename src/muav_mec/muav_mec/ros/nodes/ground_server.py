"""The ground server: settles the UAVs' bids, and grants spectrum and its own CPU."""

import time
from functools import partial

from muav_mec_msgs import msg

from muav_mec.policy.fallback import with_shares
from muav_mec.ros.bringup.parameters import ServerParameters
from muav_mec.ros.nodes.lifecycle import Health
from muav_mec.ros.nodes.policy_node import MAX_MISSED_SLOTS, PolicyNode
from muav_mec.ros.protocol import convert, topics
from muav_mec.ros.protocol.offers import part_of

_LOST = ("lose_server", None)


class GroundServerNode(PolicyNode[ServerParameters]):
    def __init__(self) -> None:
        super().__init__("ground_server", ServerParameters)
        self._uavs = uavs = range(self.scenario.uavs.count)
        self._synchroniser = self.add_synchroniser(topics.TASKS, *uavs, follows=True)
        self.take(msg.DeviceTable, topics.TASKS, self._on_table, _LOST)
        self.take(msg.Beacons, topics.BEACONS, self._on_beacons, _LOST)
        for uav in uavs:
            topic = topics.of_uav(uav, topics.PROPOSAL)
            self.take(msg.Proposal, topic, partial(self._on_proposal, uav), _LOST, ("partition", uav))
        self._grants = [self.announce(msg.Offer, topics.of_uav(uav, topics.GRANT)) for uav in uavs]
        self._cutoff = self.every(self.scenario.slot_s, self._grant, running=False)
        self._scenarios = [with_shares(self.scenario, shares) for shares in range(len(uavs) + 1)]
        self._misses = [0 for _ in uavs]  # Slots in a row with no proposal.
        self._missed_slots = 0
        self._stamp: msg.SlotStamp | None = None  # Of the last slot that was granted.
        self._granted: dict[int, msg.Offer] = {}

    def health(self) -> Health:
        unheard = [topics.uav_name(uav) for uav in self._uavs if self._misses[uav] >= MAX_MISSED_SLOTS]
        figures = self.figures() | {"missed_slots": self._missed_slots}
        return Health(figures, tuple(f"no proposals from {name}" for name in unheard))

    def _on_table(self, table: msg.DeviceTable) -> None:
        if not self._synchroniser.put(topics.TASKS, table):
            return
        if table.answer_within_s > 0:
            self._cutoff.start(table.answer_within_s * self.settings.proposal_wait)
        self._grant_if_all_are_in()

    def _on_beacons(self, beacons: msg.Beacons) -> None:
        self._synchroniser.put(topics.BEACONS, beacons)

    def _on_proposal(self, uav: int, proposal: msg.Proposal) -> None:
        if self._synchroniser.put(uav, proposal):
            self._grant_if_all_are_in()
        elif proposal.stamp == self._stamp:
            self._misses[uav] = 0
            if proposal.alone or uav in self._granted:  # Then it has not had its answer.
                self._answer(uav)

    def _grant_if_all_are_in(self) -> None:
        if table := self._synchroniser.messages.get(topics.TASKS):
            waits_for_all = table.answer_within_s == 0
            if not any(
                waits_for_all or self._misses[uav] < MAX_MISSED_SLOTS for uav in self._synchroniser.missing
            ):
                self._grant()

    def _grant(self) -> None:
        """Share everything among the UAVs heard so far, so that a silent one holds up no other."""
        self._cutoff.stop()
        if topics.TASKS in self._synchroniser.missing:  # The cut-off was for a slot that is already over.
            return
        started_s, proposals = time.perf_counter(), self._synchroniser.close()
        table, beacons = proposals.pop(topics.TASKS), proposals.pop(topics.BEACONS, None)
        asking = {uav: proposal for uav, proposal in proposals.items() if not proposal.alone}
        self._stamp, self._granted = table.stamp, {}
        if asking:
            # Any other UAV may be serving alone, unless this slot's beacons forbid it.
            free = [uav in asking or bool(beacons and beacons.silent[uav]) for uav in self._uavs]
            self.policy.scenario = self._scenarios[sum(free)]
            state, proposal = convert.state_on_server(len(self._uavs), table, asking)
            action = self.policy.grant(self.in_period(state), proposal)
            self._granted = {uav: convert.to_offer(table.stamp, part_of(action, uav)) for uav in asking}
        for uav in proposals:
            self._answer(uav)
        self._misses = [0 if uav in proposals else misses + 1 for uav, misses in enumerate(self._misses)]
        self._missed_slots += len(asking) < len(self._uavs)
        self.decisions_s.append(time.perf_counter() - started_s)

    def _answer(self, uav: int) -> None:
        self._grants[uav].publish(self._granted.get(uav) or msg.Offer(stamp=self._stamp))
