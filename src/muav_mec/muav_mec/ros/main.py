"""The process of a node: `ros2 run muav_mec NODE`, or `python -m muav_mec.ros.main NODE`.

`uav` may be followed by namespaces, such as /fleet/uav_0 /fleet/uav_1, to run a node in each.
"""

import importlib
import itertools
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from muav_mec.errors import InputError
from muav_mec.ros.bringup.signals import StopSignals

_NODES = {
    "simulator": "SimulatorNode",
    "broker": "BrokerNode",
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


def _make_nodes(name: str, namespaces: list[str]) -> list[Any]:
    """Makes a node in each of the UAVs' namespaces, or else one node. The first's `spin` runs them all."""
    from muav_mec.ros.nodes.base import OWN_ARGUMENTS

    with _hidden(*(() if name == "trainer" else _WANTED_BY_NUMBA)):
        node_class = getattr(importlib.import_module(f"muav_mec.ros.nodes.{name}"), _NODES[name])
    nodes = []
    for namespace in namespaces:
        if not (found := re.fullmatch(r"(/\w+)*/uav_(\d+)", namespace)):
            raise InputError(f"{namespace}: is no UAV's namespace; a node's parameters go after --ros-args")
        OWN_ARGUMENTS.set(["--ros-args", "-r", f"__ns:={namespace}", "-p", f"uav_id:={found[2]}"])
        nodes.append(node_class())
    for guest, host in itertools.pairwise(nodes):
        guest.join(host)
    return nodes or [node_class()]


def main() -> int:
    """Run the node that the executable is named after."""
    # Before the slow imports: Ctrl-C may come during them, and NumPy reads the variable only as it loads.
    stop = StopSignals()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import rclpy
    from rclpy.impl.implementation_singleton import rclpy_implementation
    from rclpy.signals import SignalHandlerOptions

    from muav_mec.ros.bringup.isolation import is_local
    from muav_mec.ros.bringup.security import first_cause
    from muav_mec.ros.nodes.base import NodeError
    from muav_mec.ros.nodes.joining import joined_early

    name = Path(sys.argv[0]).name
    try:
        try:
            # rclpy's own handlers shut the context down from another thread, under a callback that publishes.
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            with joined_early() if name == "simulator" and is_local() else nullcontext():
                node, *_ = nodes = _make_nodes(name, rclpy.utilities.remove_ros_args()[1:])
        except rclpy_implementation.RCLError as error:  # Such as keys that do not allow one of its topics.
            raise InputError(f"cannot join the ROS graph: {first_cause(str(error))}") from None
        node.spin(stop)
        for each in nodes:
            each.destroy_node()
    except (InputError, NodeError) as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    finally:
        rclpy.utilities.try_shutdown()
    if node.starts_again and not stop.received:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # As at the first start.
        os.execv(sys.executable, sys.orig_argv)
    return 0


if __name__ == "__main__":
    del sys.argv[0]
    sys.exit(main())
