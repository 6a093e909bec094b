"""The motion models against their theory."""

import math
import pickle

import numpy as np
import pytest

from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError
from muav_mec.model import luck
from muav_mec.model.motion import DeviceMotion

WAYPOINT = {"kind": "waypoint", "speed_mps": [2, 10]}
GAUSS_MARKOV = {"kind": "gauss_markov", "speed_mps": [2, 10]}
CLUSTERS = {"kind": "clusters", "clusters": 3, "spread_m": 5}
BOTH = pytest.mark.parametrize("motion", [WAYPOINT, GAUSS_MARKOV], ids=["waypoint", "gauss_markov"])


def begin(motion, episodes=1, first=0, layout=None, count=200, **values):
    devices = {"devices.motion": motion, "devices.count": count, "devices.layout": layout or {}}
    scenario, seeds = Scenario().updated(devices | values), luck.episode_seeds(3, episodes, first=first)
    places = [luck.place_devices(scenario, each) for each in luck.generators(seeds, luck.Stream.PLACES)]
    return DeviceMotion(scenario, seeds, places), places


def play(motion, slots, **values):
    """Positions and velocities, each [slot, episode, device, 2]."""
    moving, _ = begin(motion, **values)
    return np.array([moving.step() for _ in range(slots)], float).swapaxes(0, 1)


def test_waypoints_give_the_known_mean_speed_and_crowd_the_middle():
    position_m, velocity_mps = play(WAYPOINT, 2000, count=400, slot_s=0.5)[:, 700:]
    speed_mps = np.linalg.norm(velocity_mps, axis=-1)
    assert speed_mps.max() <= 10.0001
    # Slow legs last longer, so the mean over time is the harmonic one: 4.97, and not 6.
    assert speed_mps.mean() == pytest.approx(8 / math.log(5), rel=0.03)
    # The density along an axis is close to 6 x (1 - x), whose variance is 1/20; a uniform one has 1/12.
    assert (position_m / 1000).var() == pytest.approx(1 / 20, rel=0.1)


def test_a_device_rests_for_the_pause_at_each_waypoint():
    motion = {"kind": "waypoint", "speed_mps": [5, 5], "pause_s": 1}
    resting = ~play(motion, 1000, count=20, area_m=20)[1].any(-1)[:, 0]
    for device in resting.T:
        edges = np.flatnonzero(np.diff(device))
        assert set(np.diff(edges)[::2]) == {25}


def test_gauss_markov_velocities_have_the_given_spread_and_memory():
    motion = {"kind": "gauss_markov", "speed_mps": [0, 0], "spread_mps": 2, "memory_s": 4}
    velocity_mps = play(motion, 200, count=2000, area_m=1e6, slot_s=0.5)[1]
    assert velocity_mps[[0, -1]].std((1, 2, 3)) == pytest.approx([2, 2], rel=0.04)
    assert (velocity_mps[8:] * velocity_mps[:-8]).mean() / 4 == pytest.approx(1 / math.e, abs=0.02)


def test_gauss_markov_means_have_the_given_speeds_in_every_direction():
    velocity_mps = play(GAUSS_MARKOV | {"spread_mps": 0}, 1, count=2000, area_m=1e6)[1][0, 0]
    speed_mps = np.linalg.norm(velocity_mps, axis=-1)
    assert np.quantile(speed_mps, [0, 0.5, 1]) == pytest.approx([2, 6, 10], abs=0.25)
    assert velocity_mps.mean(0) == pytest.approx([0, 0], abs=0.3)


def test_reflection_keeps_gauss_markov_devices_spread_evenly():
    position_m = play(GAUSS_MARKOV, 300, count=2000, area_m=100, slot_s=0.5)[0][-1]
    assert np.histogram(position_m, 5, (0, 100))[0] / 4000 == pytest.approx([0.2] * 5, abs=0.025)


@BOTH
@pytest.mark.parametrize("slot_s", [0.04, 30])
def test_devices_stay_in_the_area_and_go_where_their_velocity_says(motion, slot_s):
    layout = CLUSTERS | {"spread_m": 30}
    position_m, velocity_mps = play(motion, 300, count=20, layout=layout, area_m=[90, 30], slot_s=slot_s)
    assert (position_m >= 0).all()
    assert (position_m <= [90, 30]).all()
    assert velocity_mps.any()
    np.testing.assert_allclose(np.diff(position_m, axis=0), slot_s * velocity_mps[:-1], atol=1e-4)


@BOTH
def test_each_cluster_starts_where_the_layout_puts_it_and_moves_as_one(motion):
    (places,) = begin(motion, count=30, layout=CLUSTERS)[1]
    position_m = play(motion, 100, count=30, layout=CLUSTERS, slot_s=2)[0][:, 0]
    np.testing.assert_allclose(position_m[0], places.position_m, atol=1e-3)
    moved_m = position_m - position_m[0]
    apart_m = abs(moved_m[:, :, None] - moved_m[:, None]).max((0, -1))
    assert ((apart_m < 1e-3) == (places.group[:, None] == places.group)).all()


@BOTH
def test_an_episode_is_the_same_in_any_batch(motion):
    # With so many devices, the two batches draw their random numbers in blocks of different lengths.
    batch = play(motion, 40, count=2001, episodes=9, slot_s=9)
    assert np.array_equal(batch[:, :, 7:8], play(motion, 40, count=2001, first=7, slot_s=9))
    assert not np.array_equal(batch[:, :, 7], batch[:, :, 8])


def test_a_track_is_followed_straight_from_fix_to_fix_with_waits_at_its_ends():
    tracks = [[[1, 10, 10], [3, 30, 10], [4, 30, 50]], [], [[-2, 0, 0], [2, 40, 80]]]
    layout = {"kind": "points", "points": {"position_m": [[10, 10], [7, 8], [20, 40]]}}
    motion = {"kind": "tracks", "tracks": tracks}
    position_m, velocity_mps = play(motion, 6, count=4, episodes=2, layout=layout, slot_s=1)[:, :, 1]
    assert position_m[:, 0].tolist() == [[10, 10], [10, 10], [20, 10], [30, 10], [30, 50], [30, 50]]
    assert velocity_mps[:, 0].tolist() == [[0, 0], [10, 0], [10, 0], [0, 40], [0, 0], [0, 0]]
    assert position_m[:, 1].tolist() == [[7, 8]] * 6
    assert position_m[:4, 2].tolist() == [[20, 40], [30, 60], [40, 80], [40, 80]]
    assert (position_m[:, 3] == position_m[:, 0]).all()


@BOTH
def test_a_pickled_copy_goes_on_alike(motion):
    moving, _ = begin(motion)
    moving.step()
    assert np.array_equal(pickle.loads(pickle.dumps(moving)).step(), moving.step())


@pytest.mark.parametrize(
    ("motion", "message"),
    [
        ({"kind": "waypoint"}, "needs 'speed_mps'"),
        (WAYPOINT | {"memory_s": 3}, "kind: waypoint has no 'memory_s'"),
        (WAYPOINT | {"speed_mps": [10, 4]}, "the range is backwards"),
        ({"kind": "file"}, "needs 'path'"),
        ({"kind": "tracks", "tracks": [[]]}, "needs 1 to 200,000 fixes"),
        ({"kind": "tracks", "tracks": [[[1, 0, 0], [1, 5, 5]]]}, "in the order of time"),
    ],
)
def test_keys_that_do_not_suit_the_kind_are_refused(motion, message):
    with pytest.raises(InputError, match=message):
        begin(motion)
