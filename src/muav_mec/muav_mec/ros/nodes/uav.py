"""One drone: decides from what it alone can see, and commits its part of each slot."""

import signal
import time
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from muav_mec_msgs import msg
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn

from muav_mec.errors import InputError
from muav_mec.ros.bringup.parameters import UavParameters
from muav_mec.ros.bringup.signals import StopSignals
from muav_mec.ros.nodes.lifecycle import Health
from muav_mec.ros.nodes.policy_node import PolicyNode
from muav_mec.ros.nodes.steering import SimulatedSteering, Steering
from muav_mec.ros.nodes.uav_leases import LeaseClient
from muav_mec.ros.nodes.uav_slot import Inputs, SlotClient
from muav_mec.ros.protocol import topics

_TASKLESS_S = 1.0


def _client_class(uses_leases: bool) -> type[SlotClient]:
    if uses_leases:
        return LeaseClient
    from muav_mec.ros.nodes.uav_exchange import ExchangeClient  # It loads the fallback's compiled code.

    return ExchangeClient


def _steering_class(is_real: bool) -> type[Steering]:
    if not is_real:
        return SimulatedSteering
    from muav_mec.ros.nodes.autopilot_steering import AutopilotSteering  # It loads pymavlink and shapely.

    return AutopilotSteering


class UavNode(PolicyNode[UavParameters]):
    def __init__(self) -> None:
        super().__init__("uav", UavParameters)
        self._uav = uav = self.settings.uav_id
        if uav >= (uavs := self.scenario.uavs.count):
            raise InputError(f"parameters: uav_id: the fleet has {uavs} UAVs; give 0 to {uavs - 1}")
        fleet = PurePosixPath(self.get_namespace()).parent  # The broadcasts are one level up.
        own = fleet / topics.uav_name(uav)
        inputs = {
            "table": (msg.DeviceTable, fleet / topics.TASKS),
            "beacons": (msg.Beacons, fleet / topics.BEACONS),
            "channel": (msg.Channel, own / topics.CHANNEL),
            "energy": (msg.Energy, own / topics.ENERGY),
        }
        self._inputs = self.add_synchroniser(*inputs, follows=True)
        for name, (message_type, topic) in inputs.items():
            self.subscribe(message_type, str(topic), partial(self._on_input, name), ("lose_uav", uav))

        is_real = bool(self.config.fleet and uav in self.config.fleet.autopilots)
        self._steering = _steering_class(is_real)(self, own)
        if self.settings.purpose == "rehearsal":
            for number in (signal.SIGUSR1, signal.SIGUSR2):
                signal.signal(number, lambda got, _: setattr(self, "has_radio", got == signal.SIGUSR2))
        self._client = _client_class(self.policy.uses_leases)(self, own, self._steering)
        self._slot_s: float | None = None
        self._is_paced = False  # Else the slot waits for every node, however long that takes.

    @property
    def may_rejoin(self) -> bool:
        has_tasks = self._slot_s is not None and time.monotonic() - self._slot_s < _TASKLESS_S
        return self._steering.is_idle and not has_tasks

    def health(self) -> Health:
        metrics, warnings, errors = self._steering.health()
        if self._slot_s is None:
            warnings += ("waits for the first tasks",) * bool(self.config.fleet)
        elif self._is_paced and time.monotonic() - self._slot_s > max(_TASKLESS_S, 2 * self.scenario.slot_s):
            errors += ("no tasks are coming",) * self.is_active
        else:
            warnings += self._client.warnings()
        counts = {"missed_slots": self._client.missed_slots, "slots_alone": self._client.slots_alone}
        return Health({**self.metrics(), **counts, **metrics}, warnings, errors)

    def spin(self, stop: StopSignals) -> None:
        try:
            super().spin(stop)
        finally:
            self._steering.let_go()

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._steering.hold()
        return super().on_deactivate(state)

    def _on_input(self, name: str, message: Any) -> None:
        received_s = time.monotonic()
        if self._inputs.put(name, message):
            if self._inputs.is_complete:
                self._slot_s, inputs = received_s, Inputs(**self._inputs.close(), received_s=received_s)
                self._is_paced = inputs.table.answer_within_s > 0 or bool(self.config.fleet)
                state = self.world.on_uav(
                    self._uav, inputs.table, inputs.beacons, inputs.channel, inputs.energy
                )
                self._client.play(inputs, state, self.policy.decide(state, self._uav))
                self.decisions_s.append(time.monotonic() - self._slot_s)
        elif name == "energy":  # The source repeats a slot only to a UAV whose commit it lacks.
            self._client.repeat(message.stamp)
