import json
from pathlib import Path

import numpy as np
import pytest
import torch

from muav_mec.model.channel import mean_backhaul_gain, mean_gain
from muav_mec.model.energy import propulsion_w
from muav_mec.study.metrics import jain_index
from muav_mec.model.records import Action, State
from muav_mec.model.scenario import load_scenario
from muav_mec.model.slot import play_slot

CASES = json.loads((Path(__file__).parents[1] / "data" / "worked_slots.json").read_text())


def worked(case, convert=np.asarray, changes=None, **given):
    """The scenario, state and action of a worked slot, with fading fixed at 1."""
    scenario = load_scenario(case["scenario"]).updated(
        {"devices.count": 5, "uavs.count": 2} | (changes or {})
    )
    given = {
        "device_battery_j": [10] * 5,
        "uav_battery_j": [200e3] * 2,
        "success_rate": [0] * 5,
        "velocity_mps": case["given"]["uav_velocity_mps"],
        **case["given"],
        **given,
    }
    arrays = {
        name: convert(np.array([value], np.int64 if name == "association" else np.float32))
        for name, value in given.items()
    }
    arrays["gain"] = mean_gain(scenario, arrays["uav_position_m"], arrays["device_position_m"])
    arrays["backhaul_gain"] = mean_backhaul_gain(scenario, arrays["uav_position_m"])
    arrays["uav_position_m"] = convert(np.array([given["uav_position_m"]], np.float64))
    state = State(0, *(arrays[name] for name in State._fields[1:-1]))
    return scenario, state, Action(*(arrays[name] for name in Action._fields))


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy], ids=["numpy", "torch"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["scenario"])
def test_worked_slots_hold(case, convert):
    scenario, state, action = worked(case, convert)
    outcome, _ = play_slot(scenario, state, action)
    got = state._asdict() | outcome._asdict()
    for name, expected in case["expected"].items():
        expected = np.nan_to_num(np.array(expected, float), nan=np.inf)
        np.testing.assert_allclose(np.asarray(got[name][0], float), expected, rtol=1e-5, err_msg=name)
    assert outcome.violations[0] == 0


def test_propulsion_has_the_published_values():
    velocity_mps = np.array([[0, 0, 0], [6, 8, 0], [0, 20, 0]], float)
    np.testing.assert_allclose(propulsion_w(velocity_mps), [168.49, 126.03, 178.30], atol=0.006)


@pytest.mark.parametrize(("rates", "index"), [([0, 0, 0, 0], 0.25), ([1, 1, 0, 0], 0.5), ([0.3] * 4, 1)])
def test_jain_index(rates, index):
    assert jain_index(np.array([rates], np.float32))[0] == pytest.approx(index)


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


def test_the_decision_delay_adds_to_every_latency():
    outcome, _ = play_slot(*worked(CASES[0], changes={"decision_delay_s": 0.005}))
    expected = np.array(CASES[0]["expected"]["latency_s"][:4]) + 0.005
    np.testing.assert_allclose(outcome.latency_s[0, :4], expected, rtol=1e-5)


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
