"""The run's metrics while it lasts: one line that is rewritten in a terminal, and log lines elsewhere."""

import sys
import threading
from collections.abc import Callable
from typing import Any

from tqdm import tqdm

from muav_mec.ros.nodes.base import BaseNode

_REDRAW_S, _LOG_S = 0.25, 5.0


class ProgressLine:
    def __init__(
        self, node: BaseNode[Any], slots: int | None, progress: Callable[[], tuple[int, str]]
    ) -> None:
        self._node, self._slots, self._progress = node, slots, progress
        layout = "slot {n}/{total} |{bar}| {desc}" if slots else "slot {n}: {desc}"
        # tqdm's own lock starts a process that complains if the node is killed.
        tqdm.set_lock(threading.RLock())
        self._bar = tqdm(
            total=slots,
            bar_format=layout,
            dynamic_ncols=True,
            leave=False,
            delay=1e-3,
            miniters=0,
            disable=None,
        )
        node.create_steady_timer(_REDRAW_S if sys.stderr.isatty() else _LOG_S, self._show)

    def close(self) -> None:
        self._bar.close()

    def _show(self) -> None:
        flown, metrics = self._progress()
        if not flown:
            return
        if self._bar.disable:
            self._node.get_logger().info(
                f"slot {flown}{f' of {self._slots}' if self._slots else ''}: {metrics}"
            )
        else:
            self._bar.set_description_str(metrics, refresh=False)
            self._bar.update(flown - self._bar.n)
