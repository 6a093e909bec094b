"""A scenario as commented YAML that loads again as the same scenario."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from muav_mec.config.loading import Loaded
from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import put, take
from muav_mec.config.site import PLACES, Site
from muav_mec.config.site_table import RANGES, SINGLES

_COMMENT_COLUMN = 34


def commented_yaml(loaded: Loaded) -> list[str]:
    """The lines. A layout's file is named and not spelt out, so that editing it still has its effect."""
    scenario, common, site = loaded
    data = common.model_dump()
    data["devices"]["layout"] = common.devices.layout.model_dump(exclude_none=True)
    data["devices"]["motion"] = common.devices.motion and common.devices.motion.model_dump(exclude_none=True)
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
            f"# Its columns for {', '.join(own)} override the values below."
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
        if not (meaning := _description(dotted)):
            yield start
            yield from _lines(value, (*parents, key))
        else:
            yield f"{f'{start} {_flow(value)}':<{_COMMENT_COLUMN}}  # {meaning}"


def _description(dotted: str) -> str | None:
    """What the schema says of a key; None for a section. Only a site has keys in degrees."""
    kind: Any = Site if dotted.endswith("_deg") else Scenario
    *parents, key = dotted.split(".")
    for parent in parents:
        kind = kind.model_fields[parent].annotation
    description: str | None = kind.model_fields[key].description
    return description


def _flow(value: Any, quoted: bool = False) -> str:
    """As a person writes it: 6.5e6, where a YAML library would give 6500000.0."""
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
