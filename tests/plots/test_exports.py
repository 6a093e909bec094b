"""GeoJSON, KML, the CSV file, and names in the picture."""

import csv
import html
import io
import json
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from matplotlib.figure import Figure

from muav_mec.model.scenario import load_scenario
from muav_mec.plots.device_table import device_csv
from muav_mec.plots.fonts import families_for
from muav_mec.plots.map_files import geojson, kml
from muav_mec.plots.overview import overview
from muav_mec.plots.report import Report
from muav_mec.study.evaluation import evaluate
from muav_mec.study.trace import Trace


def shapes(report, kind):
    features = [
        each for each in json.loads(geojson(report))["features"] if each["properties"]["kind"] == kind
    ]
    return [shapely.geometry.shape(each["geometry"]) for each in features]


def renamed(report, name):
    scenario = report.scenario.updated({"devices.layout.points.name": [name] * len(report.rates)})
    return Report(report.recording._replace(scenario=scenario), 0, "run")


def test_geojson_has_everything_where_the_site_s_files_put_it(site):
    features = json.loads(geojson(site.report))["features"]
    named = {each["properties"]["name"]: each for each in features}
    for name, place in site.places.items():
        assert named[name]["geometry"]["coordinates"] == pytest.approx(place[::-1], abs=3e-7)
    assert (
        named[site.far]["properties"].items() >= {"success_rate": 0, "main_failure": "out_of_range"}.items()
    )
    assert named["Server"]["geometry"]["coordinates"] == pytest.approx([7.301, 46.2], abs=3e-7)
    assert named["UAV 0"]["geometry"]["coordinates"][0] == pytest.approx([7.3, 46.2, 60], abs=3e-4)
    assert shapes(site.report, "no_fly_zone")[0].bounds == pytest.approx((7.31, 46.214, 7.32, 46.218))
    (dead,) = shapes(site.report, "dead_spot")
    assert dead.exterior.is_ccw
    assert [name for name, at in site.places.items() if dead.contains(shapely.Point(at[::-1]))] == [site.far]


def test_a_wide_site_on_the_antimeridian_keeps_its_places_and_is_cut_there(tmp_path):
    (tmp_path / "site.csv").write_text("lat,lon\n-16.5,179.5\n-17.1,-179.8\n-16.8,179.99")
    scenario = load_scenario(
        "paper", ["slots=1", f"devices.layout={{kind: file, path: {tmp_path}/site.csv}}"]
    )
    evaluate(scenario, "nearest", 1, trace=(trace := Trace(None, scenario)))
    report = Report(trace.recording(), 0, "run")
    expected = [(179.5, -16.5), (-179.8, -17.1), (179.99, -16.8)]
    np.testing.assert_allclose(shapely.get_coordinates(shapes(report, "device")), expected, atol=3e-7, rtol=0)
    parts = shapely.get_parts(shapes(report, "dead_spot") + shapes(report, "fence"))
    assert all(-180 <= west <= east <= 180 and east - west < 1 for west, _, east, _ in shapely.bounds(parts))
    assert len(ElementTree.fromstring(kml(report)).findall(".//{*}Placemark")) >= 9


def test_kml_keeps_names_as_text_in_labels_and_in_balloons(site):
    root = ElementTree.fromstring(kml(site.report))
    marks = root.find(".//{*}Folder").findall("{*}Placemark")
    for mark, (name, place) in zip(marks, site.places.items(), strict=True):
        assert mark.findtext("{*}name") == name
        assert mark.findtext("{*}description").startswith(f"name: {html.escape(name)}<br>")
        assert json.loads(f"[{mark.findtext('.//{*}coordinates')}]") == pytest.approx(place[::-1], abs=3e-7)
        style = root.find(f".//{{*}}Style[@id='{mark.findtext('{*}styleUrl')[1:]}']")
        assert style.findtext("{*}BalloonStyle/{*}text") == "$[description]"
    assert style.findtext("{*}IconStyle/{*}color") == "ff1b16c2"  # The last is the worst: red, as ABGR.


def test_control_characters_in_a_name_reach_no_file(site):
    assert b"<name>a [2Jb</name>" in kml(renamed(site.report, "a\x1b[2Jb\uffff"))


@pytest.mark.parametrize(
    ("names", "mark"),
    [
        (["=1+1", "+a", "-a", "@a", "\uff1d1+1", "007", "1-2", "1E5", "MAR1", "3 pm", "True", "#N/A"], "'"),
        (["12 High Street", "March", 'a;=1,"b"', "東京 1", "A1", "mast-2"], ""),
    ],
)
def test_a_name_is_marked_as_text_only_if_a_spreadsheet_would_change_it(site, names, mark):
    for name in names:
        text = device_csv(renamed(site.report, name)).decode()
        assert text.startswith("\ufeff")
        assert next(csv.DictReader(io.StringIO(text[1:])))["name"] == mark + name


def test_plot_replaces_its_own_files_and_names_the_worst_device(cli, site, tmp_path):
    outputs = [word for end in ("csv", "kml", "geojson") for word in ("--out", tmp_path / f"a.{end}")]
    for _ in range(2):
        assert json.loads(cli("plot", site.trace, *outputs, "--json")[1])["worst_device_name"] == site.far
    again = load_scenario("paper", [f"devices.layout={{kind: file, path: {tmp_path}/a.csv}}"])
    assert again.extent_m[1] == pytest.approx(2547, abs=2)  # 0.022 degrees and two margins of 50 m


@pytest.mark.filterwarnings("error")  # Matplotlib warns of each character that no font has.
def test_the_picture_has_a_glyph_for_every_character_of_a_name(site):
    figure = overview(Report(site.report.recording, 0, "สถานี ውሃ.npz"))
    (label,) = (text for text in figure.axes[0].texts if site.far in text.get_text())
    assert all(text.get_window_extent().width for text in (label, *figure.texts))
    text = "Мост Δ Nẵng محطة תחנה தண்ணீர் জল ភ្នំ မြို့ 北京 서울 タワー 📷"
    (figure := Figure()).text(0, 0, text, fontfamily=families_for(text))
    figure.draw_without_rendering()
