"""The fixed shares that every UAV can work out from the broadcasts, with no ground server.

They are the leases of slot 0, and what a UAV serves on when the exchange fails.
"""

import numpy as np

from muav_mec.allocation.matching import can_serve, match
from muav_mec.compiled import kernel
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Doubles1, Ints2
from muav_mec.model.records import UNSERVED, State


def whole_budget_hz(scenario: Scenario) -> Doubles1:
    """[RESOURCES]"""
    return np.array([scenario.radio.uplink_hz, scenario.radio.backhaul_hz, scenario.server.cpu_hz], float)


def divide_devices(state: State) -> Ints2:
    """[batch, device] a UAV for each. Tasks go to near UAVs in equal parts; idle devices, to the nearest."""
    holder = np.empty(state.bits.shape, np.int64)
    _divide(state.gain.shape, state, holder)
    return holder


@kernel(nanoseconds=20)
def _divide(episode: int, state: State, holder: Ints2) -> None:
    uavs, devices = state.gain.shape[1:]
    bids, flying, pairs = np.zeros((uavs, devices), np.float32), 0, 0
    for uav in range(uavs):
        flying += state.uav_battery_j[episode, uav] > 0
    for device in range(devices):
        holder[episode, device], nearest = UNSERVED, 0.0
        for uav in range(uavs):
            east_m = state.uav_position_m[episode, uav, 0] - state.device_position_m[episode, device, 0]
            north_m = state.uav_position_m[episode, uav, 1] - state.device_position_m[episode, device, 1]
            closeness = 1 / (east_m * east_m + north_m * north_m + 1)
            if state.uav_battery_j[episode, uav] > 0 and closeness > nearest:
                holder[episode, device], nearest = uav, closeness
            if can_serve(episode, state, uav, device):
                bids[uav, device] = closeness
                pairs += 1
    tasks = pairs // max(flying, 1)
    for device, uav in enumerate(match(bids, np.full(uavs, max(-(-tasks // max(flying, 1)), 1)))):
        if uav != UNSERVED:
            holder[episode, device] = uav
