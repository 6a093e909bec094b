"""What one UAV knows when it decides. These three arrays are the inputs of a policy's ONNX file."""

from typing import NamedTuple

import numpy as np

from muav_mec.model.arrays import Array, row_sum
from muav_mec.model.records import State
from muav_mec.model.scenario import Scenario

DEVICE_COLUMNS = (
    "x_m", "y_m", "z_m", "bits", "cycles_per_bit", "deadline_s", "battery_j", "gain", "success_rate",
)  # fmt: skip
OWN_COLUMNS = (
    "x_m", "y_m", "z_m", "server_x_m", "server_y_m", "server_z_m", "elapsed_s", "uavs", "devices",
    "vx_mps", "vy_mps", "vz_mps", "battery_j", "backhaul_gain", "slots_left",
    "max_devices", "server_cpu_hz", "uav_cpu_hz", "uplink_hz", "backhaul_hz", "noise_w_per_hz",
    "device_min_w", "device_max_w", "uav_max_w", "speed_mps", "climb_mps", "max_deadline_s",
)  # fmt: skip
_BRAKING_SHARE = 0.7  # Of the acceleration. The rest is left for turning and for the policy to ease off.
ABSENT_M = 1e8  # Where a peer that is out of service is shown: too far to matter to any device.


class Observation(NamedTuple):
    """One row for each deciding UAV; for a whole batch, episode by episode. All float32."""

    devices: Array  # [row, device, DEVICE_COLUMNS] the broadcast table, and the UAV's own gain
    fleet: Array  # [row, uav, 3] where it would come to rest, then its peers' beacons
    own: Array  # [row, OWN_COLUMNS] its own state, and the scenario's constants


def observe(scenario: Scenario, state: State, uav: int | None = None) -> Observation:
    """The view of one UAV, or of each. Of its peers it reads only position and whether in service."""
    batch, uavs, devices = state.gain.shape
    who = np.arange(uavs) if uav is None else np.array([uav])
    table = np.zeros((batch, len(who), devices, len(DEVICE_COLUMNS)), np.float32)
    table[..., :2] = state.device_position_m[:, None]
    deadline_s = (state.deadline_s - scenario.decision_delay_s).clip(0, None)
    for column, values in enumerate(
        (state.bits, state.cycles_per_bit, deadline_s, state.device_battery_j), 3
    ):
        table[..., column] = values[:, None]
    table[..., 7] = state.gain[:, who]
    table[..., 8] = state.success_rate[:, None]

    in_service = state.uav_battery_j > 0
    beacons_m = np.where(in_service[..., None], state.uav_position_m, ABSENT_M).astype(np.float32)
    fleet = beacons_m[:, (who[:, None] + np.arange(uavs)) % uavs]
    fleet[:, :, 0] = _resting_m(scenario, state.uav_position_m[:, who], state.uav_velocity_mps[:, who])

    radio, server, limits = scenario.radio, scenario.server, scenario.uavs
    slot = np.reshape(state.slot, (-1, 1))  # Replayed states are each in a slot of their own.
    own = np.empty((batch, len(who), len(OWN_COLUMNS)), np.float32)
    own[..., 0:3] = fleet[:, :, 0]
    own[..., 3:6] = *server.position_m, 0
    own[..., 6] = slot * scenario.slot_s
    own[..., 7] = in_service.sum(1, keepdims=True).clip(1, None)
    own[..., 8] = devices
    own[..., 9:12] = state.uav_velocity_mps[:, who]
    own[..., 12] = state.uav_battery_j[:, who]
    own[..., 13] = state.backhaul_gain[:, who]
    own[..., 14] = np.maximum(scenario.slots - slot, 1)
    own[..., 15:] = (
        limits.max_devices, server.cpu_hz, limits.cpu_hz, radio.uplink_hz, radio.backhaul_hz,
        radio.noise_w_per_hz, *scenario.devices.power_w, limits.power_w, limits.speed_mps, limits.climb_mps,
        scenario.tasks.deadline_s[1] - scenario.decision_delay_s,
    )  # fmt: skip
    return Observation(*(array.reshape(-1, *array.shape[2:]) for array in (table, fleet, own)))


def _resting_m(scenario: Scenario, position_m: Array, velocity_mps: Array) -> Array:
    """Where UAVs would stop if they braked now. A policy that steers from there does not overshoot."""
    limits = scenario.uavs
    if limits.acceleration_mps2 is None:
        return position_m
    braking_s = np.sqrt(row_sum(velocity_mps**2))[..., None] / (_BRAKING_SHARE * limits.acceleration_mps2)
    resting_m = position_m + velocity_mps * braking_s / 2
    resting_m[..., 2] = resting_m[..., 2].clip(*limits.altitude_m)
    return resting_m
