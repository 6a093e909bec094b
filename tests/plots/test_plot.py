import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

from muav_mec.model.scenario import load_scenario
from muav_mec.plots.failure_causes import count_causes
from muav_mec.plots.overview import overview
from muav_mec.plots.report import Report
from muav_mec.study.evaluation import evaluate
from muav_mec.study.trace import Trace, load_trace

EASY = "slots=5 uavs.max_devices=20 tasks.bits=[1e3,2e3]"
ONE_LEASE = "control.coordination=lease uavs.count=1"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(values="", name="run.npz", episodes=2):
    scenario = load_scenario("paper", f"{EASY} {values}".split())
    trace = Trace(Path(name), scenario, episodes)
    evaluate(scenario, "nearest", episodes, trace=trace)
    trace.save()
    return load_trace(Path(name))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("", {"succeeded": 200}),
        ("uavs.count=1 uavs.max_devices=5", {"succeeded": 50, "uav_full": 150}),
        ("radio.uplink_hz=1e4", {"uplink": 200}),
        ("radio.backhaul_hz=100", {"backhaul": 200}),
        (f"{ONE_LEASE} radio.uplink_hz=1e4", {"uplink": 200}),
        (f"{ONE_LEASE} radio.backhaul_hz=100", {"backhaul": 200}),
        (f"{ONE_LEASE} uavs.cpu_hz=1e6 server.cpu_hz=1e6", {"compute": 200}),
        ("uavs.cpu_hz=1e6 server.cpu_hz=1e6", {"compute": 200}),
        ("devices.battery_j=1e-9", {"device_battery": 200}),
        ("uavs.battery_j=1", {"uav_battery": 200}),
    ],
)
def test_failures_are_put_down_to_the_resource_that_was_starved(values, expected):
    assert {fate: count for fate, count in count_causes(record(values)).items() if count} == expected


def test_the_map_shows_devices_where_the_site_s_file_has_them():
    Path("sites.csv").write_text("x,y,arrival_probability\n-300,7000,1\n400,7100,0")
    recording = record("devices.layout.kind=file devices.layout.path=sites.csv")
    causes = count_causes(recording)
    assert sum(causes.values()) == 10
    axes = overview(Report(recording, 0, "run")).axes[0]
    assert axes.collections[0].get_offsets().tolist() == [[-300, 7000], [400, 7100]]


def test_a_trace_from_before_sites_and_safety_is_drawn_whatever_its_name(cli):
    record("radio.uplink_hz=1e4")
    stored = dict(np.load("run.npz"))
    scenario = json.loads(str(stored["scenario"]))
    del scenario["safety"], scenario["faults"], scenario["tasks"]["arrival_probability"]
    scenario["radio"]["path_loss"] = {
        "model": "altitude_exponent",
        "gain_at_1m_db": -40,
        "p1": 2.5,
        "p2": 0.05,
    }
    scenario["devices"]["layout"] = {"kind": "uniform", "clusters": None, "spread_m": None}
    np.savez("$\\oops$.npz", **stored | {"scenario": json.dumps(scenario)})
    status, out, _ = cli("plot", "$\\oops$.npz", "--json", "--episode", 1)
    assert (status, json.loads(out)["uplink"]) == (0, 200)
    assert imread("$\\oops$.png").std() > 0.1
    assert cli("plot", "$\\oops$.npz")[0] == 0  # Its own picture and page may be replaced.


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.npz", "absent.npz: cannot be read"),
        ("cut.npz", "cut.npz: corrupt, or not a trace"),
        ("other.npz", "other.npz: corrupt, or not a trace"),
        ("later.npz", "trace format 2, but this release reads format 1"),
        ("run.npz", "run.png: exists, and is not a picture of a trace"),
        ("run.npz --out run.npz", "must end in .png"),
        ("run.npz --out a.svg --out a.pdf", "give one picture at a time"),
        ("run.npz --out a.html --out a.kml", "a.kml: this trace's site has no place on Earth"),
        ("run.npz --out a.geojson", "a.geojson: this trace's site has no place on Earth"),
        ("run.npz --tiles http://127.0.0.1/{z}/{x}/{y}.png", "--tiles: this trace's site has no place"),
        ("run.npz --tiles http://127.0.0.1/{z}/{x}.png", "give an address such as"),
        ("run.npz --tiles http://127.0.0.1/{z}/{x}/{y}.png --out a.png", "--tiles is for the page"),
        ("run.npz --out a.html --out site.csv", "site.csv: exists, and is not a table of a trace"),
        ("log.csv --out a.html", "must end in .png or .svg or .pdf"),
        (".", ".: is a folder"),
        ("run.npz --out a.svg --episode 2", "has no episode 2; give 0 to 1"),
    ],
)
def test_bad_input_gets_status_2_and_one_line(cli, words, message):
    record()
    Path("cut.npz").write_bytes(Path("run.npz").read_bytes()[:5000])
    Path("run.png").write_text("a photo of the site")
    Path("site.csv").write_text("name,x,y\nmast,1,2")
    np.savez("other.npz", x=[1])
    np.savez("later.npz", format=2)
    status, out, err = cli("plot", *words.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not list(Path().glob("a.*"))


def test_every_tick_in_percent_stands_where_its_label_says():
    recording = record("slots=40 uavs.max_devices=6")
    figure = overview(Report(recording, 0, "run"))
    figure.draw_without_rendering()
    ticks = [
        (at, float(label.get_text()[:-1]) / 100)
        for axes in figure.axes
        for axis in (axes.xaxis, axes.yaxis)
        for at, label in zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=False)
        if label.get_text().endswith("%")
    ]
    assert len(ticks) > 12
    np.testing.assert_allclose(*np.transpose(ticks), atol=1e-9)


@pytest.mark.parametrize(("policy", "coordination"), [("heuristic", "leases"), ("planner", "exchange")])
def test_the_picture_and_the_counts_name_the_conditions_of_the_run(cli, policy, coordination):
    words = ("--scenario", "congested_field", "--set", "slots=5", "--episodes", 1, "--trace", "run.npz")
    conditions = json.loads(cli("evaluate", *words, "--policy", policy, "--json")[1])["conditions"]
    recording = load_trace(Path("run.npz"))
    assert conditions.startswith(f"field: {coordination},")
    assert json.loads(cli("plot", "run.npz", "--json", "--out", "run.csv")[1])["conditions"] == conditions
    assert conditions in overview(Report(recording, 0, "run")).get_supxlabel()


def test_a_trace_of_release_0_2_0_gives_the_picture_the_page_and_the_table(cli):
    path = Path(__file__).parents[1] / "data" / "format_1" / "trace.npz"
    rates = np.load(path)["success"][1].mean(0)
    status, out, _ = cli("plot", path, "--episode", 1, "--out", "a.svg", "--out", "a.html", "--out", "a.csv")
    printed = dict(line.split(maxsplit=1) for line in out.splitlines())
    assert status == 0
    assert printed["worst_device_name"] == f"device {rates.argmin()}"
    assert float(printed["worst_device"]) == pytest.approx(rates.min(), abs=1e-4)
    assert 0 < float(printed["utilisation.uav_cpu"]) < 1
    table = np.genfromtxt("a.csv", delimiter=",", names=True, encoding="utf-8-sig")
    np.testing.assert_allclose(table["success_rate"], rates, atol=1e-6)
    assert "latitude" not in table.dtype.names
    assert "no geographic position" in Path("a.html").read_text()
    assert str(path.parent) not in Path("a.html").read_text()
