import numpy as np
import pytest

from muav_mec.config.scenario import Scenario
from muav_mec.model.luck import episode_seeds
from muav_mec.model.records import UNSERVED, Action, blank_action
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.catalog import load_policy
from muav_mec.study.ceiling import ceiling
from muav_mec.study.evaluation import evaluate
from muav_mec.study.rollout import Rollout
from muav_mec.study.sizing import size_fleet
from muav_mec.study.trace import Trace

POLICIES = ("heuristic", "lyapunov", "planner", "prior", "nearest", "random", "local", "congested", "general")
# 150 GHz of work for 35 GHz of processors.
OVERLOADED = Scenario(format=1, slots=200).updated(
    {"tasks": {"bits": [200e3, 600e3], "cycles_per_bit": [500, 1000], "deadline_s": [0.2, 0.4]}}
)


def drawn_scenario(seed):
    draw = np.random.default_rng(seed)
    bits, deadline_s = 10 ** draw.uniform(4.8, 6.3), draw.uniform(0.05, 0.6)
    values = {
        "slots": 50,
        "control.coordination": ("lease", "exchange")[seed % 2],
        "devices.count": int(draw.integers(4, 25)),
        "devices.cpu_hz": draw.choice([0, 1e9]),
        "uavs.count": int(draw.integers(1, 5)),
        "uavs.max_devices": int(draw.integers(1, 9)),
        "tasks.bits": [bits / 4, bits],
        "tasks.deadline_s": [deadline_s / 3, deadline_s],
        "tasks.cycles_per_bit": [100, draw.uniform(100, 2000)],
        "tasks.arrival_probability": draw.uniform(0.1, 1),
        "tasks.divisible": bool(seed % 3),
        "radio.backhaul_sharing": "per_task" if seed % 5 == 4 else "shared",
        "radio.backhaul_hz": 10 ** draw.uniform(5.5, 7),
    }
    return Scenario().updated(values)


def wild(state, draw):
    """Claims of any size, on every task."""
    action = blank_action(*state.gain.shape)
    scales = (state.gain.shape[1], 0.2, 6e6, 1.5, 6e9, 2e10, 2, 6e6, 30, 0.01, 4, 12, 0, 1)
    fields = (draw.uniform(0, scale, field.shape) for field, scale in zip(action, scales, strict=True))
    action = Action._make(each.astype(like.dtype) for each, like in zip(fields, action, strict=True))
    return action._replace(local=np.float32(draw.random(state.bits.shape) < 0.2))


def fullest_slot(scenario, name):
    """The highest share in use of any resource, by books that are kept here from the grants alone."""
    seeds, draw, uavs = episode_seeds(0, 1), np.random.default_rng(0), scenario.uavs
    policy = name != "wild" and load_policy(name, scenario, seeds)
    rollout, violations = Rollout(scenario, seeds, leases=policy and policy.uses_leases), 0
    uplink_hz, server_hz = np.zeros((2, 100))
    cpu_hz, tasks, backhaul_hz = np.zeros((3, 100, uavs.count))
    while not rollout.done:
        state = rollout.state
        proposal = policy and policy.decide(state)
        asked = policy.grant(state, proposal) if policy else wild(state, draw)
        outcome = rollout.step(asked, proposal and proposal.bid)
        done, violations = Action._make(field[0] for field in outcome.action), violations + outcome.violations
        for device in np.flatnonzero(done.association != UNSERVED):
            uav, computing = done.association[device], state.slot + np.arange(int(done.cpu_slots[device]))
            uplink_hz[state.slot + np.arange(int(done.uplink_slots[device]))] += done.uplink_hz[device]
            server_hz[computing] += done.server_cpu_hz[device]
            cpu_hz[computing, uav] += done.uav_cpu_hz[device]
            tasks[computing, uav] += 1
            if outcome.success[0, device]:
                assert outcome.latency_s[0, device] < scenario.tasks.deadline_s[1] * 1.0001
        for uav, busy_s in enumerate(outcome.backhaul_busy_s[0]):
            relaying = state.slot + np.arange(int(np.ceil(busy_s / scenario.slot_s - 1e-4)))
            backhaul_hz[relaying, uav] = np.maximum(backhaul_hz[relaying, uav], done.backhaul_hz[uav])
    shares = (
        uplink_hz / scenario.radio.uplink_hz,
        backhaul_hz.sum(1) / scenario.radio.backhaul_hz,
        server_hz / scenario.server.cpu_hz,
        cpu_hz / uavs.cpu_hz,
        tasks / uavs.max_devices,
    )
    return max(share.max() for share in shares), violations


@pytest.mark.parametrize("name", ["wild", *POLICIES])
def test_no_policy_ever_holds_more_than_exists(name):
    fullest, violations = zip(*(fullest_slot(drawn_scenario(seed), name) for seed in range(12)), strict=True)
    assert max(fullest) < 1 + 1e-5
    assert max(fullest) > 0.99 or name == "local"
    assert bool(sum(violations)) == (name == "wild")


@pytest.mark.parametrize("seed", range(12))
def test_the_ceiling_is_above_the_policies_where_tasks_last(seed):
    scenario = drawn_scenario(seed)
    for name in ("heuristic", "planner"):
        assert (evaluate(scenario, name, 2).per_episode["success_rate"] <= ceiling(scenario, 2)).all()


def test_under_overload_the_planner_completes_over_half_of_the_cycles_and_no_more_than_exist(tmp_path):
    trace = Trace(tmp_path / "run.npz", OVERLOADED)
    evaluate(OVERLOADED, "planner", 1, trace=trace)
    trace.save()
    stored = np.load(tmp_path / "run.npz")
    assert 0.5 < (stored["success"] * stored["bits"] * stored["cycles_per_bit"]).sum() / (8 * 35e9) < 1
    assert ceiling(OVERLOADED, 1) < 0.45


def test_sizing_counts_the_cycles_of_tasks_that_last():
    sizing = size_fleet(OVERLOADED, "heuristic", 0.95, most_uavs=15)
    assert (sizing.uavs, sizing.bottleneck.resource) == (None, "cpu")


@pytest.mark.parametrize("coordination", ["lease", "exchange"])
def test_under_light_load_tasks_that_last_all_succeed_and_soon(coordination):
    values = {"tasks.arrival_probability": 0.005, "control.coordination": coordination, "format": 2}
    summary = evaluate(OVERLOADED.updated(values), "heuristic", 8).summary()
    assert summary["success_rate"] > 0.97
    assert summary["latency_p50_s"] < 0.12


def test_a_deadline_just_over_a_slot_starves_no_device():
    def summary(deadline_s):
        scenario = load_scenario("congested_field").updated({"tasks.deadline_s": [deadline_s] * 2})
        return evaluate(scenario, "heuristic", 2).summary()

    within, beyond = summary(0.04), summary(0.045)
    assert beyond["success_rate"] > within["success_rate"] - 0.02
    assert beyond["worst_device"] > 0.8


def test_devices_that_compute_add_to_what_the_fleet_serves_and_whole_tasks_cost_little():
    def rate(policy="heuristic", **values):
        scenario = load_scenario("bursty").updated(values | {"slots": 300})
        return evaluate(scenario, policy, 4).summary()["success_rate"]

    usual = rate()
    assert 0.05 < rate("local") < 0.2
    assert rate(**{"devices.cpu_hz": 0}) < usual - 0.03
    assert usual - 0.1 < rate(**{"tasks.divisible": False}) < usual
