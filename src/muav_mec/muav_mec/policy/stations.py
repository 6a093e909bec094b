"""Where the heuristic sends the UAVs. It reads only the broadcasts, so every UAV finds the same stations."""

import math

import numpy as np

from muav_mec.compiled import jit, kernel
from muav_mec.model.arrays import Doubles1, Doubles2, Doubles3, Ints1
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import State
from muav_mec.model.vectors import store, vector
from muav_mec.model.workload import MeanTasks
from muav_mec.policy.rules import best_altitude_m

_LOOK_AHEAD_S = 2.0
_RESTARTS, _ITERATIONS = 8, 10
_RESTART_PAIRS = 20_000  # Large fleets get fewer restarts.


def looking_ahead(p: Parameters, state: State) -> State:
    """With devices that move where they are about to be."""
    if not state.device_velocity_mps.size:
        return state
    ahead_m = state.device_position_m + _LOOK_AHEAD_S * state.device_velocity_mps
    return state._replace(device_position_m=ahead_m.clip(0, np.array([p.east_m, p.north_m], np.float32)))


def find_stations(p: Parameters, state: State, tasks: MeanTasks, server_pull: float) -> Doubles3:
    """[batch, uav, 3] k-means centres of the traffic, moved this share of the way to the server."""
    stations_m, state = state.uav_position_m.copy(), looking_ahead(p, state)
    _find(state.gain.shape, p, state, tasks.bits / tasks.deadline_s * tasks.arrivals, server_pull, stations_m)
    return stations_m


@jit
def uncross(here_m: Doubles2, targets_m: Doubles2, flying: Ints1) -> None:
    """Let pairs of the UAVs in `flying` swap targets where that shortens their flights."""
    for _ in range(3):
        for one in flying:
            for other in flying:
                saved = 0.0
                for axis in range(3):
                    saved -= (here_m[one, axis] - here_m[other, axis]) * (
                        targets_m[one, axis] - targets_m[other, axis]
                    )
                if saved > 0:
                    swapped_m = vector(targets_m[one])
                    store(targets_m[one], vector(targets_m[other]))
                    store(targets_m[other], swapped_m)


@jit
def in_service(episode: int, state: State) -> Ints1:
    flying, count = np.empty(state.gain.shape[1], np.int64), 0
    for uav in range(len(flying)):
        flying[count] = uav
        count += state.uav_battery_j[episode, uav] > 0
    return flying[:count]


@jit
def _assign(
    points_m: Doubles2, weights: Doubles1, centres_m: Doubles2, flying: Ints1, nearest: Ints1
) -> tuple[float, int]:
    """Returns the weighted sum of squared distances, and the point that adds most to it."""
    total, most, worst = 0.0, -1.0, 0
    for point in range(len(weights)):
        least = math.inf
        for uav in flying:
            distance2 = (points_m[point, 0] - centres_m[uav, 0]) ** 2 + (
                points_m[point, 1] - centres_m[uav, 1]
            ) ** 2
            if distance2 < least:
                least, nearest[point] = distance2, uav
        total += weights[point] * least
        if weights[point] * least > most:
            most, worst = weights[point] * least, point
    return total, worst


@jit
def _k_means(
    points_m: Doubles2, weights: Doubles1, centres_m: Doubles2, flying: Ints1, nearest: Ints1
) -> tuple[float, int]:
    for _ in range(_ITERATIONS):
        _, worst = _assign(points_m, weights, centres_m, flying, nearest)
        sums = np.zeros((len(centres_m), 3))
        for point, uav in enumerate(nearest):
            sums[uav, 0] += weights[point] * points_m[point, 0]
            sums[uav, 1] += weights[point] * points_m[point, 1]
            sums[uav, 2] += weights[point]
        for uav in flying:
            for axis in range(2):
                centres_m[uav, axis] = (
                    sums[uav, axis] / sums[uav, 2] if sums[uav, 2] else points_m[worst, axis]
                )
    return _assign(points_m, weights, centres_m, flying, nearest)


@kernel(nanoseconds=300)
def _find(
    episode: int, p: Parameters, state: State, traffic: Doubles1, server_pull: float, stations_m: Doubles3
) -> None:
    flying, devices = in_service(episode, state), len(traffic)
    if not len(flying):
        return
    points_m, weights, nearest = np.empty((devices, 2)), np.empty(devices), np.zeros(devices, np.int64)
    for device in range(devices):
        points_m[device, 0], points_m[device, 1] = state.device_position_m[episode, device]
        weights[device] = traffic[device] * (state.device_battery_j[episode, device] > 0)

    best_m = stations_m[episode]
    least, worst = _k_means(points_m, weights, best_m, flying, nearest)
    for restart in range(min(_RESTARTS, _RESTART_PAIRS // (devices * len(flying)))):
        centres_m, moved = best_m.copy(), flying[restart % len(flying)]
        centres_m[moved, 0], centres_m[moved, 1] = points_m[worst]
        total, next_worst = _k_means(points_m, weights, centres_m, flying, nearest)
        if total < 0.8 * least:  # A small gain is not worth the flight.
            least, worst = total, next_worst
            for uav in flying:
                store(best_m[uav], vector(centres_m[uav]))

    _assign(points_m, weights, best_m, flying, nearest)
    own, linked_m = np.empty(devices + 1), np.empty((devices + 1, 2))  # The devices, and then the server.
    for device in range(devices):
        linked_m[device, 0], linked_m[device, 1] = points_m[device]
    linked_m[devices, 0], linked_m[devices, 1] = p.server_x_m, p.server_y_m
    for uav in flying:
        own[devices] = 0.0
        for device in range(devices):
            own[device] = weights[device] * (nearest[device] == uav)
            own[devices] += own[device]  # For the altitude, its backhaul weighs as much as its uplinks.
        east_m = best_m[uav, 0] + server_pull * (p.server_x_m - best_m[uav, 0])
        north_m = best_m[uav, 1] + server_pull * (p.server_y_m - best_m[uav, 1])
        store(best_m[uav], (east_m, north_m, best_altitude_m(p, east_m, north_m, linked_m, own)))
    uncross(state.uav_position_m[episode], best_m, flying)
