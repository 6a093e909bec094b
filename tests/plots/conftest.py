import csv
from types import SimpleNamespace

import pytest

from muav_mec.model.scenario import load_scenario
from muav_mec.plots.report import Report
from muav_mec.study.evaluation import evaluate
from muav_mec.study.trace import Trace

SITE = """
slots: 50
devices: {layout: {kind: file, path: site.csv}, power_w: [0.001, 0.005]}
tasks: {bits: [1e4, 3e4]}
uavs: {count: 2, start_deg: [[46.2, 7.3, 60]]}
server: {position_deg: [46.2, 7.301]}
safety: {no_fly_deg: [[[46.214, 7.31], [46.218, 7.31], [46.218, 7.32]]]}
radio: {path_loss: {model: al_hourani, environment: urban}}
"""
NEAR = ("mast 10", "mast 9", "محطة المياه", "สถานีวัดน้ำ", "</script><b>bold</b> &amp;", "=1+1", "007")
FAR = "जल <i>स्तर</i>"


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Two seconds of a site in degrees. One device is 4 km from the others, and out of range."""
    folder = tmp_path_factory.mktemp("site")
    places = {name: (46.2 + index / 10_000, 7.3005) for index, name in enumerate(NEAR)} | {
        FAR: (46.222, 7.345)
    }
    with (folder / "site.csv").open("w", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("name", "lat", "lon"), *((name, *at) for name, at in places.items())])
    (folder / "site.yaml").write_text(SITE)
    scenario = load_scenario(folder / "site.yaml")
    trace = Trace(folder / "run.npz", scenario)
    evaluate(scenario, "heuristic", 1, trace=trace)
    trace.save()
    report = Report(trace.recording(), 0, "run.npz")
    return SimpleNamespace(trace=folder / "run.npz", report=report, places=places, far=FAR)
