"""SROS 2 for flights between computers: the environment that enforces it, and proof that this ROS can."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from muav_mec.errors import InputError

_OPEN = "to fly with no protection, on a network that nobody else can reach, give open:=true or --open"
# Other middlewares ignore these variables, and would run open without a word.
_DDS_MIDDLEWARES = ("rmw_fastrtps", "rmw_cyclonedds", "rmw_connextdds")
_PROBE = """
import sys, rclpy
print(rclpy.get_rmw_implementation_identifier(), flush=True)
rclpy.init(args=["--ros-args", "--enclave", sys.argv[1], "--disable-rosout-logs"])
from rclpy.impl.implementation_singleton import rclpy_implementation as rcl
rcl.Node("probe", "", rclpy.get_default_context().handle, None, True, False)
"""
_PROBE_S = 60


def security_variables(keystore: str, is_open: bool) -> dict[str, str]:
    if is_open:
        if keystore:
            raise InputError("keystore: cannot go with open; give one of the two")
        return {"ROS_SECURITY_ENABLE": "false"}
    keystore = keystore or os.environ.get("ROS_SECURITY_KEYSTORE", "")
    if not keystore:
        raise InputError(f"keystore: is missing; a flight needs an SROS 2 keystore, or, {_OPEN}")
    return {
        "ROS_SECURITY_ENABLE": "true",
        "ROS_SECURITY_STRATEGY": "Enforce",
        "ROS_SECURITY_KEYSTORE": str(Path(keystore).absolute()),
        "ROS_SECURITY_ENCLAVE_OVERRIDE": "",
    }


def prove_security(variables: Mapping[str, str], enclave: str) -> None:
    """Join the network once as `enclave`, so that a build or keystore that cannot is refused in one line."""
    if variables["ROS_SECURITY_ENABLE"] != "true":
        return
    folder = Path(variables["ROS_SECURITY_KEYSTORE"], "enclaves", enclave)
    if not folder.is_dir():
        raise InputError(
            f"keystore: {folder} does not exist; make it with `ros2 security generate_artifacts`"
        )
    probe = subprocess.run(
        [sys.executable, "-P", "-c", _PROBE, f"/{enclave}"],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=_PROBE_S,
    )
    middleware = probe.stdout.partition("\n")[0]
    unable = any(words in probe.stderr for words in ("have the security libraries", "have security support"))
    if unable or (middleware and not middleware.startswith(_DDS_MIDDLEWARES)):
        raise InputError(
            f"this ROS 2 build ({middleware}) has no DDS security; use Jazzy's own packages, or, {_OPEN}"
        )
    if probe.returncode:
        raise InputError(
            f"keystore: {folder} does not let a node join: {' '.join(probe.stderr.split()[-40:])}"
        )
