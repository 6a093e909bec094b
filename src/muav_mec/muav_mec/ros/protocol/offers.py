"""Splits the fleet's action into one offer for each UAV, and joins the offers that come back."""

from collections.abc import Mapping

import numpy as np
from muav_mec_msgs import msg

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.records import UNSERVED, Action, State, blank_action
from muav_mec.model.slot import play_slot
from muav_mec.ros.protocol.convert import fill, fill_xyz, from_xyz

PER_DEVICE = Action._fields[1:6]
RESERVED = ("uplink_slots", "cpu_slots")
MARKED = ("local", "wanted")
_OF_TASKS = (*PER_DEVICE, *RESERVED)


def fill_offer(offer: msg.Offer, action: Action, uav: int) -> msg.Offer:
    """Fills the offer with one UAV's part of an action for a batch of one."""
    (devices,) = (action.association[0] == uav).nonzero()
    offer.uav_power_w, offer.backhaul_hz = action.uav_power_w.item(uav), action.backhaul_hz.item(uav)
    offer.delay_s = action.delay_s.item(uav)
    fill_xyz(offer.velocity_mps, action.velocity_mps[0, uav])
    # Reservations of zero mean the same as none, which are quicker to send and to check.
    reserves = offer.cpu_slots or np.count_nonzero(action.cpu_slots) or np.count_nonzero(action.uplink_slots)
    tasks = {name: getattr(action, name).take(devices) for name in (_OF_TASKS if reserves else PER_DEVICE)}
    local, wanted = action.local[0].nonzero()[0], action.wanted[0].nonzero()[0]
    return fill(offer, devices=devices, local=local, wanted=wanted, **tasks)


def join(scenario: Scenario, truth: State, offers: Mapping[int, msg.Offer]) -> Action:
    """A UAV with no offer hovers and serves nobody. A device with several takes the fastest."""
    action = _overlay(truth, offers)
    if sum(len(offer.devices) for offer in offers.values()) == np.count_nonzero(
        action.association != UNSERVED
    ):
        return action
    uavs = sorted(offers)
    alone = [_overlay(truth, {uav: offers[uav]}) for uav in uavs]
    fastest = np.argmin([_latency_s(scenario, truth, each) for each in alone], axis=0)
    for rank, each in enumerate(alone):
        for name in ("association", *_OF_TASKS):
            np.copyto(getattr(action, name), getattr(each, name), where=fastest == rank)
    return action


def _overlay(state: State, offers: Mapping[int, msg.Offer]) -> Action:
    action = blank_action(*state.gain.shape)
    for uav, offer in offers.items():
        devices = np.array(offer.devices, np.intp)
        action.association.put(devices, uav)
        for name in _OF_TASKS if offer.cpu_slots else PER_DEVICE:
            getattr(action, name).put(devices, getattr(offer, name))
        for name in MARKED:
            if marked := getattr(offer, name):
                getattr(action, name).put(marked, 1)
        action.uav_power_w[0, uav], action.backhaul_hz[0, uav] = offer.uav_power_w, offer.backhaul_hz
        action.velocity_mps[0, uav], action.delay_s[0, uav] = from_xyz(offer.velocity_mps), offer.delay_s
    return action


def _latency_s(scenario: Scenario, truth: State, action: Action) -> Array:
    """[1, device]. It is infinite only with no offer, so that even a useless offer is preferred to none."""
    latency_s = np.nan_to_num(play_slot(scenario, truth, action)[0].latency_s)
    return np.where(action.association != UNSERVED, latency_s, np.inf)
