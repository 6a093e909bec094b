"""C1-C4, C7-C11 and the server's cap: projects any action onto one that takes no more than exists.

The batteries (C5, C6) are kept in `slot`, and the altitude band (C12) in `mobility`.
"""

import numpy as np

from muav_mec.compiled import borrowing, jit
from muav_mec.errors import InputError
from muav_mec.model.arrays import Floats1
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import UNSERVED, Action, State
from muav_mec.model.vectors import level_length, shorten_level_and_vertical, store, vector

ROUNDING = 1e-4  # An excess below this share is corrected without counting as a violation.
_SUMMING_ERROR = 4e-7  # Float32 cannot tell a sum this close to its budget from one that meets it.
_NO_SUCH_UAV, _WHOLE = UNSERVED - 1, np.dtype(np.int64)


def checked(state: State, action: Action) -> Action:
    """Kernels do not check bounds, and an association must be whole numbers before it is cast."""
    task, uav = state.bits.shape, state.backhaul_gain.shape
    if getattr(action.delay_s, "size", None) == 0:
        action = action._replace(delay_s=np.zeros(uav, np.float32))
    shapes = (task, task, task, task, task, task, uav, uav, (*uav, 3), uav)
    if (given := tuple([getattr(field, "shape", None) for field in action])) != shapes:
        name, shape, expected = next(
            each for each in zip(Action._fields, given, shapes, strict=True) if each[1] != each[2]
        )
        raise InputError(f"action.{name} has shape {shape}; it must be {expected}")
    if (asked := action.association).dtype != _WHOLE:
        whole = (asked == np.floor(asked)) & (abs(asked) <= uav[1])
        action = action._replace(association=np.where(whole, asked, _NO_SUCH_UAV).astype(np.int64))
    return action


@jit
def project(episode: int, p: Parameters, state: State, asked: Action, done: Action) -> int:
    """Fill the blank action `done`, and return how many values had to be corrected."""
    violations = _associate(episode, p, state, asked, done)
    uavs, devices = state.gain.shape[1:]
    cpu_hz = np.zeros(uavs)
    for device in range(devices):
        at, uav = (episode, device), done.association[episode, device]
        power_w, bad_power = _within(asked.device_power_w[at], 0.0, p.device_max_w)
        uplink_hz, bad_uplink = _within(asked.uplink_hz[at], 0.0, p.uplink_hz)
        alpha, bad_alpha = _within(asked.alpha[at], 0.0, 1.0)
        local_hz, bad_local = _within(asked.uav_cpu_hz[at], 0.0, p.uav_cpu_hz)
        server_hz, bad_server = _within(asked.server_cpu_hz[at], 0.0, p.server_cpu_hz)
        violations += bad_power + bad_uplink + bad_alpha + bad_local + bad_server
        if uav != UNSERVED:
            violations += power_w < p.device_min_w * (1 - ROUNDING)
            done.device_power_w[at], done.uplink_hz[at] = max(power_w, p.device_min_w), uplink_hz
            done.alpha[at], done.uav_cpu_hz[at], done.server_cpu_hz[at] = alpha, local_hz, server_hz
            cpu_hz[uav] += local_hz
    for device in range(devices):
        uav = done.association[episode, device]
        if uav != UNSERVED and cpu_hz[uav] > p.uav_cpu_hz * (1 + _SUMMING_ERROR):
            done.uav_cpu_hz[episode, device] *= p.uav_cpu_hz / cpu_hz[uav]

    for uav in range(uavs):
        at, (east, north, up) = (episode, uav), vector(asked.velocity_mps[episode, uav])
        power_w, bad_power = _within(asked.uav_power_w[at], 0.0, p.uav_max_w)
        backhaul_hz, bad_backhaul = _within(asked.backhaul_hz[at], 0.0, p.backhaul_hz)
        east, bad_east = _within(east, -p.speed_mps, p.speed_mps)
        north, bad_north = _within(north, -p.speed_mps, p.speed_mps)
        up, bad_up = _within(up, -p.climb_mps, p.climb_mps)
        violations += bad_power + bad_backhaul + bad_east + bad_north + bad_up
        violations += level_length((east, north, up)) > p.speed_mps * (1 + ROUNDING)
        violations += cpu_hz[uav] > p.uav_cpu_hz * (1 + ROUNDING)
        done.delay_s[at] = max(_within(asked.delay_s[at], 0.0, 1e9)[0], p.delay_s)
        if state.uav_battery_j[at] > 0:
            done.uav_power_w[at], done.backhaul_hz[at] = power_w, backhaul_hz
            store(
                done.velocity_mps[at], shorten_level_and_vertical((east, north, up), p.speed_mps, p.climb_mps)
            )

    violations += _fit(done.uplink_hz[episode], p.uplink_hz)
    if not p.leases:  # Else the server divides its CPU itself.
        violations += _fit(done.server_cpu_hz[episode], p.server_cpu_hz)
    return violations + _fit(done.backhaul_hz[episode], p.backhaul_hz)


@jit
def _associate(episode: int, p: Parameters, state: State, asked: Action, done: Action) -> int:
    """C1 and C2. A UAV that is asked for too many devices keeps those with the lowest ids."""
    uavs, devices = state.gain.shape[1:]
    violations, load = 0, np.zeros(uavs)
    for device in range(devices):
        uav = asked.association[episode, device]
        if uav == UNSERVED or state.bits[episode, device] == 0:
            continue
        if not 0 <= uav < uavs:
            violations += 1
        elif state.uav_battery_j[episode, uav] > 0:
            load[uav] += 1
            violations += int(load[uav] == p.max_devices + 1)
            if load[uav] <= p.max_devices:
                done.association[episode, device] = uav
    return violations


@jit
def _within(value: float, low: float, high: float) -> tuple[float, int]:
    """Clip to a range that holds zero; NaN becomes zero. Also gives 1 if that was more than rounding."""
    broken = not low * (1 + ROUNDING) <= value <= high * (1 + ROUNDING)
    return (min(max(value, low), high) if value == value else 0.0), int(broken)


@borrowing
def _fit(shares: Floats1, budget: float) -> int:
    """Scale shares down together if they exceed their budget."""
    used = 0.0
    for share in shares:
        used += share
    if used > budget * (1 + _SUMMING_ERROR):
        for index in range(len(shares)):
            shares[index] *= budget / used
    return int(used > budget * (1 + ROUNDING))
