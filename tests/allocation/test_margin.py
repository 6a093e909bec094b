import numpy as np
import pytest

from muav_mec.model.parameters import margin_db
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.baselines import PriorPolicy
from muav_mec.study.evaluation import evaluate


@pytest.mark.parametrize(
    ("error_db", "expected_db"), [(0, 0), (0.01, 0.03), (1, 2.15), (2, 3.884), (4, 6.936)]
)
def test_the_margin_is_what_the_manual_says(error_db, expected_db):
    assert margin_db(error_db) == pytest.approx(expected_db, abs=1e-3)


def test_the_allocation_plans_for_gains_that_are_lower_by_the_margin(start):
    """One task that needs 12 ms on the UAV has 18 ms to upload over the whole band."""
    values = {"devices__count": 1, "uavs__count": 1, "server__cpu_hz": 1, "radio__assumed_error_db": 1}
    simulator = start(
        **values, tasks__bits=[6e5] * 2, tasks__cycles_per_bit=[100] * 2, tasks__deadline_s=[0.03] * 2
    )
    least_gain = (2 ** (6e5 / 0.018 / 6.5e6) - 1) * 6.5e6 * 10**-20.4 / 0.1

    def is_served(spare_db):
        state = simulator.state._replace(gain=np.full((1, 1, 1), least_gain * 10 ** (spare_db / 10)))
        return PriorPolicy(simulator.scenario).act(state).association.item() == 0

    assert (is_served(2.1), is_served(2.2)) == (False, True)


@pytest.mark.parametrize("policy", ["heuristic", "planner"])
@pytest.mark.parametrize("coordination", ["lease", "exchange"])
def test_the_margin_for_the_real_error_beats_a_much_smaller_or_larger_one(policy, coordination):
    scenario = load_scenario("congested_field", ["slots=40", f"control.coordination={coordination}"])
    none, suited, excessive = (
        evaluate(scenario.updated({"radio.assumed_error_db": error_db}), policy, 8).summary()["success_rate"]
        for error_db in (0, 1, 6)
    )
    assert suited > max(none + 0.03, excessive + 0.01)


@pytest.mark.parametrize(("coordination", "margin_db"), [("lease", 0), ("exchange", 2.15)])
def test_only_the_exchange_keeps_a_margin_on_the_backhaul(start, coordination, margin_db):
    """One task, which is uploaded at once and needs 10 ms on the server, has 20 ms to be forwarded."""
    values = {"devices__count": 1, "uavs__count": 1, "uavs__cpu_hz": 1, "server__cpu_hz": 6e9}
    values |= {"radio__assumed_error_db": 1, "radio__uplink_hz": 1e11, "control__coordination": coordination}
    simulator = start(
        **values, tasks__bits=[6e5] * 2, tasks__cycles_per_bit=[100] * 2, tasks__deadline_s=[0.03] * 2
    )
    least_gain = (2 ** (6e5 / 0.02 / 6.5e6) - 1) * 6.5e6 * 10**-20.4

    def is_served(spare_db):
        backhaul_gain = np.full((1, 1), least_gain * 10 ** (spare_db / 10))
        state = simulator.state._replace(gain=np.ones((1, 1, 1)), backhaul_gain=backhaul_gain)
        return PriorPolicy(simulator.scenario).act(state).association.item() == 0

    assert (is_served(margin_db - 0.05), is_served(margin_db + 0.05)) == (False, True)
