import numpy as np
import pytest
from scipy.optimize import minimize

from muav_mec.model.scenario import load_scenario
from muav_mec.policy.planner.planner import PlannerPolicy
from muav_mec.study.evaluation import evaluate


def least_lateness(scenario, state, association, alpha):
    """The least worst latency over deadline that any shares give these tasks and splits, by SLSQP.

    With the splits fixed the problem is convex. Variables are logs of shares of each budget.
    """
    (tasks,) = np.nonzero(association >= 0)
    owner, alpha, count = association[tasks], alpha[tasks].astype(float), len(tasks)
    bits, deadline_s = state.bits[0, tasks].astype(float), state.deadline_s[0, tasks].astype(float)
    cycles, member = bits * state.cycles_per_bit[0, tasks], owner == np.arange(scenario.uavs.count)[:, None]
    waited = forwarded = (1 - alpha) * bits
    if scenario.radio.backhaul_sharing == "shared":
        waited = (member @ forwarded)[owner] * (forwarded > 0)

    def rate(share, watts, gain):
        return 6.5e6 * share * np.log2(1 + watts * gain.astype(float) / (6.5e6 * share * 10**-20.4))

    def slack(x):
        uplink, local, remote, backhaul = np.split(np.exp(x[1:]), [count, 2 * count, 3 * count])
        sent_s = bits / rate(uplink, 0.1, state.gain[0, owner, tasks])
        local_s = alpha * cycles / (5e9 * local)
        remote_s = waited / rate(backhaul, 1, state.backhaul_gain[0])[owner] + (1 - alpha) * cycles / (
            20e9 * remote
        )
        budgets = [1 - uplink.sum(), 1 - remote.sum(), 1 - backhaul.sum(), *(1 - member @ local)]
        return np.r_[x[0] - (sent_s + local_s) / deadline_s, x[0] - (sent_s + remote_s) / deadline_s, budgets]

    first = np.r_[5, np.full(3 * count + len(member), -np.log(count))]
    found = minimize(
        lambda x: x[0],
        first,
        jac=lambda x: np.eye(len(x))[0],
        method="SLSQP",
        options={"maxiter": 500, "ftol": 1e-7},
        bounds=[(0, 50)] + [(-14, 0)] * (len(first) - 1),
        constraints={"type": "ineq", "fun": slack},
    )
    assert slack(found.x).min() > -1e-4
    return found.x[0]


@pytest.mark.parametrize(("name", "tolerance"), [("congested", 0.005), ("disaster", 0.03)])
def test_a_convex_solver_finds_no_better_shares(start, name, tolerance):
    """Where the solver finishes the planner's tasks in a share of their deadlines, the planner nearly can."""
    small = {"devices__count": 10, "uavs__count": 2, "tasks__bits": [60e3, 180e3]}
    for seed in range(4):
        simulator = start(name, seed=seed, **small, uavs__start_m=[[300, 500, 90], [700, 500, 90]])
        scenario, planner = simulator.scenario, PlannerPolicy(simulator.scenario)
        for _ in range(15):
            state = simulator.state
            outcome = simulator.step(planner.act(state))
        served = outcome.action.association >= 0
        assert 0 < served.sum() < 10
        assert (outcome.success == served).all()

        best = least_lateness(scenario, state, outcome.action.association[0], outcome.action.alpha[0])
        assert best <= 1.001
        tight = state._replace(deadline_s=state.deadline_s * np.float32(best + tolerance))
        assert (planner.act(tight).association >= 0).sum() >= served.sum()


def test_the_planner_sends_one_uav_to_each_cluster(start):
    simulator = start(
        "disaster",
        uavs__count=2,
        uavs__max_devices=40,
        uavs__start_m=[[480, 100, 60], [490, 90, 60]],
        slot_s=0.5,
    )
    clusters_m = np.float32([[200, 500], [800, 500]])
    simulator.state = simulator.state._replace(device_position_m=clusters_m.repeat(20, 0)[None])
    planner = PlannerPolicy(simulator.scenario)
    for _ in range(70):
        simulator.step(planner.act(simulator.state))
    east_m, north_m, _ = simulator.state.uav_position_m[0].T
    # Drawn a little towards the server between them, for the backhaul's sake.
    assert 200 < east_m.min() < 300
    assert 700 < east_m.max() < 800
    np.testing.assert_allclose(north_m, 500, atol=10)


def test_an_episode_s_result_does_not_depend_on_its_batch():
    scenario = load_scenario("congested").updated({"slots": 12})
    alone, together = (evaluate(scenario, "planner", count).per_episode for count in (1, 3))
    assert alone["success_rate"][0] == pytest.approx(together["success_rate"][0], abs=0.005)


def test_the_planner_serves_congested_well():
    summary = evaluate(
        load_scenario("congested").updated({"slots": 100, "slot_s": 0.2}), "planner", 16, 77
    ).summary()
    assert summary["success_rate"] >= 0.84
    assert summary["jain"] >= 0.995
