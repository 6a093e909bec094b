"""Gives DDS the time to find subscribers that were there first. Nothing tells a node that it has them all."""

import functools
import time
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.parameter import Parameter


@functools.cache
def _joined_s() -> float:
    """When this process joined the graph, or else when it was first asked."""
    return time.monotonic()


def in_the_graph_s() -> float:
    return time.monotonic() - _joined_s()


@contextmanager
def joined_early() -> Iterator[None]:
    """A stand-in node, so that this time passes while the real one is loaded."""
    node = rclpy.create_node(
        "_joining",
        use_global_arguments=False,
        enable_rosout=False,
        start_parameter_services=False,
        parameter_overrides=[Parameter("start_type_description_service", value=False)],
    )
    _joined_s()
    yield
    node.destroy_node()
