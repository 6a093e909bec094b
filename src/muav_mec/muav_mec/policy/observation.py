"""What one UAV knows when it decides. These three arrays are the inputs of a policy's ONNX file."""

import math
from typing import NamedTuple

import numpy as np

from muav_mec.allocation.budgets import budget_hz, free_hz, whole_hz
from muav_mec.compiled import borrowing, jit, kernel
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Floats1, Floats2, Floats3, Ints1
from muav_mec.model.elementwise import clip
from muav_mec.model.luck import episode_seeds
from muav_mec.model.mobility import braking_time_s
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.records import (
    ABSENT_M,
    BACKHAUL,
    BACKHAUL_BUSY_S,
    QUEUED,
    SERVER_CPU,
    TASKS,
    UAV_CPU,
    UPLINK,
    State,
)
from muav_mec.model.reservations import device_busy_s, held
from muav_mec.model.simulator import Simulator
from muav_mec.model.vectors import Vector, length, plus, store, vector

DEVICE_COLUMNS = (
    "x_m", "y_m", "z_m", "bits", "cycles_per_bit", "deadline_s", "battery_j", "gain", "success_rate",
)  # fmt: skip
OWN_COLUMNS = (
    "x_m", "y_m", "z_m", "server_x_m", "server_y_m", "server_z_m", "elapsed_s", "uavs", "devices",
    "vx_mps", "vy_mps", "vz_mps", "battery_j", "backhaul_gain", "slots_left",
    "max_devices", "server_cpu_hz", "uav_cpu_hz", "uplink_hz", "backhaul_hz", "noise_w_per_hz",
    "device_min_w", "device_max_w", "uav_max_w", "speed_mps", "climb_mps", "max_deadline_s",
)  # fmt: skip
# The columns of a device and of the UAV, by policy format. `all_` is what is installed, free or not, and
# `own_` what this UAV can hand out now: what is free of its lease, or in the exchange of everything.
COLUMNS = {
    1: (DEVICE_COLUMNS, OWN_COLUMNS),
    2: (
        (*DEVICE_COLUMNS, "queued", "cpu_hz", "leased", "vx_mps", "vy_mps", "cpu_busy_s"),
        (
            *OWN_COLUMNS, "all_uplink_hz", "all_backhaul_hz", "all_server_cpu_hz", "all_uav_cpu_hz",
            "own_uplink_hz", "own_backhaul_hz", "own_server_cpu_hz", "tasks_in_progress", "backhaul_busy_s",
            "slot_s", "link_delay_s", "assumed_error_db", "leases", "shared_backhaul", "divisible",
            "max_upload_s",
        ),
    ),
}  # fmt: skip
_DEVICE_WIDTH, _OWN_WIDTH = len(DEVICE_COLUMNS), len(OWN_COLUMNS)
_BRAKING_SHARE = 0.7  # Of the acceleration. The rest is left for turning and for the policy to ease off.


class Observation(NamedTuple):
    """One row for each deciding UAV; for a whole batch, episode by episode."""

    devices: Floats3  # [row, device, DEVICE_COLUMNS] the broadcast table, and the UAV's own gain
    fleet: Floats3  # [row, uav, 3] where it would come to rest, then its peers' beacons
    own: Floats2  # [row, OWN_COLUMNS] its own state, and the scenario's constants

    @property
    def format(self) -> int:
        """Format 2 appends COLUMNS to those of format 1."""
        return 2 if self.own.shape[-1] > _OWN_WIDTH else 1


_SAME_SLOT = np.empty(0, np.int64)


def observe(
    scenario: Scenario, state: State, uav: int | None = None, slots: Ints1 = _SAME_SLOT, format: int = 1
) -> Observation:
    """The view of one UAV, or of each. Of its peers it reads only position and whether in service.

    `slots` [batch] is for replayed states, which are each in a slot of their own.
    """
    batch, uavs, devices = state.gain.shape
    rows, (device_columns, own_columns) = batch * uavs if uav is None else batch, COLUMNS[format]
    observation = Observation(
        np.empty((rows, devices, len(device_columns)), np.float32),
        np.empty((rows, uavs, 3), np.float32),
        np.empty((rows, len(own_columns)), np.float32),
    )
    _observe(state.gain.shape, parameters(scenario), state, slots, uav or 0, observation)
    return observation


def needed_format(scenario: Scenario) -> int:
    """The first policy format that shows all that the scenario has."""
    return 2 if scenario.tasks_last or scenario.devices.motion or scenario.devices.cpu_hz else 1


def trial_observation(scenario: Scenario, format: int = 1) -> Observation:
    """Two rows for a policy to decide on loading, so that one that breaks its contract never flies."""
    return observe(scenario, Simulator(scenario, episode_seeds(0, 2)).state, uav=0, format=format)


@jit
def _resting_m(p: Parameters, position_m: Vector, velocity_mps: Vector) -> Vector:
    """Where a UAV would stop if it braked now. A policy that steers from there does not overshoot."""
    if math.isinf(p.acceleration_mps2):
        return position_m
    braking_s = braking_time_s(length(velocity_mps), _BRAKING_SHARE * p.acceleration_mps2)
    east_m, north_m, up_m = plus(position_m, braking_s, velocity_mps)
    return east_m, north_m, clip(up_m, p.lowest_m, p.highest_m)


@borrowing
def _free_part_hz(episode: int, p: Parameters, state: State, uav: int, resource: int) -> float:
    """What is installed, times the share of the UAV's budget that is free. A policy may divide by it."""
    budget = budget_hz(episode, p, state, uav, resource) if state.held.size else 0.0
    if budget == 0:
        return whole_hz(p, resource)
    return max(whole_hz(p, resource) * free_hz(episode, p, state, uav, resource) / budget, 1.0)


@borrowing
def _append_format_2(
    episode: int, p: Parameters, state: State, uav: int, table: Floats2, own: Floats1
) -> None:
    moves, leases = state.device_velocity_mps.size > 0, state.lease_holder.size > 0
    for device in range(len(table)):
        at = episode, device
        appended = (
            1.0 * state.queue[episode, device, QUEUED] if state.queue.size else 1.0 * (state.bits[at] > 0),
            p.device_cpu_hz,
            1.0 * (not leases or state.lease_holder[at] == uav),
            1.0 * state.device_velocity_mps[episode, device, 0] if moves else 0.0,
            1.0 * state.device_velocity_mps[episode, device, 1] if moves else 0.0,
            device_busy_s(episode, state, device),
        )
        for column, value in enumerate(appended):
            table[device, _DEVICE_WIDTH + column] = value
    constants = (
        p.uplink_hz, p.backhaul_hz, p.server_cpu_hz, p.uav_cpu_hz, free_hz(episode, p, state, uav, UPLINK),
        free_hz(episode, p, state, uav, BACKHAUL), free_hz(episode, p, state, uav, SERVER_CPU),
        held(episode, state, uav, TASKS), held(episode, state, uav, BACKHAUL_BUSY_S), p.task_slot_s,
        p.link_delay_s, p.assumed_error_db, 1.0 * leases, 1.0 * p.shared_backhaul, 1.0 * p.divisible,
        min(p.longest_deadline_s - p.delay_s, p.task_slot_s),
    )  # fmt: skip
    for column, value in enumerate(constants):
        own[_OWN_WIDTH + column] = value


@kernel(nanoseconds=5)
def _observe(
    episode: int, p: Parameters, state: State, slots: Ints1, first_uav: int, seen: Observation
) -> None:
    (batch, uavs, devices), in_service = state.gain.shape, 0.0
    rows, slot = len(seen.own) // batch, slots[episode] if len(slots) else state.slot
    for uav in range(uavs):
        in_service += state.uav_battery_j[episode, uav] > 0
    for offset in range(rows):
        uav, row = first_uav + offset, episode * rows + offset
        for device in range(devices):
            at, columns = (episode, device), seen.devices[row, device]
            columns[0], columns[1] = (
                state.device_position_m[episode, device, 0],
                state.device_position_m[episode, device, 1],
            )
            columns[2], columns[3], columns[4] = 0.0, state.bits[at], state.cycles_per_bit[at]
            columns[5], columns[6] = max(state.deadline_s[at] - p.delay_s, 0.0), state.device_battery_j[at]
            columns[7], columns[8] = state.gain[episode, uav, device], state.success_rate[at]

        velocity_mps = vector(state.uav_velocity_mps[episode, uav])
        here_m = _resting_m(p, vector(state.uav_position_m[episode, uav]), velocity_mps)
        store(seen.fleet[row, 0], here_m)
        for place in range(1, uavs):
            peer = episode, (uav + place) % uavs
            present = state.uav_battery_j[peer] > 0
            store(
                seen.fleet[row, place],
                vector(state.uav_position_m[peer]) if present else (ABSENT_M, ABSENT_M, ABSENT_M),
            )

        own = (
            here_m[0], here_m[1], here_m[2], p.server_x_m, p.server_y_m, 0.0, slot * p.slot_s,
            max(in_service, 1.0), float(devices), velocity_mps[0], velocity_mps[1], velocity_mps[2],
            state.uav_battery_j[episode, uav], np.float64(state.backhaul_gain[episode, uav]),
            max(p.slots - slot, 1.0), float(p.max_devices),
            _free_part_hz(episode, p, state, uav, SERVER_CPU), _free_part_hz(episode, p, state, uav, UAV_CPU),
            _free_part_hz(episode, p, state, uav, UPLINK), _free_part_hz(episode, p, state, uav, BACKHAUL),
            p.noise_w_per_hz, p.device_min_w,
            p.device_max_w, p.uav_max_w, p.speed_mps, p.climb_mps, p.longest_deadline_s - p.delay_s,
        )  # fmt: skip
        for column, value in enumerate(own):
            seen.own[row, column] = value
        if seen.own.shape[1] > _OWN_WIDTH:
            _append_format_2(episode, p, state, uav, seen.devices[row], seen.own[row])
