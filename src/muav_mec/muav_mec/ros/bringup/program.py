"""One process of a run, as both `ros2 launch` and our own supervisor can start it."""

import json
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from muav_mec.errors import InputError
from muav_mec.files import check_writable
from muav_mec.ros.bringup.options import LocalOptions, Options

# Ends a process when its parent dies. `ros2 launch` would leave orphans on SIGTERM, and anything on SIGKILL.
_TIED_TO_PARENT = ("setpriv", "--pdeathsig", "TERM")
# Until `StopSignals` takes over: an interpreter that is still starting would print a traceback.
_CTRL_C_HELD = ("env", "--block-signal=INT")
RESTART_S = 2.0
DRAWING_NICENESS = 10  # Drawing yields the CPU to the control loop.


class Role(Enum):
    MAIN = auto()  # Does the job: the run is over when it ends.
    WORKER = auto()  # Must last as long as the main program.
    VISUALIZER = auto()  # Must last as long as the GUI too, which may open late.
    GUI = auto()  # Stays open after the job, and closing it ends the run.


@dataclass(frozen=True)
class Program:
    name: str  # For messages about it.
    role: Role
    argv: tuple[str, ...]  # The executable and its arguments.
    restarts: bool = False  # The fleet flies on without it, so it is started again if it is killed.

    @property
    def command(self) -> tuple[str, ...]:
        priority = ("nice", "-n", str(DRAWING_NICENESS)) if self.role is Role.GUI else ()
        return (*_TIED_TO_PARENT, *priority, *self.argv)

    def restart_notice(self, status: int) -> str | None:
        """What to say if it is to be started again. One that fails by itself would only fail again."""
        if self.restarts and (status < 0 or (status == 0 and self.role is not Role.MAIN)):
            return f"{self.name} was ended from outside; it starts again in {RESTART_S:g} s"
        return None

    def fault(self, status: int) -> str | None:
        """What went wrong if the program ended with `status` without being told to; None if nothing did."""
        if status == 0 and self.role in (Role.MAIN, Role.GUI):
            return None
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return f"{self.name} {how} before the run was over"


def our_node(
    options: Options,
    executable: str,
    role: Role,
    parameters: Mapping[str, Any],
    namespace: str = "",
    *,
    restarts: bool = False,
) -> Program:
    # This interpreter, since it has just loaded the same libraries in order to check the input.
    python = (*_CTRL_C_HELD, sys.executable, "-P", "-m", "muav_mec.ros.main")
    name = namespace or executable
    return Program(
        name, role, (*python, executable, *ros_arguments(options, name, parameters, namespace)), restarts
    )


def ros_arguments(
    options: Options, name: str, parameters: Mapping[str, Any], namespace: str = ""
) -> tuple[str, ...]:
    arguments = ["--ros-args", "--log-level", options.log_level, *options.placement(name, namespace)]
    for key, value in parameters.items():
        # ROS reads a value as YAML. JSON is YAML, and keeps a file called 123 a string.
        arguments += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
    return tuple(arguments)


def recorder(options: LocalOptions) -> list[Program]:
    if not options.record:
        return []
    folder = Path(options.record)
    if folder.exists():
        raise InputError(f"record: {folder} exists already; name a new folder for the bag")
    check_writable(folder)
    if not shutil.which("ros2"):
        raise InputError("record: ros2 is not on the PATH; install ROS 2 Jazzy with rosbag2 and source it")
    argv = ("ros2", "bag", "record", "--all", "--output", str(folder.absolute()))
    return [Program("recorder", Role.WORKER, argv)]
