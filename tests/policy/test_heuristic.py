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
