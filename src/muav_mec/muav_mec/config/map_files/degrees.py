"""Latitudes and longitudes in a table: in a column each, spread over several, or together in one."""

import re
from functools import partial

from muav_mec.config.map_files import headings
from muav_mec.config.map_files.cells import LETTERS, angle_deg, split_pair
from muav_mec.config.map_files.headings import mentions, plain, words
from muav_mec.config.map_files.sheet import Cell, Sheet

_HEMISPHERES = {
    word: name[0].upper()
    for name in ("north", "south", "east", "west")
    for word in (name[0], name, f"{name}ern")
}
_OWN_HEADINGS = {"latitude": r"ns|northsouth|nors", "longitude": r"ew|eastwest|eorw"}
_NEARBY_COLUMNS = 3


def from_columns(sheet: Sheet, index: int, axis: str) -> list[float]:
    """The angles in a column, with the minutes, seconds and hemispheres that other columns give."""
    cells = sheet.column(index)
    if all(re.fullmatch(r"[-+]?\d+([.,]0*)?°?", str(cell)) for cell in cells):
        last = index
        for unit in (headings.MINUTES | {"m"}, headings.SECONDS | {"s"}):
            if (found := _part(sheet, axis, unit, last, index)) is None:
                break
            cells, last = [f"{a} {b}" for a, b in zip(cells, sheet.column(found), strict=True)], found
    angles_deg = sheet.parsed(cells, partial(angle_deg, axis=axis))
    positive, negative = LETTERS[axis]
    letters = _hemispheres(sheet, index, axis)
    if wrong := [row for row, letter in enumerate(letters) if letter == positive and angles_deg[row] < 0]:
        raise sheet.fault(wrong, f"{axis} is negative, but marked {positive}; correct one of the two")
    if not letters:  # As in "Longitude (°W)".
        heading = re.sub(r"\b(m|min) s\b", "", " ".join(words(sheet.headings[index])))  # That s is seconds.
        said = {_HEMISPHERES.get(word) for word in heading.split()} & {positive, negative}
        letters = [negative if said == {negative} else positive] * len(cells)
    return [
        -abs(each) if letter == negative else each for each, letter in zip(angles_deg, letters, strict=True)
    ]


def _part(sheet: Sheet, axis: str, unit: frozenset[str], last: int, degrees: int) -> int | None:
    for index, heading in enumerate(sheet.headings):
        is_ours = mentions(heading, axis) or (index == last + 1 and len(words(heading)) == 1)
        if is_ours and unit.intersection(words(heading)) and index not in (last, degrees):
            return index
    return None


def _hemispheres(sheet: Sheet, angles: int, axis: str) -> list[str]:
    """Each row's letter; none if no column gives them."""
    ours, other = LETTERS[axis], next(name for name in LETTERS if name != axis)
    for index, heading in enumerate(sheet.headings):
        said = set(words(heading))
        named = bool(re.fullmatch(f"({_OWN_HEADINGS[axis]})(indicator|hemisphere)?", plain(heading)))
        either = bool(said & {"hem", "hemi", "hemisphere"})
        likely = named or either or mentions(heading, axis) or (not heading and abs(index - angles) == 1)
        if (
            index == angles
            or mentions(heading, other)
            or not (likely or abs(index - angles) <= _NEARBY_COLUMNS)
        ):
            continue
        cells = sheet.column(index)
        letters = [_HEMISPHERES.get(str(cell).lower(), "?") for cell in cells]
        wrong = [row for row, letter in enumerate(letters) if letter not in ours]
        if likely and not wrong:
            return letters
        marked = named or (either and "?" in letters) or (likely and len(wrong) < len(cells))
        if marked and any(cell != "" for cell in cells):
            raise sheet.fault(wrong, f"the column {heading!r:.40} needs {ours[0]} or {ours[1]} in every row")
        if not wrong and ours[1] in letters:
            raise sheet.request.error(
                f"{sheet.header}the column {heading!r:.40} may give the hemisphere of the {axis}; "
                f"if so, head it '{''.join(ours)}', and if not, delete it"
            )
    return []


def from_one_cell(sheet: Sheet, index: int) -> list[tuple[float, float]]:
    """Latitude and longitude. They stand in that order, unless the heading or their letters say otherwise."""
    heading = sheet.headings[index]
    order = [axis for word in words(heading) for axis in LETTERS if mentions(word, axis)]

    def parse(cell: Cell) -> tuple[float, float]:
        if not (parts := split_pair(cell)):
            raise ValueError(f"{cell!r:.40} is not a latitude and a longitude; write it as in 60.1, 10.2")
        if not order and str(cell).startswith("["):
            raise ValueError(
                f"{cell!r:.40} may have its longitude first, as in GeoJSON; "
                "head the column 'lonlat' or 'latlon'"
            )
        letter = re.search(r"[NS]|[EW](?![-+]\d)", parts[0])
        if letter[0] in "EW" if letter else order[:1] == ["longitude"]:
            parts.reverse()
        return angle_deg(parts[0], "latitude"), angle_deg(parts[1], "longitude")

    return sheet.parsed(sheet.column(index), parse)
