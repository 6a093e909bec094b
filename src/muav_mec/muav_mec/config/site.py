"""From a site's file and the keys in its coordinates to a scenario's values in the model's metres."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from muav_mec.config.geodesy import MAX_REACH_M, Frame
from muav_mec.config.limits import overlong
from muav_mec.config.schema import Section
from muav_mec.config.site_table import RANGES, SINGLES, Table, read_table
from muav_mec.errors import InputError

PLACES = ("server.position", "uavs.start", "safety.fence")  # Each is a key with _m, or with _deg.
SITE_KEYS = (
    "area_m",
    "devices.count",
    "devices.layout",
    *(f"{place}_{unit}" for place in PLACES for unit in ("m", "deg")),
)

_LARGEST = 1e9  # As for the same values in a scenario file.
_DIGITS = 3  # Positions are kept to a millimetre.
_Pair = tuple[float, float]
_Starts = Annotated[tuple[tuple[float, float, float], ...], Field(min_length=1)]
_Fence = Annotated[tuple[_Pair, ...], Field(min_length=3)]


class FileLayout(Section):
    kind: Literal["file"]
    path: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    margin_m: float = Field(50.0, ge=1, le=MAX_REACH_M)  # Of the area, around all points.
    decimal: Literal[".", ","] | None = None


class _Devices(Section):
    count: int | None = None
    layout: FileLayout


class _Server(Section):
    position_m: _Pair | None = None
    position_deg: _Pair | None = Field(None, description="[lat, lon]")


class _Uavs(Section):
    start_m: _Starts | None = None
    start_deg: _Starts | None = Field(
        None, description="[[lat, lon, altitude_m], ...], one for each UAV or one for all; null draws them"
    )


class _Safety(Section):
    fence_m: _Fence | None = None
    fence_deg: _Fence | None = Field(
        None, description="Corners [[lat, lon], ...] of a convex fence; null is the area's edge"
    )


class Site(Section):
    """The `SITE_KEYS` of a scenario file whose layout is a file."""

    area_m: Any = None
    devices: _Devices
    server: _Server = _Server()
    uavs: _Uavs = _Uavs()
    safety: _Safety = _Safety()

    def value(self, dotted: str) -> Any:
        section, key = dotted.split(".")
        return getattr(getattr(self, section), key)


def resolve(site: Site, common: Mapping[str, Any], longest_s: float, source: str) -> dict[str, Any]:
    """Values under dotted keys. `common` fills the empty cells, and `longest_s` limits the deadlines."""
    layout = site.devices.layout
    if site.area_m is not None:
        raise InputError(f"{source}: area_m: follows from the layout's file; remove the key")
    table = read_table(Path(layout.path), layout.decimal)
    if site.devices.count not in (None, len(table.rows)):
        raise InputError(
            f"{source}: devices.count: {table.path} has {len(table.rows)} devices, "
            f"not {site.devices.count}; remove the key"
        )
    frame, devices_m = _locate_devices(table)
    places_m = {place: _place_m(site, place, frame, source) for place in PLACES}
    all_m = np.concatenate([devices_m, *(at_m[:, :2] for at_m in places_m.values())])
    corner_m = np.floor(all_m.min(0) - layout.margin_m)
    extent_m = np.ceil(all_m.max(0) + layout.margin_m) - corner_m

    def in_area(points_m: NDArray[np.floating]) -> Any:
        return np.column_stack([points_m[:, :2] - corner_m, points_m[:, 2:]]).round(_DIGITS).tolist()

    server_m, start_m, fence_m = map(in_area, places_m.values())
    points = {"position_m": in_area(devices_m), "corner_m": corner_m.tolist(), "origin": frame.origin}
    values = {
        "area_m": extent_m.tolist(),
        "devices.count": len(table.rows),
        "devices.layout": {"kind": "points", "points": points},
        "server.position_m": server_m[0] if server_m else (extent_m / 2).tolist(),
        "uavs.start_m": start_m or None,
        "safety.fence_m": fence_m or None,
    }
    _check_values(table, longest_s)
    for name in RANGES:
        if (ends := _ends(table, name, common[name])) is not None:
            low, high = values[f"tasks.{name}"] = float(ends.min()), float(ends.max())
            points[f"{name}_part"] = ((ends - low) / (high - low or 1)).tolist()
    for name, section in zip(SINGLES, ("devices", "tasks"), strict=True):
        if name in table.columns:
            column = np.nan_to_num(table.columns[name], nan=common[name])
            if not column.any():
                raise InputError(f"{table.path}: {name} is 0 in every row; raise some, or remove the column")
            mean = values[f"{section}.{name}"] = float(column.mean())
            points[f"{name}_factor"] = (column / mean).tolist()
    return values


def _locate_devices(table: Table) -> tuple[Frame, NDArray[np.floating]]:
    """The file's frame, and the devices in the site's own metres."""
    in_degrees = "latitude" in table.columns
    names = ("latitude", "longitude") if in_degrees else ("x_m", "y_m")
    given = np.column_stack([table.columns[name] for name in names])
    if not in_degrees and 0 < np.ptp(given, axis=0).max() < 1 and abs(given).max() <= 180:
        raise table.fault(
            0, "all x and y lie within 1 m, as degrees would; if they are, head them 'lon' and 'lat'"
        )
    # Unlike a mean, a middle that is one of the values is right across the 180th meridian too.
    frame = Frame(tuple(np.quantile(given, 0.5, axis=0, method="lower")), in_degrees, "the site's middle")
    if fault := frame.outlier(given):
        raise table.fault(*fault)
    return frame, frame.to_metres(given)


def _place_m(site: Site, place: str, frame: Frame, source: str) -> NDArray[np.floating]:
    """[point, 2 or 3] in the site's own metres; no points if the key is left out."""
    key, wrong = (f"{place}_deg", f"{place}_m") if frame.origin else (f"{place}_m", f"{place}_deg")
    if site.value(wrong) is not None:
        unit = "degrees, latitude first" if frame.origin else "metres"
        raise InputError(f"{source}: {wrong}: the layout's file is in {unit}; give {key}, or remove the key")
    if site.value(key) is None:
        return np.empty((0, 2))
    given = np.atleast_2d(site.value(key))
    if fault := frame.outlier(given[:, :2]):
        raise InputError(f"{source}: {key}{f'[{fault[0]}]' if len(given) > 1 else ''}: {fault[1]}")
    return np.column_stack([frame.to_metres(given[:, :2]), given[:, 2:]])


def _check_values(table: Table, longest_s: float) -> None:
    for name, column in table.columns.items():
        if not name.startswith((*RANGES, *SINGLES)):
            continue
        top = 1 if name == "arrival_probability" else _LARGEST
        too_low = column < 0 if name in SINGLES else column <= 0
        for device in np.flatnonzero(too_low | (column > top))[:1]:
            low = "from 0" if name in SINGLES else "above 0 and"
            raise table.fault(device, f"{name}: give a value {low} up to {top:g}, not {column[device]:g}")
        if name.startswith("deadline_s"):
            for device in np.flatnonzero(column > longest_s)[:1]:
                raise table.fault(device, f"{name}: {overlong(column[device], longest_s)}")


def _ends(table: Table, name: str, common: _Pair) -> NDArray[np.floating] | None:
    """[device, 2] each device's range, or None if the file has no such column."""
    keys = (name, name) if name in table.columns else (f"{name}_min", f"{name}_max")
    if keys[0] not in table.columns:
        return None
    ends = np.column_stack([table.columns[key] for key in keys])
    empty = np.isnan(ends)
    for device in np.flatnonzero(empty[:, 0] != empty[:, 1])[:1]:
        raise table.fault(device, f"fill in both {keys[0]} and {keys[1]}, or neither")
    for device in np.flatnonzero(ends[:, 0] > ends[:, 1])[:1]:
        raise table.fault(device, f"{keys[0]} is above {keys[1]}: the range is backwards; exchange them")
    return np.where(empty, common, ends)
