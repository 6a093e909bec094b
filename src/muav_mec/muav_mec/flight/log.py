"""The flight log: a line for each setpoint period while armed, written at once so that a crash loses none."""

import csv
import io
import math
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from muav_mec.config.schema import check_format, read_limited
from muav_mec.errors import InputError
from muav_mec.model.arrays import Array

LOG_FORMAT = 2
_VECTORS = ("{}_m", "v{}_mps", "policy_v{}_mps", "filter_v{}_mps")
_COLUMNS_1 = (
    *("format", "unix_s", "control", "phase", "stale", "battery_share"),
    *(name.format(axis) for name in _VECTORS for axis in "xyz"),
)
_COLUMNS = (*_COLUMNS_1, "latitude_deg", "longitude_deg", "mode", "nearest_peer", "nearest_peer_m")
_WORDS = ("control", "phase", "mode")
_MOST_BYTES = 200_000_000  # Twelve hours.


class FlightLog:
    def __init__(self, folder: Path, uav: int) -> None:
        self.path = folder / f"uav_{uav}_{time.strftime('%Y%m%d_%H%M%S', time.gmtime())}.csv"
        self.fault = ""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._stream = self.path.open("ab", buffering=0)
        except OSError as error:
            raise InputError(f"{folder}: no flight log can be kept here: {error.strerror}") from None
        if not self._stream.tell():
            self._write(*_COLUMNS)

    def add(
        self,
        state: tuple[str, str, int, float],
        vectors: Sequence[Array],
        place_deg: tuple[float, float],
        mode: str,
        nearest: tuple[int, float] | None,
    ) -> None:
        """In the order of the columns."""
        numbers = (f"{value:.3f}" for vector in vectors for value in vector.tolist())
        peer = (nearest[0], f"{nearest[1]:.2f}") if nearest else ("", "")
        degrees = (f"{value:.7f}" for value in place_deg)
        self._write(
            LOG_FORMAT, f"{time.time():.3f}", *state[:3], f"{state[3]:.3g}", *numbers, *degrees, mode, *peer
        )

    def close(self) -> None:
        self._stream.close()

    def _write(self, *cells: object) -> None:
        try:
            self._stream.write(f"{','.join(map(str, cells))}\n".encode())
            self.fault = ""
        except OSError as error:  # A full disk must not end the flight.
            self.fault = f"the flight log cannot be written: {error.strerror}"


def read_log(path: Path) -> dict[str, Array]:
    """Each column of a log of any format, also as a spreadsheet saves it. An empty cell is NaN."""
    data = read_limited(path, _MOST_BYTES)
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    text = text.replace("\0", "")  # What a loss of power leaves at the end of a file.
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    try:
        lines = list(enumerate(csv.reader(io.StringIO(text, newline=None), delimiter=delimiter), 1))
    except csv.Error as error:
        raise InputError(f"{path}: is no flight log: {error}") from None
    lines = [(line, [cell.strip() for cell in row]) for line, row in lines if any(map(str.strip, row))]
    names, rows = [name.lower() for name in lines[0][1]] if lines else [], lines[1:]
    if missing := [name for name in _COLUMNS_1 if name not in names]:
        raise InputError(f"{path}: is no flight log, as it has no column {missing[0]}")
    if rows and len(rows[-1][1]) < len(names):  # The node was stopped in the middle of it.
        rows.pop()
    for line, row in rows:
        if len(row) != len(names):
            raise InputError(f"{path}: line {line}: has {len(row)} cells in place of {len(names)}")
    for version in {row[names.index("format")] for _, row in rows}:
        check_format(version, (1, LOG_FORMAT), f"{path}: a flight log of")
    return {name: _column(path, name, rows, at) for at, name in enumerate(names) if name in _COLUMNS}


def _column(path: Path, name: str, rows: Sequence[tuple[int, list[str]]], at: int) -> Array:
    if name in _WORDS:
        return np.array([row[at] for _, row in rows])
    values = np.empty(len(rows))
    for index, (line, row) in enumerate(rows):
        try:
            values[index] = float(row[at].replace(",", ".") or "nan")
        except ValueError:
            values[index] = np.inf
        # A policy may wish for anything, and there may be no peer.
        may_be_odd = name.startswith("policy") or (name.startswith("nearest") and not row[at])
        if not (may_be_odd or math.isfinite(values[index])):
            raise InputError(f"{path}: line {line}: {name} is no number: {row[at]!r:.30}")
    return values
