"""The policies that a learner is measured against: `random`, `nearest` and `prior`."""

import math

import numpy as np

from muav_mec.allocation.admission import allocate
from muav_mec.allocation.matching import match
from muav_mec.config.scenario import Scenario
from muav_mec.model import luck
from muav_mec.model.arrays import Array, ByUav, cast, length, membership, row_sum
from muav_mec.model.channel import path_gain
from muav_mec.model.mobility import shorten_level_and_vertical
from muav_mec.model.records import UNSERVED, Action, State
from muav_mec.model.workload import between
from muav_mec.policy.proposal import Policy, Proposal

_ALTITUDES_TRIED = 8


class RandomPolicy(Policy):
    """Uniform choices, with no priors."""

    def __init__(self, scenario: Scenario, seeds: luck.Seeds) -> None:
        super().__init__(scenario)
        width = 6 * scenario.devices.count + 4 * scenario.uavs.count
        self._uniforms = luck.Uniforms(seeds, luck.Stream.POLICY, width)

    def grant(self, state: State, proposal: Proposal) -> Action:
        scenario, limits = self.scenario, self.scenario.uavs
        batch, uavs, devices = state.gain.shape
        per_device, per_uav = np.split(self._uniforms.draw(), [6 * devices], axis=1)
        pick, queue, power, alpha, local, remote = per_device.reshape(batch, 6, devices).swapaxes(0, 1)
        uav_power, speed, heading, climb = per_uav.reshape(batch, 4, uavs).swapaxes(0, 1)
        wanted = membership((pick * (uavs + 1)).astype(np.int64), uavs)
        association = _match_in_service(scenario, state, wanted * (1 + queue[:, None]))
        east, north = (speed * limits.speed_mps * f(heading * 2 * math.pi) for f in (np.cos, np.sin))
        return _plain_action(
            scenario, state, association, between(scenario.devices.power_w, power), alpha, 1 - local,
            1 - remote, uav_power * limits.power_w,
            np.stack([east, north, (2 * climb - 1) * limits.climb_mps], axis=-1),
        )  # fmt: skip


class NearestPolicy(Policy):
    """Nearest UAV, full power, equal shares; each UAV flies to the centroid of its devices."""

    def grant(self, state: State, proposal: Proposal) -> Action:
        scenario, limits = self.scenario, self.scenario.uavs
        closeness = _closeness(state)
        nearest = membership(closeness.argmax(1), limits.count)
        association = _match_in_service(scenario, state, closeness * nearest)
        fleet_hz = limits.count * limits.cpu_hz
        ones = np.ones_like(state.bits)
        return _plain_action(
            scenario, state, association, ones * scenario.devices.power_w[1],
            ones * (fleet_hz / (fleet_hz + scenario.server.cpu_hz)), ones, ones,
            np.full_like(state.backhaul_gain, limits.power_w),
            steer(scenario, state, self._stations_m(state, nearest)),
        )  # fmt: skip

    def _stations_m(self, state: State, member: Array) -> Array:
        """Over the centroid, at the best altitude; with no devices, in place."""
        count = member.sum(-1, keepdims=True)
        centre_m = member @ state.device_position_m / count.clip(1, None).astype(np.float32)
        ground2_m2 = row_sum((centre_m[:, :, None] - state.device_position_m[:, None]) ** 2)
        station_m = np.concatenate([centre_m, best_altitude_m(self.scenario, ground2_m2, member)], axis=-1)
        return np.where(count > 0, station_m, state.uav_position_m)


class PriorPolicy(Policy):
    """The server's allocation with a zero action: hovering, each device on its nearest UAV with room."""

    def grant(self, state: State, proposal: Proposal) -> Action:
        zero = proposal._replace(
            bid=_closeness(state).reshape(proposal.bid.shape),
            device_power_w=np.full_like(proposal.bid, self.scenario.devices.power_w[1]),
            uav_power_w=np.full_like(proposal.uav_power_w, self.scenario.uavs.power_w),
        )
        return allocate(self.scenario, state, zero)


def best_altitude_m(scenario: Scenario, ground2_m2: Array, weight: Array) -> Array:
    """[..., 1] the altitude with the highest weighted log gain to points [..., point] at these distances."""
    tried_m = np.linspace(*scenario.uavs.altitude_m, _ALTITUDES_TRIED, dtype=np.float32)
    gain = path_gain(scenario.radio.path_loss, ground2_m2, tried_m.reshape(-1, *[1] * ground2_m2.ndim))
    return tried_m[row_sum(np.log(gain + 1e-37) * weight).argmax(0), None]


def steer(scenario: Scenario, state: State, target_m: Array) -> Array:
    """The velocity that reaches a target soonest and, under inertia, can still stop on it."""
    limits = scenario.uavs
    offset_m = target_m - state.uav_position_m
    velocity_mps = offset_m / scenario.slot_s
    if limits.acceleration_mps2 is not None:
        distance_m = length(offset_m)[..., None]
        braking_mps = np.sqrt(limits.acceleration_mps2 * distance_m)  # Plans on half the acceleration.
        velocity_mps = offset_m / np.maximum(distance_m / (braking_mps + 1e-9), 2 * scenario.slot_s)
    return shorten_level_and_vertical(velocity_mps, limits.speed_mps, limits.climb_mps).astype(np.float32)


def _closeness(state: State) -> Array:
    """[batch, uav, device] one over the squared distance; zero for a UAV out of service."""
    uav_m = cast(state.uav_position_m, state.bits)
    distance2 = row_sum((uav_m[:, :, None, :2] - state.device_position_m[:, None]) ** 2) + uav_m[..., 2:] ** 2
    return (state.uav_battery_j > 0)[..., None] / distance2


def _match_in_service(scenario: Scenario, state: State, bid: Array) -> Array:
    if scenario.tasks.sporadic:
        bid = bid * (state.bits > 0)[:, None]
    return match(bid * (state.uav_battery_j > 0)[..., None], scenario.uavs.max_devices)


def _plain_action(
    scenario: Scenario,
    state: State,
    association: Array,
    device_power_w: Array,
    alpha: Array,
    local_weight: Array,
    server_weight: Array,
    uav_power_w: Array,
    velocity_mps: Array,
) -> Action:
    """Spectrum in equal parts, and each CPU in full use in proportion to the weights."""

    def parts(weight: Array, budget: float) -> Array:
        return weight * (budget / (row_sum(weight)[:, None] + 1e-12))

    served = cast(association != UNSERVED, state.bits)
    by_uav = ByUav(association, scenario.uavs.count)
    local = local_weight * served
    return Action(
        association=association,
        device_power_w=device_power_w * served,
        uplink_hz=parts(served, scenario.radio.uplink_hz),
        alpha=alpha * served,
        uav_cpu_hz=local * by_uav.spread(scenario.uavs.cpu_hz / (by_uav.total(local) + 1e-12)),
        server_cpu_hz=parts(server_weight * served, scenario.server.cpu_hz),
        uav_power_w=uav_power_w,
        backhaul_hz=parts(cast(state.uav_battery_j > 0, served), scenario.radio.backhaul_hz),
        velocity_mps=velocity_mps,
    )
