"""Parameters as the usual ground stations load them."""

from collections.abc import Mapping
from pathlib import Path

from muav_mec.errors import InputError
from muav_mec.files import atomic_write, check_writable, protect_foreign_file

_TITLE = "# Changes that muav-mec check asks for"
_QGROUNDCONTROL, _MISSION_PLANNER = ".params", ".param"


def check_parameter_file(path: Path) -> None:
    if path.suffix not in (_QGROUNDCONTROL, _MISSION_PLANNER):
        raise InputError(
            f"{path}: the name must end in {_QGROUNDCONTROL} for QGroundControl, "
            f"or in {_MISSION_PLANNER} for Mission Planner and MAVProxy"
        )
    check_writable(path)
    # It could be the only copy of a vehicle's tuning.
    protect_foreign_file(path, "from an earlier check", lambda path: path.read_text().startswith(_TITLE))


def write_parameters(
    path: Path, system_id: int, values: Mapping[str, float], types: Mapping[str, int]
) -> None:
    if path.suffix == _QGROUNDCONTROL:
        lines = [f"{system_id}\t1\t{name}\t{value:.10g}\t{types[name]}" for name, value in values.items()]
    else:
        lines = [f"{name},{value:.10g}" for name, value in values.items()]
    with atomic_write(path) as stream:
        stream.write("".join(f"{line}\n" for line in (_TITLE, *lines)).encode())
