"""Policy format 2: queues, and devices that move and compute."""

import numpy as np
import pytest

from muav_mec.learning.job import make_job
from muav_mec.learning.randomisation import compress
from muav_mec.learning.runner import train
from muav_mec.model.luck import episode_seeds
from muav_mec.model.records import UAV_CPU
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.catalog import load_policy
from muav_mec.policy.function_policy import FunctionPolicy
from muav_mec.policy.observation import COLUMNS, observe
from muav_mec.policy.proposal import Proposal
from muav_mec.study.evaluation import evaluate
from muav_mec.study.rollout import Rollout

MOVING = ("devices.motion={kind: waypoint, speed_mps: [4, 10]}", "slots=60", "devices.count=12")


def test_a_policy_sees_what_is_free_and_format_2_only_appends():
    scenario, seeds = load_scenario("bursty", MOVING), episode_seeds(0, 1)
    rollout, policy = Rollout(scenario, seeds, leases=True), load_policy("heuristic", scenario, seeds)
    while not rollout.state.held[..., UAV_CPU].any():
        proposal = policy.decide(rollout.state)
        rollout.step(policy.grant(rollout.state, proposal), proposal.bid)
    state = rollout.state
    old, new = observe(scenario, state), observe(scenario, state, format=2)
    for before, after in zip(old, new, strict=True):
        np.testing.assert_array_equal(before, after[..., : before.shape[-1]])
    devices = dict(zip(COLUMNS[2][0], np.moveaxis(new.devices, -1, 0), strict=True))
    own = dict(zip(COLUMNS[2][1], new.own.T, strict=True))
    np.testing.assert_allclose(own["uav_cpu_hz"], 5e9 - state.held[0, :, UAV_CPU], atol=1e3)
    np.testing.assert_array_equal(devices["leased"], state.lease_holder == np.arange(3)[:, None])
    speed_mps = np.hypot(devices["vx_mps"], devices["vy_mps"])
    assert 3.99 < np.median(speed_mps) < 10.01


def test_a_function_of_format_2_can_leave_tasks_to_their_devices():
    def on_devices(seen):
        return Proposal(0, 0, 0, 0, 0, 0, 0, 0, local=seen.devices[..., COLUMNS[2][0].index("cpu_hz")])

    on_devices.format, scenario = 2, load_scenario("bursty", ["slots=100"])
    ours = evaluate(scenario, lambda each, _: FunctionPolicy(each, on_devices), 2).summary()
    assert ours == evaluate(scenario, "local", 2).summary()
    assert ours["success_rate"] > 0


def test_compressed_episodes_keep_their_queues():
    scenario = compress(load_scenario("bursty"), 50)
    assert scenario.slot_s == pytest.approx(1.2)
    assert scenario.tasks_last


@pytest.mark.parametrize(("algorithm", "network"), [("mu-sac", "set"), ("ppo", "set"), ("td3", "flat")])
def test_a_learner_trains_with_queues_and_exports_format_2(tmp_path, algorithm, network):
    (settings := tmp_path / "settings.yaml").write_text("episodes: 4\nround_steps: 5\nvalidations: 1")
    options = {"algorithm": algorithm, "network": network, "overrides": MOVING}
    job = make_job("bursty", settings=settings, steps=10, **options)
    path = train(job, tmp_path / "run")
    assert load_policy(path, job.scenario, episode_seeds(0, 1)).format == 2
    assert evaluate(job.scenario, path, 2).summary()["violations"] == 0
