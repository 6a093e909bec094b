"""One drone: proposes from what it alone can see, commits what is granted, and serves alone if it must."""

import time
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from geometry_msgs.msg import Vector3
from muav_mec_msgs import msg
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from rclpy.publisher import Publisher

from muav_mec.errors import InputError
from muav_mec.policy.fallback import Fallback
from muav_mec.policy.observation import observe
from muav_mec.policy.proposal import blank_proposal
from muav_mec.ros.bringup.parameters import UavParameters
from muav_mec.ros.bringup.signals import StopSignals
from muav_mec.ros.nodes.lifecycle import Health
from muav_mec.ros.nodes.policy_node import MAX_MISSED_SLOTS, PolicyNode
from muav_mec.ros.nodes.steering import AutopilotSteering, SimulatedSteering
from muav_mec.ros.protocol import convert, topics
from muav_mec.ros.protocol.offers import part_of
from muav_mec.ros.protocol.validation import is_valid

_TASKLESS_S = 1.0


class UavNode(PolicyNode[UavParameters]):
    def __init__(self) -> None:
        super().__init__("uav", UavParameters)
        self._uav = uav = self.settings.uav_id
        if uav >= (uavs := self.scenario.uavs.count):
            raise InputError(f"parameters: uav_id: the fleet has {uavs} UAVs; give 0 to {uavs - 1}")
        fleet = PurePosixPath(self.get_namespace()).parent  # The broadcasts are one level up.
        own, lost = fleet / topics.uav_name(uav), ("lose_uav", uav)
        inputs = {
            "table": (msg.DeviceTable, fleet / topics.TASKS),
            "beacons": (msg.Beacons, fleet / topics.BEACONS),
            "channel": (msg.Channel, own / topics.CHANNEL),
            "energy": (msg.Energy, own / topics.ENERGY),
        }
        self._inputs = self.add_synchroniser(*inputs, follows=True)
        self._grants = self.add_synchroniser(topics.GRANT, follows=False)
        for name, (message_type, topic) in inputs.items():
            self.take(message_type, str(topic), partial(self._on_input, name), lost)
        self.take(msg.Offer, str(own / topics.GRANT), self._on_grant, lost, ("partition", uav))
        self._proposal = self.announce(msg.Proposal, str(own / topics.PROPOSAL))
        self._commit = self.announce(msg.Offer, str(own / topics.COMMIT))

        is_real = self.config.fleet and uav in self.config.fleet.autopilots
        self._steering = (AutopilotSteering if is_real else SimulatedSteering)(self, own)
        self._fallback = Fallback(self.scenario, uav)
        self._said: tuple[Publisher, Any] | None = None  # Last, to say again if it seems to be lost.
        self._ungranted = self._missed_slots = self._slots_alone = 0
        self._slot_s = time.monotonic()

    def health(self) -> Health:
        figures, warnings, errors = self._steering.health()
        if not self._said:
            warnings += ("waits for the first tasks",) * bool(self.config.fleet)
        elif time.monotonic() - self._slot_s > max(_TASKLESS_S, 2 * self.scenario.slot_s):
            errors += ("no tasks are coming",) * self.is_active
        elif self._ungranted > MAX_MISSED_SLOTS:
            warnings += ("serves alone, with no ground server",)
        counts = {"missed_slots": self._missed_slots, "slots_alone": self._slots_alone}
        return Health({**self.figures(), **counts, **figures}, warnings, errors)

    def work(self, stop: StopSignals) -> None:
        try:
            super().work(stop)
        finally:
            self._steering.let_go()

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._steering.hold()
        return super().on_deactivate(state)

    def _on_input(self, name: str, message: Any) -> None:
        if self._inputs.put(name, message):
            if not self._inputs.missing:
                self._decide(**self._inputs.close())
        elif name == "energy" and self._said and message.stamp == self._said[1].stamp:
            self._say(*self._said)  # The source repeats a slot only to a UAV whose commit it lacks.

    def _decide(self, table: Any, beacons: Any, channel: Any, energy: Any) -> None:
        uav, stamp, self._slot_s = self._uav, table.stamp, time.monotonic()
        self._missed_slots += self._said is not None and self._said[0] is self._proposal
        self._grants.move_to(stamp)
        state = self.in_period(convert.state_on_uav(uav, table, beacons, channel, energy))
        proposal = self.policy.propose(observe(self.scenario, state, uav))
        message = convert.to_proposal(proposal, state, uav, channel, energy)
        if not is_valid(message, self.scenario):  # The server would drop it, and take us for lost.
            proposal = blank_proposal(*state.bits.shape)
            message = convert.to_proposal(proposal, state, uav, channel, energy)
        # Settled before the server hears of this slot, so that it never hands out a share that is in use.
        message.alone = self._ungranted >= MAX_MISSED_SLOTS or beacons.silent[uav]
        self._ungranted += 1
        self._say(self._proposal, message)
        self._steering.note(beacons, energy.battery_j, proposal.velocity_mps[0])
        if message.alone:
            offer = msg.Offer(stamp=stamp)
            if not beacons.silent[uav]:
                offer = convert.to_offer(stamp, part_of(self._fallback.act(state, proposal), uav))
            offer.alone, offer.velocity_mps = True, message.velocity_mps
            self._slots_alone += 1
            self._commit_to(offer)
        self.decisions_s.append(time.monotonic() - self._slot_s)

    def _on_grant(self, grant: msg.Offer) -> None:
        if self._said and self._grants.put(topics.GRANT, grant):
            self._grants.close()
            self._ungranted = 0
            if self._said[0] is self._proposal:
                self._commit_to(grant)

    def _commit_to(self, offer: msg.Offer) -> None:
        safe_mps = self._steering.to_commit_mps(convert.from_xyz(offer.velocity_mps))
        offer.velocity_mps = convert.to_xyz(Vector3, safe_mps)
        self._say(self._commit, offer)

    def _say(self, publisher: Publisher, message: Any) -> None:
        publisher.publish(message)
        self._said = publisher, message
