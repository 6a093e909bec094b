"""Training one policy on many scenarios."""

from collections import Counter

import numpy as np
import pytest

from muav_mec.errors import InputError
from muav_mec.learning.job import make_job
from muav_mec.learning.randomisation import from_mix, steps_within
from muav_mec.learning.runner import train
from muav_mec.learning.settings import settings_from
from muav_mec.learning.storage.checkpoint import load_checkpoint
from muav_mec.learning.torch_policy import TorchPolicy
from muav_mec.learning.validation import validation_cases
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.features import FEATURES
from muav_mec.study.evaluation import evaluate

OWN, DISASTER = load_scenario("paper"), load_scenario("disaster")
MIXED = settings_from({"mix": {"random": 0.5, "disaster": 0.2}}, "test")


def test_a_mix_gives_each_its_share_and_the_run_s_own_scenario_the_rest():
    generator = np.random.default_rng(0)
    drawn = Counter(from_mix(OWN, MIXED, generator) for _ in range(400))
    assert [drawn[OWN], drawn[DISASTER], len(drawn) - 2] == pytest.approx([120, 80, 200], abs=25)


def test_a_mix_is_validated_on_the_same_sample_of_it_every_time():
    cases = validation_cases(OWN, MIXED)
    assert cases == validation_cases(OWN, MIXED)
    assert {OWN, DISASTER} < {scenario for scenario, _ in cases}


def test_a_budget_of_slots_is_refused_for_a_mix():
    with pytest.raises(InputError, match="give a budget other than env_steps"):
        steps_within(10**6, OWN, MIXED)


def test_a_run_on_a_mix_with_extended_features_exports_what_it_trained(tmp_path, write_yaml):
    quick = {"steps": 8, "round_steps": 2, "episodes": 2, "episode_steps": 5, "batch": 4, "validations": 1}
    settings = write_yaml("mix.yaml", quick | {"mix": {"random": 0.8}, "features": "extended"})
    policy = train(make_job("congested_field", settings=settings), tmp_path / "run")
    actor, scenario = load_checkpoint(tmp_path / "run").best_actor(), load_scenario("congested", ["slots=20"])
    exported, eager = (
        evaluate(scenario, source, 2).summary()["success_rate"]
        for source in (policy, lambda *_: TorchPolicy(scenario, actor))
    )
    assert actor.feature_count > len(FEATURES)
    assert exported == pytest.approx(eager, abs=0.003)
