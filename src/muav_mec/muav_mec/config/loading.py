"""From a name or a file, with values to override and perhaps a site, to a checked scenario."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from muav_mec.config.limits import MAX_DEADLINE_SLOTS
from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import parse_yaml, peek, put, read_yaml, take, validate
from muav_mec.config.site import PLACES, SITE_KEYS, Site, resolve
from muav_mec.errors import InputError
from muav_mec.resources import CONFIG_DIR


def builtin_scenarios() -> list[str]:
    return sorted(path.stem for path in CONFIG_DIR.glob("*.yaml"))


class Loaded(NamedTuple):
    scenario: Scenario
    common: Scenario  # As written, but without the site's keys and the values in its file.
    site: Site | None  # Those keys, with the file's path as the working folder sees it.


def load_with_site(name_or_path: str | Path, overrides: Iterable[str] = ()) -> Loaded:
    names = builtin_scenarios()
    path = CONFIG_DIR / f"{name_or_path}.yaml" if name_or_path in names else Path(name_or_path)
    if not path.exists():
        raise InputError(f"{path}: no such scenario; give a YAML file or one of {', '.join(names)}")
    data, source = read_yaml(path), str(name_or_path)
    if isinstance(table := peek(data, "devices.layout.path"), str) and table:
        put(data, "devices.layout.path", str(path.parent / table), source)
    if (values := _parsed(overrides)) and isinstance(data, dict):
        source += " with --set"
        _override(data, values, source)
    if peek(data, "devices.layout.kind") == "file" or peek(data, "devices.layout.path") is not None:
        return _on_site(data, source)
    for place in PLACES:
        if peek(data, f"{place}_deg") is not None:
            raise InputError(f"{source}: {place}_deg: needs a layout file in degrees; or give {place}_m")
    scenario = validate(Scenario, data, source)
    return Loaded(scenario, scenario, None)


def _parsed(overrides: Iterable[str]) -> dict[str, Any]:
    values = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not (equals and key.strip()):
            raise InputError(f"--set {override!r}: write KEY=VALUE, as in uavs.count=5")
        values[key.strip()] = parse_yaml(text, f"--set {key}")
    return values


def _override(data: dict[str, Any], values: Mapping[str, Any], source: str) -> None:
    given: dict[str, Any] = {}
    for dotted, value in values.items():
        put(given, dotted, value, source)
    kinds = [peek(each, "devices.layout.kind") for each in (data, given)]
    if kinds[1] not in (None, kinds[0]):
        # Drop the old layout's keys. To or from a file, also drop the positions: their coordinates change.
        for dotted in SITE_KEYS if "file" in kinds else ["devices.layout"]:
            take(data, dotted)
    for dotted, value in values.items():
        put(data, dotted, value, source)


def _on_site(data: dict[str, Any], source: str) -> Loaded:
    keys: dict[str, Any] = {}
    for dotted in SITE_KEYS:
        put(keys, dotted, take(data, dotted), source)
    site, common = validate(Site, keys, source), validate(Scenario, data, source)
    usual = common.tasks.model_dump() | {"battery_j": common.devices.battery_j}
    values = resolve(site, usual, MAX_DEADLINE_SLOTS * common.slot_s, source)
    try:
        return Loaded(common.updated(values, source), common, site)
    except InputError as error:
        message = str(error)
        for place in PLACES:  # Name the key as it was written.
            if site.value(f"{place}_deg"):
                message = message.replace(f"{place}_m", f"{place}_deg")
        raise InputError(message) from None
