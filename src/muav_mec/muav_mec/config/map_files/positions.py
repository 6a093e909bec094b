"""From a sheet's coordinates, in whatever form and system, to degrees (WGS 84) or plain metres."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muav_mec.config.geodesy import MAX_REACH_M, Frame, on_the_globe
from muav_mec.config.map_files import cells, degrees, headings
from muav_mec.config.map_files.features import WGS_84
from muav_mec.config.map_files.sheet import Cell, Sheet

LOCAL = "local"  # As the key `crs`: metres east and north of any origin.

_Points = NDArray[np.floating]  # [point, 2]
_NAMES = {"degrees": ("latitude", "longitude"), "xy": ("x_m", "y_m"), "wkt": ("WKT",), "pair": ("location",)}
_SITE_DEG = 2.0  # No site is wider, except near the poles.
_BEYOND_USE_DEG = 15.0  # Countries stretch one UTM zone over several.
_MOST_EXPLAINED = 3


class Positions(NamedTuple):
    sheet: Sheet
    points: _Points  # Latitude and longitude, or x and y in metres.
    in_degrees: bool
    mark: str  # The sheet's decimal mark.

    def frame(self) -> Frame:
        points = self.points[on_the_globe(self.points)] if self.in_degrees else self.points
        # Unlike a mean, a middle that is one of the values is right across the 180th meridian too.
        middle = np.quantile(points, 0.5, axis=0, method="lower") if len(points) else (0.0, 0.0)
        return Frame((middle[0], middle[1]), self.in_degrees, "the site's middle")

    def in_metres(self, frame: Frame) -> _Points:
        """Refuses all points that are far from the frame's middle in one message."""
        sheet, strays = self.sheet, frame.strays(self.points).tolist()
        if not strays:
            return frame.to_metres(self.points)
        reasons = [f"{sheet.listed(row)}: {frame.why(self.points[row])}" for row in strays[:_MOST_EXPLAINED]]
        if len(strays) > 1:
            reasons.insert(0, f"{sheet.listed(strays)} do not fit the site")
        raise sheet.request.error(
            ". ".join([reasons[0], *(each[0].upper() + each[1:] for each in reasons[1:])])
        )


def with_a_position(sheet: Sheet) -> Sheet:
    """Without the rows whose coordinates are all empty, as a tracker writes them when it has no fix."""
    if sheet.geometry:
        kept = np.flatnonzero(~np.isnan(sheet.geometry).all(1)).tolist()
    else:
        columns = map(sheet.column, _coordinates(sheet).columns)
        kept = [row for row, each in enumerate(zip(*columns, strict=True)) if set(each) != {""}]
    if not kept:
        raise sheet.request.error(f"no {sheet.item} has a position")
    if lacking := len(sheet.numbers) - len(kept):
        sheet.notes.append(f"Left out: {lacking} with no position.")
    return sheet.only(kept) if lacking else sheet


def read_positions(sheet: Sheet, numeric: Mapping[str, list[Cell]]) -> Positions:
    """`numeric` are the other columns that hold numbers, which share the decimal mark."""
    if sheet.geometry:
        mark, points = cells.decimal_mark(sheet, numeric), np.array(sheet.geometry, float)
        if len(lacking := np.flatnonzero(~np.isfinite(points).all(1))):
            raise sheet.fault(lacking, "no valid position; correct or remove it")
        # Of the formats that state no system, GeoJSON has degrees, and SUMO has metres or degrees.
        return Positions(sheet, *_placed(sheet, points, sheet.crs, sheet.item == "feature"), mark)
    found = _coordinates(sheet)
    names = _NAMES[found.form]
    columns = [headings.the_only(sheet, *each) for each in zip(found.candidates, names, strict=True)]
    sheet.notes.append(f"Positions are from {' and '.join(repr(sheet.headings[at]) for at in columns)}.")
    given = dict(zip(names, map(sheet.column, columns), strict=True)) if len(columns) == 2 else {}
    mark = cells.decimal_mark(sheet, {**given, **numeric})
    if found.form == "wkt":
        points, crs = _from_wkt(sheet, columns[0])
        return Positions(
            sheet, *_placed(sheet, points, crs, bool(on_the_globe(points[:, ::-1]).mean() >= 0.5)), mark
        )
    if found.form == "xy":
        parsed = [sheet.parsed(given[name], partial(cells.number, name=name, mark=mark)) for name in names]
        units = {word for at in columns for word in headings.words(sheet.headings[at])}
        return Positions(sheet, *_from_grid(sheet, np.transpose(parsed), units), mark)
    if found.form == "pair":
        points = np.array(degrees.from_one_cell(sheet, columns[0]))
    else:
        points = np.transpose(
            [degrees.from_columns(sheet, *each) for each in zip(columns, names, strict=True)]
        )
    if crs := sheet.request.file.crs:
        if crs == LOCAL or not _system(sheet, crs).is_geographic:
            raise sheet.request.error(
                f"has latitudes and longitudes, and no x and y; remove {_crs_key(sheet)}"
            )
        points = _to_degrees(sheet, points[:, ::-1], crs)
    return Positions(sheet, points, True, mark)


def _coordinates(sheet: Sheet) -> headings.Coordinates:
    grid = sheet.request.file.crs not in (None, WGS_84)
    found = headings.find_coordinates(sheet.headings, sheet.column, grid)
    assert found  # The header row was chosen for having them.
    return found


def _crs_key(sheet: Sheet) -> str:
    return f"{sheet.request.key}.crs"


def _from_wkt(sheet: Sheet, index: int) -> tuple[_Points, str | None]:
    import shapely

    def parse(cell: Cell) -> tuple[float, float, str | None]:
        if start := cells.WKT_POINT.match(str(cell)):
            text = " ".join(str(cell)[start.end() :].split())
            points = shapely.get_coordinates(shapely.from_wkt(text, on_invalid="ignore"))
            if len(points) == 1 and np.isfinite(points).all():
                return points[0, 0], points[0, 1], start["srid"]
        raise ValueError(f"{cell!r:.40} is not one point; write it as in POINT (10.2 60.1)")

    x, y, systems = zip(*sheet.parsed(sheet.column(index), parse), strict=True)
    if others := [row for row, system in enumerate(systems) if system != systems[0]]:
        raise sheet.fault(others, "another SRID than in the first row; export all in one system")
    return np.column_stack([x, y]), systems[0]


def _from_grid(sheet: Sheet, points: _Points, units: set[str]) -> tuple[_Points, bool]:
    if not sheet.request.file.crs and units & headings.METRES:
        if 0 < np.ptp(points, axis=0).max() < 1 and abs(points).max() <= 180:
            raise sheet.request.error(
                "all x and y lie within 1 m, as degrees would; if they are, head them 'lon' and 'lat', "
                f"and if not, give {_crs_key(sheet)}: {LOCAL}"
            )
        return points, False
    if sheet.request.file.crs in (None, LOCAL) and (other := units & headings.OTHER_LENGTHS):
        raise sheet.request.error(
            f"x and y are in {min(other)}; "
            f"convert them to metres, or give their coordinate system as {_crs_key(sheet)}"
        )
    return _placed(sheet, points, None, False)


def _placed(sheet: Sheet, points: _Points, stated: str | None, in_degrees: bool) -> tuple[_Points, bool]:
    """From x and y. `in_degrees` is what their format means if neither it nor the user names a system."""
    request, given, key = sheet.request, sheet.request.file.crs, _crs_key(sheet)
    if (
        stated
        and given
        and (given == LOCAL or not _system(sheet, stated).equals(_system(sheet, given), True))
    ):
        raise request.error(
            f"states its coordinate system, {stated!r:.60}, and {key} is another; remove the key"
        )
    if given == LOCAL:
        return points, False
    if crs := stated or given:
        return _to_degrees(sheet, points, crs), True
    middle = np.median(points, axis=0)
    if in_degrees and abs(middle).max() <= 360:
        return points[:, ::-1], True
    if in_degrees or abs(middle).max() > MAX_REACH_M:
        raise request.error(
            f"x and y such as ({points[0, 0]:.10g}, {points[0, 1]:.10g}) are in a coordinate system that the "
            "file does not name; "
            f"give it as {key}, as in EPSG:3857 for Web Mercator, or {LOCAL} if they are true metres"
        )
    if _may_be_degrees(points):
        raise request.error(
            "x and y are small, as degrees would be; "
            f"give {key}: {WGS_84} if they are longitude and latitude, "
            f"or {LOCAL} if they are metres"
        )
    return points, False


def _may_be_degrees(points: _Points) -> bool:
    """Whether all fit, or most, as a few may be typos. Whole degrees lie too far apart for one site."""
    middle, size = np.median(points, axis=0), abs(points)
    fit = (size.max(1) <= 180) & (size.min(1) <= 90)
    close = (abs(points - middle) <= _SITE_DEG).all(1) & (size.max(1) <= 360) & (size.min(1) <= 90)
    return bool((fit.all() and (points % 1).any()) or (close.mean() > 0.5 and (points[close] % 1).any()))


def _system(sheet: Sheet, crs: str) -> Any:
    import pyproj

    try:
        system = pyproj.CRS(f"EPSG:{crs}" if crs.isdecimal() else crs)
    except pyproj.exceptions.CRSError:
        system = None
    if system is None or not (system.is_projected or system.is_geographic):
        raise sheet.request.error(
            f"{crs!r:.60} is not a known coordinate system of a map; give {_crs_key(sheet)} as in EPSG:25832"
        )
    return system


def _to_degrees(sheet: Sheet, points: _Points, crs: str) -> _Points:
    """From x and y, or from longitude and latitude, to latitude and longitude in WGS 84."""
    if crs == WGS_84:
        return points[:, ::-1]
    import pyproj

    system, key = _system(sheet, crs), _crs_key(sheet)
    sheet.notes.append(f"The coordinate system is {system.name!r}.")
    if system.is_projected and _may_be_degrees(points):
        raise sheet.request.error(
            f"x and y seem to be degrees, but {system.name!r} is a projection; correct {key}"
        )
    try:
        transformer = pyproj.Transformer.from_crs(system, WGS_84, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise sheet.request.error(f"{system.name!r} cannot be converted to WGS 84; correct {key}") from None
    placed = np.column_stack(transformer.transform(*points.T.tolist())[::-1]).clip(-999, 999)
    if use := system.area_of_use:
        latitude, longitude = np.quantile(placed, 0.5, axis=0, method="lower")
        width = (use.east - use.west) % 360 or 360
        east_of_edge = (longitude - use.west + _BEYOND_USE_DEG) % 360
        beyond = max(use.south - latitude, latitude - use.north) > _BEYOND_USE_DEG / 3
        if system.is_projected and (beyond or east_of_edge > width + 2 * _BEYOND_USE_DEG):
            raise sheet.request.error(
                f"the points lie far outside where {system.name!r} is used; "
                f"correct {key}, or exchange x and y"
            )
    return placed
