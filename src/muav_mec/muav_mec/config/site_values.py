"""From a site's files and the keys in their coordinates to a scenario's values in the model's metres."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muav_mec.config.geodesy import Frame
from muav_mec.config.limits import MAX_DEADLINE_SLOTS
from muav_mec.config.plan_file import airspace_m
from muav_mec.config.scenario import Scenario
from muav_mec.config.site import IN_DEGREES, PLACES, Site
from muav_mec.config.site_table import Table, own_values, read_table
from muav_mec.config.track_table import Fixes, read_fixes
from muav_mec.errors import InputError

_DIGITS = 3  # Positions are kept to a millimetre.
_Array = NDArray[np.floating]


class _Devices(NamedTuple):
    """In the site's own metres."""

    frame: Frame
    start_m: _Array  # [device, 2]
    names: list[str] | None
    tracks: dict[int, _Array]  # [fix, 3] time_s, x_m and y_m of the devices that move.


class _Places(NamedTuple):
    """Each [point, 2 or 3] in the site's own metres; no points if the key is left out."""

    server_m: _Array
    start_m: _Array
    fence_m: _Array
    no_fly_m: list[_Array]


def resolve(site: Site, common: Scenario, source: str) -> tuple[dict[str, Any], list[str]]:
    """Values under dotted keys, and notes on how the files were read. `common` has the other keys."""
    layout, motion = site.devices.layout, site.devices.motion
    if site.area_m is not None:
        raise InputError(
            f"{source}: area_m: follows from the {'layout' if layout else 'motion'}'s file; remove the key"
        )
    table, fixes = read_table(layout) if layout else None, read_fixes(motion) if motion else None
    devices = _devices(table, fixes)
    sheets = [each.positions.sheet for each in (table, fixes) if each]
    if site.devices.count not in (None, count := len(devices.start_m)):
        raise InputError(
            f"{source}: devices.count: {sheets[0].request.path} has {count} devices, "
            f"not {site.devices.count}; remove the key"
        )
    try:
        places = _places(site, devices.frame)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    values = _in_the_area(site, devices, places)
    if table:
        usual = common.tasks.model_dump() | {"battery_j": common.devices.battery_j}
        values |= own_values(table, usual, MAX_DEADLINE_SLOTS * common.slot_s)
    return values, [f"{sheet.request.key}: {note}" for sheet in sheets for note in sheet.notes]


def _devices(table: Table | None, fixes: Fixes | None) -> _Devices:
    if table:
        frame, names = table.positions.frame(), table.names
        start_m = table.positions.in_metres(frame)
        if not fixes:
            return _Devices(frame, start_m, names, {})
        if fixes.positions.in_degrees != frame.in_degrees:
            raise fixes.positions.sheet.request.error(
                "of this file and the layout's, one is in degrees and one in metres; "
                "give the coordinate system of the latter as its crs, or use the same for both"
            )
        movers = fixes.devices_in(table)
    else:
        assert fixes
        frame, names = fixes.positions.frame(), list(fixes.rows)
        start_m, movers = np.zeros((len(names), 2)), list(range(len(names)))
    tracks = dict(zip(movers, fixes.tracks(frame), strict=True))
    for device, track in tracks.items():
        start_m[device] = [np.interp(0, track[:, 0], along_m) for along_m in track.T[1:]]
    return _Devices(frame, start_m, names, tracks)


def _places(site: Site, frame: Frame) -> _Places:
    unit, words = ("deg", "degrees, latitude first") if frame.in_degrees else ("m", "metres")
    for key in [f"{place}_m" for place in PLACES] if frame.in_degrees else IN_DEGREES:
        if site.value(key):
            instead = (
                "lat and lon, or its crs" if key == "safety.plan" else f"{key.rpartition('_')[0]}_{unit}"
            )
            raise InputError(f"{key}: the site is in {words}; give {instead}, or remove the key")

    def in_metres(given: Any, key: str) -> _Array:
        if given is None:
            return np.empty((0, 2))
        given = np.atleast_2d(given)
        if fault := frame.outlier(given[:, :2]):
            raise InputError(f"{key}{f'[{fault[0]}]' if len(given) > 1 else ''}: {fault[1]}")
        return np.column_stack([frame.to_metres(given[:, :2]), given[:, 2:]])

    server_m, start_m = (in_metres(site.value(f"{place}_{unit}"), f"{place}_{unit}") for place in PLACES[:2])
    safety = site.safety
    if frame.in_degrees:
        plan = Path(safety.plan) if safety.plan else None
        fence_m, zones_m = airspace_m(frame, safety.fence_deg, safety.no_fly_deg, plan, "safety.")
        return _Places(server_m, start_m, np.reshape(fence_m or (), (-1, 2)), list(map(np.array, zones_m)))
    no_fly_m = [in_metres(zone, f"safety.no_fly_m[{at}]") for at, zone in enumerate(safety.no_fly_m or ())]
    return _Places(server_m, start_m, in_metres(safety.fence_m, "safety.fence_m"), no_fly_m)


def _in_the_area(site: Site, devices: _Devices, places: _Places) -> dict[str, Any]:
    """The area is a rectangle around all but the no-fly zones. The model's metres start at its corner."""
    layout, motion = site.devices.layout, site.devices.motion
    fixed_m = np.concatenate([devices.start_m, *(points_m[:, :2] for points_m in places[:3])])
    main_file = layout or motion
    assert main_file
    groups = [(fixed_m, main_file.margin_m)]
    if motion:
        groups += [(track[:, 1:], motion.margin_m) for track in devices.tracks.values()]
    corner_m = np.floor(np.min([points_m.min(0) - margin_m for points_m, margin_m in groups], axis=0))
    extent_m = (
        np.ceil(np.max([points_m.max(0) + margin_m for points_m, margin_m in groups], axis=0)) - corner_m
    )

    def shifted(points_m: _Array) -> Any:
        return np.column_stack([points_m[:, :2] - corner_m, points_m[:, 2:]]).round(_DIGITS).tolist()

    points = {"position_m": shifted(devices.start_m), "corner_m": corner_m.tolist(), "name": devices.names}
    values = {
        "area_m": extent_m.tolist(),
        "devices.count": len(devices.start_m),
        "devices.layout": {"kind": "points", "points": points | {"origin": devices.frame.origin}},
        "server.position_m": shifted(places.server_m)[0] if len(places.server_m) else (extent_m / 2).tolist(),
        "uavs.start_m": shifted(places.start_m) or None,
        "safety.fence_m": shifted(places.fence_m) or None,
        "safety.no_fly_m": list(map(shifted, places.no_fly_m)),
    }
    if motion:
        tracks: list[Any] = [()] * len(devices.start_m)
        for device, track in devices.tracks.items():
            tracks[device] = np.column_stack([track[:, 0], (track[:, 1:] - corner_m).round(_DIGITS)]).tolist()
        values["devices.motion"] = {"kind": "tracks", "tracks": tracks}
    return values
