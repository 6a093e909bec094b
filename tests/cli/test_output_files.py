"""Results on a full disk, and two commands that write one file."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

import muav_mec
from muav_mec.files import atomic_write

EVALUATE = ("evaluate", "--policy", "nearest", "--set", "slots=20", "--episodes", "2", "--json")


def run_with_little_space(folder, words, most_bytes, stdout=subprocess.PIPE):
    """A limit on the size of files fails a write as a full disk does, and needs no privileges."""
    return subprocess.run(
        [sys.executable, "-B", "-m", "muav_mec.cli.main", *words],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(Path(muav_mec.__file__).parents[1]), "PYTHONUNBUFFERED": ""},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_two_writers_of_one_file_leave_one_whole_file(tmp_path):
    path = tmp_path / "result"
    with atomic_write(path) as slow:
        slow.write(b"slow, ")
        slow.flush()
        with atomic_write(path) as fast:
            fast.write(b"the faster writer's longer text")
        assert path.read_bytes() == b"the faster writer's longer text"
        slow.write(b"last")
    assert path.read_bytes() == b"slow, last"
    assert list(tmp_path.iterdir()) == [path]


def test_a_result_has_the_permissions_of_any_new_file(tmp_path):
    (tmp_path / "plain").touch()
    with atomic_write(tmp_path / "result"):
        pass
    assert (tmp_path / "result").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_evaluate_prints_its_metrics_when_only_the_trace_does_not_fit(cli, tmp_path):
    expected = cli(*EVALUATE, "--trace", tmp_path / "t.npz")[1]
    before = (tmp_path / "t.npz").read_bytes()
    done = run_with_little_space(tmp_path, [*EVALUATE, "--trace", "t.npz"], 1000)
    assert json.loads(done.stdout) == json.loads(expected)
    assert done.returncode == 2
    assert done.stderr == "muav-mec evaluate: t.npz: cannot be written: File too large\n"
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["scenario"], "muav-mec scenario: the output: cannot be written"),
        (["train", "--steps", "0", "--out", "run"], "muav-mec train: run/checkpoint.pt: cannot be written"),
    ],
)
def test_a_full_disk_gets_one_line(tmp_path, words, message):
    with (tmp_path / "printed").open("w") as stdout:
        done = run_with_little_space(tmp_path, words, 1000, stdout)
    assert done.returncode == 2
    assert done.stderr.endswith(f"{message}: File too large\n")
    assert "Traceback" not in done.stderr


def test_a_reader_that_leaves_early_costs_neither_a_traceback_nor_the_trace(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as stdout:
        done = run_with_little_space(tmp_path, [*EVALUATE, "--trace", "t.npz"], 10**9, stdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "t.npz").stat().st_size > 1000
