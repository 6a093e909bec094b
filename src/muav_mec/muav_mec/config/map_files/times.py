"""The times of a track's fixes, in seconds since the first."""

import re
from datetime import UTC, datetime
from functools import partial

import numpy as np
from numpy.typing import NDArray

from muav_mec.config.map_files import cells, headings
from muav_mec.config.map_files.sheet import Cell, Sheet

_OWN_NAMES = {"t", "time", "timestamp", "datetime", "seconds", "when"}
_UNITS_S = {
    word: seconds
    for seconds, names in {
        1e-9: "ns nanos",
        1e-6: "us usec micros",
        1e-3: "ms msec millis milliseconds",
        1: "s sec seconds",
        60: "min minutes",
        3600: "h hours",
    }.items()
    for word in names.split()
}
_CLOCK = re.compile(
    r"(?:(?P<date>.*?),?[ T])?(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[AP]M)?"
    r" ?(?:UTC|GMT)?(?P<zone>Z|[-+]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.:](\d\d?)[-/.:](\d\d?)")
_SAMPLE = 50  # Cells that decide between numbers and dates.
_HALF_DAY_S = 43_200
_UNIX_TIME_S = 1e11  # A larger number is one of milliseconds, or of a still smaller unit, since 1970.


def _doubt(heading: str) -> int | None:
    said = set(headings.words(heading))
    if said & {"step", "zone"}:
        return None
    if said & _OWN_NAMES and said - _UNITS_S.keys() <= _OWN_NAMES | {"date", "utc"}:
        return 0
    return 1 if said & {"time", "timestamp", "datetime"} else 2 if said == {"date"} else None


def time_column(sheet: Sheet) -> int:
    if not (columns := headings.likeliest(sheet.headings, _doubt)):
        raise sheet.request.error(
            f"{sheet.header}nothing gives the times; add 'time', in seconds or as dates"
        )
    return headings.the_only(sheet, columns, "the time")


def read_times_s(sheet: Sheet, index: int, mark: str) -> NDArray[np.floating]:
    column = sheet.column(index)
    sample = column[:: len(column) // _SAMPLE + 1]
    if 2 * sum(map(cells.is_number, sample)) >= len(sample):
        times = np.array(sheet.parsed(column, partial(cells.number, name="time", mark=mark)))
        unit_s = next(
            (_UNITS_S[word] for word in headings.words(sheet.headings[index]) if word in _UNITS_S), None
        )
        if unit_s is None:
            unit_s = next((each for each in (1, 1e-3, 1e-6) if np.median(times) * each < _UNIX_TIME_S), 1e-9)
        return np.asarray((times - times.min()) * unit_s)
    clocks = sheet.parsed(column, _clock)
    dates: list[Cell] = [clock["date"] or "" for clock in clocks]
    apart = [
        at for at, heading in enumerate(sheet.headings) if "date" in headings.words(heading) and at != index
    ]
    if apart and not any(dates):
        dates = sheet.column(headings.the_only(sheet, apart, "the date"))
    # Within one day the date does not matter, and so neither does the order of day and month.
    days = ["2000-01-01"] * len(dates) if len(set(dates)) == 1 else sheet.parsed(dates, _day)
    moments = sheet.parsed([f"{day}T{_iso(clock)}" for day, clock in zip(days, clocks, strict=True)], _moment)
    if odd := [row for row, each in enumerate(moments) if bool(each.tzinfo) != bool(moments[0].tzinfo)]:
        raise sheet.fault(odd, "give a time zone with every time, or with none")
    times = np.array([each.replace(tzinfo=each.tzinfo or UTC).timestamp() for each in moments])
    if not any(dates) and len(jumps := np.flatnonzero(abs(np.diff(times)) > _HALF_DAY_S)):
        raise sheet.fault(jumps[:1] + 1, "the time seems to pass midnight; give the dates too")
    return np.asarray(times - times.min())


def _clock(cell: Cell) -> re.Match[str]:
    if found := _CLOCK.fullmatch(" ".join(str(cell)[:100].split())):
        return found
    raise ValueError(
        f"time: {cell!r:.40} is not a time; write seconds in every row, or as in 2026-05-31 14:30:05"
    )


def _iso(clock: re.Match[str]) -> str:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"].upper() == "PM")
    return f"{hour:02}{clock['rest']}{(clock['zone'] or '').upper()}"


def _day(cell: Cell) -> str:
    if found := _YEAR_FIRST.match(str(cell)):
        return "{}-{:0>2}-{:0>2}".format(*found.groups())
    raise ValueError(f"the date {cell!r:.40} may have its day or its month first; write it as in 2026-05-31")


def _moment(cell: Cell) -> datetime:
    try:
        return datetime.fromisoformat(str(cell))
    except ValueError as error:
        raise ValueError(f"there is no such date or time: {error}") from None
