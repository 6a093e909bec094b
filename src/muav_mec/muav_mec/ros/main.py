"""The process of a node: `ros2 run muav_mec NODE`, or `python -m muav_mec.ros.main NODE`."""

import importlib
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from muav_mec.errors import InputError
from muav_mec.ros.bringup.signals import StopSignals

_NODES = {
    "simulator": "SimulatorNode",
    "uav": "UavNode",
    "ground_server": "GroundServerNode",
    "visualizer": "VisualizerNode",
    "trainer": "TrainerNode",
}
# Numba imports these if it finds them. No kernel needs them, and they cost each node 20 MB.
_WANTED_BY_NUMBA = ("scipy", "coverage")


@contextmanager
def _hidden(*packages: str) -> Iterator[None]:
    hidden: dict[str, Any] = {name: None for name in packages if name not in sys.modules}
    sys.modules.update(hidden)
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def main() -> int:
    """Run the node that the executable is named after."""
    # Both must precede the slow imports: one for a Ctrl-C during them, the other since NumPy reads it once.
    stop = StopSignals()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from muav_mec.ros.nodes.base import NodeError

    name = Path(sys.argv[0]).name
    with _hidden(*(() if name == "trainer" else _WANTED_BY_NUMBA)):
        node_class = getattr(importlib.import_module(f"muav_mec.ros.nodes.{name}"), _NODES[name])
    # rclpy's own handlers shut the context down from another thread, under a callback that is publishing.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = node_class()
        node.spin(stop)
        node.destroy_node()
    except (InputError, NodeError) as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    finally:
        rclpy.shutdown()
    if node.starts_again and not stop.received:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # As at the first start.
        os.execv(sys.executable, sys.orig_argv)
    return 0


if __name__ == "__main__":
    del sys.argv[0]
    sys.exit(main())
