"""No-fly zones and concave fences. Whether a track is inside a polygon is judged by Matplotlib."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path as Outline
from safety.hostile import EXACT, LATE, SLOT_S, crowd, flee, fly, garbage, least_distance_m, ram, scenario

import muav_mec
from muav_mec.safety.filter import SafetyFilter
from muav_mec.safety.half_spaces import PeerStates
from muav_mec.safety.homing import Phase


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north]]


BLOCK = box(400, 400, 600, 600)
CUP = [[400, 400], [600, 400], [600, 600], [400, 600], [400, 560], [560, 560], [560, 440], [400, 440]]
HORSESHOE = [[300, 300], [700, 300], [700, 700], [550, 700], [550, 400], [450, 400], [450, 700], [300, 700]]
DISC = [[500 + 100 * math.cos(turn), 500 + 100 * math.sin(turn)] for turn in np.arange(24) * math.pi / 12]
MANNERS = pytest.mark.parametrize(
    ("acceleration", "margins", "delay"), [(None, EXACT, 0), (2.5, EXACT, 0), (2.5, LATE, 2)]
)


def star(generator, middle_m, least_m, most_m):
    corners = generator.integers(4, 12)
    turn = (np.arange(corners) + generator.uniform(0, 0.9, corners)) * 2 * math.pi / corners
    radius_m = generator.uniform(least_m, most_m, (corners, 1))
    return (middle_m + radius_m * np.column_stack([np.cos(turn), np.sin(turn)])).tolist()


def jagged_airspace(seed):
    """The zones overlap each other and the fence at random. One is thinner than a slot's flight."""
    generator = np.random.default_rng(seed)
    zones = [star(generator, generator.uniform(70, 230, 2), 3, 45) for _ in range(generator.integers(4))]
    east_m = generator.uniform(100, 200)
    return {
        "safety__fence_m": star(generator, (150, 150), 50, 140),
        "safety__no_fly_m": [*zones, box(east_m, 110, east_m + 0.05, 190)],
    }


def assert_keeps_out(rules, position_m):
    """Of every point, and of every step between two."""
    outlines = [Outline([*each, each[0]]) for each in (rules.fence_m, *rules.safety.no_fly_m)]
    level_m = position_m[..., :2].reshape(len(position_m), -1, 2)
    assert outlines[0].contains_points(level_m.reshape(-1, 2)).all()
    for zone in outlines[1:]:
        assert not zone.contains_points(level_m.reshape(-1, 2)).any()
    from_m, step_m = level_m[:-1, :, None], np.diff(level_m, axis=0)[:, :, None]
    for outline in outlines:
        start_m, side_m = outline.vertices[:-1], np.diff(outline.vertices, axis=0)
        offset_m = start_m - from_m
        across_step = left(step_m, offset_m) * left(step_m, offset_m + side_m) < 0
        across_side = left(side_m, -offset_m) * left(side_m, step_m - offset_m) < 0
        assert not (across_step & across_side).any()


def left(a, b):
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def through_the_middle(position_m, generator):
    return ((150, 150, 80) - position_m) * 1e3


hostile = st.lists(st.sampled_from([ram, crowd, flee, garbage, through_the_middle]), min_size=1, max_size=4)
seeds = st.integers(0, 10_000)


@settings(max_examples=20)
@given(hostile, st.integers(2, 5), st.sampled_from([None, 1.0, 2.5, 8.0]), st.sampled_from([1e9, 0]), seeds)
def test_no_uav_enters_a_zone_or_leaves_a_concave_fence(policies, uavs, acceleration, battery_j, seed):
    rules = scenario(uavs__count=uavs, uavs__acceleration_mps2=acceleration, **jagged_airspace(seed))
    position_m = fly(rules, policies, 300, seed, battery_j=battery_j, episodes=4, home_m=(150, 150))
    assert_keeps_out(rules, position_m)
    assert least_distance_m(position_m) >= 10


@settings(max_examples=10)
@given(hostile, st.integers(2, 4), st.integers(20, 200), seeds)
def test_nor_with_late_poses_late_commands_and_a_peer_that_coasts_in_silence(policies, uavs, since, seed):
    rules = scenario(
        uavs__count=uavs, uavs__acceleration_mps2=2.5, uavs__speed_mps=10, **jagged_airspace(seed)
    )
    position_m = fly(rules, policies, 400, seed, LATE, delay=2, silent=(0, since), episodes=4)
    assert_keeps_out(rules, position_m)
    assert least_distance_m(position_m) >= 10


def towards(goal_m, tremble=0.0):
    def policy(position_m, generator):
        offset_m = goal_m - position_m
        distance_m = np.linalg.norm(offset_m, axis=-1, keepdims=True)
        wish_mps = offset_m / np.maximum(np.sqrt(distance_m), np.maximum(distance_m / 10, 3))
        return wish_mps + tremble * generator.normal(size=wish_mps.shape) * abs(wish_mps).max()

    return policy


def alone(start_m, acceleration, **airspace):
    return scenario(
        uavs__count=1,
        uavs__start_m=[[*start_m, 60]],
        uavs__speed_mps=10,
        uavs__acceleration_mps2=acceleration,
        **airspace,
    )


def flown_m(position_m):
    return np.linalg.norm(np.diff(position_m[..., :2], axis=0), axis=-1).sum()


# The last value is the length of the shortest way, from corner to corner.
WAYS = pytest.mark.parametrize(
    ("airspace", "start_m", "goal_m", "shortest_m"),
    [
        ({"safety__no_fly_m": [BLOCK]}, (350, 500), (650, 500), 200 + 2 * math.hypot(50, 100)),
        ({"safety__no_fly_m": [CUP]}, (540, 500), (650, 500), 152.3 + 40 + 200 + 111.8),
        ({"safety__no_fly_m": [DISC]}, (350, 500), (650, 500), 2 * 111.8 + 100 * 1.459),
        ({"safety__fence_m": HORSESHOE}, (400, 600), (600, 600), 100 + 2 * math.hypot(50, 200)),
    ],
    ids=["block", "cup", "disc", "horseshoe"],
)


@MANNERS
@WAYS
def test_a_wish_that_points_at_a_goal_behind_a_wall_gets_there(
    airspace, start_m, goal_m, shortest_m, acceleration, margins, delay
):
    rules = alone(start_m, acceleration, **airspace)
    position_m = fly(rules, [towards((*goal_m, 60))], 1000, margins=margins, delay=delay, episodes=1)
    assert_keeps_out(rules, position_m)
    assert position_m[-1, 0, 0, :2] == pytest.approx(goal_m, abs=1)
    assert flown_m(position_m) < 1.3 * shortest_m


@pytest.mark.parametrize(
    ("zones", "north_m"),
    [([box(400, -10, 450, 50)], 1), ([CUP, box(390, 400, 410, 600)], 500)],
    ids=["along the fence", "across a courtyard"],
)
def test_also_if_the_first_free_place_behind_the_wall_is_of_no_use(zones, north_m):
    rules = alone((350, north_m), 2.5, safety__no_fly_m=zones)
    position_m = fly(rules, [towards((650, north_m, 60))], 800, episodes=1)
    assert position_m[-1, 0, 0, :2] == pytest.approx((650, north_m), abs=1)


def test_so_does_a_wish_that_trembles():
    rules = alone((540, 500), 2.5, safety__no_fly_m=[CUP])
    position_m = fly(rules, [towards((650, 500, 60), tremble=0.2)], 1200, episodes=4)
    assert abs(position_m[-1, :, 0, :2] - (650, 500)).max() < 3


@MANNERS
@pytest.mark.parametrize(("goal_m", "edge_m"), [((430, 520), (400, 520)), ((580, 480), (600, 480))])
def test_for_a_goal_in_a_zone_a_uav_stays_at_the_nearest_edge(goal_m, edge_m, acceleration, margins, delay):
    rules = alone((350, 500), acceleration, safety__no_fly_m=[BLOCK])
    position_m = fly(rules, [towards((*goal_m, 60))], 1200, margins=margins, delay=delay, episodes=1)
    distance_m = np.linalg.norm(position_m[-400:, 0, 0, :2] - edge_m, axis=-1)
    assert np.median(distance_m) < 10
    assert distance_m.max() < 45


@pytest.mark.parametrize("inside_m", [0.5, 3])
def test_for_a_goal_just_inside_a_zone_a_uav_does_not_swing_along_the_edge(inside_m):
    """A trained policy slows as it nears its goal. ArduCopter swung 9 m to and fro for minutes."""
    rules, goal_m = alone((380, 510), 2.0, safety__no_fly_m=[BLOCK]), (400 + inside_m, 500, 60)

    def gently(position_m, *_):
        return 0.35 * (goal_m - position_m)

    position_m = fly(rules, [gently], 600, margins=LATE, delay=2, episodes=1)
    assert flown_m(position_m[-300:]) < 25


@MANNERS
def test_a_goal_in_front_of_a_zone_is_flown_to_in_a_straight_line(acceleration, margins, delay):
    rules = alone((200, 500), acceleration, safety__no_fly_m=[BLOCK])
    position_m = fly(rules, [towards((385, 500, 60))], 500, margins=margins, delay=delay, episodes=1)
    assert position_m[-1, 0, 0, 0] == pytest.approx(385, abs=0.5)
    assert abs(position_m[..., 1] - 500).max() < 0.5


@MANNERS
def test_two_uavs_that_swap_sides_pass_each_other_at_the_corner(acceleration, margins, delay):
    start_m = np.array([[350, 560, 60], [650, 560, 60]])
    rules = alone((0, 0), acceleration, safety__no_fly_m=[BLOCK], uavs__altitude_m=(60, 60))
    rules = rules.updated({"uavs.count": 2, "uavs.start_m": start_m.tolist()})
    position_m = fly(rules, [towards(start_m[::-1])], 1000, margins=margins, delay=delay, episodes=1)
    assert position_m[-1, 0] == pytest.approx(start_m[::-1], abs=1)


@MANNERS
@WAYS
def test_on_a_low_battery_a_uav_finds_its_way_home(
    airspace, start_m, goal_m, shortest_m, acceleration, margins, delay
):
    rules = alone(start_m, acceleration, **airspace)
    position_m = fly(rules, [flee], 900, 0, margins, delay, battery_j=0, episodes=1, home_m=goal_m)
    assert_keeps_out(rules, position_m)
    assert position_m[-1, 0, 0] == pytest.approx([*goal_m, 50], abs=3.5)
    assert flown_m(position_m) < 1.2 * shortest_m


@MANNERS
def test_a_home_on_the_edge_of_a_zone_is_reached(acceleration, margins, delay):
    rules = alone((350, 500), acceleration, safety__no_fly_m=[BLOCK])
    position_m = fly(rules, [flee], 800, 0, margins, delay, battery_j=0, episodes=1, home_m=(600, 596))
    assert position_m[-1, 0, 0] == pytest.approx([600, 596, 50], abs=3.5)


@pytest.mark.parametrize(
    ("seed", "start_m", "home_m"),
    [
        (1000, (163.3, 188), (150.9, 177)),
        (1014, (159.9, 175.9), (111.7, 192.8)),
        (2035, (194.9, 201.3), (236.6, 107.2)),
    ],
    ids=["round the end of a wall", "through a gap", "along a bent wall"],
)
def test_a_uav_does_not_stall_where_sliding_fails(seed, start_m, home_m):
    rules = alone(start_m, 2.5, **jagged_airspace(seed))
    position_m = fly(rules, [flee], 400, battery_j=0, episodes=1, home_m=home_m)
    assert position_m[-1, 0, 0, :2] == pytest.approx(home_m, abs=1)


@pytest.mark.parametrize(("margins", "gap_m"), [(EXACT, 1), (LATE, 7)])
def test_the_way_home_leads_through_a_narrow_gap_if_there_is_no_other(margins, gap_m):
    zones = [box(490, -10, 510, 500), box(490, 500 + gap_m, 510, 1010)]
    rules = alone((450, 450), 2.5, safety__no_fly_m=zones)
    position_m = fly(rules, [flee], 700, 0, margins, battery_j=0, episodes=1, home_m=(550, 450))
    assert_keeps_out(rules, position_m)
    assert position_m[-1, 0, 0, :2] == pytest.approx((550, 450), abs=1)


def at_rest(*position_m):
    return PeerStates(np.array([[position_m]], float), np.zeros((1, 1, 3)), np.zeros((1, 1)))


def test_the_way_round_a_zone_counts_against_the_battery():
    rules = scenario(uavs__count=1, uavs__battery_j=200e3, safety__no_fly_m=[BLOCK])

    def phase(way_m):
        safety = SafetyFilter(rules, EXACT, np.array([[[650, 500.0]]]))
        battery_j = 0.15 * 200e3 + 178.3 * (way_m / 20 + 12 / 5)
        safety.step(at_rest(350, 500, 62), np.array([[battery_j]]), np.zeros((1, 1, 3)))
        return safety.phase

    assert (phase(435), phase(423)) == (Phase.FOLLOWING, Phase.TO_ALTITUDE)  # It is 423.6 m at the least.


@pytest.mark.parametrize(
    ("start_m", "back_m"),
    [
        ((420, 500), (400, 500)),
        ((590, 597), (590, 600)),
        ((1004, 500), (1000, 500)),
        ((400, 400), (400, 400)),
    ],
)
def test_a_uav_in_a_zone_or_outside_the_fence_leaves_by_the_shortest_way_whatever_it_wishes(start_m, back_m):
    rules = scenario(uavs__count=1, safety__no_fly_m=[BLOCK])
    safety, fleet = SafetyFilter(rules, EXACT, np.array([[[100, 100.0]]])), at_rest(*start_m, 60)
    position_m = fleet.position_m[0, 0]
    for _ in range(20):
        position_m += SLOT_S * safety.confine(fleet, np.array([[[20.0, 20, 0]]]))[0, 0]
        if position_m[0] < 1000 and abs(position_m[:2] - 500).max() > 100:
            break
    assert position_m[:2] == pytest.approx(back_m, abs=0.01)
    assert abs(position_m[:2] - 500).max() > 100


def test_offline_a_policy_reaches_devices_that_are_behind_a_zone(traced):
    values = {"slots": 450, "uavs.count": 1, "uavs.start_m": [[100, 500, 50]]}
    rules = scenario().updated(values)
    goal_m = traced(rules, "nearest", 2)["uav_position_m"].swapaxes(0, 1)
    rules = rules.updated({"safety.no_fly_m": [box(150, 350, 200, 650)]})
    position_m = traced(rules, "nearest", 2)["uav_position_m"].swapaxes(0, 1)
    assert goal_m[-1, ..., 0].min() > 250
    assert position_m[-1] == pytest.approx(goal_m[-1], abs=1)
    assert_keeps_out(rules, position_m)


def test_a_convex_fence_loads_no_geometry():
    script = f"""import sys; sys.path.insert(0, {str(Path(muav_mec.__file__).parents[1])!r})
import numpy as np
from muav_mec.model.luck import place_uavs
from muav_mec.model.scenario import load_scenario
from muav_mec.safety.braking import Margins
from muav_mec.safety.controller import SafetyController
rules = load_scenario("paper").updated({{"safety.fence_m": [[0, 0], [900, 0], [0, 900]]}})
controller = SafetyController(rules, Margins(), 0, place_uavs(rules, np.random.default_rng(0))[0])
controller.command_mps(np.ones(3), 1e9, 0.0), controller.geofence.breach([900, 900])
print({{"shapely", "muav_mec.safety.routing"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
