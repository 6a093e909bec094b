"""What passes through one slot. Units are SI."""

from typing import NamedTuple

import numpy as np

from muav_mec.model.arrays import Bools2, Doubles2, Doubles3, Floats1, Floats2, Floats3, Ints1, Ints2

UNSERVED = -1
ABSENT_M = 1e8  # Where a UAV that is out of service is shown: too far to matter to any device or peer.
UPLINK, BACKHAUL, SERVER_CPU = RESOURCES = range(3)  # What a lease lends, beside devices.
UAV_CPU, TASKS, BACKHAUL_BUSY_S = range(3, 6)
HELD = range(6)  # What a UAV's tasks of earlier slots hold: the RESOURCES, and then those three.
# A device's queue: the tasks in it, the first one's wait so far, the time until its own CPU is free, and 1 if
# this slot's task found it full.
QUEUED, WAITED_S, CPU_BUSY_S, OVERFLOWED = QUEUE = range(4)

_NO_FLOATS2, _NO_FLOATS3 = np.empty((0, 0), np.float32), np.empty((0, 0, 0), np.float32)


class State(NamedTuple):
    """The world at the start of a slot, with that slot's tasks and gains. What accumulates is float64."""

    slot: int  # Slots already played
    device_position_m: Floats3  # [batch, device, 2]
    device_battery_j: Doubles2  # [batch, device]
    success_rate: Floats2  # [batch, device] over the tasks that arrived; zero before the first
    uav_position_m: Doubles3  # [batch, uav, 3]
    uav_velocity_mps: Doubles3  # [batch, uav, 3] as flown in the last slot
    uav_battery_j: Doubles2  # [batch, uav] at zero the UAV is out of service
    bits: Floats2  # [batch, device] of the first waiting task; zero with none, or while the device uploads
    cycles_per_bit: Floats2  # [batch, device]
    deadline_s: Floats2  # [batch, device] the time that it has left
    gain: Floats3  # [batch, uav, device] power gain, fading included
    backhaul_gain: Floats2  # [batch, uav]
    # The rest are empty where they do not apply. Only the simulator keeps `arrived` and `arriving`.
    arrived: Floats2 = _NO_FLOATS2  # [batch, device] tasks before this slot
    device_velocity_mps: Floats3 = _NO_FLOATS3  # [batch, device, 2]
    arriving: Floats3 = _NO_FLOATS3  # [batch, device, 3] see `new_tasks`
    queue: Floats3 = _NO_FLOATS3  # [batch, device, QUEUE]
    held: Doubles3 = np.empty((0, 0, 0))  # [batch, uav, HELD]
    lease_holder: Ints2 = np.empty((0, 0), np.int64)  # [batch, device] a UAV's index, or UNSERVED
    lease_hz: Doubles3 = np.empty((0, 0, 0))  # [batch, uav, RESOURCES]

    def with_leases(self, lease_holder: Ints2, lease_hz: Doubles3) -> "State":
        return State(*self[:-2], lease_holder, lease_hz)  # `_replace` takes three times as long.

    def new_tasks(self) -> tuple[Floats2, Floats2, Floats2]:
        """The bits, cycles per bit and deadlines of the tasks that arrive in this slot."""
        if self.arriving.size:
            return self.arriving[..., 0], self.arriving[..., 1], self.arriving[..., 2]
        return self.bits, self.cycles_per_bit, self.deadline_s


class Action(NamedTuple):
    """The fleet's decision for one slot."""

    association: Ints2  # [batch, device] a UAV's index, or UNSERVED
    device_power_w: Floats2  # [batch, device]
    uplink_hz: Floats2  # [batch, device]
    alpha: Floats2  # [batch, device] share of the task that its UAV computes
    uav_cpu_hz: Floats2  # [batch, device]
    server_cpu_hz: Floats2  # [batch, device]
    uav_power_w: Floats2  # [batch, uav]
    backhaul_hz: Floats2  # [batch, uav]
    velocity_mps: Floats3  # [batch, uav, 3] commanded
    # [batch, uav] time that the decision took. The scenario's own delay is charged if it is longer.
    delay_s: Floats2 = _NO_FLOATS2
    # [batch, device] for how many slots a task holds its uplink band, and its CPU; zero is to its deadline.
    uplink_slots: Floats2 = _NO_FLOATS2
    cpu_slots: Floats2 = _NO_FLOATS2
    local: Floats2 = _NO_FLOATS2  # [batch, device] 1 where the device computes the task itself
    wanted: Floats2 = _NO_FLOATS2  # [batch, device] 1 where a UAV bid for the task; it only explains failures


class Outcome(NamedTuple):
    """What came of one slot. A task's fate is settled in the slot of its grant, however long it lasts."""

    action: Action  # As carried out, after all limits.
    latency_s: Floats2  # [batch, device] waiting included; inf if unserved
    success: Bools2  # [batch, device]
    device_energy_j: Floats2  # [batch, device]
    uav_energy_j: Floats2  # [batch, uav]
    success_rate: Floats2  # [batch, device] this slot included
    jain: Floats1  # [batch]
    reward: Floats1  # [batch] the paper's
    out_of_area: Floats1  # [batch] UAVs held at the edge, the paper's K_out
    violations: Ints1  # [batch] values that had to be corrected
    arrived: Floats2  # [batch, device] tasks so far, with this slot
    backhaul_busy_s: Floats2  # [batch, uav] from the slot's start until all that was granted is forwarded


def blank_action(batch: int, uavs: int, devices: int) -> Action:
    """Nobody is served, and every UAV hovers."""
    task, uav = np.zeros((9, batch, devices), np.float32), np.zeros((3, batch, uavs), np.float32)
    association = np.empty((batch, devices), np.int64)
    association.fill(UNSERVED)
    velocity_mps = np.zeros((batch, uavs, 3), np.float32)
    # Unpacking an array by iteration would take three times as long.
    return Action(
        association, task[0], task[1], task[2], task[3], task[4], uav[0], uav[1], velocity_mps, uav[2],
        task[5], task[6], task[7], task[8],
    )  # fmt: skip
