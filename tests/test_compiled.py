"""The cache of compiled code. Each test runs a copy of `compiled.py` with one small kernel, in a process."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import event

import muav_mec
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.baselines import NearestPolicy
from muav_mec.study.evaluation import evaluate

FORMULA = """
from muav_mec.compiled import jit

@jit
def formula(x):
    return {} * x
"""
KERNEL = """
from typing import Annotated
import numpy as np
from muav_mec.compiled import kernel
from muav_mec.formula import formula

@kernel(nanoseconds=0)
def apply(episode: int, values: Annotated[np.ndarray, np.float64, 1]) -> None:
    values[episode] = formula(values[episode])

values = np.ones(2)
apply(values.shape, values)
print(values.sum())
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "installed" / "muav_mec"
    folder.mkdir(parents=True)
    for name in ("__init__.py", "compiled.py", "errors.py"):
        shutil.copy(Path(muav_mec.__file__).with_name(name), folder)
    (folder / "formula.py").write_text(FORMULA.format(2))
    (folder / "example.py").write_text(KERNEL)
    return folder


def run(package, cache):
    environment = os.environ | {"PYTHONPATH": str(package.parent), "MUAV_MEC_CACHE": str(cache)}
    command = [sys.executable, "-B", "-c", "import muav_mec.example"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_a_read_only_package_compiles_once_and_again_when_a_called_file_changes(package, tmp_path):
    files, cache = set(package.rglob("*")), tmp_path / "cache"
    package.chmod(0o555)
    cold, written = run(package, cache), {path: path.stat().st_mtime_ns for path in cache.rglob("*.nb?")}
    warm = run(package, cache)
    assert (cold.stdout, warm.stdout) == ("4.0\n", "4.0\n")
    assert (cold.stderr, warm.stderr) == (f"muav_mec: compiling into {cache} (first use only)\n", "")
    assert written and written == {path: path.stat().st_mtime_ns for path in cache.rglob("*.nb?")}
    assert set(package.rglob("*")) == files  # Also for root, whom the mode does not stop.

    (package / "formula.py").write_text(FORMULA.format(3))
    assert run(package, cache).stdout == "6.0\n"


def test_a_cache_that_cannot_be_written_is_named_with_the_remedy(package, tmp_path):
    (tmp_path / "file").touch()
    cache = tmp_path / "file" / "cache"
    assert run(package, cache).stderr.endswith(
        f"InputError: {cache}: compiled code cannot be kept here (Not a directory); "
        "name a folder in MUAV_MEC_CACHE\n"
    )


@pytest.mark.parametrize("policy", ["heuristic", "planner", "random", "congested"])
def test_nothing_compiles_after_a_policy_is_loaded(policy):
    evaluate(load_scenario("paper", ["slots=1"]), policy, 1)
    with event.install_recorder("numba:compile") as compiles:
        for name in ("disaster_field", "endurance"):
            evaluate(load_scenario(name, ["slots=30", "tasks.arrival_probability=0.5"]), policy, 3)
    assert not compiles.buffer


def test_nothing_compiles_for_a_user_s_arrays_of_another_dtype(start):
    simulator = start()
    action = NearestPolicy(simulator.scenario).act(simulator.state)
    with event.install_recorder("numba:compile") as compiles:
        outcome = simulator.step(action._make(field.astype(float) for field in action))
    assert not compiles.buffer
    np.testing.assert_equal(outcome, start().step(action))


def test_a_batch_gives_the_same_on_one_thread_and_on_several(monkeypatch, traced):
    runs = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        runs.append(traced(load_scenario("disaster_field", ["slots=12"]), "heuristic", 50))
    np.testing.assert_equal(*runs)
