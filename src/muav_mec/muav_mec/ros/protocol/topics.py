"""Names of topics and frames. Topics are relative to the fleet's namespace."""

import re

TASKS = "tasks"
BEACONS = "beacons"
OUTCOME = "outcome"
METRICS = "metrics"
SNAPSHOT = "snapshot"
MARKERS = "markers"
PROGRESS = "training_progress"
CLOCK = "clock"  # Each fleet has its own, which is /clock if it has no namespace.
DIAGNOSTICS = "/diagnostics"

# Each UAV has these in its own namespace.
CHANNEL = "channel"
ENERGY = "energy"
PROPOSAL = "proposal"
GRANT = "grant"
REPORT = "report"
LEASE = "lease"
COMMIT = "commit"
ODOMETRY = "odom"
BATTERY = "battery"
VEHICLE = "vehicle"
COMMAND = "command"  # These three are services.
STEER = "steer"
CLEAR_PEER = "clear_peer"


def absolute(*names: str) -> str:
    """The name from the root, of a namespace and what is in it."""
    return "/" + "/".join(filter(None, (name.strip("/") for name in names)))


def uav_name(uav: int) -> str:
    return f"uav_{uav}"


def member(namespace: str, node: str) -> str | None:
    """The short name of a fleet's node, such as uav_1 or simulator; None if it is of another fleet."""
    found = re.fullmatch(rf"{absolute(namespace).rstrip('/')}/(?:(uav_\d+)/uav|(\w+))", node, re.ASCII)
    return (found[1] or found[2]) if found else None


def of_uav(uav: int, topic: str) -> str:
    return f"{uav_name(uav)}/{topic}"


def map_frame(namespace: str) -> str:
    """East, north, up, from the area's south-west corner."""
    return absolute(namespace, "map")[1:]


def body_frame(namespace: str, uav: int) -> str:
    return absolute(namespace, of_uav(uav, "base_link"))[1:]
