"""How soon the shipped recipe passes 0.80 and 0.84 on `congested`, on five seeds.

./run exec taskset -c 0 python benchmarks/training.py

The clock starts at the call of `train`, and stops while the kept policy is scored on 64 whole episodes.
"""

import tempfile
import time
from pathlib import Path

from muav_mec.learning.job import make_job
from muav_mec.learning.runner import train
from muav_mec.learning.storage.checkpoint import load_checkpoint
from muav_mec.learning.torch_policy import TorchPolicy
from muav_mec.study.evaluation import evaluate

GOALS = (0.80, 0.84)
SCORING_SEED = 2028


def race(seed, out):
    """(seconds, steps, success) after each round, until the last goal is passed."""
    job, marks, started = make_job("congested", seed), [], time.perf_counter()

    def score(progress):
        nonlocal started
        seconds, actor = time.perf_counter() - started, load_checkpoint(out).best_actor()
        scores = evaluate(job.scenario, lambda scenario, _: TorchPolicy(scenario, actor), 64, SCORING_SEED)
        marks.append((seconds, progress.steps, scores.summary()["success_rate"]))
        started = time.perf_counter() - seconds

    train(job, out, on_progress=score, should_stop=lambda: bool(marks) and marks[-1][2] >= GOALS[-1])
    return marks


if __name__ == "__main__":
    for seed in range(101, 106):
        with tempfile.TemporaryDirectory() as folder:
            marks = race(seed, Path(folder))
        passed = [next((mark for mark in marks if mark[2] >= goal), None) for goal in GOALS]
        told = [
            f"{mark[2]:.4f} after {mark[0]:.1f} s, step {mark[1]}" if mark else "never" for mark in passed
        ]
        print(
            f"seed {seed}: untrained {marks[0][2]:.4f}; " + "; ".join(map("{:.2f}: {}".format, GOALS, told))
        )
