"""Files that release 0.1.0 wrote. They are never regenerated: every later release must open them."""

from pathlib import Path

import pytest
import torch

from muav_mec.learning.storage.checkpoint import load_checkpoint
from muav_mec.learning.torch_policy import TorchPolicy
from muav_mec.learning.trainer import Trainer
from muav_mec.study.evaluation import evaluate

STORED = Path(__file__).parents[1] / "data" / "format_1"


def test_a_stored_checkpoint_trains_on():
    checkpoint = load_checkpoint(STORED)
    assert (checkpoint.steps, checkpoint.rounds, checkpoint.job.seed) == (60, 2, 7)
    checkpoint.job = checkpoint.job.model_copy(update={"steps": 62})
    Trainer(checkpoint, torch.device("cpu"), lambda: None).run_round()
    assert checkpoint.steps == 62


def test_a_stored_policy_and_its_checkpoint_score_no_less_than_they_did():
    checkpoint = load_checkpoint(STORED)
    scenario = checkpoint.job.scenario.updated({"slots": 20})
    exported, eager = (
        evaluate(scenario, policy, 4).summary()["success_rate"]
        for policy in (STORED / "policy.onnx", lambda *_: TorchPolicy(scenario, checkpoint.best_actor()))
    )
    assert exported == pytest.approx(eager, abs=0.001)
    # It scored 0.8175 while a task that did not fit still blocked those of lower priority.
    assert 0.8175 <= exported <= 0.83
