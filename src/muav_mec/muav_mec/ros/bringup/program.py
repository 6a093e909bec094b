"""One process of a run, as both `ros2 launch` and our own supervisor can start it."""

import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from muav_mec.errors import InputError
from muav_mec.files import check_writable
from muav_mec.ros.bringup.options import LocalOptions, Options
from muav_mec.ros.protocol import topics

# Ends a process when its parent dies. `ros2 launch` would leave orphans on SIGTERM, and anything on SIGKILL.
_TIED_TO_PARENT = ("setpriv", "--pdeathsig", "TERM")
# Blocks Ctrl-C until `StopSignals` handles it, or an interpreter that is starting would print a traceback.
_CTRL_C_HELD = ("env", "--block-signal=INT")
RESTART_S = 2.0
_TRACE_SAVING_S = 60.0  # A trace may have 2 GB.
DRAWING_NICENESS = 10  # Drawing yields the CPU to the control loop.


class Role(Enum):
    MAIN = auto()  # Does the job: the run is over when it ends.
    WORKER = auto()  # The run fails if it does.
    SERVICE = auto()  # Computes tasks. The flight goes on if it fails.
    VISUALIZER = auto()  # Ends with the GUI. The run goes on without either.
    GUI = auto()  # Stays open after the job.


class Sequel(Enum):
    """What follows when a program ends while the run lasts."""

    RESTART = auto()
    CARRY_ON = auto()
    FINISH = auto()
    FAIL = auto()


@dataclass(frozen=True)
class Program:
    name: str  # For messages about it.
    role: Role
    argv: tuple[str, ...]  # The executable and its arguments; for a node, the ROS arguments come last.
    restarts: bool = False  # The fleet flies on without it, so it is started again if it is killed.
    namespace: str = ""  # From the root, with its slash; empty if the program is no node.
    saving_s: float = 0.0  # Extra time to write its files, between being told to end and being killed.

    @property
    def is_viewer(self) -> bool:
        return self.role in (Role.VISUALIZER, Role.GUI)

    @property
    def unplaced_command(self) -> tuple[str, ...]:
        """Without the namespace, which launch_ros adds."""
        priority = ("nice", "-n", str(DRAWING_NICENESS)) if self.role is Role.GUI else ()
        return (*_TIED_TO_PARENT, *priority, *self.argv)

    @property
    def command(self) -> tuple[str, ...]:
        return (*self.unplaced_command, *("-r", f"__ns:={self.namespace}") * bool(self.namespace))

    def after(self, status: int) -> tuple[Sequel, str]:
        """What follows its ending with `status`, and what to say.

        One that fails by itself would only fail again, and one that was asked to end should stay ended.
        """
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        if self.restarts and status < 0:
            return Sequel.RESTART, f"{self.name} was ended from outside; it starts again in {RESTART_S:g} s"
        if self.role is Role.MAIN and not status:
            return Sequel.FINISH, ""
        if self.is_viewer or self.role is Role.SERVICE or (self.restarts and not status):
            return (
                Sequel.CARRY_ON,
                f"{self.name} {how if status else 'has ended'}; the run goes on without it",
            )
        return Sequel.FAIL, f"{self.name} {how} before the run was over"


def our_node(
    options: Options,
    executable: str,
    role: Role,
    parameters: Mapping[str, Any],
    namespace: str = "",
    *,
    restarts: bool = False,
    hosts: Sequence[str] = (),
    saves_trace: bool = False,
) -> Program:
    """With `hosts`, it is one process with a node in each of those namespaces."""
    # This interpreter, since it has just loaded the same libraries in order to check the input.
    python = (*_CTRL_C_HELD, sys.executable, "-P", "-m", "muav_mec.ros.main")
    name = f"{hosts[0]}_to_{hosts[-1]}" if hosts else namespace or executable
    hosted = (topics.absolute(options.namespace, each) for each in hosts)
    argv = (*python, executable, *hosted, *ros_arguments(options, name, parameters))
    saving_s = _TRACE_SAVING_S if saves_trace else 0.0
    return Program(name, role, argv, restarts, topics.absolute(options.namespace, namespace), saving_s)


def ros_arguments(options: Options, name: str, parameters: Mapping[str, Any]) -> tuple[str, ...]:
    arguments = ["--ros-args", "--log-level", options.log_level, *options.enclave_arguments(name)]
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
