"""What a UAV's policy asks of the allocation."""

from typing import NamedTuple

import numpy as np

from muav_mec.model.arrays import Array, Floats1, Floats2
from muav_mec.model.records import State

# The columns of the two outputs of a policy's ONNX file.
PER_DEVICE_COLUMNS = ("bid", "priority", "uplink_weight", "cpu_weight", "device_power_w")
PER_UAV_COLUMNS = ("backhaul_weight", "uav_power_w", "vx_mps", "vy_mps", "vz_mps")
LOCAL_COLUMN = "local"  # Policy format 2 appends it to those of a device.


class Proposal(NamedTuple):
    """One row for each row of the observation. Weights are logs of factors: zero keeps the prior."""

    bid: Floats2  # [row, device] the highest bid above zero wins the device
    priority: Floats2  # [row, device] tasks are admitted from the highest down
    uplink_weight: Floats2  # [row, device]
    cpu_weight: Floats2  # [row, device] claim on the UAV's CPU; the server computes the rest of the task
    device_power_w: Floats2  # [row, device]
    backhaul_weight: Floats1  # [row]
    uav_power_w: Floats1  # [row]
    velocity_mps: Floats2  # [row, 3]
    local: Floats2 = np.empty((0, 0), np.float32)  # [row, device] above zero, the device computes the task


def unpack(per_device: Array, per_uav: Array) -> Proposal:
    """Name the columns of an actor's two outputs."""
    return _named(per_device.transpose(2, 0, 1).copy(), per_uav[:, :2].T.copy(), per_uav[:, 2:].copy())


def blank_proposal(rows: int, devices: int) -> Proposal:
    """No bids, and hovering."""
    per_device = np.zeros((len(PER_DEVICE_COLUMNS) + 1, rows, devices), np.float32)
    return _named(per_device, np.zeros((2, rows), np.float32), np.zeros((rows, 3), np.float32))


def _named(task: Array, link: Array, velocity_mps: Array) -> Proposal:
    local = task[5] if len(task) > len(PER_DEVICE_COLUMNS) else np.zeros(task.shape[1:], np.float32)
    return Proposal(task[0], task[1], task[2], task[3], task[4], link[0], link[1], velocity_mps, local)


def blank_rows(state: State, uav: int | None) -> Proposal:
    """For one UAV of each episode, or for all."""
    batch, uavs, devices = state.gain.shape
    return blank_proposal(batch * uavs if uav is None else batch, devices)
