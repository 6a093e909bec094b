"""The ground server: settles the UAVs' bids, and grants spectrum and its own CPU."""

from functools import partial

from muav_mec_msgs import msg

from muav_mec.ros import convert, topics
from muav_mec.ros.deciding import DecidingNode
from muav_mec.ros.offers import part_of
from muav_mec.ros.parameters import ServerParameters


class GroundServerNode(DecidingNode[ServerParameters]):
    def __init__(self) -> None:
        super().__init__("ground_server", ServerParameters)
        uavs = range(self.scenario.uavs.count)
        self._inbox = self.add_inbox(topics.TASKS, *uavs, follows=True)
        self.listen(msg.DeviceTable, topics.TASKS, self._on_table)
        for uav in uavs:
            self.listen(msg.Proposal, topics.of_uav(uav, topics.PROPOSAL), partial(self._on_proposal, uav))
        self._grants = [self.announce(msg.Offer, topics.of_uav(uav, topics.GRANT)) for uav in uavs]
        self._cutoff = self.every(self.scenario.slot_s, self._grant, running=False)

    def _on_table(self, table: msg.DeviceTable) -> None:
        if not self._inbox.put(topics.TASKS, table):
            return
        if not self._inbox.missing:
            self._grant()
        elif table.answer_within_s > 0:
            self._cutoff.timer_period_ns = table.answer_within_s * self.settings.proposal_wait * 1e9
            self._cutoff.reset()

    def _on_proposal(self, uav: int, proposal: msg.Proposal) -> None:
        if self._inbox.put(uav, proposal) and not self._inbox.missing:
            self._grant()

    def _grant(self) -> None:
        """Share everything among the UAVs heard so far, so that a silent one holds up no other."""
        self._cutoff.cancel()
        if topics.TASKS in self._inbox.missing:  # The cut-off was for a slot that is already over.
            return
        proposals = self._inbox.close()
        table = proposals.pop(topics.TASKS)
        action = self.policy.grant(*convert.state_on_server(len(self._grants), table, proposals))
        for uav in proposals:
            self._grants[uav].publish(convert.to_offer(table.stamp, part_of(action, uav)))
