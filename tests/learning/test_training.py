import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import onnx
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import muav_mec
from muav_mec.errors import ExportError, InputError
from muav_mec.learning import export
from muav_mec.learning.job import make_job
from muav_mec.learning.runner import train
from muav_mec.learning.settings import RECIPE_DIR
from muav_mec.learning.storage.checkpoint import load_checkpoint
from muav_mec.learning.trainer import Trainer, fresh_checkpoint
from muav_mec.model.scenario import load_scenario
from muav_mec.resources import MODELS_DIR
from muav_mec.study.evaluation import evaluate

QUICK = """
steps: 150
round_steps: 25
episodes: 16
episode_steps: 10
replay_rounds: 2
vary: {uavs.count: [3, 5]}
"""


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    path = tmp_path_factory.mktemp("settings") / "quick.yaml"
    path.write_text(QUICK)
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory, settings):
    out = tmp_path_factory.mktemp("training") / "a run"
    train(make_job("disaster", 3, settings=settings), out)
    return out


def test_training_learns_from_scratch_and_leaves_its_files(run):
    history = load_checkpoint(run).history
    assert history[0]["steps"] == 0
    assert history[0]["success_rate"] < 0.3
    scenario = load_scenario("disaster").updated({"slots": 150, "slot_s": 0.4})
    assert evaluate(scenario, run / "policy.onnx", 8).summary()["success_rate"] > 0.7

    assert {path.name for path in run.iterdir()} == {
        "policy.onnx",
        "checkpoint.pt",
        "learning_curve.png",
        "tensorboard",
    }
    assert (run / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    logs = EventAccumulator(str(run / "tensorboard")).Reload()
    logged = [event.value for event in logs.Scalars("validation/success_rate")]
    assert logged == pytest.approx([entry["success_rate"] for entry in history])
    assert len({event.value for event in logs.Scalars("temperature/priority")}) > 1


def test_the_best_policy_is_the_one_kept(run):
    checkpoint = load_checkpoint(run)
    assert checkpoint.best_score == max(entry["success_rate"] * entry["jain"] for entry in checkpoint.history)
    best = dict(checkpoint.best)
    checkpoint.learner = fresh_checkpoint(checkpoint.job).learner
    Trainer(checkpoint, torch.device("cpu"), lambda: None).validate()
    assert all(checkpoint.best[name] is tensor for name, tensor in best.items())


def test_a_run_killed_and_resumed_ends_with_the_weights_of_one_never_stopped(run, settings, tmp_path, cli):
    words = ["train", "--scenario", "disaster", "--seed", "3", "--settings", settings, "--out", tmp_path]
    environment = os.environ | {"PYTHONPATH": str(Path(muav_mec.__file__).parents[1])}
    with subprocess.Popen([sys.executable, "-m", "muav_mec.cli.main", *words], env=environment) as process:
        while not ((tmp_path / "checkpoint.pt").exists() and load_checkpoint(tmp_path).rounds >= 3):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGSTOP)
        busy = cli("train", "--resume", "--out", tmp_path)
        process.kill()
    assert busy[0] == 2
    assert "another training run is using this folder" in busy[2]
    assert load_checkpoint(tmp_path).steps < 150

    status, out, _ = cli("train", "--resume", "--out", tmp_path)
    assert (status, out) == (0, f"{tmp_path / 'policy.onnx'}\n")
    torch.testing.assert_close(
        load_checkpoint(tmp_path).learner, load_checkpoint(run).learner, rtol=0, atol=0
    )
    assert (tmp_path / "policy.onnx").read_bytes() == (run / "policy.onnx").read_bytes()


def test_a_run_on_a_users_scenario_ends_beside_the_heuristic_under_field_conditions(
    cli, tmp_path, write_yaml
):
    scenario = write_yaml("mine.yaml", {"slots": 20})
    status, out, err = cli("train", "--scenario", scenario, "--steps", 2, "--out", tmp_path / "run")
    assert (status, out) == (0, f"{tmp_path / 'run' / 'policy.onnx'}\n")
    words = ("--scenario", scenario, "--episodes", 8, "--policy", "heuristic", out.strip(), "--json")
    printed = [row.split()[:2] for row in err.splitlines()]
    for name, metrics in json.loads(cli("evaluate", *words)[1])["policies"].items():
        assert [Path(name).name, f"{metrics['success_rate']:.4f}"] in printed
    assert "Conditions: field: leases" in err


def test_a_run_asked_to_stop_leaves_a_checkpoint_and_no_policy(tmp_path):
    assert train(make_job(), tmp_path, should_stop=lambda: True) is None
    assert load_checkpoint(tmp_path).steps == 0
    assert not (tmp_path / "policy.onnx").exists()


def test_the_budget_spent_first_ends_a_run():
    assert make_job(seconds=10).progress(steps=10**6, seconds=5) == 0.5
    assert make_job(steps=100, seconds=10).progress(steps=100, seconds=1) == 1


@pytest.mark.parametrize(
    ("words", "message"), [([], "is not empty"), (["--resume", "--seed", 4], "differs in its")]
)
def test_an_existing_run_is_never_overwritten(run, cli, words, message):
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    status, _, err = cli("train", "--out", run, *words)
    assert status == 2
    assert message in err
    assert before == {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("content", "words", "message"),
    [
        ("stesp: 5", [], "did you mean 'steps'?"),
        ("vary: {uavs.cuont: [2, 3]}", [], "did you mean 'count'?"),
        ("vary: {uavs.count: [0, 3]}", [], "uavs.count: should be greater"),
        ("vary: {uavs.count: [5, 3]}", [], "backwards"),
        ("{}", ["--seconds", "nan"], "seconds: should be a finite number"),
        ("{}", ["--device", "cuda:99"], "CUDA devices here; use cpu"),
        ("{}", ["--network", "deep"], "there is no 'deep'; give set, flat or FILE.py:Class"),
        ("{}", ["--clock", "sun"], "clock: should be 'wall' or 'cpu'"),
        ("{}", ["--resume"], "no such checkpoint"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(cli, tmp_path, content, words, message):
    (tmp_path / "s.yaml").write_text(content)
    status, _, err = cli("train", "--settings", tmp_path / "s.yaml", "--out", tmp_path / "run", *words)
    assert (status, err.count("\n")) == (2, 1)
    assert message in err
    assert not (tmp_path / "run").exists()


class Intruder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_a_checkpoint_runs_no_code(tmp_path):
    torch.save({"format": 1, "job": Intruder(tmp_path / "ran")}, tmp_path / "checkpoint.pt")
    with pytest.raises(InputError, match="not a checkpoint"):
        load_checkpoint(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_damaged_checkpoint_is_refused(run, tmp_path, cli):
    (tmp_path / "cut.pt").write_bytes((run / "checkpoint.pt").read_bytes()[:5000])
    status, _, err = cli("export", tmp_path / "cut.pt", "--out", tmp_path / "p.onnx")
    assert (status, err.count("\n")) == (2, 1)
    assert "cut.pt: corrupt" in err


def test_the_policy_says_how_it_was_made_and_holds_no_paths(run):
    metadata = {entry.key: entry.value for entry in onnx.load(run / "policy.onnx").metadata_props}
    assert (
        metadata["muav_mec.command"]
        == "muav-mec train --scenario disaster --seed 3 --settings quick.yaml --out DIR"
    )
    assert (metadata["muav_mec.format"], metadata["muav_mec.seed"]) == ("1", "3")
    assert json.loads(metadata["muav_mec.scenario"])["devices"]["count"] == 40
    assert set(json.loads(metadata["muav_mec.contract"])["inputs"]) == {"devices", "fleet", "own"}
    assert b".py" not in (run / "policy.onnx").read_bytes()


def test_a_policy_trained_at_the_limit_on_devices_exports(run, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "to_onnx", lambda *_: onnx.load(run / "policy.onnx"))  # Saves the tracing.
    checkpoint = load_checkpoint(run)
    largest = checkpoint.job.scenario.updated({"devices.count": 5000, "slots": 2})
    checkpoint.job = checkpoint.job.model_copy(update={"scenario": largest})
    assert export.export_policy(checkpoint, tmp_path / "policy.onnx") <= export.TOLERANCE


def test_export_fails_and_keeps_the_old_file_if_the_graph_disagrees_with_torch(run, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "to_onnx", lambda *_: onnx.load(MODELS_DIR / "paper.onnx"))
    old = Path(shutil.copy(run / "policy.onnx", tmp_path))
    with pytest.raises(ExportError, match="differ by"):
        export.export_policy(load_checkpoint(run), old)
    assert old.read_bytes() == (run / "policy.onnx").read_bytes()


@pytest.mark.parametrize("path", sorted(MODELS_DIR.glob("*.onnx")), ids=lambda path: path.stem)
def test_a_shipped_model_was_made_by_the_shipped_recipe(path):
    metadata = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
    if path.stem == "general":
        job = make_job("congested_field", settings=RECIPE_DIR / "general.yaml")
    else:
        job = make_job(path.stem)
    assert metadata["muav_mec.command"] == job.command
    assert job.settings == type(job.settings).model_validate_json(metadata["muav_mec.settings"])
    assert job.scenario == type(job.scenario).model_validate_json(metadata["muav_mec.scenario"])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_training_learns_on_cuda(settings, tmp_path):
    train(make_job("disaster", 3, settings=settings), tmp_path, device="cuda")
    assert load_checkpoint(tmp_path).history[-1]["success_rate"] > 0.7


def test_resuming_reads_the_checkpoint_once(run, tmp_path, cli, monkeypatch):
    shutil.copy(run / "checkpoint.pt", tmp_path)
    reads, load = [], torch.load
    monkeypatch.setattr(torch, "load", lambda path, **options: reads.append(path) or load(path, **options))
    monkeypatch.setattr(export, "to_onnx", lambda *_: onnx.load(run / "policy.onnx"))
    assert cli("train", "--resume", "--out", tmp_path)[0] == 0
    assert reads == [tmp_path / "checkpoint.pt"]


@pytest.mark.parametrize("content", [b"my notes", onnx.ModelProto(producer_name="mine").SerializeToString()])
def test_export_replaces_a_policy_but_no_other_file(run, tmp_path, cli, content):
    (tmp_path / "mine.onnx").write_bytes(content)
    status, _, err = cli("export", run, "--out", tmp_path / "mine.onnx")
    assert (status, (tmp_path / "mine.onnx").read_bytes()) == (2, content)
    assert "exists, and is not a muav_mec policy" in err
    export.check_replaceable(run / "policy.onnx")


def test_a_run_with_a_users_algorithm_resumes_only_when_given_its_code(tmp_path, cli):
    algorithm = f"{Path(__file__).parents[2]}/examples/own_algorithm/ddpg.py:Ddpg"
    job = make_job(algorithm=algorithm)
    train(job, tmp_path, should_stop=lambda: True)
    assert job.command == "muav-mec train --scenario paper --algorithm ddpg.py:Ddpg --seed 0 --out DIR"
    assert b"class Ddpg" not in (tmp_path / "checkpoint.pt").read_bytes()
    status, _, err = cli("train", "--resume", "--out", tmp_path)
    assert status == 2
    assert "a checkpoint holds no code" in err
    assert train(job, tmp_path, resume=True, should_stop=lambda: True) is None
