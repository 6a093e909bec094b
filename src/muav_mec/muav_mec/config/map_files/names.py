"""What a sheet calls its devices."""

import re
import unicodedata
from collections.abc import Sequence

from muav_mec.config.layout import MAX_NAME_LENGTH
from muav_mec.config.map_files.headings import plain, words
from muav_mec.config.map_files.sheet import Cell, Sheet

_DEVICE = "(device|sensor|node|vehicle|person|user|tracker|track|trip|unit|tag|car|station|site|point)"
# Headings, the likeliest first. Beside a device's id, a bare "id" is mostly the number of the row.
_IDS = (f"{_DEVICE}(id|no|number)", "imei|mmsi|deveui|individuallocalidentifier", "id", _DEVICE)
_NAMES = ("name", f"{_DEVICE}name", "label|title", r"\w*(?<!file)(?<!layer)name")
_LAST_WORDS = (("id",), ("objectid",), ("fid",), ("uuid",))


def names_in(sheet: Sheet) -> list[str] | None:
    """For people to read. Failing a column of names, the ids serve."""
    return _texts(sheet, _columns(sheet, (*_NAMES, *_IDS)) or _other_ids(sheet), "Names")


def ids_in(sheet: Sheet) -> list[str] | None:
    return _texts(sheet, _columns(sheet, _IDS), None)


def owners_in(sheet: Sheet) -> list[str] | None:
    """The device of each fix. Map tools number every point, so prefer a column with repeated values."""
    columns = _columns(sheet, (*_IDS, *_NAMES)) or _other_ids(sheet)
    repeating = [index for index in columns if len(set(sheet.column(index))) < len(sheet.numbers)]
    return _texts(sheet, repeating or columns, "Devices")


def _columns(sheet: Sheet, patterns: Sequence[str]) -> list[int]:
    headings = [plain(heading) for heading in sheet.headings]
    return [
        at for pattern in patterns for at, heading in enumerate(headings) if re.fullmatch(pattern, heading)
    ]


def _other_ids(sheet: Sheet) -> list[int]:
    return [at for at, heading in enumerate(sheet.headings) if words(heading)[-1:] in _LAST_WORDS]


def _texts(sheet: Sheet, columns: Sequence[int], role: str | None) -> list[str] | None:
    for index in columns:
        if any(texts := [_tidy(cell) for cell in sheet.column(index)]):
            if role:
                sheet.notes.append(f"{role} are from {sheet.headings[index]!r}.")
            if role and "\ufffd" in "".join(texts):
                sheet.notes.append(
                    f"Some are not UTF-8 text: give {sheet.request.key}.encoding, as in cp1252."
                )
            return texts
    return None


def _tidy(cell: Cell) -> str:
    """On one line, and so that two names that look the same are the same."""
    text = re.sub(r"[\s\x00-\x1f]+", " ", str(cell)).strip()
    return unicodedata.normalize("NFC", text)[:MAX_NAME_LENGTH]
