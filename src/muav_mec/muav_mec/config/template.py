"""A scenario as commented YAML that loads again as the same scenario."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from muav_mec.config.channel import MODELS
from muav_mec.config.loading import Loaded
from muav_mec.config.scenario import MAX_DEVICES, MAX_SLOTS, MAX_UAVS
from muav_mec.config.schema import put, take
from muav_mec.config.site import PLACES
from muav_mec.config.site_table import RANGES, SINGLES

_COMMENT_COLUMN = 34
_MEANINGS = {
    "format": "Version of this format",
    "area_m": "Side of a square, or [east, north]",
    "slots": f"In an episode; at most {MAX_SLOTS:,}",
    "slot_s": "Length of a slot",
    "decision_delay_s": "Added to every latency",
    "devices.count": f"At most {MAX_DEVICES:,}",
    "devices.layout": "uniform, clusters (with clusters, spread_m) or file (with path)",
    "devices.power_w": "Limits of a served device's power",
    "devices.battery_j": "At the start",
    "tasks.bits": "Drawn uniformly, as are the next two",
    "tasks.cycles_per_bit": "CPU cycles",
    "tasks.deadline_s": "Seconds: 0.02 is 20 ms",
    "tasks.arrival_probability": "Of a task, for each device in each slot",
    "uavs.count": f"At most {MAX_UAVS}",
    "uavs.max_devices": "Served by one UAV in one slot",
    "uavs.altitude_m": "Limits",
    "uavs.speed_mps": "Limit, level",
    "uavs.climb_mps": "Limit, vertical",
    "uavs.acceleration_mps2": "Inertia; with null, any velocity is taken at once",
    "uavs.cpu_hz": "Of each UAV",
    "uavs.capacitance": "A cycle at f hertz costs capacitance * f^2 joules",
    "uavs.power_w": "Limit on the backhaul's power",
    "uavs.battery_j": "At the start",
    "uavs.start_m": "[[x, y, altitude], ...], one for each UAV or one for all; null draws them",
    "uavs.start_deg": "[[lat, lon, altitude_m], ...], one for each UAV or one for all; null draws them",
    "server.position_m": "[x, y]",
    "server.position_deg": "[lat, lon]",
    "server.cpu_hz": "Shared by all forwarded tasks",
    "radio.uplink_hz": "Shared by all devices",
    "radio.backhaul_hz": "Shared by all UAVs",
    "radio.backhaul_sharing": "shared, or per_task as in the paper",
    "radio.noise_dbm_per_hz": "Noise density",
    "radio.rician_db": "Direct over scattered power",
    "radio.path_loss.model": " or ".join(MODELS),
    "radio.path_loss.gain_at_1m_db": "For altitude_exponent",
    "radio.path_loss.p1": "For altitude_exponent: max(p1 - p2 * 10 log10(altitude), 2)",
    "radio.path_loss.p2": "For altitude_exponent",
    "radio.path_loss.environment": "For al_hourani: suburban, urban, dense_urban or high_rise",
    "radio.path_loss.carrier_hz": "For al_hourani",
    "reward.latency": "Weights of the paper's reward, which is reported and not trained on",
    "reward.fairness": "On Jain's index",
    "reward.out_of_area": "On each UAV held at the edge",
    "safety.fence_m": "Corners [[x, y], ...] of a convex fence; null is the area's edge",
    "safety.fence_deg": "Corners [[lat, lon], ...] of a convex fence; null is the area's edge",
    "safety.separation_m": "Least distance between UAVs",
    "safety.battery_reserve": "Share of the battery with which a UAV reaches home",
    "faults": "Played by `sim` alone, as in [{kind: lose_uav, uav: 0, from_s: 5}]",
}


def commented_yaml(loaded: Loaded) -> list[str]:
    """The lines. A layout's file is named and not spelt out, so that editing it still has its effect."""
    scenario, common, site = loaded
    data = common.model_dump()
    data["devices"]["layout"] = common.devices.layout.model_dump(exclude_none=True)
    data["faults"] = [fault.model_dump(exclude_none=True) for fault in common.faults]
    head = ["# Units are SI. A key that is left out takes its default."]
    if site and (points := scenario.devices.layout.points):
        layout = site.devices.layout
        data["devices"]["layout"] = layout.model_dump(exclude_none=True) | {
            "path": str(Path(layout.path).resolve())
        }
        for dotted in ("area_m", "devices.count", *(f"{place}_m" for place in PLACES)):
            take(data, dotted)
        for place in PLACES:
            key = f"{place}_deg" if points.origin else f"{place}_m"
            put(data, key, site.value(key), "scenario")
        own = [name for name in RANGES if getattr(points, f"{name}_part")]
        own += [name for name in SINGLES if getattr(points, f"{name}_factor")]
        head += [
            f"# The layout's file gives {scenario.devices.count} devices and an area of "
            "{:g} m east by {:g} m north.".format(*scenario.extent_m),
            f"# Its columns for {', '.join(own)} go before the values below."
            if own
            else "# Only the positions are taken from it.",
            "# Positions are in its coordinates; a server at null is in the middle of the area.",
        ]
    else:
        head += [
            "# For your own site, write  layout: {kind: file, path: sites.csv}  under devices, and remove",
            "# area_m, devices.count and server.position_m, which then follow from the file.",
        ]
    return [*head, *_lines(data)]


def _lines(section: dict[str, Any], parents: tuple[str, ...] = ()) -> Iterator[str]:
    for key, value in section.items():
        start, dotted = f"{'  ' * len(parents)}{key}:", ".".join((*parents, key))
        if isinstance(value, dict) and dotted not in _MEANINGS:
            yield start
            yield from _lines(value, (*parents, key))
        else:
            yield f"{f'{start} {_flow(value)}':<{_COMMENT_COLUMN}}  # {_MEANINGS[dotted]}"


def _flow(value: Any, quoted: bool = False) -> str:
    """As a person writes it: 6.5e6, where PyYAML would give 6500000.0."""
    if isinstance(value, dict):
        pairs = (f"{key}: {_flow(item, key in ('path', 'decimal'))}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, float):
        plain = repr(value).removesuffix(".0")
        short = [
            f"{value / 10**power:g}e{power}" for power in (12, 9, 6, 3) if abs(value) >= max(10**power, 1e4)
        ]
        return next((text for text in short if float(text) == value), plain)
    return value if isinstance(value, str) and not quoted else json.dumps(value, ensure_ascii=False)
