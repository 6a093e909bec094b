"""What a column's heading says that it holds."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from muav_mec.config.map_files.cells import WKT_POINT, split_pair
from muav_mec.config.map_files.sheet import Cell, Sheet


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_AXES = {
    "latitude": _set("lat latitude"),
    "longitude": _set("lon lng long longitude"),
    "x": _set("x east easting"),
    "y": _set("y north northing"),
}
METRES = _set("m metre metres meter meters")
OTHER_LENGTHS = _set("ft feet foot ftus km mi yd cm mm")
HEMISPHERE = _set("ns ew dir direction hem hemi hemisphere ref indicator")
MINUTES, SECONDS = _set("min mins minutes"), _set("sec secs seconds")
_DEGREES = _set("d deg degrees")
# Beside "lat", these make it something other than the point's latitude in degrees.
_NO_ANGLE = _set(
    "acc accel accuracy base delta err error gateway home max ms offset origin rad radians sd server sigma "
    "speed std"
)
# An x or a y may be of anything, so beside them only these words may stand.
_BESIDE_XY = METRES | OTHER_LENGTHS | _DEGREES | _set(
    "centroid coord coordinate coordinates coords epsg etrs gps grid in loc local location nad node person "
    "point pos position us utm vehicle wgs"
)  # fmt: skip
_ONE_CELL = _set(
    "coord coordinate coordinates coords geo geolocation geom geometry geopoint gps location point position "
    "shape wkt"
)
_BESIDE_ONE_CELL = _DEGREES | _set("and astext device epsg of sensor site st the wgs")
_SAMPLE = 20  # Cells that are read to tell what a column holds.
# Words that are written together with no separator, as in gpslat.
_JOINED = re.compile(
    r"(gps|decimal|point|pos|coord|utm)?(latitude|longitude|lat|long|lon|lng|easting|northing|east|north|x|y)"
    r"(latitude|longitude|lat|long|lon|lng|deg|dd|wgs|coordinate|coord|pos|m|min|sec|dir|ref)?"
)


def plain(heading: str) -> str:
    return re.sub(r"[^a-z0-9]", "", heading.lower())


@lru_cache(maxsize=2**15)  # Each axis asks again, for each cell of each row that may be the header.
def words(heading: str) -> tuple[str, ...]:
    """Without numbers: "GPSLatitude (WGS84)" gives gps, latitude and wgs."""
    found = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])|['\u2019]s\b", " ", heading).lower())
    parts = (joined.groups() if (joined := _JOINED.fullmatch(word)) else [word] for word in found)
    return tuple(word for part in parts for word in part if word)


def mentions(heading: str, axis: str) -> bool:
    return not _AXES[axis].isdisjoint(words(heading))


def _doubt(heading: str, axis: str) -> int | None:
    """0 for the axis's own name, more for a heading that says more; None if it is not of that axis."""
    said = set(words(heading))
    beside = said - _AXES[axis]
    if beside == said or re.search(r"[;|\t]", heading):  # The latter is a row split at the wrong delimiter.
        return None
    if axis in ("x", "y"):
        return int(not beside <= METRES) if beside <= _BESIDE_XY else None
    is_part = beside & (MINUTES | SECONDS | {"m"}) and not beside & _DEGREES
    if is_part or beside & (_NO_ANGLE | _AXES["latitude"] | _AXES["longitude"]):
        return None
    return 0 if beside <= _DEGREES else 2 if beside & (HEMISPHERE | {"n", "s", "e", "w"}) else 1


def likeliest(headings: Sequence[str], doubt: Callable[[str], int | None]) -> list[int]:
    """The columns that share the least doubt."""
    doubts = {index: value for index, each in enumerate(headings) if (value := doubt(each)) is not None}
    least = min(doubts.values(), default=0)
    return [index for index, value in doubts.items() if value == least]


def the_only(sheet: Sheet, columns: Sequence[int], name: str) -> int:
    if len(columns) > 1:
        first, second = (sheet.headings[index] for index in columns[:2])
        raise sheet.request.error(
            f"{sheet.header}the column {second!r:.40} gives {name} a second time, after {first!r:.40}; "
            "give one of them an unrelated name"
        )
    return columns[0]


class Coordinates(NamedTuple):
    form: Literal["degrees", "xy", "wkt", "pair"]
    candidates: tuple[list[int], ...]  # For latitude and longitude, for x and y, or for the one cell.

    @property
    def columns(self) -> list[int]:
        return [each[0] for each in self.candidates]


def find_coordinates(
    headings: Sequence[str], column: Callable[[int], Sequence[Cell]], grid: bool = False
) -> Coordinates | None:
    """Degrees go first, as x and y beside them may be in any unit; with `grid`, x and y do."""

    def columns(axis: str) -> list[int]:
        return likeliest(headings, lambda heading: _doubt(heading, axis))

    degrees = Coordinates("degrees", (columns("latitude"), columns("longitude")))
    xy = Coordinates("xy", (columns("x"), columns("y")))
    has_degrees, has_xy = all(degrees.candidates), all(xy.candidates)
    if has_degrees and not (grid and has_xy) and not _doubt(headings[degrees.columns[0]], "latitude"):
        return degrees
    if has_xy and (grid or METRES.intersection(words(headings[xy.columns[0]]))):
        return xy
    if has_degrees:
        return degrees
    cells = {
        at: list(map(str, column(at)[:_SAMPLE])) for at, each in enumerate(headings) if _may_hold_both(each)
    }
    if wkt := [at for at, sample in cells.items() if any(map(WKT_POINT.match, sample))]:
        return Coordinates("wkt", (wkt,))
    # Beside x and y, a location such as "3, 4" is more likely a shelf than a place on Earth.
    pairs = [at for at, sample in cells.items() if any(_is_pair(cell, has_xy) for cell in sample)]
    return Coordinates("pair", (pairs,)) if pairs else xy if has_xy else None


def _may_hold_both(heading: str) -> bool:
    said, both = set(words(heading)), mentions(heading, "latitude") and mentions(heading, "longitude")
    known = said <= _ONE_CELL | _BESIDE_ONE_CELL | _AXES["latitude"] | _AXES["longitude"]
    is_data = re.search(r"\d[ .,]+-?\d", heading)  # "POINT (1 2)" has only known words too.
    return known and (both or bool(said & _ONE_CELL)) and not is_data


def _is_pair(cell: str, with_decimals: bool) -> bool:
    pattern = r"\d[.,]\d{3}|°" if with_decimals else r"\d"
    parts = split_pair(cell)
    return len(parts) == 2 and all(
        re.search(pattern, part) and not re.search("[a-z]{4}", part) for part in parts
    )
