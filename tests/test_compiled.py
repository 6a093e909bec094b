"""The cache of compiled code. Each test runs a copy of `compiled.py` with one small kernel, in a process."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import event

import muav_mec
from muav_mec.model.parameters import parameters
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.baselines import NearestPolicy
from muav_mec.policy.features import featurise
from muav_mec.policy.observation import _observe, observe
from muav_mec.study.evaluation import evaluate

FORMULA = """
from muav_mec.compiled import jit

@jit
def formula(x):
    return {} * x
"""
KERNEL = """
import sys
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
assert "scipy.linalg" not in sys.modules  # A UAV has no memory to spare for it.
import scipy.linalg.cython_blas
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "installed" / "muav_mec"
    folder.mkdir(parents=True)
    for name in ("__init__.py", "compiled.py", "errors.py", "unboxing.py"):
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


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


@pytest.mark.parametrize(
    "changed",
    [
        read_only,
        np.asfortranarray,
        np.ndarray.tolist,
        np.ma.masked_array,
        lambda array: array.astype(array.dtype.newbyteorder()),
        lambda array: array.astype(np.longlong if array.dtype == np.int64 else np.longdouble),
        lambda array: array.repeat(2, -1)[..., ::2],
        lambda array: np.ndarray(array.shape, array.dtype, bytearray(b"x" + array.tobytes()), 1),
        lambda array: pickle.loads(pickle.dumps(array)),
    ],
)
def test_a_kernel_reads_the_same_numbers_however_they_are_stored(start, changed):
    simulator = start()
    scenario, state = simulator.scenario, simulator.state
    state = state.with_leases(np.arange(state.bits.size).reshape(state.bits.shape) % 3, np.ones((1, 3, 3)))
    for name in ("bits", "uav_position_m", "device_position_m", "lease_holder"):
        other = state._replace(**{name: changed(getattr(state, name))})
        np.testing.assert_equal(observe(scenario, other, format=2), observe(scenario, state, format=2))


def test_whole_numbers_of_a_float_s_size_are_not_read_as_floats(start):
    simulator = start()
    seen = observe(simulator.scenario, simulator.state)
    whole = seen.fleet.astype(np.int32)
    np.testing.assert_equal(
        featurise(seen._replace(fleet=whole)), featurise(seen._replace(fleet=whole.astype(np.float32)))
    )


def test_a_kernel_refuses_what_cannot_be_converted(start):
    simulator = start()
    p, state = parameters(simulator.scenario), simulator.state
    good = [p, state, np.empty(0, np.int64), 0, observe(simulator.scenario, state)]
    _observe((1,), *good)
    for place, bad in [
        (0, None),
        (0, np.zeros(1, [("slots", int)])[0]),
        (1, None),
        (1, state[:5]),
        (1, state._replace(bits=state.bits[0])),
        (1, state._replace(bits=state.bits[None])),
        (1, state._replace(bits=None)),
        (3, None),
    ]:
        with pytest.raises(TypeError):
            _observe((1,), *good[:place], bad, *good[place + 1 :])


@pytest.mark.parametrize("policy", ["heuristic", "general"])
def test_a_batch_gives_the_same_on_one_thread_and_on_several(monkeypatch, traced, policy):
    runs = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        runs.append(traced(load_scenario("disaster_field", ["slots=12"]), policy, 50))
    np.testing.assert_equal(*runs)
