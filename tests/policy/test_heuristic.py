import pytest

from muav_mec.model.scenario import load_scenario
from muav_mec.study.evaluation import evaluate


@pytest.mark.parametrize("name", ["congested", "disaster", "endurance", "congested_field", "disaster_field"])
def test_the_heuristic_is_fair_and_beats_nearest(name):
    ours, nearest = (
        evaluate(load_scenario(name), policy, 4, 5).summary() for policy in ("heuristic", "nearest")
    )
    assert ours["success_rate"] > nearest["success_rate"] + 0.2
    assert ours["jain"] >= 0.98
    assert ours["worst_device"] > 0.65 * ours["success_rate"]
    assert ours["violations"] == 0


@pytest.mark.parametrize(("name", "slots"), [("bursty", 400), ("convoy", 200), ("endurance", 500)])
def test_lyapunov_is_level_with_the_heuristic_and_both_far_ahead_of_nearest(name, slots):
    scenario = load_scenario(name).updated({"slots": slots})
    rule, drift, nearest = (
        evaluate(scenario, policy, 2, 5).summary() for policy in ("heuristic", "lyapunov", "nearest")
    )
    assert drift["success_rate"] == pytest.approx(rule["success_rate"], abs=0.02)
    assert drift["success_rate"] > nearest["success_rate"] + 0.2
    assert drift["violations"] == 0
