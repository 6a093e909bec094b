"""Each field condition against a calculation by hand."""

import numpy as np
import pytest
from scipy import stats
from worked_slots import CASES, worked

from muav_mec.model.server import schedule
from muav_mec.model.slot import play_slot
from muav_mec.policy.baselines import PriorPolicy
from muav_mec.policy.observation import DEVICE_COLUMNS, OWN_COLUMNS, observe

# Tasks 0 and 1 forward 20 and 18.75 kbit through UAV 0. Task 2 stays on UAV 1, and task 3 forwards all.
CASE = CASES[0]
IDEAL_S = np.array(CASE["expected"]["latency_s"][:4])
UPLINK_S = np.array(CASE["expected"]["device_energy_j"][:4]) / CASE["given"]["device_power_w"][:4]
BACKHAUL_BPS = 4e6 * np.log2(1 + CASE["expected"]["backhaul_gain"][0] / (4e6 * 10**-20.4))
SERVER_S = np.array([20e3 * 400 / 6e9, 18.75e3 * 600 / 8e9])


def latency_s(changes, **given):
    return play_slot(*worked(CASE, changes, **given))[0].latency_s[0, :4]


def test_the_decision_delay_adds_to_every_latency():
    np.testing.assert_allclose(latency_s({"decision_delay_s": 0.005}), IDEAL_S + 0.005, rtol=1e-5)


def test_a_uav_that_took_longer_to_decide_is_charged_that_and_a_quicker_one_gains_nothing():
    got_s = latency_s({"decision_delay_s": 0.002}, delay_s=[0.007, 0.001])
    np.testing.assert_allclose(got_s, IDEAL_S + np.array([0.007, 0.007, 0.002, 0.002]), rtol=1e-5)


def test_the_exchange_costs_every_task_two_ground_links_and_forwarded_work_a_third():
    forwarded_s = UPLINK_S[:2] + 0.005 + np.array([20e3, 18.75e3]) / BACKHAUL_BPS + SERVER_S
    expected_s = np.array([*forwarded_s, IDEAL_S[2], IDEAL_S[3] + 0.005]) + 2 * 0.005
    np.testing.assert_allclose(latency_s({"control.link_delay_s": 0.005}), expected_s, rtol=1e-5)


def test_under_leases_only_forwarded_work_crosses_the_ground_link():
    """Task 3 is the server's only one, so it gets all 20 GHz for its 6 million cycles, and not 6 GHz."""
    changes = {"control.link_delay_s": 0.005, "control.coordination": "lease"}
    got_s = latency_s(changes, association=[-1, -1, 1, 1, -1])
    np.testing.assert_allclose(got_s[2:], [IDEAL_S[2], IDEAL_S[3] + 0.005 - 1e-3 + 0.3e-3], rtol=1e-5)


def test_on_a_shared_backhaul_a_forwarded_task_waits_for_all_that_its_uav_forwards():
    changes, quick_uav = {"radio.backhaul_sharing": "shared"}, [3e9, 2e9, 1.5e9, 0, 0]
    got_s = latency_s(changes, uav_cpu_hz=quick_uav, server_cpu_hz=[0.6e9, 0.8e9, 0, 6e9, 0])
    np.testing.assert_allclose(got_s[:2], UPLINK_S[:2] + 38.75e3 / BACKHAUL_BPS + 10 * SERVER_S, rtol=1e-5)
    np.testing.assert_allclose(got_s[2:], IDEAL_S[2:], rtol=1e-5)


@pytest.mark.parametrize(
    ("need_hz", "expected_hz"),
    [
        ([1, 0, 4], [2, 0, 8]),
        ([6, 2, 3], [0, 4, 6]),
        ([np.inf, 5, 11], [0, 10, 0]),
        ([0, 0, 0], [0, 0, 0]),
    ],
)
def test_the_server_drops_the_neediest_tasks_and_shares_what_is_spare(need_hz, expected_hz):
    granted_hz = np.ones(3, np.float32)
    schedule(np.array(need_hz, float), 10.0, False, granted_hz)
    np.testing.assert_allclose(granted_hz, expected_hz)


def test_under_leases_the_server_saves_tasks_that_a_uav_gave_too_little_of_its_cpu():
    starved = {"server_cpu_hz": [1e6, 1e6, 0, 1e6, 0]}
    on_time = [
        play_slot(*worked(CASE, {"control.coordination": way}, **starved))[0].success[0, [0, 1, 3]]
        for way in ("exchange", "lease")
    ]
    assert np.array(on_time).tolist() == [[False] * 3, [True] * 3]


def test_the_error_is_gaussian_in_decibels_and_new_for_each_link_and_slot(start):
    simulator, errors_db = start(episodes=300, radio__estimate_error_db=1.5), []
    for _ in range(2):
        seen, truth = simulator.state, simulator.truth
        ratios = np.dstack([seen.gain / truth.gain, seen.backhaul_gain / truth.backhaul_gain])
        errors_db.append(10 * np.log10(ratios))
        simulator.step(PriorPolicy(simulator.scenario).act(seen))
    first, second = errors_db
    for links in (first[..., :-1], first[..., -1]):
        assert stats.kstest(links.ravel(), stats.norm(0, 1.5).cdf).pvalue > 0.01
    others = second, np.roll(first, 1, 0), np.roll(first, 1, 1), np.roll(first, 1, 2)
    assert abs(np.corrcoef([each.ravel() for each in (first, *others)]) - np.eye(5)).max() < 0.03


def test_the_error_changes_what_is_seen_and_nothing_that_happens(start):
    exact, noisy = start(episodes=3), start(episodes=3, radio__estimate_error_db=3)
    for _ in range(35):  # Into a second block of random numbers.
        np.testing.assert_equal(noisy.truth, exact.state)
        seen = observe(noisy.scenario, noisy.state, uav=1)
        np.testing.assert_equal(seen.devices[..., DEVICE_COLUMNS.index("gain")], noisy.state.gain[:, 1])
        np.testing.assert_equal(
            seen.own[:, OWN_COLUMNS.index("backhaul_gain")], noisy.state.backhaul_gain[:, 1]
        )
        assert (noisy.state.gain != exact.state.gain).all()
        action = PriorPolicy(exact.scenario).act(exact.state)
        np.testing.assert_equal(noisy.step(action), exact.step(action))


@pytest.mark.parametrize(("coordination", "delay_s"), [("lease", 0.002), ("exchange", 0.012)])
def test_a_policy_sees_the_time_that_is_left_after_the_delay(start, coordination, delay_s):
    simulator = start("congested_field", control__coordination=coordination)
    seen_s = observe(simulator.scenario, simulator.state, 0).devices[..., DEVICE_COLUMNS.index("deadline_s")]
    np.testing.assert_allclose(seen_s, simulator.state.deadline_s - delay_s, rtol=1e-5)
