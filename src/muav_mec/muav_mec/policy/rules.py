"""Rules that the baselines, the heuristic and the planner have in common."""

import math

from muav_mec.allocation.matching import fits_locally
from muav_mec.compiled import borrowing, jit
from muav_mec.model.arrays import Doubles1, Doubles2
from muav_mec.model.elementwise import clip
from muav_mec.model.energy import computing_j
from muav_mec.model.parameters import Parameters
from muav_mec.model.path_loss import path_gain
from muav_mec.model.records import State

_ALTITUDES_TRIED = 8
_UPLOAD_SLOTS = 3
_LOCAL_RATIONS = 2.0  # Computing a task may cost a device so many times its battery's even share.
_SENDING_SHARE = 0.42  # Of a deadline, for rationing a battery. An error corrects itself as slots pass.


@jit
def best_altitude_m(
    p: Parameters, east_m: float, north_m: float, points_m: Doubles2, weights: Doubles1
) -> float:
    """The altitude over this spot with the highest weighted log gain to points [point, 2] on the ground."""
    best_m, best = p.lowest_m, -math.inf
    for step in range(_ALTITUDES_TRIED):
        altitude_m, total = p.lowest_m + (p.highest_m - p.lowest_m) * step / (_ALTITUDES_TRIED - 1), 0.0
        for point, weight in enumerate(weights):
            if weight > 0:
                ground2_m2 = (points_m[point, 0] - east_m) ** 2 + (points_m[point, 1] - north_m) ** 2
                total += weight * math.log(path_gain(p, ground2_m2, altitude_m) + 1e-37)
        if total > best:
            best_m, best = altitude_m, total
    return best_m


@jit
def rationed_power_w(p: Parameters, battery_j: float, slot: int, arrivals: float, deadline_s: float) -> float:
    """The highest power that a device could keep up to the end, given its mean arrivals and deadline."""
    if p.tasks_last:  # Uploads are then quick, as a task holds its CPU meanwhile.
        deadline_s = min(deadline_s, _UPLOAD_SLOTS * p.task_slot_s)
    sending_s = _SENDING_SHARE * deadline_s * max((p.slots - slot) * arrivals, 1.0)
    return float(clip(battery_j / sending_s, p.device_min_w, p.device_max_w))


@borrowing
def worth_computing_locally(episode: int, p: Parameters, state: State, device: int, arrivals: float) -> bool:
    """Whether the task would be on time on its device, for an energy that the device can spare."""
    if not fits_locally(episode, p, state, device):
        return False
    at, tasks_to_come = (episode, device), max((p.slots - state.slot) * arrivals, 1.0)
    cycles = state.bits[at] * state.cycles_per_bit[at]
    cost_j = computing_j(p.device_capacitance, cycles, p.device_cpu_hz, math.inf)
    return bool(cost_j <= state.device_battery_j[at] * min(_LOCAL_RATIONS / tasks_to_come, 1.0))
