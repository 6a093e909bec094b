"""One site, south and west of everything, as each tool saves it."""

import io
import json
import math
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pymap3d
import pytest

from muav_mec.errors import InputError

NAMES = ("Niño", "井戸 <2>", "=3")
PLACES = [(-33.5, -70.75), (-33.51, -70.75), (-33.5, -70.7625)]
SEXAGESIMAL = [((33, 30, 0), (70, 45, 0)), ((33, 30, 36), (70, 45, 0)), ((33, 30, 0), (70, 45, 45))]
RADIUS_M = 6378137


def each(row, between="\n"):
    """`row` for each device, with its coordinates in many forms."""
    rows = []
    for name, (lat, lon), (a, o) in zip(NAMES, PLACES, SEXAGESIMAL, strict=True):
        x, y = RADIUS_M * math.radians(lon), RADIUS_M * math.asinh(math.tan(math.radians(lat)))  # Mercator's.
        values = {"lat": lat, "lon": lon, "s": -lat, "w": -lon, "a": a, "o": o, "x": x, "y": y}
        minutes = {"am": a[1] + a[2] / 60, "om": o[1] + o[2] / 60}
        rows.append(row.format(name=name, xml=name.replace("<", "&lt;"), **values, **minutes))
    return between.join(rows)


def table(header, row):
    return f"{header},name\n" + each(row + ",{name}")


def geojson(position="{lon}, {lat}", more="", **members):
    point = '{{"type": "Point", "coordinates": [' + position + "]}}"
    features = each(
        '{{"type": "Feature", "properties": {{"Name": "{name}"}}, "geometry": ' + point + "}}", ","
    )
    return json.dumps({"type": "FeatureCollection", "features": json.loads(f"[{features}{more}]"), **members})


def kml(more="", version="http://www.opengis.net/kml/2.2"):
    point = "<Point><coordinates>\n {lon},{lat},12\n</coordinates></Point>"
    placemarks = each(f"<Folder><Placemark><name>{{xml}}</name>{point}</Placemark></Folder>")
    return f'<kml xmlns="{version}"><Document><name>All</name>{placemarks}{more}</Document></kml>'


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
        for cell in page["A"]:  # Or a name would be written as a formula.
            cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def degrees_of(scenario):
    points = scenario.devices.layout.points
    east_m, north_m = np.add(points.position_m, points.corner_m).T
    origin = points.origin.latitude_deg, points.origin.longitude_deg, 0
    return np.transpose(pymap3d.enu2geodetic(east_m, north_m, 0 * east_m, *origin)[:2])


ROWS = [
    ["Survey"],
    [],
    ["Name", "Lat", "Lon"],
    *([name, *at] for name, at in zip(NAMES, PLACES, strict=True)),
]
GPX = each('<wpt lat="{lat}" lon="{lon}"><ele>3</ele><name>{xml}</name></wpt>')
GPX = f'<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">{GPX}</gpx>'
LINE = "<Placemark><LineString><coordinates>1,1 2,2</coordinates></LineString></Placemark>"
MERCATOR = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3857"}}
TABLES = [
    ("Latitude (WGS84),Longitude (WGS84)", "{lat},{lon}"),
    ("X,Y,GPS Latitude,GPS Longitude", "{x},{y},{lat},{lon}"),
    ("decimalLatitude,decimalLongitude,lat_error,lon_error", "{lat},{lon},1,1"),
    ("gateway_lat,gateway_lon,Device's lat,Device's lon", "1,1,{lat},{lon}"),
    ("Sensors by lat, lon and name\nlat,lon", "{lat},{lon}"),
    ("lat,lon,location,facing", "{lat},{lon},barn,N"),
    ("lat,NS,lon,EW", "{s},S,{w},W"),
    ("lat,,lon,", "{s},S,{w},W"),
    ("GPSLatitude,GPSLongitude,GPSLatitudeRef,GPSLongitudeRef", "{s},{w},South,West"),
    ("lat,lon,Hemisphere", "{s},{lon},southern"),
    ("Latitude (°S),Longitude (°W)", "{s},{w}"),
    ("Latitude (°N),Longitude (°E)", "{lat},{lon}"),
    ("lat,lon", "{s}S,W {w}°"),
    ("lat,lon", "{a[0]}°{a[1]}'{a[2]}\"S,{o[0]}° {o[1]}\u2032 {o[2]}.0\u2033 W"),
    ("lat,lon", "S {a[0]} {am},-{o[0]}:{o[1]}:{o[2]}"),
    ("lat_deg,lat_min,lon_deg,lon_min", "-{a[0]},{am},-{o[0]},{om}"),
    ("lat_d,lat_m,lat_s,N/S,lon,min,sec,E/W", "{a[0]},{a[1]},{a[2]},S,{o[0]},{o[1]},{o[2]},W"),
    ("location", '"({lat}, {lon})"'),
    ("lonlat", '"[{lon},{lat}]"'),
    ("Position", "{o[0]}°{om}'W {a[0]}°{am}'S"),
    ("Coordinates", "S {a[0]} {am} W {o[0]} {om}"),
    ("WKT", "POINT ({lon} {lat})"),
    ("geometry", "MultiPoint Z (({lon} {lat} 9))"),
    ("the_geom", "SRID=3857;POINT({x} {y})"),
]
FILES = {
    "utf-16": ("a.txt", table("lat,lon", "{lat},{lon}").replace(",", "\t").encode("utf-16"), {}),
    "web mercator": ("a.csv", table("POINT_X,POINT_Y", "{x},{y}"), {"crs": 3857}),
    "x and y in degrees": ("a.csv", table("X,Y", "{lon},{lat}"), {"crs": "EPSG:4326"}),
    "feet": (
        "a.csv",
        "x_ft,y_ft,name\n" + "\n".join(
            f"{float(x) / 0.3048},{float(y) / 0.3048},{name}"
            for x, y, name in (row.split(",") for row in each("{x},{y},{name}").split("\n"))
        ),
        {"crs": f"+proj=merc +R={RADIUS_M} +nadgrids=@null +units=ft"},
    ),
    "geojson": ("a.geojson", geojson("{lon}, {lat}, 5"), {}),
    "projected geojson": ("a.json", geojson("{x}, {y}", crs=MERCATOR), {}),
    "kml": ("a.KML", kml(LINE), {}),
    "old kml": ("a.kml", kml(version="http://earth.google.com/kml/2.1"), {}),
    "kmz": ("a.kmz", zipped({"doc.kml": "<kml><NetworkLink/></kml>", "layers/a.kml": kml()}), {}),
    "gpx": ("a.gpx", GPX, {}),
    "gpx in utf-16": ("a.gpx", f'<?xml version="1.0" encoding="UTF-16"?>{GPX}'.encode("utf-16"), {}),
    "xlsx": ("a.xlsx", workbook(Notes=[["Read me"]], Points=ROWS), {}),
    "xlsx by sheet": ("a.xlsx", workbook(Old=ROWS[:4], New=ROWS), {"sheet": "New"}),
} | {f"{header} {row}": ("a.csv", table(header, row), {}) for header, row in TABLES}  # fmt: skip


@pytest.mark.parametrize("case", FILES)
def test_every_form_gives_the_same_places_and_names(from_file, case):
    name, content, keys = FILES[case]
    scenario = from_file(name, content, **keys)
    np.testing.assert_allclose(degrees_of(scenario), PLACES, atol=1e-7, rtol=0)
    assert scenario.devices.layout.points.name == NAMES


def test_utm_metres_are_placed_by_their_zone(from_file):
    # A zone's central meridian has an easting of 500 km, and lengths on it are 0.9996 of the true ones.
    scenario = from_file("a.csv", "Easting,Northing\n500000,0\n500000,999.6", crs="EPSG:32632")
    np.testing.assert_allclose(degrees_of(scenario)[0], [0, 9], atol=1e-7)
    assert math.dist(*scenario.devices.layout.points.position_m) == pytest.approx(1000, abs=0.002)


@pytest.mark.parametrize(
    ("header", "rows", "keys"),
    [
        ("X,Y", [(0.5, 10), (870.25, 40)], {}),
        ("POINT_X,POINT_Y", [(10, 60), (11, 61)], {}),
        ("x_m,y_m", [(500_000, 6e6), (500_100, 6e6)], {}),
        ("X,Y", [(500_000, 6e6), (500_100, 6e6)], {"crs": "local"}),
        ("X,Y", [(10.1, 60), (10.6, 60.2)], {"crs": "local"}),
    ],
)
def test_x_and_y_are_metres_where_that_is_plain_or_said(from_file, header, rows, keys):
    content = "\n".join([header, *(f"{x},{y}" for x, y in rows)])
    points = from_file("a.csv", content, **keys).devices.layout.points
    assert points.origin is None
    np.testing.assert_allclose(np.add(points.position_m, points.corner_m), rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"type": "Feature", "properties": {"battery_j": 2.5}, "geometry": '
         '{"type": "MultiPoint", "coordinates": [[1, 2], [1.001, 2]]}}'),
        ("a.kml", '<kml><Placemark><ExtendedData><Data name="battery_j"><value>2.5</value></Data>'
         "</ExtendedData><Point><coordinates>1,2</coordinates></Point></Placemark><Placemark><ExtendedData>"
         '<SchemaData schemaUrl="#a"><SimpleData name="battery_j">2.5</SimpleData></SchemaData>'
         "</ExtendedData><Point><coordinates>1.001,2</coordinates></Point></Placemark></kml>"),
        ("a.gpx", '<gpx version="1.1" xmlns:ogr="urn:ogr">' + 2 * '<wpt lat="1" lon="2"><extensions>'
         "<ogr:battery_j>2.5</ogr:battery_j></extensions></wpt>" + "</gpx>"),
        ("a.xlsx", workbook(A=[["lat", "lon", "battery_j"], [2, 1, 2.5], ["2", "1,001", "2,5"]])),
    ],
    ids=["geojson", "kml", "gpx", "xlsx"],
)  # fmt: skip
def test_a_feature_s_properties_count_as_columns(from_file, name, content):
    devices = from_file(name, content).devices
    assert (devices.count, devices.battery_j, devices.layout.points.battery_j_factor) == (2, 2.5, (1, 1))


def test_names_in_another_encoding_are_pointed_out_and_read_when_it_is_given(from_file, cli, tmp_path):
    content = "name,x,y\nCafé,0,0".encode("cp1252")
    from_file("a.csv", content)
    assert "give devices.layout.encoding" in cli("scenario", tmp_path / "site.yaml")[1]
    assert from_file("a.csv", content, encoding="cp1252").devices.layout.points.name == ("Café",)


def test_what_is_no_point_is_counted_in_the_printed_scenario(from_file, cli, tmp_path):
    from_file("a.kml", kml(LINE * 2))
    assert "Left out: 2 that are not points." in cli("scenario", tmp_path / "site.yaml")[1]


CLEAN = table("lat,lon", "{lat},{lon}")
REFUSED = [
    ("a.csv", table("X,Y", "{x},{y}"), {}, "does not name; give it as devices.layout.crs"),
    ("a.csv", table("WKT", "POINT ({x} {y})"), {}, "does not name"),
    ("a.json", geojson("{x}, {y}"), {}, "does not name"),
    ("a.csv", "X,Y\n10.1,60\n10.6,60.2\n11.15,60.1", {}, "as degrees would be"),
    ("a.csv", "X,Y\n-120.5,35\n10.6,60.2\n151.2,-33", {}, "as degrees would be"),
    ("a.csv", table("X,Y", "{lon},{lat}") + "\n0,0,none\n9999,9999,none", {}, "as degrees would be"),
    ("a.csv", "X (ft),Y (ft)\n0,0\n900,900", {}, "x and y are in ft"),
    ("a.csv", table("X,Y", "{lon},{lat}"), {"crs": 3857}, "seem to be degrees"),
    ("a.csv", "x,y\n6650000,500000", {"crs": 32632}, "far outside where 'WGS 84 / UTM zone 32N' is used"),
    ("a.csv", "x,y\n1,1", {"crs": "EPSG:1"}, "not a known coordinate system"),
    ("a.csv", CLEAN, {"crs": 3857}, "has latitudes and longitudes"),
    ("a.kml", kml(), {"crs": "local"}, "states its coordinate system"),
    ("a.csv", CLEAN + "\n0,0,a\n-33.5,-70.7,b\n-70.7,-33.5,c\n200,1,d", {}, "rows 5, 7 and 8 do not fit"),
    ("a.csv", CLEAN + "\n?,1,a\n,1,b\nn/a,1,c", {}, "(also wrong: rows 6 and 7)"),
    ("a.csv", table("lat,lon,H", "{s},{lon},S"), {}, "the column 'H' may give the hemisphere"),
    ("a.csv", "lat,NS,lon\n1,S,1\n1,,1", {}, "row 3: the column 'NS' needs N or S"),
    ("a.csv", "lat,NS,lon\n-1,N,1", {}, "row 2: latitude is negative, but marked N"),
    ("a.csv", "lat,lon\n70W,33S", {}, "seem swapped"),
    ("a.csv", "lat,lon\n33°61'S,70W", {}, "is not a number of degrees"),
    ("a.csv", 'lat,lon\n33°30"S,70W', {}, "is not a number of degrees"),
    ("a.csv", "start_lat,start_lon,end_lat,end_lon\n1,1,2,2", {}, "'end_lat' gives latitude a second time"),
    ("a.csv", table("coordinates", '"[{lon}, {lat}]"'), {}, "may have its longitude first"),
    ("a.csv", 'WKT\nPOINT (1 2)\n"LINESTRING (1 2, 3 4)"', {}, "row 3: 'LINESTRING (1 2, 3 4)' is not one"),
    ("a.csv", "WKT\nlost\nPOINT (1 2)\nPOINT (1 2.01)", {}, "row 2: 'lost' is not one point"),
    ("a.csv", "id,lat,lon\na,,2.5\nb,1.5,2.5", {}, "row 2: latitude is empty"),
    ("a.csv", CLEAN, {"encoding": "klingon"}, "encoding is not known"),
    ("a.json", geojson(more=', {"type": "Feature", "geometry": null}'), {}, "feature 4: no valid position"),
    ("a.json", geojson(more=', {"geometry": {"type": "Point", "coordinates": [1]}}'), {}, "feature 4: its"),
    ("a.json", geojson()[:-9], {}, "not a valid .json file"),
    ("a.json", "[" * 100_000, {}, "not a valid .json file"),
    ("a.json", "[1]", {}, "not GeoJSON"),
    ("a.kml", kml()[:-30], {}, "not a valid .kml file"),
    ("a.kml", kml().replace("-33.51", "south"), {}, "placemark 2: no valid position"),
    ("a.kml", f"<kml>{LINE}</kml>", {}, "holds no points"),
    ("a.kmz", zipped({"doc.kml": " " * 50_000_001}), {}, "unpacks to more than the limit"),
    ("a.json", json.dumps({"type": "MultiPoint", "coordinates": [[1, 1]] * 5001}), {}, "limit of 5000 dev"),
    ("a.xlsx", CLEAN, {}, "not a valid .xlsx file"),
    ("a.xlsx", workbook(Old=ROWS, New=ROWS), {}, "the sheets ['Old', 'New'] all have coordinates"),
    ("a.xlsx", workbook(Old=ROWS), {"sheet": "New"}, "has no sheet 'New'"),
    ("a.xlsx", workbook(Old=[*ROWS, [], ["a", 0, 0]]), {}, "row 8: (0, 0) is"),
    ("a.shp", "", {}, ".shp files are not read"),
]


@pytest.mark.parametrize(("name", "content", "keys", "message"), REFUSED, ids=[case[3] for case in REFUSED])
def test_what_could_be_misread_gets_one_line_that_names_the_file(
    from_file, capfd, name, content, keys, message
):
    with pytest.raises(InputError) as caught:
        from_file(name, content, **keys)
    assert f"{name}: " in str(caught.value)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value) + capfd.readouterr().err


def test_a_csv_site_loads_no_library_for_the_other_formats():
    script = (
        "import sys; from muav_mec.config.loading import load_with_site; load_with_site('valley')\n"
        "assert not {'fastkml', 'gpxpy', 'openpyxl', 'pyproj'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", f"import sys; sys.path[:0] = {sys.path}; {script}"], check=True)
