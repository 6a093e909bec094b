from functools import cache

import numpy as np
import pytest
import torch
from scipy.optimize import brentq, minimize_scalar

from muav_mec.model.channel import best_overhead_gain
from muav_mec.model.parameters import parameters
from muav_mec.model.path_loss import path_gain
from muav_mec.model.scenario import load_scenario
from muav_mec.study.ceiling import ceiling
from muav_mec.study.evaluation import evaluate


@cache
def al_hourani(environment, **keys):
    model = {"model": "al_hourani", "environment": environment, **keys}
    return load_scenario("paper").updated({"radio.path_loss": model})


def loss_db(environment, ground_m, altitude_m, **keys):
    return -10 * np.log10(path_gain(parameters(al_hourani(environment, **keys)), ground_m**2, altitude_m))


def widest_cell(environment, most_db):
    """The elevation and the radius of the widest cell within a loss."""

    def radius_m(elevation_deg):
        slope = np.tan(np.radians(elevation_deg))
        return brentq(lambda ground_m: loss_db(environment, ground_m, ground_m * slope) - most_db, 0.1, 1e6)

    best = minimize_scalar(lambda angle: -radius_m(angle), bounds=(15, 85), method="bounded")
    return best.x, -best.fun


@pytest.mark.parametrize(
    ("environment", "published_deg"),
    [("suburban", 20.34), ("urban", 42.44), ("Dense Urban", 54.62), ("high-rise", 75.52)],
)
def test_the_widest_cell_is_at_the_published_elevation(environment, published_deg):
    assert widest_cell(environment, 110)[0] == pytest.approx(published_deg, abs=0.01)


def test_the_loss_overhead_is_friis_s_plus_the_excess_of_a_line_of_sight():
    # Free space over 1 km is 32.45 dB + 20 log10(MHz).
    assert loss_db("suburban", 0.0, 1000.0, carrier_hz=900e6) == pytest.approx(32.45 + 59.08 + 0.1, abs=0.01)
    assert widest_cell("urban", 100)[1] == pytest.approx(707, abs=1)


def test_torch_gives_the_same_gain_and_a_finite_gradient_overhead():
    model = parameters(al_hourani("urban"))
    ground_m = torch.tensor([0.0, 300.0], requires_grad=True)
    gain = path_gain(model, ground_m**2, torch.tensor([80.0]))
    gain.log().sum().backward()
    np.testing.assert_allclose(
        gain.detach(), path_gain(model, np.array([0, 9e4]), np.array([80.0])), rtol=1e-4
    )
    assert ground_m.grad.isfinite().all()


def test_the_simulator_s_compiled_gain_is_the_formula_s(start):
    state = start(
        radio__rician_db=200, radio__path_loss={"model": "al_hourani", "environment": "urban"}
    ).state
    ground_m = np.linalg.norm(state.uav_position_m[0, :, None, :2] - state.device_position_m[0], axis=-1)
    expected_db = loss_db("urban", ground_m, state.uav_position_m[0, :, 2:])
    np.testing.assert_allclose(-10 * np.log10(state.gain[0]), expected_db, atol=1e-4)


def test_the_model_serves_simulator_planner_and_ceiling():
    """Free space loses 152.45 dB over 1 km at 1 THz."""
    scenario = al_hourani("suburban", carrier_hz=1e12).updated({"slots": 2, "uavs.altitude_m": [1e3, 2e3]})
    assert 10 * np.log10(best_overhead_gain(parameters(scenario))) == pytest.approx(-152.55, abs=0.01)
    assert evaluate(scenario, "planner", 1).summary()["success_rate"] == ceiling(scenario, 1) == 0
