"""Train a policy from scratch; leaves DIR/policy.onnx, a checkpoint, logs and a learning curve."""

import argparse
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from muav_mec.cli import common
from muav_mec.config.arguments import TrainArguments, options_of

if TYPE_CHECKING:
    from muav_mec.config.scenario import Scenario

_JOB_OPTIONS = [name for name in options_of(TrainArguments) if name not in ("out", "resume", "device")]
_SCORED_EPISODES = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_options(parser, TrainArguments)
    parser.set_defaults(**dict.fromkeys(_JOB_OPTIONS))  # So that --resume can tell what was given.


def run(args: argparse.Namespace) -> int:
    from muav_mec.learning.job import Job, make_job

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options = {name: getattr(args, name) for name in _JOB_OPTIONS}
    options |= {"overrides": options.pop("set"), "settings": Path(args.settings) if args.settings else None}
    given, out = {name: value for name, value in options.items() if value is not None}, Path(args.out)
    # Before torch loads, so that bad input is reported at once.
    job = None if args.resume and not given else make_job(**given)

    from tqdm import tqdm

    from muav_mec.learning.runner import Progress, train
    from muav_mec.learning.storage.checkpoint import CHECKPOINT_NAME

    finished: list[Job] = []
    layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(total=1.0, bar_format=layout, delay=1e-3, miniters=0) as bar:

        def show(progress: Progress) -> None:
            metrics = f"success {progress.success_rate:.3f}, Jain {progress.jain:.3f}"
            bar.set_postfix_str(f"step {progress.steps}, {metrics}", refresh=False)
            bar.update(progress.fraction - bar.n)

        try:
            policy = train(
                job, out, resume=args.resume, device=args.device, on_progress=show, on_finish=finished.append
            )
        except KeyboardInterrupt:
            if (out / CHECKPOINT_NAME).exists():
                bar.write("Stopped; add --resume to go on.", file=sys.stderr)
            raise
    assert policy  # Only `should_stop` ends a run with none.
    print(policy, flush=True)
    print(*_beside_the_heuristic(policy, finished[0].scenario), sep="\n", file=sys.stderr)
    return 0


def _beside_the_heuristic(policy: Path, scenario: "Scenario") -> list[str]:
    """What training has gained over a rule that needs none, on the first episodes of `evaluate`."""
    from muav_mec.learning.randomisation import scaled_batch
    from muav_mec.study.comparison import compare
    from muav_mec.study.evaluation import evaluate

    sources: dict[str, str | Path] = {"heuristic": "heuristic", policy.name: policy}
    episodes = scaled_batch(_SCORED_EPISODES, scenario)
    scores = {name: evaluate(scenario, source, episodes) for name, source in sources.items()}
    conditions = dict.fromkeys(scores, scenario.conditions())
    return common.comparison_lines({"policies": compare(scores, conditions)})
