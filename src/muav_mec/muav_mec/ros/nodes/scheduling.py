"""How the kernel schedules the nodes of a simulation that needs all of the CPU."""

import contextlib
import os
from pathlib import Path

_UAVS_PER_CORE = 2


def cores() -> int:
    return len(os.sched_getaffinity(0))


def is_crowded(uavs: int) -> bool:
    return uavs > _UAVS_PER_CORE * cores()


def favour_throughput() -> None:
    """Let no thread of this process take a core from another on waking.

    Each message would otherwise stop its sender, only for the receiver to find that it needs three more.
    """
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # The thread has ended, or a sandbox forbids it.
            os.sched_setscheduler(int(thread.name), os.SCHED_BATCH, os.sched_param(0))
