"""Splits the fleet's action into one offer for each UAV, and joins the offers that come back."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.constraints import enforce
from muav_mec.model.latency import timing
from muav_mec.model.records import UNSERVED, Action, State

PER_DEVICE = ("device_power_w", "uplink_hz", "alpha", "uav_cpu_hz", "server_cpu_hz")


class Offer(NamedTuple):
    """One UAV's part of an `Action` for a batch of one."""

    devices: Array  # [served] ids
    device_power_w: Array  # [served]
    uplink_hz: Array  # [served]
    alpha: Array  # [served]
    uav_cpu_hz: Array  # [served]
    server_cpu_hz: Array  # [served]
    uav_power_w: float
    backhaul_hz: float
    velocity_mps: Array  # [3]


def part_of(action: Action, uav: int) -> Offer:
    devices = np.flatnonzero(action.association[0] == uav)
    return Offer(
        devices=devices,
        uav_power_w=float(action.uav_power_w[0, uav]),
        backhaul_hz=float(action.backhaul_hz[0, uav]),
        velocity_mps=action.velocity_mps[0, uav],
        **{name: getattr(action, name)[0, devices] for name in PER_DEVICE},
    )


def join(scenario: Scenario, state: State, offers: Mapping[int, Offer]) -> Action:
    """A UAV with no offer hovers and serves nobody. A device with several takes the fastest."""
    action = _overlay(state, offers)
    if sum(len(offer.devices) for offer in offers.values()) == (action.association != UNSERVED).sum():
        return action
    uavs = sorted(offers)
    fastest = np.argmin([_latency_s(scenario, state, uav, offers[uav]) for uav in uavs], axis=0)
    taken = {uav: _keep(offers[uav], fastest[offers[uav].devices] == rank) for rank, uav in enumerate(uavs)}
    return _overlay(state, taken)


def _overlay(state: State, offers: Mapping[int, Offer]) -> Action:
    _, uavs, devices = state.gain.shape
    action = Action(
        association=np.full((1, devices), UNSERVED, np.int64),
        uav_power_w=np.zeros((1, uavs), np.float32),
        backhaul_hz=np.zeros((1, uavs), np.float32),
        velocity_mps=np.zeros((1, uavs, 3), np.float32),
        **{name: np.zeros((1, devices), np.float32) for name in PER_DEVICE},
    )
    for uav, offer in offers.items():
        action.association[0, offer.devices] = uav
        for name in PER_DEVICE:
            getattr(action, name)[0, offer.devices] = getattr(offer, name)
        for name in ("uav_power_w", "backhaul_hz", "velocity_mps"):
            getattr(action, name)[0, uav] = getattr(offer, name)
    return action


def _latency_s(scenario: Scenario, state: State, uav: int, offer: Offer) -> Array:
    """[device] the latency if only this offer were made; even a useless offer comes before none."""
    action, by_uav, _ = enforce(scenario, state, _overlay(state, {uav: offer}))
    latency_s = np.nan_to_num(timing(scenario, state, action, by_uav).latency_s[0])
    return np.where(action.association[0] == uav, latency_s, np.inf)


def _keep(offer: Offer, kept: Array) -> Offer:
    return offer._replace(**{name: getattr(offer, name)[kept] for name in ("devices", *PER_DEVICE)})
