"""Numbers and angles in a cell. Each parser raises ValueError with the problem and its fix."""

import math
import re
from collections.abc import Mapping

from muav_mec.config.map_files.sheet import Cell, Sheet

WKT_POINT = re.compile(r"(SRID=(?P<srid>\d+);)?\s*(?=(MULTI)?POINT)", re.IGNORECASE)
LETTERS = {"latitude": ("N", "S"), "longitude": ("E", "W")}  # The positive one first.

_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", "-  ")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may be about one, or over a thousand.
_ANY_NUMBER = re.compile(r"[-+\d., eE]+")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)([1-9]\d{{0,2}}([{group} ]\d{{3}})+|\d*)([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_TO_PYTHON = {mark: str.maketrans(mark, ".", f"{group} ") for mark, group in (".,", ",.")}
_DECIMAL_DEGREES = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_SIGNS = str.maketrans(
    "\N{MASCULINE ORDINAL INDICATOR}\N{RING ABOVE}\N{PRIME}\N{RIGHT SINGLE QUOTATION MARK}"
    "\N{DOUBLE PRIME}\N{RIGHT DOUBLE QUOTATION MARK}",
    "°°''\"\"",
)
_PART = r"\d+(?:[.,]\d+)?"
_SEXAGESIMAL = re.compile(
    rf"(?P<before>[NSEW]?) ?(?P<sign>[-+]?)(?P<degrees>{_PART})(?: ?(?:°|deg|:))?"
    rf"(?: ?(?<![\d.,])(?P<minutes>{_PART})(?: ?[':])?"
    rf"(?: ?(?<![\d.,])(?P<seconds>{_PART})(?: ?(?:\"|''))?)?)?"
    r" ?(?P<after>[NSEW]?)"
)
# Separators of two coordinates in one cell, the least ambiguous first.
_BETWEEN = (r";", r", ", r",", r"(?<=[NSEW]) (?=.*[NSEW]$)", r" (?=[NSEW].)", r" ")


def _tidy(cell: str) -> str:
    return " ".join(cell.translate(_TYPOGRAPHY).split())


def decimal_mark(sheet: Sheet, columns: Mapping[str, list[Cell]]) -> str:
    """From the first number that can be read in one way only; failing that, the sheet's usual one."""
    if sheet.request.file.decimal:
        return sheet.request.file.decimal
    doubtful = None
    for name, column in columns.items():
        for row, cell in enumerate(column):
            if not (isinstance(cell, str) and _ANY_NUMBER.fullmatch(text := _tidy(cell))):
                continue
            if name not in LETTERS and _EITHER_WAY.fullmatch(text):
                doubtful = doubtful or (None if sheet.usual_mark in text else (row, name, text))
            elif marks := [mark for mark in ".," if text.count(mark) == 1]:
                return max(marks, key=text.rfind)
    if doubtful:
        row, name, text = doubtful
        raise sheet.fault(
            row,
            f"{name}: '{text}' may have decimals or thousands; "
            f'give the decimal mark as {sheet.request.key}.decimal, "." or ","',
        )
    return sheet.usual_mark


def is_number(cell: Cell) -> bool:
    return not isinstance(cell, str) or any(each.fullmatch(_tidy(cell)) for each in _NUMBER.values())


def number(cell: Cell, name: str, mark: str) -> float:
    if cell == "":
        raise ValueError(f"{name} is empty; fill it in, or delete the row")
    text = _tidy(cell) if isinstance(cell, str) else str(cell).replace(".", mark)
    if _NUMBER[mark].fullmatch(text) and math.isfinite(value := float(text.translate(_TO_PYTHON[mark]))):
        return value
    raise ValueError(f"{name}: {cell!r:.40} is not a number; write it as in 12{mark}5, with no unit")


def angle_deg(cell: Cell, axis: str) -> float:
    """From decimal degrees, or degrees, minutes and seconds, with a sign or a hemisphere's letter."""
    text = _tidy(str(cell))
    if not text or _DECIMAL_DEGREES.fullmatch(text):
        return number(text.replace(",", "."), axis, ".")  # An angle has no thousands.
    if found := _SEXAGESIMAL.fullmatch(text.translate(_SIGNS)):
        parts = [
            float(part.replace(",", ".")) for part in found.group("degrees", "minutes", "seconds") if part
        ]
        letters = {found["before"], found["after"]} - {""}
        positive, negative = LETTERS[axis]
        if letters - {positive, negative}:
            raise ValueError(
                f"{axis}: {text!r:.40} has the other axis's letter, so they seem swapped; exchange them"
            )
        if len(letters) > 1 or (positive in letters and found["sign"] == "-"):
            raise ValueError(
                f"{axis}: {text!r:.40} is in both hemispheres; give a sign or a letter, and not both"
            )
        if all(part.is_integer() for part in parts[:-1]) and all(part < 60 for part in parts[1:]):
            size_deg = sum(part / 60**place for place, part in enumerate(parts))
            return -size_deg if found["sign"] == "-" or negative in letters else size_deg
    garbled = ", and save the file as CSV UTF-8" * ("\ufffd" in text)
    raise ValueError(
        f"{axis}: {cell!r:.40} is not a number of degrees; "
        f"write it as in 12.5 or 12°30'{LETTERS[axis][0]}{garbled}"
    )


def split_pair(cell: Cell) -> list[str]:
    """The two coordinates in a cell; none if it does not hold two."""
    text = _tidy(str(cell)[:200]).strip("()[] ")
    splits = (re.split(between, text) for between in _BETWEEN)
    return next(([part.strip() for part in parts] for parts in splits if len(parts) == 2), [])
