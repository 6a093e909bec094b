import math

import numpy as np
import pytest

from muav_mec.config.geofence import Geofence
from muav_mec.config.loading import load_with_site
from muav_mec.config.start_positions import settle
from muav_mec.errors import InputError

SQUARE = ((0, 0), (100, 0), (100, 100), (0, 100))
ELL = ((0, 0), (100, 0), (100, 40), (40, 40), (40, 100), (0, 100))
ZONE = ((10, 10), (30, 10), (30, 30), (10, 30))


def scenario(**values):
    return load_with_site("paper").scenario.updated({k.replace("__", "."): v for k, v in values.items()})


@pytest.mark.parametrize("fence_m", [SQUARE, SQUARE[::-1], ELL, ELL[::-1]])
def test_the_distance_to_the_fence_is_negative_outside(fence_m):
    geofence = Geofence(fence_m)
    assert geofence.clearance_m([[7, 20, 50], [-2, 20, 50], [-3, -4, 50]]) == pytest.approx([7, -2, -5])
    assert geofence.zone_distance_m([7, 20]) == math.inf
    assert geofence.breach([0, 0]) is None
    assert geofence.breach([-1, 0]) == geofence.breach([math.nan, 0]) == "outside the fence"


def test_a_dent_and_a_zone_are_walls_too():
    beside = ((30, 10), (35, 10), (35, 30), (30, 30))
    geofence = Geofence(ELL, (ZONE, beside))
    assert geofence.fence_distance_m([[37, 36], [50, 60]]) == pytest.approx([5, -10])
    assert geofence.zone_distance_m([[7, 6], [29, 20]]) == pytest.approx([5, -6])
    assert geofence.clearance_m([[2, 20], [9, 20]]) == pytest.approx([2, 1])
    assert [geofence.breach(point) for point in ([50, 60], [33, 20], [10, 20])] == [
        "outside the fence",
        "in no-fly zone 1",
        None,
    ]


def test_a_polygon_may_be_closed_and_may_repeat_a_click():
    safety = scenario(safety__fence_m=[*ELL, ELL[0]], safety__no_fly_m=[[ZONE[0], *ZONE]]).safety
    assert (safety.fence_m, safety.no_fly_m) == (ELL, (ZONE,))


def test_starts_keep_out_of_the_zones_inside_a_concave_fence_and_apart():
    rules = scenario(safety__fence_m=ELL, safety__no_fly_m=[ZONE])
    wanted_m = np.array([[50, 20, 60], *[[20, 19, 60]] * 6, *[[70, 70, 60]] * 6], float)
    start_m = settle(rules, wanted_m)
    level_m = start_m[:, :2]
    assert start_m[0].tolist() == [50, 20, 60]
    assert 0 < level_m.min() < level_m.max() < 100
    assert (level_m.min(1) < 40).all()
    assert (abs(level_m - 20).max(1) > 10).all()
    assert np.sort(np.linalg.norm(start_m[:, None] - start_m, axis=-1))[:, 1].min() >= 10


def ring(corners):
    return [[50 + 9 * math.cos(a), 50 + 9 * math.sin(a)] for a in np.arange(corners) * math.tau / corners]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"safety__no_fly_m": ZONE}, "no_fly_m: should be a list of polygons"),
        ({"safety__no_fly_m": [ZONE, [[0, 0], [9, 9], [9, 0], [0, 9]]]}, r"no_fly_m\[1\]: its sides cross"),
        ({"safety__no_fly_m": [[[0, 0], [9, 9], [0, 0]]]}, "three or more corners"),
        ({"safety__no_fly_m": [[[0, 0], [9, 9], [math.nan, 0]]]}, "finite"),
        ({"safety__no_fly_m": [ring(129)]}, "at most 128"),
        ({"safety__no_fly_m": [ZONE] * 65}, "at most 64"),
        ({"safety__no_fly_m": [ring(128)] * 4}, "516 corners, and the limit is 512"),
        ({"safety__fence_m": ELL, "safety__no_fly_m": [SQUARE]}, "leave no room"),
        ({"safety__no_fly_m": [ZONE], "uavs__start_m": [[20, 20, 60]]}, r"start_m\[0\]: is in no-fly zone 0"),
        ({"safety__fence_m": ELL, "uavs__start_m": [[50, 50, 60]]}, "outside safety.fence_m"),
    ],
)
def test_an_impossible_airspace_is_refused(values, words):
    with pytest.raises(InputError, match=words):
        scenario(**values)
