"""A scenario as commented YAML that loads again as the same scenario."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from muav_mec.config.loading import Loaded
from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import peek, put, take
from muav_mec.config.site import FILES, IN_DEGREES, PATHS, PLACES, Site
from muav_mec.config.site_table import RANGES, SINGLES

_COMMENT_COLUMN = 34


def commented_yaml(loaded: Loaded) -> list[str]:
    """The lines. A site's files are named and not spelt out, so that editing them still has its effect."""
    common = loaded.common
    data = common.model_dump()
    data["devices"]["layout"] = common.devices.layout.model_dump(exclude_none=True)
    data["devices"]["motion"] = common.devices.motion and common.devices.motion.model_dump(exclude_none=True)
    data["faults"] = [fault.model_dump(exclude_none=True) for fault in common.faults]
    head = ["Units are SI. A key that is left out takes its default."]
    if loaded.site and (points := loaded.scenario.devices.layout.points):
        _put_site(data, loaded.site, in_degrees=points.origin is not None)
        own = [name for name in RANGES if getattr(points, f"{name}_part")]
        own += [name for name in SINGLES if getattr(points, f"{name}_factor")]
        head += [
            f"The site has {loaded.scenario.devices.count} devices and an area of "
            "{:g} m east by {:g} m north.".format(*loaded.scenario.extent_m),
            *([f"Its columns for {', '.join(own)} override the values below."] if own else []),
            *loaded.notes,
            "Positions below are in the site's coordinates; a server at null is in the middle of the area.",
        ]
    else:
        head += [
            "For your own site, write  layout: {kind: file, path: sites.csv}  under devices, and remove",
            "area_m, devices.count and server.position_m, which then follow from the file.",
        ]
    return [*(f"# {line}" for line in head), *_lines(data)]


def _put_site(data: dict[str, Any], site: Site, in_degrees: bool) -> None:
    for key in FILES:
        if file := site.value(key):
            put(data, key, file.model_dump(exclude_none=True), "scenario")
    in_metres = [f"{place}_m" for place in PLACES]
    for key in ("area_m", "devices.count", *in_metres, *([] if site.devices.layout else ["devices.layout"])):
        take(data, key)
    for key in IN_DEGREES if in_degrees else in_metres:
        put(data, key, site.value(key), "scenario")
    for key in PATHS:
        if path := peek(data, key):
            put(data, key, Path(path).resolve(), "scenario")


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
    kind: Any = Site if dotted in IN_DEGREES else Scenario
    *parents, key = dotted.split(".")
    for parent in parents:
        kind = kind.model_fields[parent].annotation
    description: str | None = kind.model_fields[key].description
    return description


def _flow(value: Any) -> str:
    """As a person writes it: 6.5e6, where a YAML library would give 6500000.0."""
    if isinstance(value, dict):
        pairs = (f"{key}: {_flow(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, float):
        plain = repr(value).removesuffix(".0")
        short = [
            f"{value / 10**power:g}e{power}" for power in (12, 9, 6, 3) if abs(value) >= max(10**power, 1e4)
        ]
        return next((text for text in short if float(text) == value), plain)
    if isinstance(value, str) and re.fullmatch(r"(?!null$|true$|false$)[a-z][a-z0-9_]*", value):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)
