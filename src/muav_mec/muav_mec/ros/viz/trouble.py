"""What is wrong with a fleet, from a snapshot and from the errors that its nodes report."""

from collections.abc import Mapping
from typing import NamedTuple

from muav_mec_msgs import msg

from muav_mec.ros.protocol import topics


class Trouble(NamedTuple):
    word: str  # For a label.
    line: str  # For the heading.
    is_grave: bool


SERVER = "ground_server"


def troubles(snapshot: msg.Snapshot, errors: Mapping[str, str]) -> dict[str, Trouble]:
    """By the node's short name, the grave ones first."""
    heard = [uav for uav, silent in enumerate(snapshot.fleet.silent) if not silent]
    alone = [uav for uav in heard if snapshot.alone[uav]]
    found = {}
    if alone and alone == heard:
        found[SERVER] = Trouble("LOST", "no UAV hears the ground server", True)
    for node, error in sorted(errors.items()):
        found[node] = Trouble("ALARM", f"{node}: {error}", True)
    for uav, name in enumerate(map(topics.uav_name, range(len(snapshot.alone)))):
        if uav not in heard:
            cause = f": {errors[name]}" if name in errors else ""
            found[name] = Trouble("SILENT", f"{name} is silent{cause}", True)
        elif uav in alone and alone != heard:
            found.setdefault(name, Trouble("NO SERVER", f"{name} is cut off from the ground server", False))
    return dict(sorted(found.items(), key=lambda item: not item[1].is_grave))
