"""A training run in its folder: checkpoints, logs, the learning curve and the exported policy."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from torch.utils.tensorboard import SummaryWriter

from muav_mec.errors import InputError
from muav_mec.folder_lock import is_unused, locked_folder
from muav_mec.learning.curve import draw_curve
from muav_mec.learning.export import export_policy
from muav_mec.learning.job import Job
from muav_mec.learning.storage.checkpoint import CHECKPOINT_NAME, Checkpoint, find_checkpoint, load_checkpoint
from muav_mec.learning.trainer import Trainer, fresh_checkpoint
from muav_mec.learning.validation import is_due

POLICY_NAME = "policy.onnx"
_VALIDATION_ROUNDS = 4  # Validate after each of the first so many rounds, then once in as many.


class Progress(NamedTuple):
    fraction: float  # Of the budget, from 0 to 1.
    steps: int
    seconds: float
    success_rate: float  # These four are from the latest validation.
    jain: float
    worst_device: float
    reward: float  # Per slot.


class _Stopped(Exception):
    pass


def train(
    job: Job | None,
    out: Path,
    *,
    resume: bool = False,
    device: str = "cpu",
    on_progress: Callable[[Progress], None] = lambda progress: None,
    on_finish: Callable[[Job], None] = lambda job: None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Path | None:
    """Train into the new or empty folder `out`, or resume there; return the policy, or None if stopped.

    With no `job`, the run in `out` is resumed as it was started. `on_progress` is called after each
    round, and `on_finish` after the export. However the run ends, its last finished round is on disk.
    """

    def tick() -> None:
        if should_stop():
            raise _Stopped

    where = torch_device(device)
    torch.set_num_threads(1)  # More are slower on networks this small, and would change the sums' order.
    if resume or job is None:
        find_checkpoint(out)  # A mistyped folder is refused before it is made.
    with locked_folder(out, "training run"):
        checkpoint = _resumed(job, out) if resume or job is None else _started(job, out)
        settings = checkpoint.job.settings
        try:
            _run_rounds(Trainer(checkpoint, where, tick), out, on_progress)
        except _Stopped:
            return None
        title = f"{settings.algorithm}, {settings.network} network"
        conditions = "those of the mix" if settings.mix else checkpoint.job.scenario.conditions()
        draw_curve(checkpoint.history, title, conditions, out / "learning_curve.png")
        export_policy(checkpoint, out / POLICY_NAME)
    on_finish(checkpoint.job)
    return out / POLICY_NAME


def _run_rounds(trainer: Trainer, out: Path, on_progress: Callable[[Progress], None]) -> None:
    checkpoint = trainer.checkpoint
    # Events of a killed run's unfinished round are hidden from here on.
    with SummaryWriter(str(out / "tensorboard"), purge_step=checkpoint.steps + 1) as logs:
        metrics: dict[str, float] = {}
        while True:
            fraction = checkpoint.job.progress(checkpoint.steps, checkpoint.seconds)
            if _validation_due(checkpoint, fraction):
                metrics |= {f"validation/{name}": value for name, value in trainer.validate().items()}
            for name, value in metrics.items():
                logs.add_scalar(name, value, checkpoint.steps)
            logs.flush()
            checkpoint.save(out / CHECKPOINT_NAME)
            latest = (checkpoint.history[-1][name] for name in Progress._fields[3:])
            on_progress(Progress(fraction, checkpoint.steps, checkpoint.seconds, *latest))
            if fraction >= 1:
                return
            metrics = trainer.run_round()


def _validation_due(checkpoint: Checkpoint, fraction: float) -> bool:
    if not checkpoint.history:
        return True
    job, last = checkpoint.job, checkpoint.history[-1]
    if job.settings.validations:
        due = is_due(job.settings.validations, job.progress(int(last["steps"]), last["seconds"]), fraction)
    else:
        due = checkpoint.rounds < _VALIDATION_ROUNDS or checkpoint.rounds % _VALIDATION_ROUNDS == 0
    return last["steps"] < checkpoint.steps and (due or fraction >= 1)


def _started(job: Job, out: Path) -> Checkpoint:
    if not is_unused(out):
        raise InputError(f"{out}: is not empty; give a new folder, or --resume to go on with a run in it")
    checkpoint = fresh_checkpoint(job)
    checkpoint.save(out / CHECKPOINT_NAME)
    return checkpoint


def _resumed(job: Job | None, out: Path) -> Checkpoint:
    checkpoint = load_checkpoint(out)
    if job is None:
        try:
            checkpoint.job.settings.check_code()
        except InputError as error:
            raise InputError(
                f"{out}: {error}; give its options again with --resume (it is `{checkpoint.job.command}`)"
            ) from None
        return checkpoint
    asked, stored = job.model_dump(), checkpoint.job.model_dump()
    for name in ("scenario", "settings", "seed", "steps", "seconds", "clock"):
        if asked[name] != stored[name]:
            raise InputError(
                f"{out}: this run differs in its {name} (it is `{checkpoint.job.command}`); "
                "give only --out and --resume, or train in a new folder"
            )
    checkpoint.job = checkpoint.job.model_copy(update={"settings": job.settings})
    return checkpoint


def torch_device(name: str) -> torch.device:
    kind, _, index = name.partition(":")
    if name == "cpu":
        return torch.device(name)
    if kind != "cuda" or not (name == kind or index.isdecimal()):
        raise InputError(f"device '{name}': give cpu, cuda or cuda:N")
    if int(index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device '{name}': torch sees {torch.cuda.device_count()} CUDA devices here; use cpu"
        )
    return torch.device(name)
