"""What passes through one slot. Arrays are float32 unless a field says otherwise; units are SI."""

from typing import NamedTuple

from muav_mec.model.arrays import Array

UNSERVED = -1
ABSENT_M = 1e8  # Where a UAV that is out of service is shown: too far to matter to any device or peer.


class State(NamedTuple):
    """The world at the start of a slot, with that slot's tasks and gains drawn.

    What accumulates over an episode is float64.
    """

    slot: Array  # Slots already played: an int, or one for each episode of a replayed batch
    device_position_m: Array  # [batch, device, 2]
    device_battery_j: Array  # [batch, device] float64
    success_rate: Array  # [batch, device] over the tasks that arrived; zero before the first
    uav_position_m: Array  # [batch, uav, 3] float64
    uav_velocity_mps: Array  # [batch, uav, 3] float64, as flown in the last slot
    uav_battery_j: Array  # [batch, uav] float64; at zero the UAV is out of service
    bits: Array  # [batch, device] zero for a device with no task in this slot
    cycles_per_bit: Array  # [batch, device]
    deadline_s: Array  # [batch, device]
    gain: Array  # [batch, uav, device] power gain, fading included
    backhaul_gain: Array  # [batch, uav]
    idle_slots: Array = 0  # [batch, device] slots played with no task; only the simulator needs it


class Action(NamedTuple):
    """The fleet's decision for one slot."""

    association: Array  # [batch, device] int64: a UAV's index, or UNSERVED
    device_power_w: Array  # [batch, device]
    uplink_hz: Array  # [batch, device]
    alpha: Array  # [batch, device] share of the task that its UAV computes
    uav_cpu_hz: Array  # [batch, device]
    server_cpu_hz: Array  # [batch, device]
    uav_power_w: Array  # [batch, uav]
    backhaul_hz: Array  # [batch, uav]
    velocity_mps: Array  # [batch, uav, 3] commanded


class Outcome(NamedTuple):
    """What came of one slot."""

    action: Action  # As carried out, after all limits.
    latency_s: Array  # [batch, device] inf if unserved
    success: Array  # [batch, device] bool
    device_energy_j: Array  # [batch, device]
    uav_energy_j: Array  # [batch, uav]
    success_rate: Array  # [batch, device] this slot included
    jain: Array  # [batch]
    reward: Array  # [batch] the paper's
    out_of_area: Array  # [batch] UAVs held at the edge, the paper's K_out
    violations: Array  # [batch] values that had to be corrected
    arrived: Array = 1  # [batch, device] tasks so far, with this slot; one number unless they are sporadic
