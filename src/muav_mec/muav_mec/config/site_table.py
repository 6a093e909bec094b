"""Reads the numbers in a site's CSV file, as people and spreadsheets save it."""

import csv
import difflib
import io
import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from muav_mec.config.layout import MAX_DEVICES
from muav_mec.config.schema import read_limited
from muav_mec.errors import InputError

MAX_TABLE_BYTES = 5_000_000
RANGES = ("bits", "cycles_per_bit", "deadline_s")
SINGLES = ("battery_j", "arrival_probability")

_MAX_COLUMNS = 16_384  # As in a spreadsheet.
_HEADER_WITHIN_ROWS = 50
_DELIMITERS = ",;\t|"
_COORDINATES = {
    "latitude": "lat latitude latdeg latitudedeg",
    "longitude": "lon lng long longitude londeg lngdeg longitudedeg",
    "x_m": "x xm east eastm easting eastingm",
    "y_m": "y ym north northm northing northingm",
}
_VALUES = {
    **{name: name for name in (*RANGES, *SINGLES)},
    **{
        f"{name}_{end}": f"{name}_{end} {end}_{name} {name}_{other}"
        for name in RANGES
        for end, other in (("min", "low"), ("max", "high"))
    },
}
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may be about one, or over a thousand.
_NUMBER = {
    mark: re.compile(rf"[-+]?([1-9]\d{{0,2}}([{group} ]\d{{3}})+|\d*)([{mark}]\d*)?([eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}
_SUMMARY = re.compile(r"(grand|sub)?(total|sum|average|mean)s?")
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", "-  ")


def _plain(heading: str) -> str:
    return re.sub(r"[^a-z0-9]", "", heading.lower())


_NAMES = {_plain(word): name for name, words in (_COORDINATES | _VALUES).items() for word in words.split()}


class Table(NamedTuple):
    path: Path
    rows: list[int]  # Each device's row, counted as a spreadsheet does.
    columns: dict[str, NDArray[np.floating]]  # [device] under our names; NaN for an empty cell

    def fault(self, device: int, problem: str) -> InputError:
        return InputError(f"{self.path}: row {self.rows[device]}: {problem}")


def read_table(path: Path, decimal: str | None = None) -> Table:
    """`decimal` is the decimal mark, for a file that does not show it."""
    # Only numbers and English headings are used, so names in another encoding do no harm.
    text = read_limited(path, MAX_TABLE_BYTES).decode("utf-8-sig", errors="replace")
    delimiter, header, rows = _find_header(path, text)
    wanted = _wanted_columns(path, *header)
    body = list(itertools.islice(rows, MAX_DEVICES + 1))
    table = Table(path, [number for number, _ in body], {})
    if not body:
        raise InputError(f"{path}: no rows under the header; give one for each device")
    if len(body) > MAX_DEVICES:
        raise table.fault(-1, f"past the limit of {MAX_DEVICES} devices; split the site")
    for cell in body[-1][1]:  # In metres, a sum of positions could pass for one more device.
        if _SUMMARY.fullmatch(_plain(cell)) and len(body) > 1:
            raise table.fault(
                -1, f"{cell!r:.40} seems to sum up the rows above; delete it, or rename the device"
            )
    width = len(header[1])
    for device, (_, row) in enumerate(body):
        if any(cell.strip() for cell in row[width:]):
            raise table.fault(
                device, f"more cells than the header's {width}; quote any cell that holds a {delimiter!r}"
            )
    cells = {
        name: [row[index].translate(_TYPOGRAPHY).strip() if index < len(row) else "" for _, row in body]
        for name, index in wanted.items()
    }
    mark = decimal or _decimal_mark(table, cells, delimiter)
    for name, column in cells.items():
        table.columns[name] = np.array([_number(table, name, mark, *cell) for cell in enumerate(column)])
    return table


_Row = tuple[int, list[str]]


def _rows(path: Path, text: str, delimiter: str, strict: bool = False) -> Iterator[_Row]:
    """The rows that are not empty."""
    number = 0
    try:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
        )
        for number, row in enumerate(reader, 1):
            if len(row) > _MAX_COLUMNS:
                raise InputError(f"{path}: row {number}: past the limit of {_MAX_COLUMNS:,} columns")
            if "".join(row).strip():
                yield number, row
    except csv.Error as error:
        raise InputError(f"{path}: row {number + 1}: not CSV ({error}); look for a stray quote") from None


def _find_header(path: Path, text: str) -> tuple[str, _Row, Iterator[_Row]]:
    """The delimiter, the first row that names both coordinates, and the rows after it."""
    for delimiter in _DELIMITERS:
        for index, row in enumerate(itertools.islice(_rows(path, text, delimiter), _HEADER_WITHIN_ROWS)):
            names = {_NAMES.get(_plain(cell)) for cell in row[1]}
            if names >= {"latitude", "longitude"} or names >= {"x_m", "y_m"}:
                # Strict, or a quote left open would swallow the devices after it.
                return delimiter, row, itertools.islice(_rows(path, text, delimiter, True), index + 1, None)
    raise InputError(
        f"{path}: no header row names the coordinates; head two columns 'lat' and 'lon', or 'x_m' and 'y_m', "
        "and save the file as CSV UTF-8"
    )


def _wanted_columns(path: Path, number: int, headings: list[str]) -> dict[str, int]:
    names = [_NAMES.get(_plain(heading)) for heading in headings]
    # Degrees take precedence, as a grid's x and y beside them may be in any unit.
    unused = ("x_m", "y_m") if {"latitude", "longitude"} <= set(names) else ("latitude", "longitude")
    spellings = [word for word, name in _NAMES.items() if name in _VALUES]
    wanted: dict[str, int] = {}
    for index, (heading, name) in enumerate(zip(headings, names, strict=True)):
        where = f"{path}: row {number}: the column {heading!r:.40}"
        if name is None:
            if close := difflib.get_close_matches(_plain(heading), spellings, n=1, cutoff=0.8):
                raise InputError(
                    f"{where} is nearly '{_NAMES[close[0]]}'; name it so and use that unit, "
                    "or give it an unrelated name to leave it out"
                )
        elif name in wanted:
            raise InputError(f"{where} gives {name} a second time; keep one")
        elif name not in unused:
            wanted[name] = index
    for name in RANGES:
        given = [key in wanted for key in (name, f"{name}_min", f"{name}_max")]
        if given[1] != given[2] or all(given):
            raise InputError(f"{path}: row {number}: give '{name}' alone, or '{name}_min' and '{name}_max'")
    return wanted


def _decimal_mark(table: Table, cells: dict[str, list[str]], delimiter: str) -> str:
    """From the first number that can be read in one way only; failing that, from the delimiter."""
    usual, doubtful = "," if delimiter == ";" else ".", None
    for name, column in cells.items():
        for device, cell in enumerate(column):
            if name not in ("latitude", "longitude") and _EITHER_WAY.fullmatch(cell):
                doubtful = doubtful or (None if usual in cell else (device, name, cell))
            elif marks := [mark for mark in ".," if cell.count(mark) == 1]:
                return max(marks, key=cell.rfind)
    if doubtful:
        device, name, cell = doubtful
        raise table.fault(
            device,
            f"{name}: '{cell}' may have decimals or thousands; "
            """give the decimal mark as devices.layout.decimal, "." or ",\"""",
        )
    return usual


def _number(table: Table, name: str, mark: str, device: int, cell: str) -> float:
    if not cell:
        if name in _COORDINATES:
            raise table.fault(device, f"{name} is empty; fill it in, or delete the row")
        return math.nan
    try:
        if _NUMBER[mark].fullmatch(cell):
            value = float(re.sub(rf"[^{mark}\deE+-]", "", cell).replace(mark, "."))
            if math.isfinite(value):
                return value
    except ValueError:  # A sign or a mark with no digit.
        pass
    raise table.fault(device, f"{name}: {cell!r:.40} is not a number; write it as in 12{mark}5, with no unit")
