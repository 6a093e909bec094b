"""Between the model's records, in a batch of one, and the messages of a slot.

Each array travels in the precision that the model keeps it in, so a run in lock-step is the offline run.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Vector3
from muav_mec_msgs import msg

from muav_mec.model.arrays import Array
from muav_mec.model.records import HELD, QUEUE, Outcome, State
from muav_mec.policy.proposal import PER_DEVICE_COLUMNS, Proposal, blank_proposal

LOWEST_M = 1.0  # Path loss is defined from here up, and a real vehicle starts on the ground.
TASK_FIELDS = ("success_rate", "bits", "cycles_per_bit", "deadline_s")


def fill[MessageT](message: MessageT, **arrays: Any) -> MessageT:
    """Copy arrays into a message's sequences. Assigning them would go number by number."""
    for name, values in arrays.items():
        sequence = getattr(message, name)
        del sequence[:]
        sequence.frombytes(np.asarray(values, sequence.typecode).tobytes())
    return message


def to_xyz(kind: Any, values: Any) -> Any:
    x, y, z = np.asarray(values, float).tolist()
    return kind(x=x, y=y, z=z)


def from_xyz(message: Point | Vector3) -> tuple[float, float, float]:
    return message.x, message.y, message.z


def to_time(seconds: float) -> Time:
    whole_s, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=whole_s, nanosec=nanoseconds)


class SlotInputs:
    """The messages that open a slot. They are filled anew for each, which is quicker than making them."""

    def __init__(self, run: int, uavs: int) -> None:
        self.stamp = stamp = msg.SlotStamp(run=run)
        self.table, self.beacons = msg.DeviceTable(stamp=stamp), msg.Beacons(stamp=stamp)
        self.channels = [msg.Channel(stamp=stamp) for _ in range(uavs)]
        self.energies = [msg.Energy(stamp=stamp) for _ in range(uavs)]

    def describe(self, state: State, answer_within_s: float = 0.0) -> None:
        """The beacons are those of a fleet in which every UAV has just been heard."""
        self.stamp.slot, self.table.answer_within_s = state.slot, answer_within_s
        fill(
            self.table, position_m=state.device_position_m, battery_j=state.device_battery_j, bits=state.bits,
            success_rate=state.success_rate, cycles_per_bit=state.cycles_per_bit, deadline_s=state.deadline_s,
        )  # fmt: skip
        if state.device_velocity_mps.size or state.queue.size:
            fill(self.table, velocity_mps=state.device_velocity_mps, queue=state.queue, held=state.held)
        batteries_j, backhaul_gains = state.uav_battery_j[0].tolist(), state.backhaul_gain[0].tolist()
        for uav, (channel, energy) in enumerate(zip(self.channels, self.energies, strict=True)):
            fill(channel, gain=state.gain[0, uav])
            channel.backhaul_gain, energy.battery_j = backhaul_gains[uav], batteries_j[uav]
        fill_beacons(self.beacons, state)


def fill_beacons(beacons: msg.Beacons, state: State) -> msg.Beacons:
    beacons.in_service = [battery_j > 0 for battery_j in state.uav_battery_j[0].tolist()]
    beacons.silent = [False] * len(beacons.in_service)
    age_s = [0] * len(beacons.in_service)
    return fill(beacons, position_m=state.uav_position_m, velocity_mps=state.uav_velocity_mps, age_s=age_s)


class KnownWorld:
    """The state as one node knows it. Its arrays are kept from slot to slot, and overwritten."""

    def __init__(self, uavs: int, devices: int, period_slots: int) -> None:
        """In a run with no last slot, the policy sees the slot's number modulo `period_slots`."""
        self._period_slots = period_slots
        # The ones only keep divisions finite for UAVs of which nothing is known.
        self._state = state = State(
            slot=0,
            device_position_m=np.zeros((1, devices, 2), np.float32),
            device_battery_j=np.zeros((1, devices)),
            uav_position_m=np.ones((1, uavs, 3)),
            uav_velocity_mps=np.zeros((1, uavs, 3)),
            uav_battery_j=np.zeros((1, uavs)),
            gain=np.ones((1, uavs, devices), np.float32),
            backhaul_gain=np.ones((1, uavs), np.float32),
            success_rate=np.zeros((1, devices), np.float32),
            bits=np.zeros((1, devices), np.float32),
            cycles_per_bit=np.zeros((1, devices), np.float32),
            deadline_s=np.zeros((1, devices), np.float32),
        )
        names = {"position_m": "device_position_m", "battery_j": "device_battery_j"}
        self._table = [
            (name, getattr(state, names.get(name, name)).reshape(-1).data) for name in (*names, *TASK_FIELDS)
        ]
        self.beacon_position_m, self.beacon_age_s = np.zeros((1, uavs, 3)), np.zeros(uavs)
        self._poses = self.beacon_position_m.reshape(-1).data, state.uav_velocity_mps.reshape(-1).data
        self._lowest_m = np.array([-np.inf, -np.inf, LOWEST_M])

    def on_uav(
        self, uav: int, table: msg.DeviceTable, beacons: msg.Beacons, channel: msg.Channel, energy: msg.Energy
    ) -> State:
        """A peer's battery is 1, or 0 if it is silent; its gains are unknown."""
        state = self._with_table(table)
        self._poses[0][:], self._poses[1][:], self.beacon_age_s[:] = (
            beacons.position_m,
            beacons.velocity_mps,
            beacons.age_s,
        )
        np.maximum(self.beacon_position_m, self._lowest_m, out=state.uav_position_m)
        state.uav_battery_j[0] = [
            flies and not silent for flies, silent in zip(beacons.in_service, beacons.silent, strict=True)
        ]
        self._enter(uav, channel, energy)
        return state

    def on_server(
        self, table: msg.DeviceTable, messages: Mapping[int, msg.Proposal]
    ) -> tuple[State, Proposal]:
        """The state, and all UAVs' proposals as one. A UAV that sent none is out of service."""
        state = self._with_table(table)
        proposal = blank_proposal(*state.gain.shape[1:])
        state.uav_battery_j.fill(0)
        for uav, message in messages.items():
            self._enter(uav, message.channel, message.energy)
            state.uav_position_m[0, uav] = from_xyz(message.position_m)
            state.uav_velocity_mps[0, uav] = from_xyz(message.flown_mps)
            proposal.velocity_mps[uav] = from_xyz(message.velocity_mps)
            proposal.backhaul_weight[uav], proposal.uav_power_w[uav] = (
                message.backhaul_weight,
                message.uav_power_w,
            )
            for name, field in zip(PER_DEVICE_COLUMNS, proposal, strict=False):
                field[uav].data[:] = getattr(message, name)
            if message.local:
                proposal.local[uav] = message.local
        return state, proposal

    def _with_table(self, table: msg.DeviceTable) -> State:
        for name, memory in self._table:
            memory[:] = getattr(table, name)
        state = State(table.stamp.slot % self._period_slots, *self._state[1:])
        if table.velocity_mps:
            state = state._replace(device_velocity_mps=np.array(table.velocity_mps).reshape(1, -1, 2))
        if table.queue:
            state = state._replace(queue=np.array(table.queue).reshape(1, -1, len(QUEUE)))
        if table.held:
            state = state._replace(held=np.array(table.held).reshape(1, -1, len(HELD)))
        return state

    def _enter(self, uav: int, channel: msg.Channel, energy: msg.Energy) -> None:
        self._state.gain[0, uav].data[:] = channel.gain
        self._state.backhaul_gain[0, uav], self._state.uav_battery_j[0, uav] = (
            channel.backhaul_gain,
            energy.battery_j,
        )


def fill_proposal(message: msg.Proposal, proposal: Proposal, state: State, uav: int) -> msg.Proposal:
    message.backhaul_weight, message.uav_power_w = (
        proposal.backhaul_weight.item(),
        proposal.uav_power_w.item(),
    )
    fill_xyz(message.velocity_mps, proposal.velocity_mps[0])
    fill_xyz(message.position_m, state.uav_position_m[0, uav])
    fill_xyz(message.flown_mps, state.uav_velocity_mps[0, uav])
    return fill(message, local=proposal.local, **dict(zip(PER_DEVICE_COLUMNS, proposal, strict=False)))


def fill_xyz(message: Point | Vector3, values: Array) -> None:
    message.x, message.y, message.z = values.tolist()


def to_outcome(stamp: msg.SlotStamp, outcome: Outcome) -> msg.Outcome:
    return fill(
        msg.Outcome(stamp=stamp, success=outcome.success[0].tolist()),
        association=outcome.action.association,
        alpha=outcome.action.alpha,
        latency_s=outcome.latency_s,
        success_rate=outcome.success_rate,
    )
