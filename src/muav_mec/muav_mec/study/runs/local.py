"""Tasks on this machine, each in a process of its own, so that a crash takes one run and no more."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections import deque
from collections.abc import Generator, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from muav_mec.study.runs.store import Store
from muav_mec.study.runs.tasks import Result, Task

Outcomes = Generator[tuple[Task, Result | str]]  # Text tells of a failure; its last line is the cause.

# Loaded once, and inherited by every task. torch loads the last two on first use, which takes seconds.
_PRELOADED = [__name__, "muav_mec.learning.runner", "torch._dynamo", "torch.onnx._internal.exporter._compat"]


def run_locally(tasks: Sequence[Task], store: Store, device: str, jobs: int) -> Outcomes:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    waiting = deque(tasks)
    running: dict[Any, tuple[Task, multiprocessing.process.BaseProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                task, (receiver, sender) = waiting.popleft(), context.Pipe(duplex=False)
                started = context.Process(target=_work, args=(task, store.folder(task), device, sender))
                started.start()
                sender.close()
                running[receiver] = task, started
            for ready in wait(list(running)):
                task, process = running.pop(ready)
                yield task, _outcome(ready, process)
    finally:
        for _, process in running.values():  # Each run's last round is on disk.
            process.kill()
            process.join()


def attempt(task: Task, folder: Path, device: str) -> Result | str:
    try:
        return task.perform(folder, device)
    except Exception:
        return traceback.format_exc()


def _work(task: Task, folder: Path, device: str, sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the study to answer.
    os.dup2(2, 1)  # Standard output is for the table.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    sender.send(attempt(task, folder, device))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _outcome(receiver: Any, process: multiprocessing.process.BaseProcess) -> Result | str:
    with receiver:
        try:
            outcome: Result | str | None = receiver.recv()
        except EOFError:
            outcome = None
    process.join()
    status = process.exitcode or 0
    return outcome or "its process ended with " + (f"signal {-status}" if status < 0 else f"status {status}")
