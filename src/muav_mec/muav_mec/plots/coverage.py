"""Where a task can be uploaded before its deadline: at the device's full power, on the mean channel.

Coverage is good where an equal share of the uplink band is enough, and weak where it takes more. In a dead
spot even the whole band is too little.
"""

from typing import Any, NamedTuple

import contourpy
import numpy as np
import shapely

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.path_loss import path_gain

_CELLS = 80  # Along each side of the area. Outlines are interpolated between them.
_BISECTIONS = 20


class Task(NamedTuple):
    """Of one device, or [device] of each."""

    bits: Any
    deadline_s: Any


class Zones(NamedTuple):
    """Shapely's polygons, by what holds for at least half of the time."""

    good: Any
    weak: Any
    dead: Any


def equal_share_hz(scenario: Scenario, task: Task, tasks_per_slot: float) -> float:
    at_once = tasks_per_slot * max(1.0, task.deadline_s / scenario.slot_s)
    return float(scenario.radio.uplink_hz / np.clip(at_once, 1, scenario.devices.count))


def range_m(scenario: Scenario, task: Task, band_hz: float, altitude_m: Array) -> Array:
    """How far over the ground a UAV hears the task in time. It is 0 for a UAV whose altitude is NaN."""
    p = parameters(scenario)
    least_gain, known = _least_gain(p, task, band_hz), ~np.isnan(altitude_m)
    altitude_m = np.where(known, altitude_m, 1).clip(1)
    near_m, step_m = np.zeros(altitude_m.shape), 2 * np.hypot(*scenario.extent_m)
    for _ in range(_BISECTIONS):
        step_m /= 2
        near_m += step_m * (path_gain(p, (near_m + step_m) ** 2, altitude_m) >= least_gain)
    return np.asarray(near_m * known)


def zones(scenario: Scenario, uav_m: Array, good_m: Array, reach_m: Array) -> Zones:
    """From the UAVs' positions [time, uav, 2] and their two ranges [time, uav]."""
    area = shapely.box(0, 0, *scenario.extent_m)
    good, reached = (_mostly_within(scenario, uav_m, each_m) for each_m in (good_m, reach_m))
    return Zones(good, reached - good, area - reached)


def in_range(scenario: Scenario, tasks: Task, device_m: Array, uav_m: Array, altitude_m: Array) -> Array:
    """[device] the share of the time for which each is out of the dead spots of its own task."""
    p = parameters(scenario)
    least_gain, heard = _least_gain(p, tasks, p.uplink_hz), np.zeros(device_m.shape[1])
    for devices_m, uavs_m, up_m in zip(device_m, uav_m, altitude_m, strict=True):
        serving = ~np.isnan(up_m)
        distance2_m2 = ((uavs_m[serving, None] - devices_m) ** 2).sum(-1)
        heard += (path_gain(p, distance2_m2, up_m[serving, None].clip(1)) >= least_gain).any(0)
    return heard / len(uav_m)


def _least_gain(p: Parameters, task: Task, band_hz: float) -> Array:
    """Shannon's formula, solved for the gain."""
    with np.errstate(divide="ignore", over="ignore"):
        efficiency = task.bits / (band_hz * np.maximum(task.deadline_s - p.delay_s, 0))
        return np.asarray((np.exp2(efficiency) - 1) * band_hz * p.noise_w_per_hz / p.device_max_w)


def _mostly_within(scenario: Scenario, uav_m: Array, radius_m: Array) -> Any:
    east_m, north_m = (np.linspace(0, side_m, _CELLS + 1) for side_m in scenario.extent_m)
    spare_m = np.empty((len(uav_m), len(north_m), len(east_m)))
    for time, (uavs_m, radii_m) in enumerate(zip(uav_m[..., None, None], radius_m, strict=True)):
        distance_m = np.sqrt((east_m - uavs_m[:, 0]) ** 2 + (north_m[:, None] - uavs_m[:, 1]) ** 2)
        spare_m[time] = (radii_m[:, None, None] - distance_m).max(0)
    contours = contourpy.contour_generator(east_m, north_m, np.median(spare_m, 0), fill_type="OuterOffset")
    filled: Any = contours.filled(0, np.inf)
    outlines = [np.split(points, offsets[1:-1]) for points, offsets in zip(*filled, strict=True)]
    return shapely.union_all([shapely.Polygon(outer, holes).buffer(0) for outer, *holes in outlines])
