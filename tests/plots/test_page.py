"""The page in a real browser."""

import io
import math
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from muav_mec.plots.page.render import page
from muav_mec.plots.page.tiles import checked_tiles
from muav_mec.plots.report import Report


@pytest.fixture(scope="module")
def tab():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    expect.set_options(timeout=60_000)  # The other tests may leave it little of the CPU.
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 1000, "height": 800}
        )
        tab.set_default_timeout(120_000)
        yield tab


@pytest.fixture
def opened(tab, tmp_path):
    """Fails the test on any error in the page, and so on anything that its security policy had to block."""
    errors = []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)

    def opened(report, tiles=None):
        (tmp_path / "run.html").write_bytes(page(report, tiles))
        tab.goto((tmp_path / "run.html").as_uri())
        return tab

    yield opened
    assert errors == []


def changed(report, slots, **arrays):
    """The run played over and over for so many slots, with no names: their fonts take long to cut."""
    scenario = report.scenario.updated({"devices.layout.points.name": None})
    again = np.arange(slots) % report.recording.slots
    stored = {
        name: values if name == "device_position_m" else values[:, again]
        for name, values in report.recording.arrays.items()
    }
    return Report(report.recording._replace(scenario=scenario, arrays=stored | arrays, slots=slots), 0, "run")


def test_the_page_asks_for_nothing_shows_names_as_text_and_sorts_and_finds_them(site, tab, opened):
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    opened(site.report)
    names = tab.locator("#devices tbody tr:visible td:first-child")

    assert sorted(names.all_text_contents()) == sorted(site.places)
    assert names.first.text_content() == tab.text_content("#worst") == site.far
    assert tab.text_content(".leaflet-tooltip") == f"Worst: {site.far}, 0.0%"
    assert tab.text_content("#success") == f"{np.load(site.trace)['success'].mean():.1%}"
    assert tab.locator("bdi *").count() == 0
    assert (
        tab.evaluate("Promise.all([...document.fonts].map((font) => font.load())).then((all) => all.length)")
        == 3
    )

    tab.click("#devices th:has-text('latency')")
    tab.click("#devices th:has-text('latency')")
    *latencies_ms, none = tab.locator("#devices td:nth-child(4)").all_text_contents()
    assert (latencies_ms, none) == (sorted(latencies_ms, key=float, reverse=True), "-")
    tab.click("#devices th:has-text('Name')")
    tab.fill("#search", "MAST")
    assert names.all_text_contents() == ["mast 9", "mast 10"]
    names.first.click()
    assert tab.text_content(".leaflet-tooltip").startswith("mast 9, ")
    tab.click("#map", position={"x": 5, "y": 200})
    expect(tab.locator(".leaflet-tooltip")).to_have_count(0)
    assert [url for url in requests if not url.startswith("data:")] == [tab.url]


def test_the_slider_replays_a_uav_that_lands_and_goes_out_again(site, opened):
    position_m, battery_j = np.full((1, 50, 2, 3), 100.0), np.full((1, 50, 2), 100e3)
    position_m[0, :, 0, 0] += 40 * np.arange(50)
    position_m[0, 20:30, 0, 2], battery_j[0, 20:30, 0], battery_j[0, 30:, 0] = 1, 0, 200e3
    tab = opened(changed(site.report, 50, uav_position_m=position_m, uav_battery_j=battery_j))

    def at(step):
        tab.locator("#time").fill(str(step))
        cells = tab.locator("#fleet tbody tr:first-child td").all_text_contents()
        radius_m = float(tab.locator("#coverage-now circle").first.get_attribute("r"))
        return tab.locator("[title='UAV 0']").bounding_box()["x"], cells[:2], radius_m > 0

    start, landed, out_again = at(0), at(25), at(40)
    assert tab.text_content("#moment").startswith("At 1.6 s")
    assert start[1:] == (["100 m", "50%"], True)
    assert landed[1:] == (["1 m", "0%"], False)
    assert out_again[1:] == (["100 m", "100%"], True)
    pixels_per_m = (
        tab.locator("#map .leaflet-image-layer").bounding_box()["width"] / site.report.scenario.extent_m[0]
    )
    assert out_again[0] - start[0] == pytest.approx(1600 * pixels_per_m, abs=2)

    tab.locator("#time").fill("46")
    tab.click("#play")
    expect(tab.locator("#time")).to_have_value("49")
    tab.click("#whole")
    expect(tab.locator("#coverage-overall")).to_be_visible()


def test_tiles_come_from_the_server_that_was_named_and_lie_where_the_site_is(site, opened):
    Image.new("RGB", (256, 256)).save(tile := io.BytesIO(), "png")

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(tile.getvalue())

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{{z}}/{{x}}/{{y}}"
        tab = opened(changed(site.report, 50), checked_tiles(url, "<b>Maps</b>"))
        first = tab.locator(".leaflet-tile-loaded").first
        zoom, column, row = map(int, first.get_attribute("src").split("/")[-3:])
        server.shutdown()

    # The tiles' numbering, for the server at 46.2 N 7.301 E.
    east = 2**zoom * (7.301 + 180) / 360 - column
    south = 2**zoom * (1 - math.asinh(math.tan(math.radians(46.2))) / math.pi) / 2 - row
    box, mark = first.bounding_box(), tab.locator("[title=Server]").bounding_box()
    expected = (box["x"] + east * box["width"], box["y"] + south * box["height"])
    assert (mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2) == pytest.approx(expected, abs=2)
    assert tab.text_content("#credit") == "<b>Maps</b>"


def test_a_run_of_one_slot_with_no_task_gives_a_working_page(site, opened):
    nothing = np.zeros((1, 1, 8))
    tab = opened(changed(site.report, 1, bits=nothing, success=nothing > 0))
    tab.click("#play")
    assert (tab.text_content("#worst"), tab.text_content("#moment")) == ("No task arrived", "At 0 sno task")


def test_a_page_stops_growing_with_the_length_of_the_run(site):
    short, long = (len(page(changed(site.report, slots))) for slots in (12_000, 24_000))
    assert long < 1.02 * short
