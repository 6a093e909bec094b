"""The command, from a file to its report."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import muav_mec
from muav_mec.folder_lock import locked_folder
from muav_mec.model.scenario import load_scenario
from muav_mec.study.evaluation import evaluate
from muav_mec.study.runs.grid import make_grid
from muav_mec.study.runs.store import open_store
from muav_mec.study.runs.study_file import find_study

ROOT = Path(__file__).parents[3]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(muav_mec.__file__).parents[1])}
COMMAND = [sys.executable, "-m", "muav_mec.cli.main", "study"]
COMMON = """
scenarios: [congested]
set: {slots: 10}
budget: {env_steps: 130}
settings: {episodes: 4, episode_steps: 5, round_steps: 5, batch: 8}
evaluation: {episodes: 3, seed: 5}
"""
FAULTY = """
import os
from muav_mec.learning.algorithms.td3 import Td3
class Raises(Td3):
    def update(self, *_): raise ArithmeticError("the loss is <nan>")
class Dies(Td3):
    def update(self, *_): os.kill(os.getpid(), 9)
"""


def write_study(folder, text):
    folder.mkdir(exist_ok=True)
    shutil.copy(ROOT / "examples/own_algorithm/ddpg.py", folder)
    (folder / "faulty.py").write_text(FAULTY)
    (folder / "study.yaml").write_text(COMMON + text)
    return folder / "study.yaml"


def read_rows(path):
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream))


def is_free(folder):
    try:
        with locked_folder(folder, "run"):
            return True
    except ValueError:
        return False


def test_a_killed_study_goes_on_and_failed_runs_cost_no_others(tmp_path):
    path = write_study(
        tmp_path / "in",
        """
title: <script>alert(1)</script>
seeds: [1, 2]
learners: [{name: "=DDPG($a_$)", algorithm: "ddpg.py:Ddpg"}, "faulty.py:Raises", "faulty.py:Dies"]
references: [nearest, ceiling]
sweeps: [{key: uavs.count, values: [2, 3], only: [nearest]}]
""",
    )
    out, (first, second, *_) = tmp_path / "out", make_grid(path).tasks()
    command, runs = [*COMMAND, path, "--out", out, "--jobs", "1"], out / "runs"
    with subprocess.Popen(command, env=ENVIRONMENT) as process:
        while not (runs / second / "checkpoint.pt").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    while not is_free(runs / second):
        time.sleep(0.02)
    assert not (runs / second / "policy.onnx").exists()  # Its worker ended with the study.
    made_ns = (runs / first / "policy.onnx").stat().st_mtime_ns

    again = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    assert again.returncode == 1
    assert "9 runs in" in again.stderr
    assert "of which 1 are finished" in again.stderr
    assert (runs / first / "policy.onnx").stat().st_mtime_ns == made_ns
    assert "Raises on congested, seed 2: FAILED: ArithmeticError: the loss is <nan>" in again.stderr
    assert "Dies on congested, seed 1: FAILED: its process ended with signal 9" in again.stderr
    assert 'File "faulty.py", line 5' in next(runs.glob("Raises-*.error.txt")).read_text()
    for file in filter(Path.is_file, out.rglob("*")):
        assert not any(str(folder).encode() in file.read_bytes() for folder in (tmp_path, ROOT)), file

    rows, scenario = read_rows(out / "results.csv"), load_scenario("congested", ["slots=10"])
    assert [row["status"] for row in rows] == ["finished"] * 2 + ["failed"] * 4 + ["finished"] * 4
    assert (rows[1]["name"], rows[1]["seed"]) == ("'=DDPG($a_$)", "2")
    assert (rows[1]["env_steps"], rows[1]["steps"]) == ("120", "30")  # Six rounds of 4 x 5 slots fit.
    for row, played, policy in (
        (rows[1], scenario, runs / second / "policy.onnx"),
        (rows[8], scenario.updated({"uavs.count": 2}), "nearest"),
    ):
        assert float(row["success_rate"]) == evaluate(played, policy, 3, 5).summary()["success_rate"]
    curve = [row["steps"] for row in read_rows(out / "curves.csv") if row["seed"] == "2"]
    assert (curve[0], curve[-1]) == ("0", "30")

    for name in ("reward", "success", "fairness", "sweep_uavs_count"):
        assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (out / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    page = (out / "report.html").read_text()
    assert "<script>" not in page
    assert "the loss is &lt;nan&gt;" in page
    assert "Conditions: the paper&#39;s assumptions" in page
    assert "Conditions: the paper's assumptions" in again.stdout
    assert {row["conditions"] for row in rows} == {scenario.conditions()}
    assert page.count("data:image/png") == 4


def test_a_study_on_two_ray_nodes_needs_no_shared_disk(tmp_path):
    pytest.importorskip("ray")
    # Namespaces of its own: no route out, and every Ray process ends with the script.
    apart = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    apart += ["--map-root-user"] * (os.getuid() != 0)
    if not shutil.which("unshare") or subprocess.run([*apart, "true"], check=False).returncode:
        pytest.skip("needs the right to make namespaces")
    desk = tmp_path / "desk"
    path = write_study(
        desk, 'seeds: [1]\nlearners: ["ddpg.py:Ddpg", "faulty.py:Raises"]\nreferences: [m.onnx]'
    )
    shutil.copy(ROOT / "models/congested.onnx", desk / "m.onnx")
    script = Path(__file__).with_name("two_nodes.sh")
    command = [*apart, "bash", script, sys.executable, desk, *COMMAND, path, "--out", desk / "out"]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 1, done.stderr
    assert "Raises on congested, seed 1: FAILED: ArithmeticError" in done.stderr

    rows, scenario = read_rows(desk / "out/results.csv"), load_scenario("congested", ["slots=10"])
    assert [row["status"] for row in rows] == ["finished", "failed", "finished"]
    for row, policy in (
        (rows[0], desk / "out/runs" / rows[0]["run"] / "policy.onnx"),
        (rows[2], "congested"),
    ):
        assert float(row["success_rate"]) == evaluate(scenario, policy, 3, 5).summary()["success_rate"]


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("learners: [sac]", [], "learner sac: settings: algorithm: there is no 'sac'"),
        ("learners: [{algoritm: ppo}]", [], "learners[0].algoritm: unknown key; did you mean 'algorithm'?"),
        ("learners: [ppo, ppo]", [], "'ppo' is given twice; give each learner its own name"),
        ("learners: [{settings: {bach: 3}}]", [], "did you mean 'batch'?"),
        ("learners: [{settings: {steps: 3}}]", [], "a study gives this under budget"),
        ("learners: [{settings: {episodes: 40}}]", [], "env_steps: one round plays 200"),
        ("learners: [{settings: {vary: {uavs.count: [2, 3]}}}]", [], "give a budget other than env_steps"),
        ("learners: ['ddpg.py:DDPG']", [], "has no class 'DDPG'; write ddpg.py:NAME with Ddpg"),
        ("learners: ['absent.py:A']", [], "absent.py: cannot be read"),
        ("learners: [ppo]\nformat: 2", [], "upgrade muav_mec"),
        ("learners: [ppo]\nreferences: [planer]", [], "planer: no such policy"),
        ("learners: [ppo]\nsweeps: [{key: uavs.count, values: [0]}]", [], "uavs.count=0: uavs.count: should"),
        ("learners: [ppo]\nsweeps: [{key: slots, values: [5], only: [td3]}]", [], "'td3' is none of ppo"),
        ("learners: [ppo]\nsweeps: [{key: settings.steps, values: [5]}]", [], "gives this under budget"),
        (
            "learners: [ppo]\nsweeps: [{key: settings.objective.energy, values: [5]}]",
            [],
            "energy: unknown key",
        ),
        ("learners: [ppo]", ["--ray-address", "auto"], "give the head node's HOST:PORT"),
        ("learners: [ppo]", ["--device", "tpu"], "give cpu, cuda or cuda:N"),
    ],
)
def test_bad_input_is_refused_before_any_work(cli, tmp_path, text, words, message):
    status, _, err = cli("study", write_study(tmp_path, text), "--out", tmp_path / "out", *words)
    assert (status, err.count("\n")) == (2, 1)
    assert message in err
    assert not (tmp_path / "out").exists()


def test_a_folder_with_other_files_or_in_use_is_left_alone(cli, tmp_path):
    path = write_study(tmp_path, "learners: [ppo]")
    before = set(tmp_path.iterdir())
    assert "is not empty, and not a study's folder" in cli("study", path, "--out", tmp_path)[2]
    with locked_folder(tmp_path, "study"):
        assert "another study is using this folder" in cli("study", path, "--out", tmp_path)[2]
    assert set(tmp_path.iterdir()) == before


def test_a_run_is_redone_only_if_what_it_depends_on_changes(tmp_path):
    def names(text):
        return set(make_grid(write_study(tmp_path, f"references: []\n{text}")).tasks())

    first = names("learners: [ppo]\nseeds: [1]")
    assert first < names("learners: [td3, {name: Mine, algorithm: ppo}]\nseeds: [2, 1]\ntitle: New")
    assert first == names("learners: [ppo]\nseeds: [1]\nsweeps: [{key: uavs.count, values: [3]}]")
    assert not first & names("learners: [{algorithm: ppo, settings: {clip: 0.11}}]\nseeds: [1]")
    own = names("learners: ['ddpg.py:Ddpg']")
    (tmp_path / "ddpg.py").write_text("class Ddpg: ...")
    assert not own & set(make_grid(tmp_path / "study.yaml").tasks())


def test_a_run_is_redone_when_a_module_that_its_code_imports_changes(tmp_path):
    text = (
        "seeds: [1]\nreferences: ['mine.py:act', nearest]\n"
        "learners: [td3, {name: Mine, settings: {objective: {function: 'mine.py:reward'}}}]"
    )
    path = write_study(tmp_path, text)
    (tmp_path / "mine.py").write_text(
        "import sign\nfrom muav_mec.policy.proposal import Proposal\ndef reward(*given): return given[-1]\n"
        "def act(seen): return Proposal(1, sign.SIGN * seen.devices[..., 3], 0, 0, 0.1, 0, 1, 0)"
    )
    tasks = []
    for sign in (-1, 1):
        (tmp_path / "sign.py").write_text(f"SIGN = {sign}")
        tasks.append({cell.name: cell.tasks[0] for cell in make_grid(path).cells})
    assert {name for name in tasks[0] if tasks[0][name].name != tasks[1][name].name} == {
        "Mine",
        "mine.py:act",
    }
    small, large = (each["mine.py:act"].perform(tmp_path, "cpu").metrics["success_rate"] for each in tasks)
    assert small > large


def test_a_study_with_queues_shows_them_to_its_learners_and_plays_their_baselines(tmp_path):
    (path := tmp_path / "study.yaml").write_text(
        "scenarios: [bursty]\nbudget: {steps: 1}\nlearners: [mu-sac]\nreferences: [lyapunov, local]"
    )
    learner, *references = make_grid(path).cells
    assert learner.tasks[0].job.settings.policy_format == 2
    assert [cell.name for cell in references] == ["lyapunov", "local"]


def test_a_format_1_run_has_the_name_that_release_0_2_0_gave_it(tmp_path):
    (path := tmp_path / "study.yaml").write_text(
        "scenarios: [paper]\nbudget: {steps: 10}\nseeds: [1]\nlearners: [ppo]\n"
        "references: [nearest]\n"
        "sweeps: [{key: decision_delay_s, values: [0.002]}, {key: format, values: [2]}]"
    )
    names = {description: name for name, (_, description) in make_grid(path).tasks().items()}
    assert names["ppo on paper, seed 1"] == "ppo-set-seed1-60bbb8812cd6"
    assert names["nearest on paper"] == "nearest-fe2acd94e482"
    assert names["nearest on paper with decision_delay_s=0.002"] == "nearest-67a8b02a0f4f"
    assert "nearest on paper with format=2" in names  # It is not taken for a run of format 1.


def test_a_stored_result_keeps_the_keys_of_format_1(tmp_path):
    (task, _), *_ = make_grid(write_study(tmp_path, "learners: [ppo]")).tasks().values()
    stored = {"format": 1, "figures": {"success_rate": 0.5}, "history": []}
    with open_store(tmp_path / "out") as store:
        (path := store.out / "runs" / f"{task.name}.json").write_text(json.dumps(stored))
        assert store.result(task).metrics == {"success_rate": 0.5}
        store.save(task, store.result(task))
    assert json.loads(path.read_text()) == stored


def test_the_shipped_study_gives_every_learner_the_same_play():
    jobs = [task.job for cell in make_grid(find_study("paper")).cells if cell.network for task in cell.tasks]
    assert len({(job.settings.algorithm, job.settings.network) for job in jobs}) == 8
    for job in jobs:
        rounds = job.steps / job.settings.round_steps
        assert rounds * job.settings.episodes * job.settings.episode_steps == 51_200


@pytest.mark.parametrize(
    "study", ["quick", "paper", "flat", "energy", ROOT / "examples/own_algorithm/study.yaml"]
)
def test_the_shipped_studies_are_valid(cli, tmp_path, study):
    status, out, _ = cli("study", study, "--list", "--out", tmp_path)
    assert status == 0
    assert f"mu-sac-{'flat' if study == 'flat' else 'set'}-seed2-" in out


def test_a_sweep_takes_truth_values(tmp_path):
    text = "learners: [ppo]\nreferences: [nearest]\nsweeps: [{key: tasks.divisible, values: [true, false]}]"
    cells = [cell for cell in make_grid(write_study(tmp_path, text)).cells if cell.name == "nearest"]
    assert {cell.case.value: cell.tasks[0].scenario.tasks.divisible for cell in cells[1:]} == {
        "true": True,
        "false": False,
    }


@pytest.mark.parametrize(
    ("key", "value", "devices"),
    [
        ("devices.layout.path", "two.csv", 2),
        ("devices.layout", "{kind: file, path: two.csv}", 2),
        ("devices", "{motion: {kind: file, path: track.csv}}", 1),
        ("radio.path_loss", "{model: 'own_channel.py:log_distance'}", 1),
    ],
)
def test_a_path_among_a_study_s_values_starts_at_its_folder(tmp_path, key, value, devices):
    shutil.copy(ROOT / "examples/own_channel.py", tmp_path)
    (tmp_path / "one.csv").write_text("id,x_m,y_m\na,0,0")
    (tmp_path / "two.csv").write_text("x_m,y_m\n0,0\n90,90")
    (tmp_path / "track.csv").write_text("id,time,x_m,y_m\na,0,0,0\na,9,50,50")
    (tmp_path / "site.yaml").write_text("devices: {layout: {kind: file, path: one.csv}}")
    (path := tmp_path / "study.yaml").write_text(
        "scenarios: [site.yaml]\nbudget: {steps: 1}\nlearners: [ppo]\nreferences: [nearest]\n"
        f"sweeps: [{{key: {key}, values: [{value}]}}]"
    )
    _, plain, _, swept = (cell.tasks[0] for cell in make_grid(path).cells)
    assert swept.scenario.devices.count == devices
    assert swept.scenario != plain.scenario
