import numpy as np
import pytest
import torch
from scipy.optimize import brentq, minimize_scalar

from muav_mec.config.channel import PathLoss
from muav_mec.model.channel import best_overhead_gain, path_gain
from muav_mec.model.path_loss import MODELS
from muav_mec.model.scenario import load_scenario
from muav_mec.study.evaluation import evaluate


def loss_db(environment, ground_m, altitude_m, **keys):
    model = PathLoss(model="al_hourani", environment=environment, **keys)
    return -10 * np.log10(path_gain(model, np.array([ground_m**2]), np.array([altitude_m]))[0])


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
    model = PathLoss(model="al_hourani", environment="urban")
    ground_m = torch.tensor([0.0, 300.0], requires_grad=True)
    gain = path_gain(model, ground_m**2, torch.tensor([80.0]))
    gain.log().sum().backward()
    np.testing.assert_allclose(
        gain.detach(), path_gain(model, np.array([0, 9e4]), np.array([80.0])), rtol=1e-4
    )
    assert ground_m.grad.isfinite().all()


def test_one_function_adds_a_model_for_simulator_planner_and_ceiling(monkeypatch):
    monkeypatch.setitem(MODELS, "wall", lambda keys, ground2_m2, z_m: 1e-20 / (ground2_m2 + z_m**2))
    scenario = load_scenario("paper", ["radio.path_loss.model=wall", "slots=2"])
    assert best_overhead_gain(scenario) == pytest.approx(1e-20 / 50**2, abs=0)
    assert evaluate(scenario, "planner", 1).summary()["success_rate"] == 0
