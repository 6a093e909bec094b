"""Missions of hours, here in slots of a second or less and with small batteries."""

import itertools
import json

import numpy as np
import pytest

from muav_mec.model.luck import episode_seeds
from muav_mec.model.records import blank_action
from muav_mec.model.scenario import load_scenario
from muav_mec.study.evaluation import evaluate
from muav_mec.study.mission import Mission, lasting, spare_packs
from muav_mec.study.mission_sample import MissionSample
from muav_mec.study.relief import eased
from muav_mec.study.rollout import Rollout
from muav_mec.study.trial import Player

HOVER_W = 168.49


def small(*values):
    common = (
        "slot_s=1 devices.count=6 area_m=300 uavs.start_m=[[150,150,50]] uavs.battery_j=60e3 uavs.swap_s=20"
    )
    return load_scenario("paper", [*common.split(), "server.position_m=[150,150]", *values])


def hover_at(scenario, stations_m, slots, end_s=np.inf):
    """[slot, uav, ...] positions and batteries of UAVs that only want to be at their stations."""
    rollout, states = Rollout(scenario, episode_seeds(0, 1), mission_s=end_s), []
    action = blank_action(1, scenario.uavs.count, scenario.devices.count)
    for _ in range(slots):
        states.append(state := rollout.state)
        way_m = np.array(stations_m) - state.uav_position_m
        rollout.step(action._replace(velocity_mps=(way_m / 2).astype(np.float32)))
    return [np.concatenate([state[field] for state in states]) for field in (4, 6)]


def runs_of(flags):
    return [len(list(run)) for flag, run in itertools.groupby(flags) if flag]


def test_a_uav_lands_at_home_with_its_reserve_and_goes_out_again_on_a_fresh_battery():
    position_m, battery_j = hover_at(small("uavs.count=1"), [[50, 50, 50]], 700)
    position_m, battery_j = position_m[:, 0], battery_j[:, 0]

    grounded = position_m[:, 2] < 1.5
    assert runs_of(grounded) == pytest.approx([20, 20], abs=1)
    assert abs(position_m[grounded, :2] - 150).max() < 1
    assert abs(np.diff(position_m[:, 2])).max() < 5.2
    landing, back = np.flatnonzero(np.diff(battery_j > 0))[:2]
    # Descent and climb take 10 s each.
    assert 0.15 * 60e3 < battery_j[landing] - 10 * HOVER_W < 0.2 * 60e3
    assert battery_j[back + 1] == pytest.approx(60e3 - 10 * HOVER_W, rel=1e-3)
    assert position_m[back + 30] == pytest.approx([50, 50, 50], abs=0.1)


@pytest.mark.parametrize(
    "values",
    [(), ("uavs.acceleration_mps2=3",), ("safety.no_fly_m=[[[80,100],[120,100],[120,200],[80,200]]]",)],
)
def test_uavs_with_equal_batteries_land_one_at_a_time_and_keep_apart(values):
    stations_m = [[30, 150, 50], [270, 150, 50], [150, 270, 50]]
    position_m, battery_j = hover_at(small("slot_s=0.5", *values), stations_m, 2000)

    assert (battery_j == 0).sum(1).max() == 1
    assert all(len(runs_of(own)) >= 3 for own in position_m[..., 2].T < 1.5)
    for one, other in itertools.combinations(range(3), 2):
        assert np.linalg.norm(position_m[:, one] - position_m[:, other], axis=1).min() > 10 - 1e-3


@pytest.mark.parametrize("altitude_m", [50, 56, 62])
def test_a_peer_that_hovers_over_the_pad_does_not_keep_a_uav_from_landing(altitude_m):
    position_m, battery_j = hover_at(small("uavs.count=2"), [[50, 50, 50], [150, 150, altitude_m]], 700)

    assert len(runs_of(position_m[:, 0, 2] < 1.5)) >= 2
    assert max(runs_of(battery_j[:, 0] == 0)) <= 41
    assert np.linalg.norm(position_m[:, 0] - position_m[:, 1], axis=1).min() > 10 - 1e-3


def test_uavs_that_cannot_step_aside_land_on_neighbouring_pads():
    position_m, _ = hover_at(small("slot_s=4", "uavs.speed_mps=0"), [150, 150, 50], 100)
    assert (position_m[..., 2].min(0) < 1.5).all()


def test_nobody_is_called_home_if_the_batteries_last_to_the_end():
    assert hover_at(small(), [[30, 150, 50], [270, 150, 50], [150, 270, 50]], 250, end_s=250)[1].min() > 0


def test_an_episode_of_its_own_length_has_no_swaps(traced):
    battery_j = traced(small("slots=450"), "heuristic", 1)["uav_battery_j"][0]
    assert (np.diff(battery_j, axis=0) <= 0).all()
    assert not battery_j[-1].any()


@pytest.mark.parametrize(("charge_s", "spares"), [(0, 0), (99, 1), (100, 2), (250, 3), (1e9, 5)])
def test_spare_packs_are_those_on_the_chargers_at_the_busiest_time(charge_s, spares):
    assert spare_packs(np.array([500, 100, 199, 300, 600]), charge_s) == spares


@pytest.mark.parametrize("battery_j", [1e3, 2.0])
def test_a_sample_agrees_with_the_mission_played_in_full(battery_j, monkeypatch):
    monkeypatch.setattr("muav_mec.study.mission_sample._SLOTS", 500)  # So that its slots are stretched.
    scenario = small(
        "slot_s=0.5", "uavs.count=2", "tasks.bits=[100e3,300e3]", f"devices.battery_j={battery_j}"
    )
    whole = lasting(scenario, 0.7)
    mission, played = Mission(whole, 1), []
    success = evaluate(whole, "heuristic", 1, mission=mission).summary()["success_rate"]
    sample = Player(0, 0.7, lambda _, slots: played.append(slots)).play(scenario, "heuristic", 1)

    needs = mission.needs()
    assert sum(played) < whole.slots / 4
    assert sample.success_rate == pytest.approx(success, abs=0.02)
    # Each UAV flies 85% of its battery, and is then down for 40 s.
    assert needs.swaps == pytest.approx(2 * 0.7 * 3600 / (0.85 * 60e3 / HOVER_W + 40), abs=2)
    assert sample.needs.swaps == pytest.approx(needs.swaps, abs=1)
    assert bool(sample.needs.devices_out) == bool(needs.devices_out) == (battery_j < 10)


def run(cli, command, values, *words):
    common = "slot_s=4 devices.count=6 area_m=300 uavs.battery_j=40e3 uavs.swap_s=20 uavs.charge_s=300"
    sets = [
        word for value in f"{common} server.position_m=[9,9] {values}".split() for word in ("--set", value)
    ]
    status, out, error = cli(command, *sets, "--policy", "heuristic", "--hours", 0.2, "--episodes", 2, *words)
    assert status == 0
    return json.loads(out) if "--json" in words else out, error


def test_a_mission_needs_a_second_uav_to_serve_while_the_first_has_landed(cli):
    answer, error = run(cli, "size", "", "--json")
    one, two = answer["trials"]
    full = run(cli, "evaluate", "uavs.count=2", "--json")[0]

    assert (answer["uavs"], error) == (2, "")
    assert one["success_rate"] == pytest.approx(1 - 3 * 40 / 720, abs=0.05)
    assert answer["success_rate"] == two["success_rate"] == pytest.approx(full["success_rate"], abs=0.02)
    assert 2 < answer["packs"] == full["packs"] < 2 + full["swaps"]


def test_empty_devices_are_warned_of_and_the_fleet_for_powered_ones_is_given_too(cli):
    out, error = run(cli, "size", "devices.battery_j=0.005")

    assert "warning: the batteries of 6 of 6 devices run out" in error
    assert out.startswith("No fleet tried meets 0.95 for 0.2 h")
    assert "The bottleneck is the devices' batteries." in out
    assert "is 2 UAVs" in out.partition("If the devices' batteries last")[2]


def test_a_uav_that_cannot_get_home_is_warned_of(cli):
    assert "1 of 1 UAVs run out in the air" in run(cli, "evaluate", "uavs.count=1 uavs.battery_j=100")[1]


@pytest.mark.parametrize("words", ["size 0", "size nan", "size 4h", "size 1001", "evaluate 12"])
def test_hours_that_cannot_be_played_get_status_2(cli, words):
    command, hours = words.split()
    status, out, error = cli(command, "--hours", hours)
    assert (status, out) == (2, "")
    assert "--hours" in error


def test_an_eased_scenario_is_sampled_in_the_same_slots_as_the_one_that_it_is_compared_with():
    scenario = load_scenario("valley")
    given, easier = (
        MissionSample(each, 1, 4, rough_as=scenario).scenario
        for each in (scenario, eased(scenario, ["uav_batteries"]))
    )
    assert (easier.slots, easier.slot_s) == (given.slots, given.slot_s)


def test_a_device_that_leaves_late_on_its_track_is_missed_in_the_sample_too():
    track = [[0, 150, 150], [1500, 150, 150], [1501, 9e5, 9e5]]
    values = {"area_m": 9e5, "devices.count": 1, "devices.motion": {"kind": "tracks", "tracks": [track]}}
    scenario = small("slot_s=4", "uavs.count=2", "uavs.speed_mps=0").updated(values)
    trial = Player(0, 2000 / 3600, lambda *_: None).play(scenario, "nearest", 1)
    assert trial.success_rate == pytest.approx(1500 / 2000, abs=0.03)
