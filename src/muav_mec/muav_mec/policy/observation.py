"""What one UAV knows when it decides. These three arrays are the inputs of a policy's ONNX file."""

from typing import NamedTuple

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, cast, length, namespace, side_by_side
from muav_mec.model.luck import episode_seeds
from muav_mec.model.records import ABSENT_M, State
from muav_mec.model.simulator import Simulator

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


class Observation(NamedTuple):
    """One row for each deciding UAV; for a whole batch, episode by episode. All float32."""

    devices: Array  # [row, device, DEVICE_COLUMNS] the broadcast table, and the UAV's own gain
    fleet: Array  # [row, uav, 3] where it would come to rest, then its peers' beacons
    own: Array  # [row, OWN_COLUMNS] its own state, and the scenario's constants


def observe(scenario: Scenario, state: State, uav: int | None = None) -> Observation:
    """The view of one UAV, or of each. Of its peers it reads only position and whether in service."""
    xp, (_, uavs, devices) = namespace(state.gain), state.gain.shape
    who = slice(None) if uav is None else slice(uav, uav + 1)
    gain, backhaul_gain = (xp.astype(x[:, who], np.float32) for x in (state.gain, state.backhaul_gain))
    device_m, deadline_s = (
        state.device_position_m,
        (state.deadline_s - scenario.decision_delay_s).clip(0, None),
    )
    east_m, north_m, *tasks, rate = (
        column[:, None]
        for column in (
            device_m[..., 0], device_m[..., 1], state.bits, state.cycles_per_bit, deadline_s,
            state.device_battery_j, state.success_rate,
        )
    )  # fmt: skip
    table = side_by_side(gain, [east_m, north_m, 0, *tasks, gain, rate])

    in_service, velocity_mps = state.uav_battery_j > 0, state.uav_velocity_mps[:, who]
    here_m = cast(_resting_m(scenario, state.uav_position_m[:, who], velocity_mps), gain)
    beacons_m = cast(xp.where(in_service[..., None], state.uav_position_m, ABSENT_M), gain)
    peers = (np.arange(uavs)[who, None] + np.arange(1, uavs)) % uavs
    fleet = xp.concat([here_m[:, :, None], beacons_m[:, peers]], axis=2)

    radio, server, limits = scenario.radio, scenario.server, scenario.uavs
    slot = xp.asarray(state.slot).reshape(-1, 1)  # Replayed states are each in a slot of their own.
    own = side_by_side(
        backhaul_gain,
        [
            *_xyz(here_m), *server.position_m, 0, slot * scenario.slot_s,
            xp.maximum(in_service.sum(1, keepdims=True), 1), devices, *_xyz(velocity_mps),
            state.uav_battery_j[:, who], backhaul_gain, xp.maximum(scenario.slots - slot, 1),
            limits.max_devices, server.cpu_hz, limits.cpu_hz, radio.uplink_hz, radio.backhaul_hz,
            radio.noise_w_per_hz, *scenario.devices.power_w, limits.power_w, limits.speed_mps,
            limits.climb_mps, scenario.tasks.deadline_s[1] - scenario.decision_delay_s,
        ],
    )  # fmt: skip
    return Observation(*(array.reshape(-1, *array.shape[2:]) for array in (table, fleet, own)))


def trial_observation(scenario: Scenario) -> Observation:
    """Two rows for a policy to decide on loading, so that one that breaks its contract never flies."""
    return observe(scenario, Simulator(scenario, episode_seeds(0, 2)).state, uav=0)


def _xyz(vector: Array) -> tuple[Array, Array, Array]:
    return vector[..., 0], vector[..., 1], vector[..., 2]


def _resting_m(scenario: Scenario, position_m: Array, velocity_mps: Array) -> Array:
    """Where UAVs would stop if they braked now. A policy that steers from there does not overshoot."""
    limits = scenario.uavs
    if limits.acceleration_mps2 is None:
        return position_m
    braking_s = length(velocity_mps)[..., None] / (_BRAKING_SHARE * limits.acceleration_mps2)
    east_m, north_m, up_m = _xyz(position_m + velocity_mps * braking_s / 2)
    return side_by_side(up_m, [east_m, north_m, up_m.clip(*limits.altitude_m)])
