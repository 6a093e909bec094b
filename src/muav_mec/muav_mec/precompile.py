"""Fills the cache of `compiled.py` ahead of first use, with a process on each core."""

import importlib
import importlib.util
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

_PACKAGE = Path(__file__).parent
_MOST_PROCESSES = 4  # Each takes some 300 MB, and more would mostly wait for each other.


def kernel_modules() -> list[str]:
    """The modules that define a kernel. Those of training are left out where there is no torch."""
    names = (
        ".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts)
        for path in sorted(_PACKAGE.rglob("*.py"))
        if b"\n@kernel(" in path.read_bytes()
    )
    trains = importlib.util.find_spec("torch") is not None
    wanted = [name for name in names if trains or not name.startswith("muav_mec.learning.")]
    # These import the others, so if they came first, every process would wait for the same kernel.
    return sorted(wanted, key=lambda name: name.startswith(("muav_mec.policy.", "muav_mec.learning.")))


def compile_kernels() -> None:
    processes = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_load, kernel_modules()))


def _load(module: str) -> None:
    importlib.import_module(module)
