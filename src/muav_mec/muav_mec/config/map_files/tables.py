"""CSV files and Excel workbooks, as people save them."""

import csv
import io
import itertools
import re
import warnings
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from muav_mec.config.map_files.headings import find_coordinates, plain
from muav_mec.config.map_files.sheet import Cell, Request, Sheet, as_cell

_MAX_COLUMNS = 16_384  # As in a spreadsheet.
_HEADER_WITHIN_ROWS = 50
_DELIMITERS = ",;\t|"
_SUMMARY = re.compile(r"(grand|sub)?(total|sum|average|mean)s?")
_NO_HEADER = "no header row names the coordinates; head two columns 'lat' and 'lon', or 'x_m' and 'y_m'"

_Row = tuple[int, Sequence[Cell]]


def read_csv(request: Request, data: bytes) -> Sheet:
    marked = "utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8"
    try:
        # Numbers are the same in most encodings, so a name in another one must not stop the file.
        text = data.decode(request.file.encoding or marked, errors="replace").removeprefix("\ufeff")
    except (LookupError, UnicodeError):
        raise request.error(f"{request.key}.encoding is not known; give one such as cp1252") from None
    headers = {}
    for each in _DELIMITERS:
        if header := _header(_csv_rows(request, text, each)):
            headers[each] = header
            if header[0] == 0:
                break
    if not headers:
        raise request.error(f"{_NO_HEADER}, and save the file as CSV UTF-8")
    delimiter = min(headers, key=headers.__getitem__)
    # Strict, or a quote left open would swallow the devices after it.
    rows = itertools.islice(_csv_rows(request, text, delimiter, strict=True), headers[delimiter][1], None)
    sheet = _sheet(request, rows, f"quote any cell that holds a {delimiter!r}")
    return sheet._replace(usual_mark="," if delimiter == ";" else ".")


def _csv_rows(request: Request, text: str, delimiter: str, strict: bool = False) -> Iterator[_Row]:
    """The rows that are not empty."""
    number = 0
    try:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
        )
        for number, row in enumerate(reader, 1):
            if len(row) > _MAX_COLUMNS:
                raise request.error(f"row {number}: past the limit of {_MAX_COLUMNS:,} columns")
            if "".join(row).strip():
                yield number, [cell.strip() for cell in row]
    except csv.Error as error:
        raise request.error(f"row {number + 1}: not CSV ({error}); look for a stray quote") from None


def read_workbook(request: Request, data: bytes) -> Sheet:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # They are about styles, which are not used.
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)

        def rows(title: str) -> Iterator[_Row]:
            book[title].reset_dimensions()  # Some programs write them wrongly.
            for number, values in enumerate(book[title].values, 1):
                row = [as_cell(value) for value in values]
                if any(cell != "" for cell in row):
                    yield number, row

        titles = [page.title for page in book.worksheets if page.sheet_state == "visible"]
        if (chosen := request.file.sheet) is not None and chosen not in book:
            raise request.error(f"has no sheet {chosen!r}; give one of {titles} as {request.key}.sheet")
        headers = {
            title: header for title in ([chosen] if chosen else titles) if (header := _header(rows(title)))
        }
        if not headers:
            raise request.error(_NO_HEADER)
        if len(headers) > 1:
            raise request.error(
                f"the sheets {list(headers)} all have coordinates; name one as {request.key}.sheet"
            )
        ((title, (_, skipped)),) = headers.items()
        return _sheet(request, itertools.islice(rows(title), skipped, None), None)


def _header(rows: Iterable[_Row]) -> tuple[int, int] | None:
    """How doubtful the likeliest header is, and how many rows stand above it."""
    first, candidates = list(itertools.islice(rows, _HEADER_WITHIN_ROWS + 1)), []
    for index, (_, row) in enumerate(first):
        below = partial(_column, first[index + 1 :])
        if found := find_coordinates([str(cell) for cell in row], below):
            # A title may mention latitude and longitude too, but has no numbers under it.
            numeric = all(re.search(r"\d", str(below(at)[:1])) for at in found.columns)
            # Split at the wrong delimiter, "lat,lon" would pass for one column that holds both.
            candidates.append((2 * (not numeric) + (len(found.columns) == 1), index))
            if candidates[-1][0] == 0:
                break
    return min(candidates, default=None)


def _column(rows: list[_Row], index: int) -> list[Cell]:
    return [row[index] if index < len(row) else "" for _, row in rows]


def _sheet(request: Request, rows: Iterator[_Row], if_too_wide: str | None) -> Sheet:
    (header, headings), *body = itertools.islice(rows, request.most_points + 2)
    if not body:
        raise request.error("no rows under the header; give one for each point")
    if len(body) > request.most_points:
        raise request.too_many(f"row {body[-1][0]}: ")

    numbers, column = [number for number, _ in body], partial(_column, body)
    sheet = Sheet(request, "row", numbers, [str(cell) for cell in headings], column, [], f"row {header}: ")
    for cell in body[-1][1]:  # In metres, a sum of positions could pass for one more device.
        if _SUMMARY.fullmatch(plain(str(cell))) and len(body) > 1:
            raise sheet.fault(
                -1, f"{cell!r:.40} seems to sum up the rows above; delete it, or rename the device"
            )
    if if_too_wide and (wide := [at for at, (_, row) in enumerate(body) if any(row[len(headings) :])]):
        raise sheet.fault(wide, f"more cells than the header's {len(headings)}; {if_too_wide}")
    return sheet
