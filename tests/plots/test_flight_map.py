import numpy as np
from matplotlib.figure import Figure
from shapely import Polygon

from muav_mec.config.scenario import Scenario
from muav_mec.plots.flight_map import draw_map
from muav_mec.study.trace import Recording

CORNER_M = np.array([-300, 7000])
TRACKS_M = np.array([[(10, 10), (20, 10), (20, 40)], [(90, 50)] * 3], float)  # [device, slot, 2]


def drawn(values):
    points = {"position_m": TRACKS_M[:, 0].tolist(), "corner_m": CORNER_M.tolist()}
    site = {"area_m": 100, "devices.count": 2, "devices.layout": {"kind": "points", "points": points}}
    scenario = Scenario().updated(site | {"server.position_m": [50, 50], "uavs.count": 1} | values)
    arrays = {
        "device_position_m": TRACKS_M[None, :, 0],
        "device_track_m": TRACKS_M.swapaxes(0, 1)[None],
        "uav_position_m": np.full((1, 3, 1, 3), 50.0),
    }
    axes = Figure().subplots()
    draw_map(axes, Recording(scenario, arrays, 1, 3, ""), 0, np.array([0.5, 1]), Polygon())
    return axes


def test_devices_that_move_are_shown_at_the_ends_of_their_tracks_in_the_site_s_coordinates():
    lines, dots = drawn({"devices.motion": {"kind": "waypoint", "speed_mps": [1, 2]}}).collections
    assert np.array_equal(lines.get_segments(), TRACKS_M + CORNER_M)
    assert dots.get_offsets().tolist() == [[-280, 7040], [-210, 7050]]


def test_a_no_fly_zone_is_drawn_in_its_place_and_does_not_widen_the_map():
    axes = drawn({"safety.no_fly_m": [[[60, 60], [9000, 60], [60, 9000]]]})
    (zone,) = (patch for patch in axes.patches if patch.get_hatch())
    assert zone.get_xy()[:3].tolist() == [[-240, 7060], [8700, 7060], [-240, 16000]]
    assert axes.dataLim.bounds == (-300, 7000, 100, 100)
    assert "No-fly zone" in [text.get_text() for text in axes.get_legend().get_texts()]
