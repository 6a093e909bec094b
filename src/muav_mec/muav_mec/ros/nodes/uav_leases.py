"""A UAV under leases: it decides each slot alone, within what the ground server has lent it."""

import time
from pathlib import PurePosixPath

from muav_mec_msgs import msg

from muav_mec.allocation.fixed_shares import divide_devices
from muav_mec.allocation.leases import Holding, LeaseHolder, held_by, in_force
from muav_mec.allocation.load import LoadEstimator
from muav_mec.model.records import State
from muav_mec.policy.proposal import Proposal
from muav_mec.ros.bringup.parameters import UavParameters
from muav_mec.ros.nodes.base import KEPT
from muav_mec.ros.nodes.policy_node import PolicyNode
from muav_mec.ros.nodes.steering import Steering
from muav_mec.ros.nodes.uav_slot import Inputs, SlotClient
from muav_mec.ros.protocol import convert, lease_messages, topics
from muav_mec.ros.protocol.fault_injection import from_server
from muav_mec.ros.protocol.offers import fill_offer
from muav_mec.ros.protocol.validation import is_valid

_MEMORY = 0.1  # Weight of the newest slot in the usual time of an allocation.


class LeaseClient(SlotClient):
    def __init__(self, node: PolicyNode[UavParameters], own: PurePosixPath, steering: Steering) -> None:
        super().__init__(node, own, steering)
        node.subscribe(msg.Lease, str(own / topics.LEASE), self._on_lease, *from_server(self._uav))
        self._reports = node.create_publisher(msg.Report, str(own / topics.REPORT), KEPT)
        self._offer, self._holding, self._is_held_back = msg.Offer(), Holding._make([None] * 2), False
        self._report, self._run, self._slot, self._allocating_s = msg.Report(), -1, -1, 0.0
        self._start_afresh()

    def warnings(self) -> tuple[str, ...]:
        if not self._holder.has_server:
            return ("keeps its lease, with no ground server",)
        return ("holds no lease",) * (not self._holder.holding.budget_hz.any())

    def play(self, inputs: Inputs, state: State, proposal: Proposal) -> None:
        offer, is_paced = self._offer, inputs.table.answer_within_s > 0
        state = self._begin_slot(inputs, state)
        self._steering.note(state, proposal.velocity_mps[0])
        started_s = time.monotonic()
        # The allocation must allow for its own time too, which is taken as twice the usual.
        planned_s = started_s - inputs.received_s + 2 * self._allocating_s if is_paced else 0.0
        fill_offer(offer, self._node.policy.grant(state, proposal, self._uav, planned_s), self._uav)
        if is_paced:
            now_s = time.monotonic()
            self._allocating_s += _MEMORY * (now_s - started_s - self._allocating_s)
            offer.delay_s = now_s - inputs.received_s
        convert.fill_xyz(offer.velocity_mps, self._steering.to_commit_mps(offer.velocity_mps))
        offer.stamp, offer.alone = inputs.table.stamp, not self._holder.has_server
        self.slots_alone += offer.alone

        # A slot that waits for every node also waits for the lease that its report makes due.
        self._is_held_back = self._holder.report_due and not (is_paced or inputs.beacons.silent[self._uav])
        if not self._is_held_back:
            self._send(self._commits, offer)
        self._estimator.add(state, proposal.bid)
        if self._holder.report_due:
            silent = tuple(inputs.beacons.silent)
            report = self._holder.report(silent, self._estimator.load, held_by(state, self._uav))
            self._report = lease_messages.to_report(self._run, report, self._is_held_back)
            self._reports.publish(self._report)
        elif self._holder.answer_overdue:
            self._report_again()

    def repeat(self, stamp: msg.SlotStamp) -> None:
        if self._is_held_back and stamp == self._report.stamp:
            self._report_again()
        else:
            super().repeat(stamp)

    def _report_again(self) -> None:
        """The same report, so that an answer that is only late still counts."""
        self._report.awaited = False
        self._reports.publish(self._report)

    def _start_afresh(self) -> None:
        self._holder = LeaseHolder(self._node.scenario, self._uav, 1)
        self._estimator = LoadEstimator(self._node.scenario, 1, self._uav, 1)

    def _begin_slot(self, inputs: Inputs, state: State) -> State:
        """The state with this UAV's lease."""
        stamp = inputs.table.stamp
        if (is_new_run := stamp.run != self._run) or stamp.slot <= self._slot:
            self._start_afresh()
        else:
            self.missed_slots += stamp.slot - self._slot - 1
        self._run, self._slot = stamp.run, stamp.slot
        first_holder = divide_devices(state) if is_new_run and stamp.slot == 0 else None
        self._holder.begin_slot(stamp.slot, inputs.beacons.silent[self._uav], first_holder)
        if (holding := self._holder.usable()) is not self._holding:
            self._holding, self._in_force = holding, in_force({self._uav: holding}, state.gain.shape)
            lent = self._holder.holding
            convert.fill(self._offer, lease_devices=lent.devices.nonzero()[1], lease_hz=lent.budget_hz)
        return state.with_leases(*self._in_force)

    def _on_lease(self, message: msg.Lease) -> None:
        if message.stamp.run != self._run or not is_valid(message, self._node.scenario):
            self._node.dropped += 1
            return
        self._holder.receive(lease_messages.from_lease(message, self._node.scenario.devices.count))
        if self._is_held_back and not self._holder.awaits_answer:
            self._is_held_back = False
            self._send(self._commits, self._offer)
