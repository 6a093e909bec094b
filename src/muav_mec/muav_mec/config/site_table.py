"""The devices in a site's file: where each is, its name, and its own tasks and battery."""

import difflib
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muav_mec.config.layout import MAX_DEVICES
from muav_mec.config.limits import overlong
from muav_mec.config.map_files import cells
from muav_mec.config.map_files.headings import plain
from muav_mec.config.map_files.names import ids_in, names_in
from muav_mec.config.map_files.positions import Positions, read_positions
from muav_mec.config.map_files.reading import read_sheet
from muav_mec.config.map_files.sheet import Cell, Request, Sheet
from muav_mec.config.site import MapFile

MAX_TABLE_BYTES = 5_000_000
RANGES = ("bits", "cycles_per_bit", "deadline_s")
SINGLES = ("battery_j", "arrival_probability")

_LARGEST = 1e9  # As for the same values in a scenario file.
_VALUES = {
    **{name: name for name in (*RANGES, *SINGLES)},
    **{
        f"{name}_{end}": f"{name}_{end} {end}_{name} {name}_{other}"
        for name in RANGES
        for end, other in (("min", "low"), ("max", "high"))
    },
}
_NAMES = {plain(word): name for name, words in _VALUES.items() for word in words.split()}


class Table(NamedTuple):
    positions: Positions
    names: list[str] | None
    ids: list[str] | None
    columns: dict[str, NDArray[np.floating]]  # [device] under our names; NaN for an empty cell


def read_table(file: MapFile) -> Table:
    sheet = read_sheet(Request(file, "devices.layout", False, MAX_TABLE_BYTES, MAX_DEVICES, "split the site"))
    given = {name: sheet.column(index) for name, index in _value_columns(sheet).items()}
    positions = read_positions(sheet, given)

    def numbers(name: str) -> list[float]:
        def parse(cell: Cell) -> float:
            return math.nan if cell == "" else cells.number(cell, name, positions.mark)

        return sheet.parsed(given[name], parse)

    return Table(positions, names_in(sheet), ids_in(sheet), {name: np.array(numbers(name)) for name in given})


def _value_columns(sheet: Sheet) -> dict[str, int]:
    wanted: dict[str, int] = {}
    for index, heading in enumerate(sheet.headings):
        name, where = _NAMES.get(plain(heading)), f"{sheet.header}the column {heading!r:.40}"
        if name is None:
            if close := difflib.get_close_matches(plain(heading), _NAMES, n=1, cutoff=0.8):
                raise sheet.request.error(
                    f"{where} is nearly '{_NAMES[close[0]]}'; name it so and use that unit, "
                    "or give it an unrelated name to leave it out"
                )
        elif name in wanted:
            raise sheet.request.error(f"{where} gives {name} a second time; keep one")
        else:
            wanted[name] = index
    for name in RANGES:
        given = [key in wanted for key in (name, f"{name}_min", f"{name}_max")]
        if given[1] != given[2] or all(given):
            raise sheet.request.error(f"{sheet.header}give '{name}' alone, or '{name}_min' and '{name}_max'")
    return wanted


def own_values(table: Table, common: Mapping[str, Any], longest_s: float) -> dict[str, Any]:
    """Under a scenario's dotted keys. `common` fills empty cells, and `longest_s` limits the deadlines."""
    _check_values(table, longest_s)
    values: dict[str, Any] = {}
    for name in RANGES:
        if (ends := _ends(table, name, common[name])) is not None:
            low, high = values[f"tasks.{name}"] = float(ends.min()), float(ends.max())
            values[f"devices.layout.points.{name}_part"] = ((ends - low) / (high - low or 1)).tolist()
    for name, section in zip(SINGLES, ("devices", "tasks"), strict=True):
        if name in table.columns:
            column = np.nan_to_num(table.columns[name], nan=common[name])
            if not column.any():
                raise table.positions.sheet.request.error(
                    f"{name} is 0 in every row; raise some, or remove the column"
                )
            mean = values[f"{section}.{name}"] = float(column.mean())
            values[f"devices.layout.points.{name}_factor"] = (column / mean).tolist()
    return values


def _check_values(table: Table, longest_s: float) -> None:
    fault = table.positions.sheet.fault
    for name, column in table.columns.items():
        top = 1 if name == "arrival_probability" else _LARGEST
        too_low = column < 0 if name in SINGLES else column <= 0
        if len(rows := np.flatnonzero(too_low | (column > top))):
            low = "from 0" if name in SINGLES else "above 0 and"
            raise fault(rows, f"{name}: give a value {low} up to {top:g}, not {column[rows[0]]:g}")
        if name.startswith("deadline_s") and len(rows := np.flatnonzero(column > longest_s)):
            raise fault(rows, f"{name}: {overlong(column[rows[0]], longest_s)}")


def _ends(table: Table, name: str, common: tuple[float, float]) -> NDArray[np.floating] | None:
    """[device, 2] each device's range, or None if the file has no such column."""
    keys = (name, name) if name in table.columns else (f"{name}_min", f"{name}_max")
    if keys[0] not in table.columns:
        return None
    ends = np.column_stack([table.columns[key] for key in keys])
    empty, fault = np.isnan(ends), table.positions.sheet.fault
    if len(rows := np.flatnonzero(empty[:, 0] != empty[:, 1])):
        raise fault(rows, f"fill in both {keys[0]} and {keys[1]}, or neither")
    if len(rows := np.flatnonzero(ends[:, 0] > ends[:, 1])):
        raise fault(rows, f"{keys[0]} is above {keys[1]}: the range is backwards; exchange them")
    return np.where(empty, common, ends)
