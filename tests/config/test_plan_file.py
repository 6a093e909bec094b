"""The plans are laid out as QGroundControl's guide to its file format shows them."""

import json

import numpy as np
import pytest

from muav_mec.config.geodesy import Frame
from muav_mec.config.geofence import Geofence
from muav_mec.config.plan_file import airspace_m
from muav_mec.errors import InputError

FRAME = Frame((47.0, 8.0), True, "the origin")
NORTH_M, EAST_M = 111_170.8, 76_056.0  # In a degree on WGS 84, at 47 degrees north.
SQUARE = [[0, 0], [300, 0], [300, 300], [0, 300]]
TRIANGLE = [[50, 50], [90, 50], [50, 80]]


def degrees(corners_m):
    return [[47 + north_m / NORTH_M, 8 + east_m / EAST_M] for east_m, north_m in corners_m]


def polygon(corners_m, inclusion):
    return {"inclusion": inclusion, "polygon": degrees(corners_m), "version": 1}


def circle(middle_m, radius_m, inclusion):
    disc = {"center": degrees([middle_m])[0], "radius": radius_m}
    return {"circle": disc, "inclusion": inclusion, "version": 1}


def plan(polygons=(), circles=(), **other):
    return {
        "fileType": "Plan",
        "geoFence": {"circles": list(circles), "polygons": list(polygons), "version": 2},
        "groundStation": "QGroundControl",
        "mission": {"items": [], "plannedHomePosition": [47, 8, 400], "version": 2},
        "rallyPoints": {"points": [], "version": 2},
        "version": 1,
    } | other


@pytest.fixture
def read(tmp_path):
    def read(content, fence_deg=None, no_fly_deg=None, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content, indent=4)
        (tmp_path / "field.plan").write_text(text, encoding, newline="\r\n")
        return airspace_m(FRAME, fence_deg, no_fly_deg, tmp_path / "field.plan", "safety.")

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_plan_gives_the_fence_and_adds_to_the_zones(read, encoding):
    own = [[200, 200], [250, 200], [200, 260]]
    content = plan([polygon(TRIANGLE, False), polygon(SQUARE, True)])
    fence_m, zones_m = read(content, None, [degrees(own)], encoding)
    np.testing.assert_allclose(fence_m, SQUARE, atol=0.05)
    np.testing.assert_allclose(zones_m, [own, TRIANGLE], atol=0.05)


def test_a_plan_with_only_zones_leaves_the_fence_to_the_key(read):
    fence_m, _ = read(plan([polygon(TRIANGLE, False)]), degrees(SQUARE))
    np.testing.assert_allclose(fence_m, SQUARE, atol=0.05)


def test_a_circle_becomes_a_polygon_on_the_safe_side_of_it(read):
    geofence = Geofence(*read(plan(circles=[circle((0, 0), 100, True), circle((0, 0), 50, False)])))
    turn = np.linspace(0, 2 * np.pi, 500)
    around = np.column_stack([np.cos(turn), np.sin(turn)])
    for distance_m in (geofence.fence_distance_m(100 * around), geofence.zone_distance_m(50 * around)):
        assert -1 < distance_m.min() < distance_m.max() < 1e-3


def test_a_uav_must_be_inside_every_inclusion_area(read):
    fence_m, _ = read(plan([polygon(SQUARE, True), polygon(np.add(SQUARE, 100), True)]))
    assert sorted(np.round(fence_m).tolist()) == [[100, 100], [100, 300], [300, 100], [300, 300]]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("QGC WPL 110", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ([1], "not a QGroundControl plan"),
        (plan(version=2), "a plan of format 2, but this release reads format 1"),
        (plan(), "has no geofence; draw one"),
        (plan(geoFence={"polygon": degrees(SQUARE), "version": 1}), "no geofence of version 2"),
        (plan(geoFence={"version": 3}), "a geofence of format 3"),
        (plan([{"polygon": degrees(SQUARE)}]), r"geoFence.polygons\[0\].inclusion: Field required"),
        (plan(circles=[circle((0, 0), -5, False)]), r"circles\[0\].circle.radius"),
        (plan([polygon([[0, 0], [9, 9], [9, 0], [0, 9]], False)]), "zone 0: its sides cross"),
        (plan([polygon(np.add(SQUARE, 5e5), True)]), "km from the origin"),
        (plan([polygon(SQUARE, True), polygon(np.add(SQUARE, 400), True)]), "do not overlap in one piece"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_a_plan_that_cannot_be_trusted_is_refused_by_name(read, content, words):
    with pytest.raises(InputError, match=rf"field\.plan: .*{words}"):
        read(content)


def test_two_fences_and_swapped_degrees_are_refused(read):
    with pytest.raises(InputError, match=r"safety\.fence_deg: .* has a fence too"):
        read(plan([polygon(SQUARE, True)]), degrees(SQUARE))
    with pytest.raises(InputError, match=r"no_fly_deg\[0\]\[0\]: latitude and longitude seem swapped"):
        airspace_m(FRAME, None, [np.fliplr(degrees(TRIANGLE)).tolist()], None)
