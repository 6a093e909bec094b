"""The safety filter in a convex fence."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safety.hostile import EXACT, LATE, SLOT_S, crowd, flee, fly, garbage, least_distance_m, ram, scenario

from muav_mec.errors import InputError
from muav_mec.model.luck import episode_seeds
from muav_mec.model.mobility import fly as fly_slot
from muav_mec.model.parameters import parameters
from muav_mec.model.simulator import Simulator
from muav_mec.safety.braking import Margins
from muav_mec.safety.filter import SafetyFilter
from muav_mec.safety.half_spaces import PeerStates
from muav_mec.safety.homing import Phase
from muav_mec.study.evaluation import evaluate
from muav_mec.study.trace import Trace

TRIANGLE = [[100, 100], [260, 100], [100, 220]]
SQUARE = [[100, 100], [100, 250], [250, 250], [250, 100]]


def assert_safe(position_m, fence_m, band_m=(50, 120), separation_m=10):
    east_m, north_m, up_m = np.moveaxis(position_m, -1, 0)
    beyond = (
        (east_m - 100) / 160 + (north_m - 100) / 120 if fence_m == TRIANGLE else position_m[..., :2] / 250
    )
    assert min(east_m.min(), north_m.min()) >= 100
    assert beyond.max() <= 1
    assert band_m[0] - 1e-4 <= up_m.min() <= up_m.max() <= band_m[1] + 1e-4
    assert least_distance_m(position_m) >= separation_m


hostile = st.lists(st.sampled_from([ram, crowd, flee, garbage]), min_size=1, max_size=4)
fences = st.sampled_from([TRIANGLE, SQUARE])


@settings(max_examples=20)
@given(
    hostile,
    fences,
    st.integers(2, 7),
    st.sampled_from([None, 1.0, 2.5, 8.0]),
    st.sampled_from([(50, 120), (60, 60), (50, 58)]),
    st.integers(0, 1000),
)
def test_no_policy_breaches_the_fence_or_the_separation(policies, fence_m, uavs, acceleration, band_m, seed):
    rules = scenario(
        safety__fence_m=fence_m,
        uavs__count=uavs,
        uavs__acceleration_mps2=acceleration,
        uavs__altitude_m=band_m,
    )
    assert_safe(fly(rules, policies, 300, seed), fence_m, band_m)


@settings(max_examples=10)
@given(hostile, fences, st.integers(2, 5), st.integers(20, 200), st.integers(0, 1000))
def test_nor_with_late_poses_late_commands_and_a_peer_that_coasts_in_silence(
    policies, fence_m, uavs, since, seed
):
    rules = scenario(
        safety__fence_m=fence_m, uavs__count=uavs, uavs__acceleration_mps2=2.5, uavs__speed_mps=10
    )
    assert_safe(fly(rules, policies, 400, seed, LATE, delay=2, silent=(0, since)), fence_m)


@pytest.mark.parametrize("acceleration", [None, 2.5])
def test_the_filter_gives_away_no_more_room_than_it_must(acceleration):
    rules = scenario(safety__fence_m=SQUARE, uavs__acceleration_mps2=acceleration)
    last_m = fly(rules, [crowd], 900)[-1]
    assert least_distance_m(last_m) < 10.5
    assert np.linalg.norm(last_m - (100, 100, 50), axis=-1).max() < 25


def one_step(wanted_mps, peer_m=(900, 900, 80), age_s=(0, 0), own_m=(500, 500, 80), battery_j=1e9):
    rules, margins = scenario(uavs__count=2, uavs__acceleration_mps2=2.5), Margins(reaction_s=1, fresh_s=0.5)
    traffic = PeerStates(np.array([[own_m, peer_m]], float), np.zeros((1, 2, 3)), np.array([age_s], float))
    safety = SafetyFilter(rules, margins, traffic.position_m[:, :1])
    return safety.step(traffic, np.array([[battery_j]]), np.array([[wanted_mps]]))[0, 0].tolist()


def test_a_safe_velocity_passes_unchanged():
    assert one_step((3.0, -4.0, 1.0)) == [3, -4, 1]


def test_a_uav_slides_along_the_fence_and_is_brought_back_from_beyond_it():
    east, north, _ = one_step((5.0, 5.0, 0.0), own_m=(1000, 500, 80))
    assert (east, north) == (pytest.approx(0, abs=0.01), 5)
    assert one_step((0.0, 0.0, 0.0), own_m=(1003, 500, 80))[0] < -1
    assert one_step((0.0, 0.0, 0.0), own_m=(500, 500, 10))[2] == 5


def test_a_silent_peer_takes_more_room_than_one_that_speaks():
    assert one_step((0.0, 2.0, 0.0), peer_m=(515, 500, 80)) == [0, 2, 0]
    assert one_step((0.0, 2.0, 0.0), peer_m=(515, 500, 80), age_s=(0, 60)) == [0, 0, 0]
    assert one_step((0.0, 2.0, 0.0), peer_m=(530, 500, 80), age_s=(0, 60)) == [0, 2, 0]


def test_a_uav_holds_if_its_own_pose_is_old_or_a_peer_was_never_heard():
    assert one_step((1.0, 0.0, 0.0), age_s=(0.6, 0)) == [0, 0, 0]
    assert one_step((1.0, 0.0, 0.0), peer_m=(np.nan,) * 3) == [0, 0, 0]


@pytest.mark.parametrize("acceleration", [None, 2.5])
def test_on_a_low_battery_each_uav_flies_home_at_its_own_altitude(acceleration):
    rules = scenario(uavs__acceleration_mps2=acceleration, uavs__battery_j=200e3)
    safety = SafetyFilter(rules, EXACT, np.array([[[100, 500.0], [500, 500], [900, 500]]]))
    # All on one line, and each must pass the others.
    world = Simulator(
        rules.updated({"uavs.start_m": [[800, 500, 50], [200, 500, 50], [300, 500, 50]]}), episode_seeds(0, 1)
    )
    phases, track_m = [], []
    position_m, velocity_mps = world.state.uav_position_m, world.state.uav_velocity_mps
    for step in range(900):
        battery_j = np.full((1, 3), 29e3 if step == 5 else 200e3)
        traffic = PeerStates(position_m, velocity_mps, np.zeros((1, 3)))
        command_mps = safety.step(traffic, battery_j, np.zeros((1, 3, 3)))
        uavs = zip(position_m[0], velocity_mps[0], command_mps[0].astype(float), strict=True)
        position_m, velocity_mps = np.stack([fly_slot(parameters(rules), *uav)[:2] for uav in uavs], 1)[
            :, None
        ]
        phases.append(safety.phase[0].copy())
        track_m.append(position_m[0])
    phases, track_m = np.array(phases), np.array(track_m)

    assert (phases[4] == Phase.FOLLOWING).all()
    assert all(list(dict.fromkeys(phases[:, uav])) == list(Phase) for uav in range(3))
    crossing_m = [np.median(track_m[phases[:, uav] == Phase.TO_HOME, uav, 2]) for uav in range(3)]
    assert np.diff(crossing_m).min() > 10
    np.testing.assert_allclose(track_m[-1], [[100, 500, 50], [500, 500, 50], [900, 500, 50]], atol=0.5)
    assert least_distance_m(track_m) >= 10


def test_a_uav_gets_home_past_a_peer_that_is_dead_ahead():
    safety = SafetyFilter(
        scenario(uavs__count=2, uavs__altitude_m=(60, 60)), EXACT, np.array([[[100, 500.0]]])
    )
    position_m = np.array([[[300, 500, 60.0], [200, 500, 60]]])
    for _ in range(250):
        traffic = PeerStates(position_m, 0 * position_m, np.zeros((1, 2)))
        command_mps = safety.step(traffic, np.zeros((1, 1)), np.zeros((1, 1, 3)))
        position_m[:, :1] += command_mps * SLOT_S
    assert safety.phase == Phase.AT_HOME


def test_the_way_home_counts_against_the_battery():
    rules = scenario(uavs__count=1, uavs__battery_j=200e3)
    traffic = PeerStates(np.array([[[900, 500, 62.0]]]), np.zeros((1, 1, 3)), np.zeros((1, 1)))

    def phase(battery_j):
        safety = SafetyFilter(rules, EXACT, np.array([[[100, 500.0]]]))
        safety.step(traffic, np.array([[battery_j]]), np.zeros((1, 1, 3)))
        return safety.phase

    needed_j = 0.15 * 200e3 + 178.3 * (800 / 20 + 12 / 5)
    assert (phase(needed_j + 5), phase(needed_j - 5)) == (Phase.FOLLOWING, Phase.TO_ALTITUDE)


def test_evaluate_flies_every_policy_through_the_filter(tmp_path):
    rules = scenario(slots=150, safety__fence_m=TRIANGLE, uavs__count=4, safety__separation_m=25)
    trace = Trace(tmp_path / "trace.npz", rules, 4)
    evaluate(rules, "nearest", 4, trace=trace)
    trace.save()
    assert_safe(np.load(tmp_path / "trace.npz")["uav_position_m"], TRIANGLE, separation_m=25)


def test_uavs_given_one_start_are_spread_around_it():
    start_m = Simulator(
        scenario(uavs__count=5, uavs__start_m=[[0, 0, 50]] * 5), episode_seeds(0, 1)
    ).state.uav_position_m
    assert start_m[0, 0].tolist() == [0, 0, 50]
    assert least_distance_m(start_m) >= 10
    assert 0 <= start_m[..., :2].min() <= start_m[..., :2].max() < 30


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"safety__fence_m": [[0, 0], [9, 9], [9, 0], [0, 9]]}, "sides cross"),
        ({"safety__fence_m": [[0, 0], [5, 5], [9, 9]]}, "sides cross or overlap"),
        ({"safety__fence_m": [[0, 0], [2000, 0], [0, 9]]}, r"keep x within \[0, 1000\]"),
        (
            {"safety__fence_m": SQUARE, "uavs__count": 1, "uavs__start_m": [[5, 5, 60]]},
            "outside safety.fence_m",
        ),
        ({"safety__separation_m": 2000}, "no room to start 3 UAVs"),
        ({"faults": [{"kind": "lose_uav"}]}, "needs 'uav'"),
        ({"faults": [{"kind": "lose_uav", "uav": 3}]}, "give 0 to 2"),
        ({"faults": [{"kind": "lose_server", "from_s": 5, "until_s": 2}]}, "must be later"),
        ({"faults": [{"kind": "lose_server"}]}, "only `sim` plays them"),
    ],
)
def test_impossible_rules_are_refused(values, words):
    with pytest.raises(InputError, match=words):
        evaluate(scenario(**values), "prior", 1)
