"""What every kind of file is read into: a row for each point, with its cells as the file has them."""

import datetime
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from muav_mec.config.site import MapFile
from muav_mec.errors import InputError

Cell = str | float  # A number only where the file marks it as one. An empty cell is "".

_MOST_LISTED = 50


def as_cell(value: object) -> Cell:
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return "" if value is None else str(value).strip()


class Request(NamedTuple):
    """A file, and what is wanted of it."""

    file: MapFile
    key: str  # Under which the scenario has `file`.
    timed: bool  # Fixes along tracks, and not places.
    most_bytes: int
    most_points: int
    past_limit: str  # What to do about more points.

    @property
    def path(self) -> Path:
        return Path(self.file.path)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}: {problem}")

    def too_many(self, where: str = "") -> InputError:
        kind = "fixes" if self.timed else "devices"
        return self.error(f"{where}past the limit of {self.most_points} {kind}; {self.past_limit}")


class Sheet(NamedTuple):
    request: Request
    item: str  # What messages call a row.
    numbers: list[int]  # Of the rows, as the program that saved the file counts them.
    headings: list[str]
    column: Callable[[int], list[Cell]]
    notes: list[str]  # For the user, on how the file was read. Each step of reading adds its own.
    header: str = ""  # Where the headings stand, as a message starts.
    usual_mark: str = "."  # The decimal mark, if no number shows it.
    geometry: list[tuple[float, float]] | None = None  # (x, y) of each row, in a file that is no table.
    crs: str | None = None  # Of the geometry, if the file or its format states it.

    def fault(self, rows: int | Iterable[int], problem: str) -> InputError:
        return self.request.error(f"{self.listed(rows)}: {problem}")

    def listed(self, rows: int | Iterable[int]) -> str:
        numbers = sorted({self.numbers[row] for row in (rows if isinstance(rows, Iterable) else [rows])})
        words = [str(number) for number in numbers[:_MOST_LISTED]]
        if len(numbers) > _MOST_LISTED:
            words.append(f"{len(numbers) - _MOST_LISTED:,} more")
        return (
            f"{self.item}s {', '.join(words[:-1])} and {words[-1]}"
            if words[1:]
            else f"{self.item} {words[0]}"
        )

    def parsed[ValueT](self, cells: Sequence[Cell], parse: Callable[[Cell], ValueT]) -> list[ValueT]:
        """`parse` raises ValueError with the problem. The error names every row that has one."""
        values, problems = [], {}
        for row, cell in enumerate(cells):
            try:
                values.append(parse(cell))
            except ValueError as error:
                problems[row] = str(error)
        if problems:
            first, *others = problems
            more = f" (also wrong: {self.listed(others)})" if others else ""
            raise self.fault(first, problems[first] + more)
        return values

    def only(self, rows: Sequence[int]) -> "Sheet":
        def column(index: int) -> list[Cell]:
            cells = self.column(index)
            return [cells[row] for row in rows]

        geometry = self.geometry and [self.geometry[row] for row in rows]
        return self._replace(numbers=[self.numbers[row] for row in rows], column=column, geometry=geometry)
