"""What the manual of release 0.2.0 showed, and what that release computed. Later releases keep both."""

import json
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.catalog import load_policy
from muav_mec.study.evaluation import evaluate

ROOT = Path(__file__).parents[1]
RELEASED = json.loads((ROOT / "tests" / "data" / "release_0_2_0.json").read_text())
NAMES = """
    envs.parallel:FleetParallelEnv learning.decision:decide learning.learner:Learner learning.learner:follow
    learning.learner:Learner.finish learning.learner:Learner.descend learning.learner:Learner.update
    model.luck:episode_seeds model.records:State model.records:Action model.records:Outcome
    model.scenario:load_scenario model.simulator:Simulator model.slot:play_slot policy.catalog:load_policy
    policy.features:FEATURES policy.features:featurise policy.features:to_vector policy.mappings:to_proposal
    policy.function_policy:FunctionPolicy policy.observation:DEVICE_COLUMNS policy.observation:OWN_COLUMNS
    policy.observation:Observation policy.onnx_policy:policy_metadata policy.proposal:Proposal
    study.evaluation:evaluate
"""
NETWORK = "fleet keystore open discovery"
WATCHING = "json trace rviz markers params-file"
OPTIONS = {
    "sim": f"scenario set seed policy lockstep slots uavs record {WATCHING}",
    "evaluate": "scenario set seed policy episodes ceiling json trace",
    "train": "scenario set seed out algorithm network settings steps seconds clock resume device",
    "export": "out",
    "study": "out jobs ray-address device list",
    "scenario": "scenario set json",
    "size": "scenario set seed target policy max-uavs episodes every-size json",
    "plot": "out episode json",
    "check": "fleet id",
    "uav": f"{NETWORK} id log seed",
    "ground": f"{NETWORK} source slots seed {WATCHING}",
    "operate": f"{NETWORK} id wait",
    "permissions": "fleet",
}


@pytest.mark.parametrize("name", NAMES.split())
def test_a_documented_name_is_defined_where_the_manual_says(name):
    module = f"muav_mec.{name.partition(':')[0]}"
    assert getattr(pkgutil.resolve_name(f"muav_mec.{name}"), "__module__", module) == module


@pytest.mark.parametrize("command", OPTIONS)
def test_a_command_keeps_its_options(cli, command):
    status, out, _ = cli(command, "--help")
    assert status == 0
    assert set(OPTIONS[command].split()) <= set(re.findall(r"--([\w-]+)", out))


def test_the_manuals_python_loop_runs(capsys):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "model.md").read_text(), re.S)
    exec(code, {})
    assert float(capsys.readouterr().out) == pytest.approx(0.92, abs=0.02)


def test_a_seed_gives_the_places_tasks_and_fading_that_it_gave():
    values = {"devices.count": 3, "uavs.count": 2, "tasks.arrival_probability": 0.7}
    scenario, seeds = load_scenario("disaster").updated(values), episode_seeds(11, 2)
    simulator, hovering = Simulator(scenario, seeds), load_policy("prior", scenario, seeds)
    for _ in range(40):
        simulator.step(hovering.act(simulator.state))
    for name, expected in RELEASED["slot_40"].items():
        np.testing.assert_allclose(getattr(simulator.state, name)[1], expected, rtol=1e-5, err_msg=name)


@pytest.mark.parametrize("name", RELEASED["scores"])
def test_a_shipped_model_scores_what_it_scored(name):
    summary = evaluate(load_scenario(name), name, 8, 11).summary()
    assert {key: summary[key] for key in RELEASED["scores"][name]} == pytest.approx(
        RELEASED["scores"][name], abs=0.002
    )
