"""SROS 2 for flights between computers: the environment that enforces it, and proof that this ROS can."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from muav_mec.errors import InputError

_OPEN = "to fly with no protection, on a network that nobody else can reach, give --open"
# Other middlewares ignore these variables, and would run open without a word.
_DDS_MIDDLEWARES = ("rmw_fastrtps", "rmw_cyclonedds", "rmw_connextdds")
# A node that asks for nothing but /parameter_events, which every enclave may publish.
_PROBE = """
import sys, rclpy
print(rclpy.get_rmw_implementation_identifier(), flush=True)
try:
    rclpy.init(args=["--ros-args", "--enclave", sys.argv[1], "--disable-rosout-logs"])
    quiet = [rclpy.Parameter("start_type_description_service", value=False)]
    rclpy.create_node("probe", start_parameter_services=False, parameter_overrides=quiet)
except Exception as error:
    sys.exit(str(error))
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


def prove_security(variables: Mapping[str, str], enclave: str, *others: str) -> None:
    """Join the network once as `enclave`, so that a build or keystore that cannot is refused in one line.

    Of the `others`, only the folders are checked.
    """
    if variables["ROS_SECURITY_ENABLE"] != "true":
        return
    for name in (enclave, *others):
        if not (folder := Path(variables["ROS_SECURITY_KEYSTORE"], "enclaves", name)).is_dir():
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
            f"keystore: {folder.with_name(enclave)} does not let a node join: {first_cause(probe.stderr)}"
        )


def first_cause(output: str) -> str:
    """The first line in which the middleware explains a failure, without colours and source files."""
    lines = re.sub(r"\x1b\[[\d;]*m|(, at | \(| -> Function )[\w./-]+:?\d*\)?", "", output).splitlines()
    return next((line.strip() for line in lines if "rror" in line.lower()), " ".join(output.split()))
