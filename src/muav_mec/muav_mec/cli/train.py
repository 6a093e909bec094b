"""Train a policy from scratch; leaves DIR/policy.onnx, a checkpoint, logs and a learning curve."""

import argparse
import signal
import sys
from pathlib import Path

from muav_mec.cli import common
from muav_mec.config.arguments import ScenarioArguments, SeedArgument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_options(parser, ScenarioArguments, SeedArgument)
    parser.set_defaults(scenario=None, seed=None)  # So that --resume can tell what was given.
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument(
        "--algorithm",
        metavar="A",
        help="mu-sac (default), td3, ppo, mu-sac-no-priors, mu-sac-no-model, or your own FILE.py:Class",
    )
    parser.add_argument("--network", choices=["set", "flat"], help="set (default), or the paper's flat MLP")
    parser.add_argument(
        "--settings",
        type=Path,
        metavar="F",
        help="a YAML file (default: the scenario's shipped recipe, if any)",
    )
    parser.add_argument(
        "--steps",
        type=common.whole_number(0, 10**9),
        metavar="N",
        help="gradient steps; such a run is reproducible",
    )
    parser.add_argument(
        "--seconds", type=float, metavar="T", help="train for this long, however many steps that is"
    )
    parser.add_argument("--clock", choices=["wall", "cpu"], help="what --seconds counts (default: wall)")
    parser.add_argument("--resume", action="store_true", help="continue the run in DIR")
    parser.add_argument("--device", default="cpu", help="cpu (default), cuda or cuda:N")


def run(args: argparse.Namespace) -> int:
    from muav_mec.learning.job import make_job

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    names = ("scenario", "seed", "settings", "steps", "seconds", "algorithm", "network", "clock")
    options = {name: getattr(args, name) for name in names} | {"overrides": args.set or None}
    given = {name: value for name, value in options.items() if value is not None}
    # Before torch loads, so that bad input is reported at once.
    job = None if args.resume and not given else make_job(**given)

    from tqdm import tqdm

    from muav_mec.learning.runner import Progress, train
    from muav_mec.learning.storage.checkpoint import CHECKPOINT_NAME

    layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(total=1.0, bar_format=layout, delay=1e-3, miniters=0) as bar:

        def show(progress: Progress) -> None:
            metrics = f"success {progress.success_rate:.3f}, Jain {progress.jain:.3f}"
            bar.set_postfix_str(f"step {progress.steps}, {metrics}", refresh=False)
            bar.update(progress.fraction - bar.n)

        try:
            policy = train(job, args.out, resume=args.resume, device=args.device, on_progress=show)
        except KeyboardInterrupt:
            if (args.out / CHECKPOINT_NAME).exists():
                bar.write("Stopped; add --resume to go on.", file=sys.stderr)
            raise
    print(policy)
    return 0
