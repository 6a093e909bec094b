import numpy as np
import pytest

from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.baselines import NearestPolicy
from muav_mec.policy.catalog import load_policy
from muav_mec.study.ceiling import ceiling
from muav_mec.study.evaluation import evaluate
from muav_mec.study.trace import Trace

pytestmark = pytest.mark.filterwarnings("error")


def test_arrivals_leave_the_rest_of_the_luck_alone(start):
    always, sometimes = start(episodes=200).state, start(episodes=200, tasks__arrival_probability=0.3).state
    arrived = sometimes.bits > 0
    assert arrived.mean() == pytest.approx(0.3, abs=0.02)
    assert (sometimes.bits == always.bits * arrived).all()
    assert (sometimes.gain == always.gain).all()


@pytest.mark.parametrize("name", ["random", "nearest", "prior", "heuristic", "planner", "congested"])
@pytest.mark.parametrize("probability", [0.02, 0.3])
def test_no_policy_gives_anything_to_a_device_with_no_task(start, name, probability):
    simulator = start("disaster", 4, tasks__arrival_probability=probability, uavs__max_devices=2)
    policy, served = load_policy(name, simulator.scenario, episode_seeds(0, 4)), 0
    for _ in range(4):
        idle, action = simulator.state.bits == 0, policy.act(simulator.state)
        assert (action.association[idle] == -1).all()
        assert not (action.uplink_hz + action.uav_cpu_hz + action.server_cpu_hz)[idle].any()
        assert not simulator.step(action).violations.any()
        served += (action.association >= 0).sum()
    assert served > 4


def test_a_device_with_no_task_neither_succeeds_nor_pays_whatever_is_asked(start):
    action = NearestPolicy(start().scenario).act(start().state)
    simulator = start(tasks__arrival_probability=0.5)
    idle, outcome = simulator.state.bits == 0, simulator.step(action)
    assert (action.association[idle] >= 0).any()
    assert not outcome.success[idle].any()
    assert not outcome.device_energy_j[idle].any()
    assert np.isinf(outcome.latency_s[idle]).all()


@pytest.mark.parametrize("probability", [0.005, 0.4])
def test_rates_count_the_tasks_that_arrived(tmp_path, probability):
    scenario = load_scenario("paper").updated({"slots": 10, "tasks.arrival_probability": probability})
    trace = Trace(tmp_path / "run.npz", scenario, 12)
    summary = evaluate(scenario, "random", 12, trace=trace).summary()
    trace.save()
    stored = np.load(tmp_path / "run.npz")
    figures = []
    for tasks, successes in zip((stored["bits"] > 0).sum(1), stored["success"].sum(1), strict=True):
        if tasks.any():
            rates = successes[tasks > 0] / tasks[tasks > 0]
            jain = rates.mean() ** 2 / (rates**2).mean() if rates.any() else 1 / len(rates)
            figures.append((successes.sum() / tasks.sum(), jain, rates.min()))
    assert (len(figures) < 12) == (probability < 0.01)
    got = [summary[name] for name in ("success_rate", "jain", "worst_device")]
    np.testing.assert_allclose(got, np.mean(figures, axis=0), rtol=1e-6)


def test_the_ceiling_counts_only_tasks_and_stays_just_above_the_planner():
    values = {"slots": 15, "devices.count": 80, "tasks.arrival_probability": 0.25}
    scenario = load_scenario("congested").updated(values)
    gap = ceiling(scenario, 4) - evaluate(scenario, "planner", 4).per_episode["success_rate"]
    assert ((gap >= 0) & (gap < 0.12)).all()
