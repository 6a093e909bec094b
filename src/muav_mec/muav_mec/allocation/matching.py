"""From bids to an association that keeps C1 and C2."""

import math

import numpy as np

from muav_mec.compiled import borrowing, jit
from muav_mec.model.arrays import Floats2, Ints1
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import TASKS, UNSERVED, Action, State
from muav_mec.model.reservations import can_start_locally, held, local_latency_s
from muav_mec.policy.proposal import Proposal


@borrowing
def can_serve(episode: int, state: State, uav: int, device: int) -> bool:
    """Whether the device has a task, and neither it nor the UAV an empty battery."""
    has_task = state.bits[episode, device] > 0 and state.device_battery_j[episode, device] > 0
    return bool(has_task and state.uav_battery_j[episode, uav] > 0)


@borrowing
def fits_locally(episode: int, p: Parameters, state: State, device: int) -> bool:
    """Whether the device could compute its task on time."""
    if not (can_start_locally(episode, p, state, device) and state.device_battery_j[episode, device] > 0):
        return False
    return bool(local_latency_s(episode, p, state, device) <= state.deadline_s[episode, device])


@borrowing
def stays_local(
    episode: int, p: Parameters, state: State, proposal: Proposal, first_uav: int, device: int
) -> bool:
    """Whether a UAV that may decide on the task leaves it to the device, and it fits there."""
    if not (proposal.local.size and fits_locally(episode, p, state, device)):
        return False
    rows = len(proposal.bid) // len(state.bits)
    for offset in range(rows):
        may = not state.lease_holder.size or state.lease_holder[episode, device] == first_uav + offset
        if may and proposal.local[episode * rows + offset, device] > 0:
            return True
    return False


@jit
def valid_bids(episode: int, p: Parameters, state: State, proposal: Proposal, first_uav: int) -> Floats2:
    """[uav, device] the bids that can be honoured, and zero for the rest, so that those harm no others.

    The proposal has rows for the UAVs from `first_uav` on. Under leases a UAV bids only within its own.
    """
    batch, uavs, devices = state.gain.shape
    bids, rows = np.zeros((uavs, devices), np.float32), len(proposal.bid) // batch
    for offset in range(rows):
        uav, row = first_uav + offset, episode * rows + offset
        if not math.isfinite(proposal.backhaul_weight[row] + proposal.uav_power_w[row]):
            continue
        for device in range(devices):
            if state.lease_holder.size and state.lease_holder[episode, device] != uav:
                continue
            at = row, device
            total = np.float64(proposal.bid[at]) + proposal.priority[at] + proposal.device_power_w[at]
            total += proposal.uplink_weight[at] + proposal.cpu_weight[at]
            if math.isfinite(total) and can_serve(episode, state, uav, device):
                bids[uav, device] = proposal.bid[at]
    for device in range(devices if p.device_cpu_hz else 0):
        if stays_local(episode, p, state, proposal, first_uav, device):
            bids[:, device] = 0
    return bids


@borrowing
def write_bids(
    episode: int,
    p: Parameters,
    state: State,
    proposal: Proposal,
    first_uav: int,
    bids: Floats2,
    action: Action,
) -> None:
    """Enter which tasks had one of these valid bids, and which stay on their devices."""
    for device in range(bids.shape[1]):
        for uav in range(bids.shape[0]):
            if bids[uav, device] > 0:
                action.wanted[episode, device] = 1
        if p.device_cpu_hz:
            action.local[episode, device] = stays_local(episode, p, state, proposal, first_uav, device)


@borrowing
def room_of(episode: int, state: State, uav: int, capacity: int) -> int:
    """The tasks that it can take beside those in progress."""
    return max(capacity - int(held(episode, state, uav, TASKS)), 0)


@jit
def rooms(episode: int, state: State, capacity: int) -> Ints1:
    room = np.empty(state.gain.shape[1], np.int64)
    for uav in range(len(room)):
        room[uav] = room_of(episode, state, uav, capacity)
    return room


@jit
def match(bids: Floats2, room: Ints1) -> Ints1:
    """[device] from taking bids [uav, device] above zero in descending order, ties to the lowest ids.

    Each device is taken once, and a UAV takes at most its `room`. Deferred acceptance gives that without
    sorting: a device goes to its best UAV that would have it, and may push out another.
    """
    uavs, devices = bids.shape
    association, load = np.empty(devices, np.int64), np.zeros(uavs, np.int64)
    weakest = np.zeros(uavs, np.int64)  # The device that a full UAV would give up first.
    for newcomer in range(devices):
        device = newcomer
        while device != UNSERVED:
            best, best_bid = UNSERVED, np.float32(0)
            for uav in range(uavs):
                if bids[uav, device] > best_bid and (
                    load[uav] < room[uav] or (room[uav] > 0 and _outbids(bids, uav, device, weakest[uav]))
                ):
                    best, best_bid = uav, bids[uav, device]
            association[device], device = best, UNSERVED
            if best == UNSERVED:
                break
            if load[best] == room[best]:
                device = weakest[best]
                association[device] = UNSERVED
            else:
                load[best] += 1
            if load[best] == room[best]:
                weakest[best] = _weakest(bids, best, association[: newcomer + 1])
    return association


@borrowing
def _outbids(bids: Floats2, uav: int, device: int, other: int) -> bool:
    return bool(
        bids[uav, device] > bids[uav, other] or (bids[uav, device] == bids[uav, other] and device < other)
    )


@borrowing
def _weakest(bids: Floats2, uav: int, association: Ints1) -> int:
    weakest = UNSERVED
    for device in range(len(association)):
        if association[device] == uav and (weakest == UNSERVED or _outbids(bids, uav, weakest, device)):
            weakest = device
    return weakest
