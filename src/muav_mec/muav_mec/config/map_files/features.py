"""GeoJSON, KML, GPX and SUMO's floating car data. A feature's properties become the cells of its row."""

import io
import json
import logging
import math
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from muav_mec.config.map_files.sheet import Cell, Request, Sheet, as_cell

WGS_84 = "EPSG:4326"


class _Point(NamedTuple):
    number: int  # Of its feature.
    position: tuple[float, float] | None  # x and y; None for a line or an area.
    properties: dict[str, Any]


_NOWHERE = (math.nan, math.nan)


def read_geojson(request: Request, data: bytes) -> Sheet:
    document = json.loads(data)
    if not isinstance(document, dict) or "type" not in document:
        raise request.error("is JSON, but not GeoJSON; export the points as GeoJSON or CSV")
    # Today's standard has degrees alone, but GIS programs still write the member that names another system.
    crs = str(document["crs"]["properties"]["name"]) if document.get("crs") else None
    return _sheet(request, "feature", _geojson_points(request, document), crs)


def _geojson_points(request: Request, document: dict[str, Any]) -> Iterator[_Point]:
    from shapely.errors import ShapelyError
    from shapely.geometry import shape

    features = document["features"] if document["type"] == "FeatureCollection" else [document]
    for number, feature in enumerate(features, 1):
        properties = ({"id": feature["id"]} if "id" in feature else {}) | (feature.get("properties") or {})
        geometry = feature.get("geometry") if feature.get("type", "Feature") == "Feature" else feature
        try:
            positions = list(_positions(shape(geometry) if geometry else None))
        except (ShapelyError, ValueError, TypeError, LookupError, AttributeError):
            raise request.error(
                f"feature {number}: its geometry is not valid; correct or remove it"
            ) from None
        yield from (_Point(number, position, properties) for position in positions)


def _positions(geometry: Any) -> Iterator[tuple[float, float] | None]:
    """Of a geometry of Shapely's, or of fastkml's, which has the same attributes."""
    if geometry is None or geometry.is_empty:
        yield _NOWHERE
    elif geometry.geom_type in ("MultiPoint", "GeometryCollection"):
        for part in geometry.geoms:
            yield from _positions(part)
    else:
        yield (geometry.x, geometry.y) if geometry.geom_type == "Point" else None


def read_kmz(request: Request, data: bytes) -> Sheet:
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = [name for name in archive.namelist() if name.lower().endswith(".kml")]
    # GDAL writes each layer into a file of its own.
    placemarks = [each for name in names for each in _parsed(archive.read(name)).iter("Placemark")]
    return _sheet(request, "placemark", _kml_points(request, placemarks), WGS_84)


def _parsed(data: bytes) -> Any:
    from lxml import etree

    # Parsed here, as fastkml would read on past damage and gpxpy would ignore the declared encoding.
    parser = etree.XMLParser(resolve_entities="internal", remove_comments=True, remove_pis=True)
    root = etree.fromstring(data.lstrip(b" \t\r\n"), parser)
    for element in root.iter("*"):  # Each version of a format has a namespace of its own.
        element.tag = element.tag.rpartition("}")[2]
    return root


def read_xml(request: Request, data: bytes) -> Sheet:
    root = _parsed(data)
    if root.tag == "gpx":
        return _sheet(request, "point", _gpx_points(request, root), WGS_84)
    if root.tag in ("kml", "Document", "Folder"):
        return _sheet(request, "placemark", _kml_points(request, root.iter("Placemark")), WGS_84)
    if root.tag == "fcd-export":
        if not request.timed:
            raise request.error("holds tracks; give it as devices.motion")
        return _sheet(request, "point", _sumo_points(root), None)
    raise request.error(f"is XML of the kind {root.tag!r:.40}; give KML, GPX or SUMO's --fcd-output")


def _kml_points(request: Request, elements: Iterable[Any]) -> Iterator[_Point]:
    from fastkml import Placemark, SchemaData
    from fastkml.gx import MultiTrack, Track

    # It would log a traceback for a placemark that is refused below, in one line.
    logging.getLogger("fastkml").setLevel(logging.CRITICAL)
    no_namespaces = dict.fromkeys(("kml", "gx", "atom"), "")
    for number, element in enumerate(elements, 1):
        placemark: Any = Placemark.class_from_element(
            ns="", name_spaces=no_namespaces, element=element, strict=False
        )
        properties: dict[Any, Any] = {"name": placemark.name}
        for entry in placemark.extended_data.elements if placemark.extended_data else ():
            fields = entry.data if isinstance(entry, SchemaData) else [entry]
            properties |= {field.name: field.value for field in fields}
        geometry = placemark.kml_geometry
        if request.timed and isinstance(geometry, Track | MultiTrack):
            name = placemark.name or f"track {number}"
            for track in geometry.tracks if isinstance(geometry, MultiTrack) else [geometry]:
                for item in track.track_items:
                    position = next(_positions(item.coord))
                    yield _Point(number, position, {"name": name, "time": item.when and item.when.dt})
            continue
        if stamp := placemark.time_stamp:
            properties["time"] = stamp.dt
        yield from (_Point(number, position, properties) for position in _positions(placemark.geometry))


def _gpx_points(request: Request, root: Any) -> Iterator[_Point]:
    import gpxpy
    from lxml import etree

    if request.timed and len(root.findall("trk/trkseg/trkpt")) > request.most_points:
        raise request.too_many()
    gpx = gpxpy.parse(etree.tostring(root, encoding="unicode"))
    found: list[tuple[Any, dict[str, Any]]]
    if request.timed:
        found = [
            (point, {"name": track.name or f"track {index}", "time": point.time})
            for index, track in enumerate(gpx.tracks, 1)
            for point in track.walk(only_points=True)
        ]
        left_out = len(gpx.routes) + len(gpx.waypoints)
    else:
        found = [
            (point, {each.tag: each.text for each in point.extensions} | {"name": point.name})
            for point in gpx.waypoints
        ]
        left_out = len(gpx.routes) + len(gpx.tracks)
    for number, (point, properties) in enumerate(found, 1):
        yield _Point(number, (point.longitude, point.latitude), properties)
    yield from [_Point(0, None, {})] * left_out


def _sumo_points(root: Any) -> Iterator[_Point]:
    fixes = ((step, mover) for step in root.iter("timestep") for mover in step)
    for number, (step, mover) in enumerate(fixes, 1):
        position = float(mover.get("x", "nan")), float(mover.get("y", "nan"))
        # A person and a vehicle may have the same id.
        name = mover.get("id") if mover.tag == "vehicle" else f"{mover.tag} {mover.get('id')}"
        yield _Point(number, position, {"id": name, "time": step.get("time")})


def _sheet(request: Request, item: str, found: Iterable[_Point], crs: str | None) -> Sheet:
    points, geometry, left_out = [], [], 0
    for point in found:
        if point.position is None:
            left_out += 1
            continue
        points.append(point)
        geometry.append(point.position)
        if len(points) > request.most_points:
            raise request.too_many()
    if not points:
        wanted = "tracks, or points with a time" if request.timed else "points"
        raise request.error(f"holds no {wanted}" + "; lines and areas are not read" * bool(left_out))
    headings = list(dict.fromkeys(key for point in points for key in point.properties))

    def column(index: int) -> list[Cell]:
        return [as_cell(point.properties.get(headings[index])) for point in points]

    notes = [f"Left out: {left_out} that are not {'tracks' if request.timed else 'points'}."] * bool(left_out)
    numbers = [point.number for point in points]
    return Sheet(request, item, numbers, list(map(str, headings)), column, notes, geometry=geometry, crs=crs)
