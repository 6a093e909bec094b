"""Tasks on this machine, each in a process of its own, so that a crash costs only one run."""

import multiprocessing
import os
import threading
import traceback
from collections.abc import Generator, Sequence
from concurrent.futures import Future, as_completed
from pathlib import Path

from pebble import ProcessExpired, ProcessPool

from muav_mec.study.runs.store import Store
from muav_mec.study.runs.tasks import Result, Task

Outcomes = Generator[tuple[Task, Result | str]]  # A string describes a failure; its last line is the cause.

# Loaded once, and inherited by every task. torch loads the last two on first use, which takes seconds.
_PRELOADED = [__name__, "muav_mec.learning.runner", "torch._dynamo", "torch.onnx._internal.exporter._compat"]


def run_locally(tasks: Sequence[Task], store: Store, device: str, jobs: int) -> Outcomes:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    workers = max(1, min(jobs, len(tasks)))
    pool = ProcessPool(workers, max_tasks=1, initializer=_prepare_worker, context=context)
    try:
        pending: dict[Future[Result | str], Task] = {
            pool.schedule(attempt, [task, store.folder(task), device]): task for task in tasks
        }
        for future in as_completed(pending):
            try:
                outcome = future.result()
            except ProcessExpired as crash:
                how = f"signal {-crash.exitcode}" if crash.exitcode < 0 else f"status {crash.exitcode}"
                outcome = f"its process ended with {how}"
            yield pending[future], outcome
    finally:
        pool.stop()  # No need to wait: each run's last round is on disk.
        pool.join()


def attempt(task: Task, folder: Path, device: str) -> Result | str:
    try:
        return task.perform(folder, device)
    except (Exception, SystemExit):  # A user's algorithm may call sys.exit.
        return traceback.format_exc()


def _prepare_worker() -> None:
    os.dup2(2, 1)  # Standard output is for the table.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
