import numpy as np
import pytest
from worked_slots import CASES, worked

from muav_mec.config.scenario import Scenario
from muav_mec.model.energy import propulsion_w
from muav_mec.model.parameters import parameters
from muav_mec.model.slot import jain_index, play_slot


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["scenario"])
def test_worked_slots_hold(case):
    scenario, state, action = worked(case)
    outcome, _ = play_slot(scenario, state, action)
    got = state._asdict() | outcome._asdict()
    for name, expected in case["expected"].items():
        expected = np.nan_to_num(np.array(expected, float), nan=np.inf)
        np.testing.assert_allclose(np.asarray(got[name][0], float), expected, rtol=1e-5, err_msg=name)
    assert outcome.violations[0] == 0


def test_propulsion_has_the_published_values():
    np.testing.assert_allclose(
        propulsion_w(parameters(Scenario()), np.array([0, 10, 20.0])), [168.49, 126.03, 178.30], atol=0.006
    )


@pytest.mark.parametrize(("rates", "index"), [([0, 0, 0, 0], 0.25), ([1, 1, 0, 0], 0.5), ([0.3] * 4, 1)])
def test_jain_index(rates, index):
    assert jain_index(np.float32(rates), np.ones(4)) == pytest.approx(index)


def test_a_device_that_cannot_pay_fails_and_its_battery_stops_at_zero():
    outcome, after = play_slot(*worked(CASES[0], device_battery_j=[1e-4, 10, 10, 10, 10]))
    assert outcome.success[0].tolist() == [False, True, False, True, False]
    assert after.device_battery_j[0, 0] == 0
    assert outcome.device_energy_j[0, 0] == pytest.approx(1e-4)


def test_a_uav_that_cannot_pay_serves_nothing_from_then_on():
    scenario, state, action = worked(CASES[0], uav_battery_j=[5, 200e3])
    for _ in range(2):
        outcome, state = play_slot(scenario, state, action)
        assert outcome.success[0].tolist() == [False, False, False, True, False]
        assert state.uav_battery_j[0, 0] == 0
        assert state.uav_position_m[0, 0].tolist() == [200, 300, 50]


def test_work_with_no_resource_never_ends():
    outcome, _ = play_slot(*worked(CASES[0], uav_cpu_hz=[0, 2e9, 1.5e9, 0, 0], backhaul_hz=[4e6, 0]))
    assert np.isinf(outcome.latency_s[0]).tolist() == [True, False, False, True, True]
    assert np.isfinite(outcome.reward).all()


def test_a_uav_is_held_at_the_edge_and_pays_for_what_it_flew():
    moved = {"uav_position_m": [[1000, 300, 50], [700, 650, 120]], "velocity_mps": [[20, 0, 0], [0, 0, 5]]}
    outcome, after = play_slot(*worked(CASES[0], association=[-1] * 5, **moved))
    assert after.uav_position_m[0].tolist() == moved["uav_position_m"]
    assert outcome.out_of_area[0] == 1
    np.testing.assert_allclose(outcome.uav_energy_j[0], 168.49 * 0.04, rtol=1e-5)
    assert outcome.reward[0] == pytest.approx(10 / 5 - 5)


def test_inertia_limits_the_change_of_velocity():
    scenario, state, action = worked(
        CASES[0], changes={"uavs.acceleration_mps2": 2.5}, velocity_mps=[[-10, 0, 0], [3, 4, 0]]
    )
    _, after = play_slot(scenario, state, action)
    np.testing.assert_allclose(after.uav_velocity_mps[0], [[9.9, 0, 0], [0.06, 0.08, 0]], atol=1e-6)
