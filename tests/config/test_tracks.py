"""Tracks as trackers and traffic simulators export them."""

import json
import math

import numpy as np
import pytest

from muav_mec.config.loading import load_with_site
from muav_mec.errors import InputError
from muav_mec.study.trace import load_trace

FIXES = [("bus", 0, 100, 500), ("bus", 10, 200, 500), ("van", 10, 400, 700), ("van", 70, 400, 100)]
# With 50 m around them, the area starts at (50, 50).
TRACKS = (((0, 50, 450), (10, 150, 450)), ((10, 350, 650), (70, 350, 50)))
METRES_PER_DEGREE = (111_319.49, 110_574.28)  # East and north, on the equator.


def each(row, fixes=FIXES):
    """The clock starts half a minute before New Year."""
    rows = []
    for name, t, x, y in fixes:
        date, clock = ("2026-12-31", f"23:59:{30 + t}") if t < 30 else ("2027-01-01", f"00:00:{t - 30}")
        lon, lat = np.divide((x, y), METRES_PER_DEGREE)
        values = {"t": t, "ms": 1_800_000_000_000 + 1000 * t, "early": f"{t // 60:02}:{t % 60:02}"}
        rows.append(row.format(id=name, x=x, y=y, lat=lat, lon=lon, date=date, clock=clock, **values))
    return "\n".join(rows)


def by_device(wrapper, *rows):
    parts = ((name, [fix for fix in FIXES if fix[0] == name]) for name in ("bus", "van"))
    return "".join(wrapper.format(name, "".join(each(row, fixes) for row in rows)) for name, fixes in parts)


CLEAN = "id,time,x,y\n" + each("{id},{t},{x},{y}")
SUMO = each('<timestep time="{t}.00"><vehicle id="{id}" x="{x}.00" y="{y}.00" speed="9"/></timestep>')
SUMO_HEADER = "timestep_time;vehicle_id;vehicle_x;vehicle_y\n0.00;;;\n"
IN_METRES = {
    "clean": ("a.csv", CLEAN),
    "unordered and repeated": ("a.csv", "\n".join(CLEAN.split()[row] for row in (0, 2, 4, 1, 3, 1))),
    "sumo": ("a.xml", f'<?xml version="1.0"?>\n<fcd-export><timestep time="0"/>{SUMO}</fcd-export>'),
    "sumo as csv": ("a.csv", SUMO_HEADER + each("{t}.00;{id};{x}.00;{y}.00")),
    "unix milliseconds": ("a.csv", "device_id,timestamp,x,y\n" + each("{id},{ms},{x},{y}")),
    "a unit in the heading": ("a.csv", "Node,Time (ms),x,y\n" + each("{id},{t}000,{x},{y}")),
    "iso": ("a.csv", "name,fixTime,x,y\n" + each("{id},{date}T{clock}.000+02:00,{x},{y}")),
    "date apart": ("a.csv", "id,Date,Time,x,y\n" + each("{id},{date},{clock},{x},{y}")),
    "one day, in any order": ("a.csv", "id,time,x,y\n" + each("{id},03/04/2026 12:{early} AM,{x},{y}")),
}  # fmt: skip
POINT = '{{"type": "Point", "coordinates": [{lon}, {lat}]}}'
FEATURES = each('{{"id": {y}{t}, "properties": {{"name": "{id}", "time": {t}}}, "geometry": ' + POINT + "}}")
TRKPT = '<trkpt lat="{lat}" lon="{lon}"><time>{date}T{clock}Z</time></trkpt>'
GX_TRACK = by_device(
    "<Placemark><name>{}</name><gx:Track>{}</gx:Track></Placemark>",
    "<when>{date}T{clock}Z</when>",
    "<gx:coord>{lon} {lat} 0</gx:coord>",
)
STAMPED = each(
    "<Placemark><name>{id}</name><TimeStamp><when>{date}T{clock}Z</when></TimeStamp>"
    "<Point><coordinates>{lon},{lat}</coordinates></Point></Placemark>"
)
KML = '<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2">{}</kml>'
IN_DEGREES = {
    "csv": ("a.csv", "id,time,lat,lon\n" + each("{id},{t},{lat},{lon}")),
    "geojson": (
        "a.geojson",
        '{"type": "FeatureCollection", "features": [' + FEATURES.replace("\n", ",") + "]}",
    ),
    "gpx": ("a.gpx", f"<gpx>{by_device('<trk><name>{}</name><trkseg>{}</trkseg></trk>', TRKPT)}</gpx>"),
    "kml tracks": ("a.kml", KML.format(GX_TRACK)),
    "kml points": ("a.kml", KML.format(STAMPED)),
}


@pytest.mark.parametrize("case", IN_METRES)
def test_every_form_in_metres_gives_the_same_tracks(from_file, case):
    scenario = from_file(*IN_METRES[case], "motion")
    assert scenario.devices.motion.tracks == TRACKS
    assert (scenario.devices.count, scenario.extent_m) == (2, (400, 700))
    assert scenario.devices.layout.points.name == ("bus", "van")


@pytest.mark.parametrize("case", IN_DEGREES)
def test_every_form_in_degrees_gives_the_same_tracks(from_file, case):
    devices = from_file(*IN_DEGREES[case], "motion").devices
    tracks = np.array(devices.motion.tracks)
    np.testing.assert_allclose(tracks - tracks[0, 0], np.subtract(TRACKS, TRACKS[0][0]), atol=0.01)
    assert devices.layout.points.name == ("bus", "van")


def test_a_file_with_no_ids_is_one_device_and_an_episode_may_start_inside_it(from_file):
    scenario = from_file("a.csv", "t,x,y\n100,0,0\n110,400,0", "motion", start_s=2.5)
    assert scenario.devices.motion.tracks == (((-2.5, 50, 50), (7.5, 450, 50)),)
    assert scenario.devices.layout.points.position_m == ((150, 50),)


def test_tracks_move_the_layout_s_devices_of_their_name_and_leave_the_others(from_file, tmp_path):
    (tmp_path / "site.csv").write_text("name,x,y,battery_j\nvan,0,0,1\nmast,300,300,2\nbus,0,0,3")
    layout = {"layout": {"kind": "file", "path": "site.csv"}}
    devices = from_file("a.csv", CLEAN, "motion", layout).devices
    assert devices.motion.tracks == (TRACKS[1], (), TRACKS[0])
    assert devices.layout.points.position_m == ((350, 650), (250, 250), (50, 450))
    assert devices.layout.points.battery_j_factor == (0.5, 1, 1.5)
    with pytest.raises(InputError, match="has no device with the id or name 'tram'"):
        from_file("a.csv", CLEAN.replace("bus", "tram"), "motion", layout)
    with pytest.raises(InputError, match="one is in degrees and one in metres"):
        from_file(*IN_DEGREES["csv"], "motion", layout)


def test_the_printed_scenario_names_the_file_and_loads_alike(from_file, cli, tmp_path):
    scenario = from_file(*IN_DEGREES["csv"], "motion", start_s=1)
    out = cli("scenario", tmp_path / "site.yaml")[1]
    (copy := tmp_path / "elsewhere" / "copy.yaml").parent.mkdir()
    copy.write_text(out)
    assert json.dumps(str(tmp_path / "a.csv")) in out
    assert load_with_site(copy).scenario == scenario


@pytest.mark.parametrize("name", ["paper", "convoy"])
def test_tracks_set_on_a_built_in_scenario_replace_its_geometry(from_file, tmp_path, name):
    expected = from_file("a.csv", CLEAN, "motion")
    got = load_with_site(name, [f"devices.motion={{kind: file, path: {tmp_path / 'a.csv'}}}"]).scenario
    assert (got.devices, got.area_m, got.server) == (expected.devices, expected.area_m, expected.server)


def test_a_model_s_motion_set_on_a_site_keeps_the_site():
    moving = load_with_site("valley", ["devices.motion={kind: waypoint, speed_mps: [1, 2]}"]).scenario
    assert moving.devices.motion.kind == "waypoint"
    assert moving.updated({"devices.motion": None}) == load_with_site("valley").scenario


def test_a_trace_follows_the_tracks_and_opens_without_their_file(from_file, traced, tmp_path):
    scenario = from_file("a.csv", CLEAN, "motion").updated({"slots": 5, "slot_s": 5})
    (tmp_path / "a.csv").unlink()
    arrays = traced(scenario, "nearest")
    assert arrays["device_track_m"][1, :, 0, 0].tolist() == [50, 100, 150, 150, 150]
    assert arrays["device_track_m"][1, :, 1, 1].tolist() == [650, 650, 650, 600, 550]
    assert (arrays["device_position_m"] == arrays["device_track_m"][:, 0]).all()
    assert load_trace(tmp_path / "traced.npz").scenario == scenario
    assert "a.csv" not in str(arrays["scenario"])


def test_the_channel_follows_a_device_that_drives_away(from_file, traced):
    values = {"slots": 2, "slot_s": 10, "uavs.count": 1, "uavs.start_m": [[50, 50, 100]], "uavs.speed_mps": 0}
    values |= {"uavs.climb_mps": 0, "radio.rician_db": 200, "radio.path_loss.p1": 2, "radio.path_loss.p2": 0}
    scenario = from_file("a.csv", "t,x,y\n0,0,0\n10,300,0", "motion").updated(values)
    before, after = traced(scenario, "nearest")["gain"][0, :, 0, 0]
    assert before / after == pytest.approx((math.hypot(300, 100) / 100) ** 2, rel=1e-4)


REFUSED = [
    ("id,x,y\na,0,0", {}, "nothing gives the times"),
    (CLEAN + "\nbus,10,210,500\nvan,70,410,100", {}, "rows 6 and 7: a device is in two places at one time"),
    (CLEAN + "\nbus,11,9000,500", {}, "row 6: a device gets here at over 1000 m/s"),
    (CLEAN + "\n,11,200,500", {}, "row 6: the id is empty"),
    (CLEAN + "\nBus,11,200,500", {}, "row 6: the ids 'bus' and 'Bus' nearly agree"),
    (CLEAN + "\nbus,,200,500", {}, "row 6: time is empty"),
    (CLEAN + "\nbus,1800000000,200,500", {}, "row 6: the times span 1.8e+09 s"),
    (IN_DEGREES["csv"][1] + "\nbus,20,50,8\nvan,80,50,8", {}, "rows 6 and 7 do not fit the site"),
    ("id,t,x,y\n1,0,0,0\n2,1,9,9", {}, "no device has two fixes"),
    ("id,time,x,y\n" + each("{id},{clock},{x},{y}"), {}, "row 5: the time seems to pass midnight"),
    ("time,x,y\n01/02/2026 9:00,0,0\n02/02/2026 9:00,0,0", {}, "may have its day or its month first"),
    ("time,x,y\n2026-02-01 9:00Z,0,0\n2026-02-01 9:01,0,0", {}, "row 3: give a time zone with every time"),
    ("time,x,y\n9:00,0,0\n25:00,0,0", {}, "row 3: there is no such date or time"),
    (CLEAN, {"start_s": 70}, "keep devices.motion.start_s below that"),
    (CLEAN, {"speed_mps": [1, 2]}, "devices.motion.speed_mps: unknown key"),
    (CLEAN, {"others": {"count": 3}}, "has 2 devices, not 3"),
    (CLEAN, {"others": {"layout": {"kind": "clusters"}}}, "the tracks give the positions"),
    ("t,x,y\n" + "1,1,1\n" * 200_001, {}, "row 200002: past the limit of 200000 fixes"),
]


@pytest.mark.parametrize(("content", "keys", "message"), REFUSED, ids=[case[2] for case in REFUSED])
def test_a_track_that_could_be_misread_gets_one_line(from_file, content, keys, message):
    with pytest.raises(InputError) as caught:
        from_file("a.csv", content, "motion", **keys)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)
