"""A UAV in the exchange: it proposes, commits what is granted, and serves alone if no grants come."""

import math
from pathlib import PurePosixPath

import numpy as np
from muav_mec_msgs import msg

from muav_mec.model.records import State
from muav_mec.policy.fallback import Fallback
from muav_mec.policy.proposal import Proposal, blank_rows
from muav_mec.ros.bringup.parameters import UavParameters
from muav_mec.ros.nodes.base import KEPT
from muav_mec.ros.nodes.policy_node import MAX_MISSED_SLOTS, PolicyNode
from muav_mec.ros.nodes.steering import Steering
from muav_mec.ros.nodes.uav_slot import Inputs, SlotClient
from muav_mec.ros.protocol import convert, topics
from muav_mec.ros.protocol.fault_injection import from_server
from muav_mec.ros.protocol.offers import fill_offer


class ExchangeClient(SlotClient):
    def __init__(self, node: PolicyNode[UavParameters], own: PurePosixPath, steering: Steering) -> None:
        super().__init__(node, own, steering)
        self._grants = node.add_synchroniser(topics.GRANT, follows=False)
        node.subscribe(msg.Offer, str(own / topics.GRANT), self._on_grant, *from_server(self._uav))
        self._proposals = node.create_publisher(msg.Proposal, str(own / topics.PROPOSAL), KEPT)
        self._fallback, self._message, self._ungranted = Fallback(node.scenario, self._uav), msg.Proposal(), 0

    def warnings(self) -> tuple[str, ...]:
        return ("serves alone, with no ground server",) * (self._ungranted > MAX_MISSED_SLOTS)

    def play(self, inputs: Inputs, state: State, proposal: Proposal) -> None:
        uav, stamp, message = self._uav, inputs.table.stamp, self._message
        self.missed_slots += self._awaits_grant
        self._grants.move_to(stamp)
        if not math.isfinite(np.concatenate(proposal, axis=None).sum()):  # The server would take us for lost.
            proposal = blank_rows(state, uav)
        message.stamp, message.channel, message.energy = stamp, inputs.channel, inputs.energy
        # Settled before the server hears of this slot, so that it never hands out a share that is in use.
        message.alone = self._ungranted >= MAX_MISSED_SLOTS or inputs.beacons.silent[uav]
        self._ungranted += 1
        self._send(self._proposals, convert.fill_proposal(message, proposal, state, uav))
        self._steering.note(state, proposal.velocity_mps[0])
        if message.alone:
            offer = msg.Offer(stamp=stamp, alone=True)
            if not inputs.beacons.silent[uav]:
                fill_offer(offer, self._fallback.act(state), uav)
            convert.fill_xyz(offer.velocity_mps, proposal.velocity_mps[0])
            self.slots_alone += 1
            self._commit(offer)

    @property
    def _awaits_grant(self) -> bool:
        return self._sent is not None and self._sent[0] is self._proposals

    def _on_grant(self, grant: msg.Offer) -> None:
        if self._sent and self._grants.put(topics.GRANT, grant):
            self._grants.close()
            self._ungranted = 0
            if self._awaits_grant:
                self._commit(grant)

    def _commit(self, offer: msg.Offer) -> None:
        convert.fill_xyz(offer.velocity_mps, self._steering.to_commit_mps(offer.velocity_mps))
        self._send(self._commits, offer)
