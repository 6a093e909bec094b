"""One drone: proposes from what it alone can see, and commits what the ground server grants."""

from functools import partial
from pathlib import PurePosixPath
from typing import Any

from muav_mec_msgs import msg

from muav_mec.errors import InputError
from muav_mec.policy.observation import observe
from muav_mec.ros import convert, topics
from muav_mec.ros.deciding import DecidingNode
from muav_mec.ros.parameters import UavParameters


class UavNode(DecidingNode[UavParameters]):
    def __init__(self) -> None:
        super().__init__("uav", UavParameters)
        uav, uavs = self.settings.uav_id, self.scenario.uavs.count
        if uav >= uavs:
            raise InputError(f"parameters: uav_id: the fleet has {uavs} UAVs; give 0 to {uavs - 1}")
        # The broadcasts are one level up from the UAV's own namespace.
        fleet = PurePosixPath(self.get_namespace()).parent
        inputs = {
            "table": (msg.DeviceTable, fleet / topics.TASKS),
            "beacons": (msg.Beacons, fleet / topics.BEACONS),
            "channel": (msg.Channel, fleet / topics.of_uav(uav, topics.CHANNEL)),
            "energy": (msg.Energy, fleet / topics.of_uav(uav, topics.ENERGY)),
        }
        self._inputs = self.add_inbox(*inputs, follows=True)
        self._grants = self.add_inbox(topics.GRANT, follows=False)
        for name, (message_type, topic) in inputs.items():
            self.listen(message_type, str(topic), partial(self._on_input, name))
        self.listen(msg.Offer, str(fleet / topics.of_uav(uav, topics.GRANT)), self._on_grant)
        self._proposal = self.announce(msg.Proposal, str(fleet / topics.of_uav(uav, topics.PROPOSAL)))
        self._commit = self.announce(msg.Offer, str(fleet / topics.of_uav(uav, topics.COMMIT)))

    def _on_input(self, name: str, message: Any) -> None:
        if not self._inputs.put(name, message) or self._inputs.missing:
            return
        self._grants.move_to(self._inputs.slot)
        uav, inputs = self.settings.uav_id, self._inputs.close()
        state = convert.state_on_uav(uav, **inputs)
        proposal = self.policy.propose(observe(self.scenario, state, uav))
        self._proposal.publish(convert.to_proposal(proposal, state, uav, inputs["channel"], inputs["energy"]))

    def _on_grant(self, grant: msg.Offer) -> None:
        if self._grants.put(topics.GRANT, grant):
            self._grants.close()
            self._commit.publish(grant)
