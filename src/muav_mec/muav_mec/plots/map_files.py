"""A run as GeoJSON and as KML: devices, tracks, the server, the airspace and coverage."""

import html
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.affinity import translate
from shapely.ops import orient

from muav_mec.model.arrays import Array
from muav_mec.plots.colours import INK, NO_FLY, ZONES, grade_of, uav_colour
from muav_mec.plots.device_table import device_rows
from muav_mec.plots.places import longitude_latitude_deg
from muav_mec.plots.report import MAKER, Report

_FOLDERS = {
    "device": "Devices",
    "uav_track": "UAVs' tracks",
    "server": "Server",
    "fence": "Fence",
    "no_fly_zone": "No-fly zones",
    "weak_coverage": "Weak coverage",
    "dead_spot": "Dead spots",
}
_WHITE_DOT = "https://maps.google.com/mapfiles/kml/shapes/placemark_circle.png"  # One of Google Earth's own.
_GLOBE = shapely.box(-180, -90, 180, 90)


class _Feature(NamedTuple):
    kind: str
    shape: Any  # Shapely's, in degrees.
    colour: str
    properties: dict[str, Any]


def geojson(report: Report) -> bytes:
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(feature.shape),
            "properties": {"kind": feature.kind, **feature.properties},
        }
        for feature in _features(report)
    ]
    collection = {"type": "FeatureCollection", "generator": MAKER, "features": features}
    return json.dumps(collection, ensure_ascii=False, allow_nan=False).encode()


def kml(report: Report) -> bytes:
    import fastkml  # Only this format pays for loading it.
    from fastkml.enums import AltitudeMode
    from fastkml.geometry import create_kml_geometry

    features = list(_features(report))
    folders = {kind: fastkml.Folder(name=name) for kind, name in _FOLDERS.items()}
    for kind, shape, colour, properties in features:
        values = {key: str(value) for key, value in properties.items() if value is not None}
        mode = AltitudeMode.relative_to_ground if shape.has_z else None
        placemark = fastkml.Placemark(
            name=values["name"],
            description="<br>".join(html.escape(f"{key}: {value}") for key, value in values.items()),
            style_url=fastkml.StyleUrl(url=f"#c{colour[1:]}"),
            extended_data=fastkml.ExtendedData(
                elements=[
                    fastkml.Data(name=key, value=value) for key, value in values.items() if key != "name"
                ]
            ),
            kml_geometry=create_kml_geometry(shape, altitude_mode=mode),
        )
        folders[kind].append(placemark)

    def style(colour: str) -> Any:
        bgr = colour[5:] + colour[3:5] + colour[1:3]
        parts: Any = [
            fastkml.IconStyle(color=f"ff{bgr}", icon_href=_WHITE_DOT),
            fastkml.LineStyle(color=f"ff{bgr}", width=2),
            fastkml.PolyStyle(color=f"66{bgr}"),
            # A balloon is HTML, and the default one would hold the name unescaped.
            fastkml.BalloonStyle(text="$[description]"),
        ]
        return fastkml.Style(id=f"c{colour[1:]}", styles=parts)

    document = fastkml.Document(
        name=report.name,
        description=f"Made by {MAKER}.",
        styles=[style(colour) for colour in sorted({feature.colour for feature in features})],
        features=[folder for folder in folders.values() if folder.features],
    )
    text = fastkml.KML(features=[document]).to_string(prettyprint=False, precision=7)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}'.encode()


def _features(report: Report) -> Iterator[_Feature]:
    scenario = report.scenario

    def degrees(points_m: Array) -> Array:
        return np.hstack(
            [longitude_latitude_deg(scenario, points_m[:, :2]).round(7), points_m[:, 2:].round(1)]
        )

    def placed(kind: str, name: str, shape_m: Any, colour: str, **properties: Any) -> _Feature:
        shape = _on_the_globe(shapely.transform(shape_m, degrees, include_z=shape_m.has_z))
        return _Feature(kind, orient(shape), colour, {"name": name, **properties})

    for row in device_rows(report):
        point = shapely.Point(row["longitude"], row["latitude"])
        yield _Feature("device", point, grade_of(row["success_rate"]).colour, row)
    for uav, track_m in enumerate(report.uav_m(report.steps).swapaxes(0, 1)):
        # A run of one slot has one position, and a line needs two.
        line_m = shapely.LineString([*track_m, track_m[-1]])
        yield placed("uav_track", f"UAV {uav}", line_m, uav_colour(uav), uav=uav)
    yield placed("server", "Server", shapely.Point(scenario.server.position_m), INK)
    yield placed("fence", "Fence", shapely.LineString([*scenario.fence_m, scenario.fence_m[0]]), INK)
    for zone_m in scenario.safety.no_fly_m:
        yield placed("no_fly_zone", "No-fly zone", shapely.Polygon(zone_m), NO_FLY)
    for kind, zone in (("weak_coverage", "weak"), ("dead_spot", "dead")):
        for part_m in shapely.get_parts(getattr(report.zones, zone)):
            if part_m.area:
                yield placed(kind, ZONES[zone].label, part_m, ZONES[zone].colour, area_m2=round(part_m.area))


def _on_the_globe(shape: Any) -> Any:
    """Cut at the antimeridian, as GeoJSON's RFC 7946 asks."""
    if _GLOBE.covers(shape.envelope):
        return shape
    parts = [translate(shape, turn_deg) & _GLOBE for turn_deg in (-360, 0, 360)]
    return shapely.union_all([part for part in parts if not part.is_empty])
