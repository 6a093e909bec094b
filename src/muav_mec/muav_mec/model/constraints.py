"""C1-C4, C7-C11 and the server's cap: projects any action onto one that takes no more than is free.

The batteries (C5, C6) are kept in `slot`, and the altitude band (C12) in `mobility`.
"""

import numpy as np

from muav_mec.compiled import borrowing, jit
from muav_mec.errors import InputError
from muav_mec.model.arrays import Doubles1, Floats1
from muav_mec.model.parameters import Parameters
from muav_mec.model.records import BACKHAUL, SERVER_CPU, TASKS, UAV_CPU, UNSERVED, UPLINK, Action, State
from muav_mec.model.reservations import can_start_locally, free, held, slots_for
from muav_mec.model.vectors import level_length, shorten_level_and_vertical, store, vector

ROUNDING = 1e-4  # An excess below this share is corrected without counting as a violation.
_SUMMING_ERROR = 4e-7  # Float32 cannot tell a sum this close to its budget from one that meets it.
_NO_SUCH_UAV, _WHOLE = UNSERVED - 1, np.dtype(np.int64)


def checked(state: State, action: Action) -> Action:
    """Kernels do not check bounds, and an association must be whole numbers before it is cast."""
    task, uav = state.bits.shape, state.backhaul_gain.shape
    shapes = (task, task, task, task, task, task, uav, uav, (*uav, 3), uav, task, task, task, task)
    if (given := tuple([getattr(field, "shape", None) for field in action])) != shapes:
        for name, shape, expected in zip(Action._fields, given, shapes, strict=True):
            if name in Action._field_defaults and shape == (0, 0):
                action = action._replace(**{name: np.zeros(expected, np.float32)})
            elif shape != expected:
                raise InputError(f"action.{name} has shape {shape}; it must be {expected}")
    if (asked := action.association).dtype != _WHOLE:
        whole = (asked == np.floor(asked)) & (abs(asked) <= uav[1])
        action = action._replace(association=np.where(whole, asked, _NO_SUCH_UAV).astype(np.int64))
    return action


@borrowing
def project(episode: int, p: Parameters, state: State, asked: Action, done: Action, totals: Doubles1) -> int:
    """Fill the blank action `done`, and return how many values had to be corrected.

    `totals` [uav] is room to work in.
    """
    violations = _associate(episode, p, state, asked, done, totals)
    (_, uavs, devices), cpu_hz = state.gain.shape, totals
    for uav in range(uavs):
        cpu_hz[uav] = 0.0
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
            if not p.divisible:
                violations += ROUNDING < alpha < 1 - ROUNDING
                alpha = np.rint(alpha)
            done.uplink_slots[at] = _slots(p, asked.uplink_slots[at], state.deadline_s[at])
            done.cpu_slots[at] = max(
                _slots(p, asked.cpu_slots[at], state.deadline_s[at]), done.uplink_slots[at]
            )
            done.device_power_w[at], done.uplink_hz[at] = max(power_w, p.device_min_w), uplink_hz
            done.alpha[at], done.uav_cpu_hz[at], done.server_cpu_hz[at] = alpha, local_hz, server_hz
            cpu_hz[uav] += local_hz
    for device in range(devices):
        uav = done.association[episode, device]
        if uav != UNSERVED:
            free_hz = max(p.uav_cpu_hz - held(episode, state, uav, UAV_CPU), 0.0)
            if cpu_hz[uav] > free_hz * (1 + _SUMMING_ERROR):
                done.uav_cpu_hz[episode, device] *= free_hz / cpu_hz[uav]

    for uav in range(uavs):
        at, (east, north, up) = (episode, uav), vector(asked.velocity_mps[episode, uav])
        power_w, bad_power = _within(asked.uav_power_w[at], 0.0, p.uav_max_w)
        backhaul_hz, bad_backhaul = _within(asked.backhaul_hz[at], 0.0, p.backhaul_hz)
        east, bad_east = _within(east, -p.speed_mps, p.speed_mps)
        north, bad_north = _within(north, -p.speed_mps, p.speed_mps)
        up, bad_up = _within(up, -p.climb_mps, p.climb_mps)
        violations += bad_power + bad_backhaul + bad_east + bad_north + bad_up
        violations += level_length((east, north, up)) > p.speed_mps * (1 + ROUNDING)
        violations += cpu_hz[uav] + held(episode, state, uav, UAV_CPU) > p.uav_cpu_hz * (1 + ROUNDING)
        done.delay_s[at] = max(_within(asked.delay_s[at], 0.0, 1e9)[0], p.delay_s)
        if state.uav_battery_j[at] > 0:
            done.uav_power_w[at], done.backhaul_hz[at] = power_w, backhaul_hz
            store(
                done.velocity_mps[at], shorten_level_and_vertical((east, north, up), p.speed_mps, p.climb_mps)
            )

    violations += _fit(done.uplink_hz[episode], free(episode, state, UPLINK, p.uplink_hz), p.uplink_hz)
    if not p.leases:  # Else the server divides its CPU itself.
        free_hz = free(episode, state, SERVER_CPU, p.server_cpu_hz)
        violations += _fit(done.server_cpu_hz[episode], free_hz, p.server_cpu_hz)
    return violations + _fit_backhauls(episode, p, state, done.backhaul_hz[episode], totals)


@jit
def _slots(p: Parameters, asked: float, deadline_s: float) -> float:
    most = slots_for(p, deadline_s) if p.tasks_last else 1
    return float(np.ceil(asked) if 0 < asked < most else most)


@borrowing
def _fit_backhauls(episode: int, p: Parameters, state: State, band_hz: Floats1, kept_hz: Doubles1) -> int:
    """A UAV may use again the band that it holds, so only what it asks beyond that must be free."""
    for uav in range(len(band_hz)):
        more_hz = np.float32(max(band_hz[uav] - held(episode, state, uav, BACKHAUL), 0.0))
        kept_hz[uav], band_hz[uav] = band_hz[uav] - more_hz, more_hz
    violations = _fit(band_hz, free(episode, state, BACKHAUL, p.backhaul_hz), p.backhaul_hz)
    for uav in range(len(band_hz)):
        band_hz[uav] += np.float32(kept_hz[uav])
    return violations


@borrowing
def _associate(episode: int, p: Parameters, state: State, asked: Action, done: Action, load: Doubles1) -> int:
    """C1 and C2. A UAV that is asked for too many devices keeps those with the lowest ids."""
    (_, uavs, devices), violations = state.gain.shape, 0
    for uav in range(uavs):
        load[uav] = held(episode, state, uav, TASKS)
    for device in range(devices):
        uav = asked.association[episode, device]
        done.wanted[episode, device] = asked.wanted[episode, device] > 0 and state.bits[episode, device] > 0
        if asked.local[episode, device] > 0 and state.bits[episode, device] > 0:
            done.local[episode, device] = can_start_locally(episode, p, state, device)
            violations += int(not done.local[episode, device])
        if uav == UNSERVED or done.local[episode, device] or state.bits[episode, device] == 0:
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
def _fit(shares: Floats1, budget: float, whole: float) -> int:
    """Scale shares down together if they exceed their budget, which is what is free of the whole."""
    used = 0.0
    for share in shares:
        used += share
    if used > budget * (1 + _SUMMING_ERROR):
        for index in range(len(shares)):
            shares[index] *= budget / used
    return int(used > budget + whole * ROUNDING)
