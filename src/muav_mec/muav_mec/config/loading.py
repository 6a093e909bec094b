"""From a name or a file, with values to override and perhaps a site, to a checked scenario."""

import copy
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from muav_mec.config.own_channel import MODEL_KEY, tabulate_channel
from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import dotted_overrides, parse_yaml, peek, put, read_yaml, take, validate
from muav_mec.config.site import FILES, IN_DEGREES, PATHS, PLACES, SITE_KEYS, Site
from muav_mec.errors import InputError
from muav_mec.resources import CONFIG_DIR
from muav_mec.user_code import is_reference


def _builtin_files() -> dict[str, Path]:
    return {
        path.stem: path for folder in (CONFIG_DIR, CONFIG_DIR / "sites") for path in folder.glob("*.yaml")
    }


def builtin_scenarios() -> list[str]:
    return sorted(_builtin_files())


class Loaded(NamedTuple):
    scenario: Scenario
    common: Scenario  # As written, but without the site's keys and the values in its file.
    site: Site | None  # Those keys, with paths as the working folder sees them.
    notes: tuple[str, ...] = ()  # On how the site's files were read.


def load_with_site(name_or_path: str | Path, overrides: Iterable[str] = (), folder: Path = Path()) -> Loaded:
    """`name_or_path` and any path in `overrides` start at `folder`. Paths in a file start at its own."""
    builtin = _builtin_files()
    path = builtin[str(name_or_path)] if name_or_path in builtin else folder / name_or_path
    if not path.exists():
        raise InputError(f"{path}: no such scenario; give a YAML file or one of {', '.join(sorted(builtin))}")
    data, source = read_yaml(path), str(name_or_path if name_or_path in builtin else path)
    _locate_files(data, path.parent)
    values = list(dotted_overrides(_parsed(each, folder) for each in overrides))
    if values and isinstance(data, dict):
        source += " with --set"
        _override(data, values, source)
    tabulate_channel(data, source)
    if any(_is_file(data, key) for key in FILES):
        return _on_site(data, source)
    for key in IN_DEGREES:
        if peek(data, key) is not None:
            in_metres = key.replace("_deg", "_m").replace(".plan", ".fence_m")
            raise InputError(f"{source}: {key}: needs a layout file in degrees; or give {in_metres}")
    scenario = validate(Scenario, data, source)
    return Loaded(scenario, scenario, None)


def _is_file(data: Any, key: str) -> bool:
    return bool(peek(data, f"{key}.kind") == "file" or peek(data, f"{key}.path") is not None)


def _locate_files(data: Any, folder: Path) -> None:
    """Put `folder` before each path in plain data."""
    for key in (*PATHS, MODEL_KEY) if is_reference(peek(data, MODEL_KEY)) else PATHS:
        if isinstance(name := peek(data, key), str) and name:
            put(data, key, str(folder / name), "")


def _parsed(override: str, folder: Path) -> tuple[str, Any]:
    key, equals, text = override.partition("=")
    if not (equals and key.strip()):
        raise InputError(f"--set {override!r}: write KEY=VALUE, as in uavs.count=5")
    alone: dict[str, Any] = {}
    put(alone, key := key.strip(), parse_yaml(text, f"--set {key}"), "")
    _locate_files(alone, folder)
    return key, peek(alone, key)


def _override(data: dict[str, Any], values: list[tuple[str, Any]], source: str) -> None:
    given: dict[str, Any] = {}
    for dotted, value in values:
        put(given, dotted, copy.deepcopy(value), source)
    for key in FILES:
        kinds = [peek(each, f"{key}.kind") for each in (data, given)]
        if kinds[1] not in (None, kinds[0]):
            # Drop the old kind's keys. To or from files, also drop the positions: their coordinates change.
            keeps_site = key == "devices.motion" and _is_file(data, "devices.layout")
            for dotted in (key, *SITE_KEYS) if "file" in kinds and not keeps_site else [key]:
                take(data, dotted)
    for dotted, value in values:
        put(data, dotted, value, source)


def _on_site(data: dict[str, Any], source: str) -> Loaded:
    from muav_mec.config.site_values import resolve  # Only a site pays for loading the readers.

    other_layout = None if _is_file(data, "devices.layout") else take(data, "devices.layout")
    if other_layout not in (None, {}, {"kind": "uniform"}):
        raise InputError(
            f"{source}: devices.layout: the tracks give the positions; remove the key, or give a file"
        )
    keys: dict[str, Any] = {}
    for dotted in (*SITE_KEYS, "devices.motion") if _is_file(data, "devices.motion") else SITE_KEYS:
        put(keys, dotted, take(data, dotted), source)
    site, common = validate(Site, keys, source), validate(Scenario, data, source)
    values, notes = resolve(site, common, source)
    try:
        return Loaded(common.updated(values, source), common, site, tuple(notes))
    except InputError as error:
        message = str(error)
        for place in PLACES:  # Name the key as it was written.
            if site.value(f"{place}_deg"):
                message = message.replace(f"{place}_m", f"{place}_deg")
        raise InputError(message) from None
