"""The ground server's CPU under leases, where no UAV knows what the others forward in the same slot."""

import numpy as np

from muav_mec.compiled import jit
from muav_mec.model.arrays import Doubles1, Floats1

_SAFETY = 1 + 1e-4  # So that rounding never makes a task late.


@jit
def schedule(need_hz: Doubles1, cpu_hz: float, keeps_spare: bool, granted_hz: Floats1) -> None:
    """Give each task that reaches the server the CPU that it needs to be on time, and share what is spare.

    While the needs add up to more than there is, the task that needs most is dropped. Where tasks last,
    what is spare is kept for later slots.
    """
    used_hz, order = 0.0, np.argsort(need_hz, kind="mergesort")
    for task in order:
        granted_hz[task] = 0.0
        if (used_hz + need_hz[task]) * _SAFETY <= cpu_hz:
            granted_hz[task], used_hz = need_hz[task], used_hz + need_hz[task]
    for task in order:
        granted_hz[task] *= _SAFETY if keeps_spare else cpu_hz / max(used_hz, 1e-9)
