import numpy as np
import onnx
import pytest

from muav_mec.errors import InputError
from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.catalog import load_policy
from muav_mec.resources import MODELS_DIR, shipped_models
from muav_mec.study.evaluation import evaluate

UNSEEN = 424242


def score(name, policy, episodes, **values):
    scenario = load_scenario(name).updated({key.replace("__", "."): v for key, v in values.items()})
    summary = evaluate(scenario, policy, episodes, UNSEEN).summary()
    assert summary["violations"] == 0
    return summary


@pytest.mark.parametrize(
    ("name", "policy", "success", "tolerance"),
    [
        ("paper", "random", 0.53, 0.02),
        ("paper", "nearest", 0.855, 0.03),
        ("paper", "prior", 1, 0.001),
        ("congested", "random", 0.187, 0.01),
    ],
)
def test_reference_policies_score_what_an_independent_prototype_did(name, policy, success, tolerance):
    assert score(name, policy, 32)["success_rate"] == pytest.approx(success, abs=tolerance)


def test_the_allocation_alone_comes_near_the_optimum_of_congested():
    """With equal priorities the cheapest tasks are admitted, which is efficient and not fair."""
    assert score("congested", "prior", 32)["success_rate"] == pytest.approx(0.83, abs=0.015)


@pytest.mark.parametrize(
    ("name", "episodes", "success", "jain", "worst"),
    [
        ("paper", 64, 0.998, 0.999, 0.99),
        ("congested", 64, 0.845, 0.999, 0.81),
        ("disaster", 32, 0.77, 0.995, 0.62),
        ("endurance", 16, 0.94, 0.999, 0.9),
        ("bursty", 2, 0.66, 0.99, 0.5),
        ("convoy", 2, 0.64, 0.99, 0.45),
    ],
)
def test_a_shipped_model_serves_its_scenario(name, episodes, success, jain, worst):
    summary = score(name, name, episodes)
    assert summary["success_rate"] >= success
    assert summary["jain"] >= jain
    assert summary["worst_device"] >= worst


def test_on_endurance_nearest_drains_the_batteries_and_the_model_does_not(start):
    empty = {}
    for name in ("nearest", "endurance"):
        simulator = start("endurance", 8, UNSEEN)
        policy = load_policy(name, simulator.scenario, episode_seeds(0, 8))
        while simulator.state.slot < (250 if name == "nearest" else 490):
            simulator.step(policy.act(simulator.state))
        empty[name] = (simulator.state.device_battery_j == 0).mean()
    assert empty["nearest"] > 0.8
    assert empty["endurance"] < 0.02


@pytest.mark.parametrize("name", shipped_models())
def test_with_inertia_a_shipped_model_settles_without_oscillating(start, name):
    home = "disaster_field" if name == "general" else name
    inertia = {"uavs__acceleration_mps2": 2.5, "uavs__speed_mps": 10}
    simulator = start(home, 8, UNSEEN, slot_s=0.2, slots=750, devices__motion=None, **inertia)
    policy, flown = load_policy(name, simulator.scenario, episode_seeds(0, 8)), []
    while not simulator.done:
        simulator.step(policy.act(simulator.state))
        flown.append(simulator.state.uav_velocity_mps)
    velocity_mps = np.array(flown)
    speed_mps = np.linalg.norm(velocity_mps, axis=-1)
    # An overshoot is flown back within 5 s. A peer that takes over a UAV's devices can turn it back too.
    turned_back = (velocity_mps[25:] * velocity_mps[:-25]).sum(-1).min(0) < -2
    assert turned_back.mean() <= 0.2
    assert speed_mps[:100].max() > 7
    assert np.linalg.norm(velocity_mps[-100:].mean(0), axis=-1).mean() < 0.1
    # The steering of `general` reads the mean measured gain, so it trembles about its place.
    assert speed_mps[-100:].mean() < (0.2 if name == "general" else 0.1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["disaster", "disaster_field"])
@pytest.mark.parametrize("policy", ["random", "nearest", "prior", "heuristic", "planner", "congested"])
@pytest.mark.parametrize(
    "values",
    [
        {"devices__count": 1, "uavs__count": 1},
        {"devices__count": 2, "uavs__count": 7},
        {"uavs__max_devices": 1},
        {"uavs__battery_j": 20},
        {"devices__battery_j": 1e-3},
        {"uavs__speed_mps": 0, "uavs__climb_mps": 0, "uavs__altitude_m": [80, 80]},
        {"area_m": 1e6},
        {"decision_delay_s": 0.03},
        {"tasks__bits": [1, 1], "tasks__cycles_per_bit": [1, 1]},
        {"tasks__bits": [1e8, 1e9]},
        {"server__cpu_hz": 1},
    ],
    ids=str,
)
def test_every_policy_keeps_the_limits_in_odd_scenarios(name, policy, values):
    summary = score(name, policy, 2, slots=14, **values)
    assert np.isfinite([value for value in summary.values() if value is not None]).all()


def _without_metadata(model):
    del model.metadata_props[:]


def _from_the_future(model):
    next(entry for entry in model.metadata_props if entry.key == "muav_mec.format").value = "3"


def _with_nan_weights(model):
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.raw_data = np.full(tuple(tensor.dims), np.nan, np.float32).tobytes()


def _with_other_inputs(model):
    model.graph.input.append(onnx.helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (_without_metadata, "not a muav_mec policy"),
        (_from_the_future, "upgrade muav_mec"),
        (_with_nan_weights, "is not finite"),
        (_with_other_inputs, "does not run as a policy"),
    ],
)
def test_an_onnx_file_that_is_not_our_policy_is_refused(tmp_path, spoil, message):
    model = onnx.load(MODELS_DIR / "paper.onnx")
    spoil(model)
    onnx.save(model, tmp_path / "other.onnx")
    with pytest.raises(InputError, match=f"other.onnx: .*{message}"):
        load_policy(tmp_path / "other.onnx", load_scenario("paper"), episode_seeds(0, 1))


def test_an_onnx_file_for_one_row_at_a_time_serves_a_batch(tmp_path):
    model = onnx.load(MODELS_DIR / "congested.onnx")
    for tensor in model.graph.input:
        tensor.type.tensor_type.shape.dim[0].dim_value = 1
    onnx.save(model, tmp_path / "one.onnx")
    scores = (score("congested", policy, 2, slots=5) for policy in (tmp_path / "one.onnx", "congested"))
    assert next(scores) == pytest.approx(next(scores), rel=1e-3)
