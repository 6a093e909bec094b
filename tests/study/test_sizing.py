import json

import pytest

from muav_mec.model.scenario import load_scenario
from muav_mec.resources import CONFIG_DIR
from muav_mec.study.evaluation import evaluate
from muav_mec.study.sizing import Sizing, has_levelled_off, next_fleet
from muav_mec.study.trial import Trial


def search(success, sizes=range(1, 101), every_size=False):
    trials = {}
    while uavs := next_fleet(trials, 0.9, sizes, every_size):
        assert uavs in sizes
        assert uavs not in trials
        trials[uavs] = Trial(uavs, 4, success(uavs), 0.001, 0)
    return min((uavs for uavs, trial in trials.items() if trial.low >= 0.9), default=None), len(trials)


def test_where_success_rises_the_smallest_fleet_is_found_in_few_trials():
    for needed in range(7, 102):
        found, tried = search(lambda uavs, needed=needed: 0.95 if uavs >= needed else 0.5, range(7, 101))
        assert found == (needed if needed <= 100 else None)
        assert tried <= 14


@pytest.mark.parametrize("peak", [7, 12, 25, 50, 80])
def test_a_peak_that_the_steps_pass_over_is_found(peak):
    assert search(lambda uavs: 0.91 - 0.008 * abs(uavs - peak))[0] == peak - 1


def test_once_success_is_seen_to_fall_no_smaller_fleet_is_skipped():
    assert search(lambda uavs: 0.95 if uavs == 7 or uavs > 30 else 0.8 - 0.01 * uavs)[0] == 7


def test_every_size_finds_what_no_trend_shows():
    assert search(lambda uavs: 0.95 if uavs == 41 else 0.5, every_size=True) == (41, 41)


def size(cli, values, *words):
    sets = [word for value in f"slots=8 {values}".split() for word in ("--set", value)]
    status, out, _ = cli("size", *sets, *words)
    assert status == 0
    return json.loads(out) if "--json" in words else out


def test_seats_alone_give_the_fleet_that_counting_does(cli):
    # 19 of 20 light tasks, at 3 to a UAV, need 7. The three start points serve any fleet.
    values = "uavs.max_devices=3 tasks.bits=[1e3,2e3] uavs.start_m=[[9,9,60],[500,500,60],[900,9,60]]"
    answer = size(cli, values, "--json")
    assert (answer["uavs"], answer["fewest_possible"], answer["bottleneck"]) == (7, 7, "slots_per_uav")


def test_the_default_policy_is_the_one_that_will_be_flown(cli, write_yaml):
    own = size(cli, "", "--scenario", write_yaml("site.yaml", {"slots": 8}), "--target", 0.3, "--json")
    assert (own["policy"], own["conditions"][:13]) == ("general", "field: leases")
    out = size(cli, "", "--scenario", "congested", "--target", 0.3)
    assert "meets 0.3 with congested" in out
    assert "Conditions: the paper's assumptions" in out


def test_the_answer_is_what_evaluate_confirms(cli):
    common = ("--scenario", "congested", "--policy", "congested", "--json")
    answer = size(cli, "", "--target", 0.9, *common)
    met = next(trial for trial in answer["trials"] if trial["uavs"] == answer["uavs"])

    def success(uavs, episodes):
        words = ("--set", "slots=8", "--set", f"uavs.count={uavs}", "--episodes", episodes)
        return json.loads(cli("evaluate", *common, *words)[1])["success_rate"]

    assert success(met["uavs"], met["episodes"]) == met["success_rate"]
    assert success(met["uavs"] - 1, 64) < 0.9 < success(met["uavs"], 64)


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ("radio.uplink_hz=1e6", "spectrum"),
        ("radio.uplink_hz=100", "spectrum"),
        ("uavs.cpu_hz=1e8 server.cpu_hz=1e9", "CPU"),
        ("uavs.max_devices=1", "slots per UAV"),
    ],
)
def test_a_target_out_of_reach_names_the_resource_that_was_starved(cli, values, name):
    out = size(cli, values, "--max-uavs", 5)
    assert out.startswith("No fleet of up to 5 UAVs can reach 0.95")
    assert f"The bottleneck is {name}." in out


def test_a_policy_that_falls_short_is_not_passed_off_as_a_proof(cli):
    out = size(cli, "", "--policy", "random", "--max-uavs", 4)
    assert out.startswith("No fleet tried meets 0.95 with random")
    assert "The bottleneck is the policy" in out


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ("uavs.cpu_hz=1e9 server.cpu_hz=1e11 radio.backhaul_hz=1e3", "the backhaul"),
        ("uavs.cpu_hz=1e9 server.cpu_hz=1e11 server.position_m=[9e5,9e5]", "the backhaul"),
        ("area_m=3e5 server.position_m=[15e4,15e4] uavs.cpu_hz=1e11 uavs.max_devices=20", "distance"),
        ("uavs.cpu_hz=1e9 server.cpu_hz=1e11 control.coordination=lease control.link_delay_s=0.03", "delay"),
        ("devices.battery_j=1e-5", "the devices' batteries"),
        ("uavs.battery_j=10", "the UAVs' batteries"),
        ("radio.estimate_error_db=15", "the channel's error"),
    ],
)
def test_what_the_ceiling_cannot_see_is_named_too(cli, values, name):
    out = size(cli, values, "--max-uavs", 3, "--policy", "heuristic")
    assert out.startswith("No fleet tried meets 0.95")
    assert f"The bottleneck is {name}." in out


def test_of_two_limits_that_each_fail_every_task_one_is_named(cli):
    answer = size(cli, "devices.battery_j=1e-9 uavs.battery_j=1", "--max-uavs", 2, "--json")
    assert answer["bottleneck"] in ("device_batteries", "uav_batteries")


def test_the_search_for_a_mission_ends_only_when_a_much_larger_fleet_gains_nothing():
    def ends(rates):
        return has_levelled_off({uavs: Trial(uavs, 4, rate, 0.001, 0) for uavs, rate in rates.items()}, 0.9)

    assert ends({3: 0.7, 4: 0.72, 7: 0.7})
    assert not ends({1: 0.0, 2: 0.0, 3: 0.0})
    assert not ends({3: 0.7, 4: 0.72, 7: 0.73})


@pytest.mark.parametrize("words", ["--target 95", "--target nan", "--max-uavs 101", "--policy plannner"])
def test_bad_input_gets_status_2(cli, words):
    assert cli("size", *words.split())[:2] == (2, "")


def test_a_fleet_so_large_that_leases_leave_uavs_with_no_device_still_serves():
    """The search tries such fleets whenever the target is out of reach."""
    site = load_scenario(CONFIG_DIR / "sites" / "valley.yaml", ["slots=100"])
    assert evaluate(site.with_fleet(32), "heuristic", 2).per_episode["success_rate"].min() > 0.1


def test_where_no_fleet_meets_the_target_more_uavs_are_not_advised_for_a_gain_within_the_interval():
    trials = [Trial(uavs, 4, rate, 0.004, 0) for uavs, rate in ((3, 0.80), (4, 0.823), (6, 0.824))]
    assert Sizing(None, 1, 1.0, None, trials).chosen.uavs == 4


def test_a_much_worse_fleet_is_not_called_the_best_because_an_interval_is_wide():
    trials = [Trial(2, 2, 0.45, 0.06, 0), Trial(3, 2, 0.57, 0.43, 0), Trial(4, 2, 0.66, 0.47, 0)]
    assert Sizing(None, 2, 1.0, None, trials).chosen.uavs == 4
