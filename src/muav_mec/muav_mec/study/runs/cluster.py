"""Tasks on a Ray cluster. A task and its files travel through Ray, so the nodes share no disk."""

import logging
import os
import socket
import tempfile
from collections.abc import Sequence
from pathlib import Path

from muav_mec.errors import InputError
from muav_mec.files import atomic_write
from muav_mec.study.runs.local import Outcomes, attempt
from muav_mec.study.runs.store import Store
from muav_mec.study.runs.tasks import Result, Task

_CONNECT_S = 5.0
_RETRIES = 2  # Of a task whose node or process is lost.


def check_address(address: str) -> None:
    """Ray would go on trying a wrong address for minutes."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not (port.isdecimal() and int(port) < 2**16):
        raise InputError(f"--ray-address {address}: give the head node's HOST:PORT, as `ray start` prints it")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_S).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"--ray-address {address}: no cluster answers ({error}); see `ray start`") from None


def run_on_ray(tasks: Sequence[Task], store: Store, device: str, address: str) -> Outcomes:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ModuleNotFoundError:
        raise InputError("--ray-address: needs Ray; in a clone, pip install '.[ray]'") from None
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError) as error:
        raise InputError(f"--ray-address {address}: {error}") from None
    try:
        gpus = int(device != "cpu")
        if gpus > ray.cluster_resources().get("GPU", 0):
            raise InputError(f"--device {device}: the cluster has no GPU; use cpu")
        remote = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=_RETRIES)(_work)
        pending = {remote.remote(task, device): task for task in tasks}
        while pending:
            (ready,), _ = ray.wait(list(pending))
            task = pending.pop(ready)
            try:
                outcome, files = ray.get(ready)
            except ray.exceptions.RayError as error:
                outcome, files = str(error), {}
            for name, content in files.items():
                path = store.folder(task) / name
                path.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(path) as stream:
                    stream.write(content)
            yield task, outcome
    finally:
        ray.shutdown()


def _work(task: Task, device: str) -> tuple[Result | str, dict[Path, bytes]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        outcome = attempt(task, folder, device)
        paths = (path for path in folder.rglob("*") if path.is_file())
        return outcome, {path.relative_to(folder): path.read_bytes() for path in paths}
