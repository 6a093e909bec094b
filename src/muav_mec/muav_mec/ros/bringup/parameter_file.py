"""A ROS parameter file, checked before any node starts. ROS itself would ignore a mistyped key."""

import difflib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from muav_mec.config.schema import Section, read_yaml, validate
from muav_mec.errors import InputError
from muav_mec.ros.protocol import topics

_VALUES = "ros__parameters"
_WILDCARDS = {"*": r"/\w+", "**": r"(/\w+)*"}
_OF_ANY_NODE = ("use_sim_time",)  # Accepted and ignored, as our nodes count slots and read no ROS clock.


def read_tunings(
    path: str, kinds: Mapping[str, type[Section]], namespace: str = ""
) -> dict[str, dict[str, Any]]:
    """The values that the file gives each of these nodes. It may have sections for other nodes too."""
    given: dict[str, dict[str, Any]] = {node: {} for node in kinds}
    for name, section in _sections(read_yaml(Path(path)) if path else {}, "", path):
        values = {key: value for key, value in section.items() if key not in _OF_ANY_NODE}
        last, source = name.rpartition("/")[2], f"{path}: {name}"
        if values and last == "uav" and _names(name, namespace, f"{topics.uav_name(0)}/uav"):
            raise InputError(f"{source}: the arguments set a UAV's parameters; remove this section")
        for node, kind in kinds.items():
            own = {key: value for key, value in values.items() if key in kind.model_fields}
            if _names(name, namespace, node):
                tuning = validate(kind, own if last in _WILDCARDS else values, source)
                given[node] |= tuning.model_dump(exclude_unset=True)
            elif own and last != node and difflib.get_close_matches(last.lower(), [node], cutoff=0.8):
                raise InputError(f"{source}: no such node; did you mean '{node}'?")
    return given


def _sections(data: Any, name: str, path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """A node's name may be spread over several levels."""
    if not isinstance(data, dict) or (not name and _VALUES in data):
        where = f"{path}: {name}" if name else path
        raise InputError(f"{where}: values belong under a node's name and then '{_VALUES}:'")
    for key, value in data.items():
        if key != _VALUES:
            yield from _sections(value, f"{name}/{key}" if name else str(key), path)
        elif isinstance(value, dict | None):
            yield name, value or {}
        else:
            raise InputError(f"{path}: {name}: {_VALUES}: should hold 'key: value' lines")


def _names(name: str, namespace: str, node: str) -> bool:
    """Whether a section is this node's. As in Nav2, a name with no slash in front may be relative."""
    pattern = "".join(_WILDCARDS.get(part, f"/{re.escape(part)}") for part in name.split("/") if part)
    readings = [topics.absolute(namespace, node), *[f"/{node}"] * (not name.startswith("/"))]
    return any(re.fullmatch(pattern, reading) for reading in readings)
