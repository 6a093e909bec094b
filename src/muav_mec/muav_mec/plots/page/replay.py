"""What the page's script draws. Its size is bounded: a longer run is shown in longer steps.

UAVs are sampled at `Report.steps`. Tasks are counted in intervals, as one slot says little of a device.
"""

import math
from typing import Any

import numpy as np
import shapely

from muav_mec.model.arrays import Array
from muav_mec.plots.colours import GRADES, NO_TASK, ZONES, uav_colour
from muav_mec.plots.report import Report
from muav_mec.study.devices import success_rates

_FEWEST_INTERVALS, _MOST_INTERVALS = 10, 480
_MOST_CELLS = 80_000  # Intervals times devices.


def interval_slots(report: Report) -> int:
    """A second, unless that would make too few or too many; then, for a long run, whole seconds."""
    most = min(_MOST_INTERVALS, _MOST_CELLS // report.scenario.devices.count)
    seconds = min(math.ceil(report.duration_s / most), report.duration_s / _FEWEST_INTERVALS)
    return math.ceil(round(seconds / report.scenario.slot_s, 6))


def replay(report: Report) -> dict[str, Any]:
    scenario, slots = report.scenario, report.recording.slots
    length = interval_slots(report)
    starts = np.arange(0, slots, length)
    successes, tasks = (
        np.array([flags[start : start + length].sum(0) for start in starts])
        for flags in (report.arrays["success"], report.arrived)
    )
    edges = np.append(starts, slots - 1) if scenario.devices.motion else np.zeros(1, int)
    return {
        "duration_s": report.duration_s,
        "interval_s": length * scenario.slot_s,
        "step_s": (report.steps * scenario.slot_s).round(4).tolist(),
        "extent_m": scenario.extent_m,
        "fence_m": scenario.fence_m,
        "no_fly_m": scenario.safety.no_fly_m,
        "server_m": scenario.server.position_m,
        "zones": {
            name: {"colour": ZONES[name].colour, "polygons_m": _rings_m(zone)}
            for name, zone in report.zones._asdict().items()
        },
        "grades": [(round(100 * grade.least_rate), grade.colour) for grade in (*GRADES, NO_TASK)],
        "uavs": _uavs(report),
        "fleet_percent": _percent(success_rates(successes.sum(1), tasks.sum(1))),
        "devices": {
            "names": report.device_names,
            "worst": report.worst,
            "overall_percent": _percent(report.rates),
            "percent": _percent(success_rates(successes, tasks)),
            "uav": [_main_uav(report, slice(start, start + length)).tolist() for start in starts],
            "position_m": report.device_m(edges).round(1).tolist(),
        },
    }


def _uavs(report: Report) -> list[dict[str, Any]]:
    position_m = report.uav_m(report.steps)
    good_m, reach_m = report.ranges_m(report.steps)
    charge = report.arrays["uav_battery_j"][report.steps] / report.scenario.uavs.battery_j
    series = {
        "position_m": position_m[..., :2].round(1),
        "altitude_m": position_m[..., 2].round().astype(int),
        "serving": (~np.isnan(report.serving_altitude_m(report.steps))).astype(int),
        "battery_percent": (100 * charge).round(1),
        "good_m": good_m.round().astype(int),
        "reach_m": reach_m.round().astype(int),
    }
    return [
        {"colour": uav_colour(uav)} | {name: values[:, uav].tolist() for name, values in series.items()}
        for uav in range(report.scenario.uavs.count)
    ]


def _main_uav(report: Report, slots: slice) -> Array:
    """[device] the UAV that took most of its tasks, or -1."""
    association, uavs = report.arrays["association"][slots], report.scenario.uavs.count
    served, devices = association >= 0, association.shape[1]
    pairs = served.nonzero()[1] * uavs + association[served]
    counts = np.bincount(pairs, minlength=devices * uavs).reshape(devices, uavs)
    return np.where(counts.any(1), counts.argmax(1), -1)


def _percent(rates: Array) -> Any:
    """Rounded down, so that a device keeps its grade; -1 where there was no task."""
    return np.floor(np.nan_to_num(100 * rates, nan=-1) + 1e-9).astype(int).tolist()


def _rings_m(zone: Any) -> list[Any]:
    return [
        [shapely.get_coordinates(ring).round(1).tolist() for ring in shapely.get_rings(polygon)]
        for polygon in shapely.get_parts(zone)
        if polygon.area
    ]
