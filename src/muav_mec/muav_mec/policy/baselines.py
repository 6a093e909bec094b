"""The simple policies that a learner is measured against: `random`, `local`, `nearest` and `prior`."""

import math

import numpy as np

from muav_mec.compiled import borrowing, kernel
from muav_mec.config.scenario import Scenario
from muav_mec.model import luck
from muav_mec.model.arrays import Floats2, Numeric
from muav_mec.model.mobility import steer
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.records import Action, State
from muav_mec.model.vectors import store, vector
from muav_mec.model.workload import between
from muav_mec.policy.base import Policy
from muav_mec.policy.mappings import allocate
from muav_mec.policy.proposal import Proposal, blank_rows
from muav_mec.policy.rules import best_altitude_m


class RandomPolicy(Policy):
    """Uniform choices, with no priors. Every process draws the whole fleet's, and takes its own part."""

    mapping = "linear"

    def __init__(self, scenario: Scenario, seeds: luck.Seeds) -> None:
        super().__init__(scenario)
        devices = scenario.devices.count
        self._choices = luck.UniformSampler(seeds, luck.Stream.POLICY, 5 * devices + 4 * scenario.uavs.count)
        self._server_claims = luck.UniformSampler(seeds, luck.Stream.SERVER_POLICY, devices)

    def decide(self, state: State, uav: int | None = None) -> Proposal:
        limits, (batch, uavs, devices) = self.scenario.uavs, state.gain.shape
        own = np.arange(uavs) if uav is None else np.array([uav])
        per_device, per_uav = np.split(self._choices.sample(), [5 * devices], axis=1)
        pick, queue, power, alpha, local = per_device.reshape(batch, 5, 1, devices).swapaxes(0, 1)
        uav_power, speed, heading, climb = per_uav.reshape(batch, 4, uavs)[..., own].swapaxes(0, 1)
        picked = (pick * (uavs + 1)).astype(int)  # The last is no connection, or the device itself.
        wanted = picked < uavs if self.uses_leases else picked == own[:, None]
        east, north = (speed * limits.speed_mps * f(heading * 2 * math.pi) for f in (np.cos, np.sin))
        velocity_mps = np.stack([east, north, (2 * climb - 1) * limits.climb_mps], axis=-1)
        power_w = between(self.scenario.devices.power_w, power)
        values: tuple[Numeric, ...] = (
            wanted * (1 + queue),
            alpha,
            1,
            1 - local,
            power_w,
            1,
            uav_power * limits.power_w,
            velocity_mps,
            picked == uavs,
        )
        proposal = blank_rows(state, uav)
        for field, value in zip(proposal, values, strict=True):
            field.reshape(batch, len(own), *field.shape[1:])[:] = value
        return proposal

    def grant(self, state: State, proposal: Proposal, uav: int = 0, delay_s: float = 0.0) -> Action:
        claims: Floats2 = self._server_claims.sample().repeat(len(proposal.bid) // len(state.bits), 0)
        return allocate(self.scenario, state, proposal, self.mapping, uav, delay_s, claims)


class LocalPolicy(Policy):
    """Nothing is offloaded: each device computes those of its tasks that it can finish on time."""

    def decide(self, state: State, uav: int | None = None) -> Proposal:
        proposal = blank_rows(state, uav)
        proposal.local.fill(1)
        return proposal


class NearestPolicy(Policy):
    """Nearest UAV, full power, equal shares; each UAV flies to the centroid of its devices."""

    mapping = "linear"

    def decide(self, state: State, uav: int | None = None) -> Proposal:
        proposal = blank_rows(state, uav)
        _nearest(state.gain.shape, parameters(self.scenario), state, uav or 0, False, proposal)
        return proposal


class PriorPolicy(Policy):
    """The allocation with a zero action: hovering, full power, each device on its nearest UAV with room."""

    def decide(self, state: State, uav: int | None = None) -> Proposal:
        proposal = blank_rows(state, uav)
        _nearest(state.gain.shape, parameters(self.scenario), state, uav or 0, True, proposal)
        return proposal


@borrowing
def _closeness(episode: int, state: State, uav: int, device: int) -> float:
    """One over the squared distance; zero for a UAV out of service."""
    east_m, north_m, up_m = vector(state.uav_position_m[episode, uav])
    east_m -= state.device_position_m[episode, device, 0]
    north_m -= state.device_position_m[episode, device, 1]
    return float((state.uav_battery_j[episode, uav] > 0) / (east_m**2 + north_m**2 + up_m**2))


@kernel(nanoseconds=100)
def _nearest(
    episode: int, p: Parameters, state: State, first_uav: int, is_prior: bool, proposal: Proposal
) -> None:
    batch, uavs, devices = state.gain.shape
    rows, nearest = len(proposal.bid) // batch, np.zeros(devices, np.int64)
    points_m, member = np.empty((devices, 2)), np.empty(devices)
    for device in range(devices):
        points_m[device, 0], points_m[device, 1] = state.device_position_m[episode, device]
        for uav in range(1, uavs):
            if _closeness(episode, state, uav, device) > _closeness(episode, state, nearest[device], device):
                nearest[device] = uav
    for offset in range(rows):
        uav, row, count, east_m, north_m = first_uav + offset, episode * rows + offset, 0.0, 0.0, 0.0
        proposal.uav_power_w[row], proposal.backhaul_weight[row] = p.uav_max_w, not is_prior
        for device in range(devices):
            at, member[device] = (row, device), nearest[device] == uav
            proposal.bid[at] = _closeness(episode, state, uav, device) * (1.0 if is_prior else member[device])
            proposal.device_power_w[at] = p.device_max_w
            if not is_prior:
                proposal.priority[at] = uavs * p.uav_cpu_hz / (uavs * p.uav_cpu_hz + p.server_cpu_hz)
                proposal.uplink_weight[at] = proposal.cpu_weight[at] = 1.0
            count += member[device]
            east_m, north_m = (
                east_m + member[device] * points_m[device, 0],
                north_m + member[device] * points_m[device, 1],
            )
        if count and not is_prior:
            east_m, north_m = east_m / count, north_m / count
            station_m = east_m, north_m, best_altitude_m(p, east_m, north_m, points_m, member)
            store(proposal.velocity_mps[row], steer(p, vector(state.uav_position_m[episode, uav]), station_m))
