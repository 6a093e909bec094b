"""Between the model's records, in a batch of one, and messages.

Each array travels in the precision that the model keeps it in, so a run in lock-step is the offline run.
"""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Vector3
from muav_mec_msgs import msg

from muav_mec.model.arrays import Array
from muav_mec.model.records import Outcome, State
from muav_mec.policy.proposal import PER_DEVICE_COLUMNS, Proposal, blank_proposal
from muav_mec.ros.protocol.offers import PER_DEVICE, Offer

MessageT = TypeVar("MessageT")

LOWEST_M = 1.0  # Path loss is defined from here up, and a real vehicle starts on the ground.
TASK_FIELDS = ("success_rate", "bits", "cycles_per_bit", "deadline_s")


def fill(message: MessageT, **arrays: Array) -> MessageT:
    """Copy arrays into a new message's empty sequences. Assigning them would go number by number."""
    for name, values in arrays.items():
        sequence = getattr(message, name)
        sequence.frombytes(np.asarray(values, sequence.typecode).tobytes())
    return message


def to_xyz(kind: Any, values: Array) -> Any:
    x, y, z = np.asarray(values, float).tolist()
    return kind(x=x, y=y, z=z)


def from_xyz(message: Point | Vector3) -> tuple[float, float, float]:
    return message.x, message.y, message.z


def to_time(seconds: float) -> Time:
    whole_s, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=whole_s, nanosec=nanoseconds)


def to_table(stamp: msg.SlotStamp, state: State, answer_within_s: float) -> msg.DeviceTable:
    return fill(
        msg.DeviceTable(stamp=stamp, answer_within_s=answer_within_s),
        position_m=state.device_position_m,
        battery_j=state.device_battery_j,
        **{name: getattr(state, name) for name in TASK_FIELDS},
    )


def to_beacons(
    stamp: msg.SlotStamp, state: State, age_s: Array = 0, silent: Collection[int] = ()
) -> msg.Beacons:
    in_service = (state.uav_battery_j[0] > 0).tolist()
    return fill(
        msg.Beacons(
            stamp=stamp, in_service=in_service, silent=[uav in silent for uav in range(len(in_service))]
        ),
        position_m=state.uav_position_m,
        velocity_mps=state.uav_velocity_mps,
        age_s=np.zeros(len(in_service)) + age_s,
    )


def to_channel(stamp: msg.SlotStamp, state: State, uav: int) -> msg.Channel:
    channel = msg.Channel(stamp=stamp, backhaul_gain=float(state.backhaul_gain[0, uav]))
    return fill(channel, gain=state.gain[0, uav])


def to_energy(stamp: msg.SlotStamp, state: State, uav: int) -> msg.Energy:
    return msg.Energy(stamp=stamp, battery_j=float(state.uav_battery_j[0, uav]))


def _state_of_devices(table: msg.DeviceTable, uavs: int) -> State:
    """The devices of a table, and a fleet out of service, whose ones only keep divisions finite."""
    devices = len(table.bits)
    return State(
        slot=table.stamp.slot,
        device_position_m=np.asarray(table.position_m).reshape(1, devices, 2),
        device_battery_j=np.asarray(table.battery_j)[None],
        uav_position_m=np.ones((1, uavs, 3)),
        uav_velocity_mps=np.zeros((1, uavs, 3)),
        uav_battery_j=np.zeros((1, uavs)),
        gain=np.ones((1, uavs, devices), np.float32),
        backhaul_gain=np.ones((1, uavs), np.float32),
        **{name: np.asarray(getattr(table, name))[None] for name in TASK_FIELDS},
    )


def _enter_uav(state: State, uav: int, channel: msg.Channel, energy: msg.Energy) -> None:
    state.gain[0, uav] = channel.gain
    state.backhaul_gain[0, uav] = channel.backhaul_gain
    state.uav_battery_j[0, uav] = energy.battery_j


def state_on_uav(
    uav: int, table: msg.DeviceTable, beacons: msg.Beacons, channel: msg.Channel, energy: msg.Energy
) -> State:
    """The world as one UAV knows it. A peer's battery is 1, or 0 if it is silent; its gains are unknown."""
    state = _state_of_devices(table, len(beacons.in_service))
    state.uav_position_m.flat = beacons.position_m
    state.uav_velocity_mps.flat = beacons.velocity_mps
    state.uav_battery_j[0] = np.greater(beacons.in_service, beacons.silent)
    state.uav_position_m[..., 2].clip(LOWEST_M, None, out=state.uav_position_m[..., 2])
    _enter_uav(state, uav, channel, energy)
    return state


def to_proposal(
    proposal: Proposal, state: State, uav: int, channel: msg.Channel, energy: msg.Energy
) -> msg.Proposal:
    message = msg.Proposal(
        stamp=channel.stamp,
        backhaul_weight=float(proposal.backhaul_weight[0]),
        uav_power_w=float(proposal.uav_power_w[0]),
        velocity_mps=to_xyz(Vector3, proposal.velocity_mps[0]),
        channel=channel,
        energy=energy,
        position_m=to_xyz(Point, state.uav_position_m[0, uav]),
        flown_mps=to_xyz(Vector3, state.uav_velocity_mps[0, uav]),
    )
    return fill(message, **{name: getattr(proposal, name) for name in PER_DEVICE_COLUMNS})


def state_on_server(
    uavs: int, table: msg.DeviceTable, messages: Mapping[int, msg.Proposal]
) -> tuple[State, Proposal]:
    """The world as the server knows it, and all proposals. A UAV that sent none is out of service."""
    state, proposal = _state_of_devices(table, uavs), blank_proposal(uavs, len(table.bits))
    for uav, message in messages.items():
        _enter_uav(state, uav, message.channel, message.energy)
        state.uav_position_m[0, uav] = from_xyz(message.position_m)
        state.uav_velocity_mps[0, uav] = from_xyz(message.flown_mps)
        proposal.velocity_mps[uav] = from_xyz(message.velocity_mps)
        for name in (*PER_DEVICE_COLUMNS, "backhaul_weight", "uav_power_w"):
            getattr(proposal, name)[uav] = getattr(message, name)
    return state, proposal


def to_offer(stamp: msg.SlotStamp, offer: Offer) -> msg.Offer:
    message = msg.Offer(
        stamp=stamp,
        uav_power_w=offer.uav_power_w,
        backhaul_hz=offer.backhaul_hz,
        velocity_mps=to_xyz(Vector3, offer.velocity_mps),
    )
    return fill(message, **{name: getattr(offer, name) for name in ("devices", *PER_DEVICE)})


def from_offer(message: msg.Offer) -> Offer:
    return Offer(
        uav_power_w=message.uav_power_w,
        backhaul_hz=message.backhaul_hz,
        velocity_mps=from_xyz(message.velocity_mps),
        **{name: np.asarray(getattr(message, name)) for name in ("devices", *PER_DEVICE)},
    )


def to_outcome(stamp: msg.SlotStamp, outcome: Outcome) -> msg.Outcome:
    return fill(
        msg.Outcome(stamp=stamp, success=outcome.success[0].tolist()),
        association=outcome.action.association,
        alpha=outcome.action.alpha,
        latency_s=outcome.latency_s,
        success_rate=outcome.success_rate,
    )
