"""Starts a run's processes, watches them and ends them, where there is no `ros2 launch`."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import IO, Any

from muav_mec.ros.bringup.program import RESTART_S, Program, Role, Sequel
from muav_mec.ros.bringup.signals import StopSignals

_POLL_S = 0.02
_GRACE_S = 2.0  # From SIGTERM to SIGKILL.


class RunError(RuntimeError):
    """A process of the run failed. It has already printed why, unless it was killed."""


class Supervisor:
    """A context in which the programs run. None of them outlives it."""

    def __init__(self, programs: Sequence[Program], variables: Mapping[str, str]) -> None:
        self._programs, self._environment = programs, {**os.environ, **variables}
        self._running: dict[Program, subprocess.Popen[bytes]] = {}
        self.stop = StopSignals()

    def __enter__(self) -> "Supervisor":
        try:
            for program in self._programs:
                self._running[program] = self._start(program)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        end(self._running)

    def finish_job(self) -> None:
        """Wait until the main program ends or a signal comes. Then end all but the viewers."""
        self._watch()
        end({program: process for program, process in self._running.items() if not program.is_viewer})

    def wait_for_gui(self) -> None:
        guis = [process for program, process in self._running.items() if program.role is Role.GUI]
        while not self.stop.received and any(gui.poll() is None for gui in guis):
            time.sleep(_POLL_S)

    def _watch(self) -> None:
        due_s: dict[Program, float] = {}
        while not self.stop.received:
            for program, process in list(self._running.items()):
                if program in due_s:
                    if time.monotonic() > due_s[program]:
                        del due_s[program]
                        self._running[program] = self._start(program)
                elif (status := process.poll()) is not None:
                    sequel, notice = program.after(status)
                    if sequel is Sequel.FINISH:
                        return
                    if sequel is Sequel.FAIL:
                        raise RunError(notice)
                    print(notice, file=sys.stderr)
                    if sequel is Sequel.RESTART:
                        due_s[program] = time.monotonic() + RESTART_S
                    else:
                        del self._running[program]
            time.sleep(_POLL_S)

    def _start(self, program: Program) -> subprocess.Popen[bytes]:
        return start(program, self._environment, sys.stderr)  # Standard output is for the results.


def start(program: Program, environment: Mapping[str, str], output: IO[Any]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        program.command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        process_group=0,  # Ctrl-C then reaches only us, and we end the others in order.
    )


def end(running: Mapping[Program, subprocess.Popen[bytes]]) -> None:
    for process in running.values():
        process.send_signal(signal.SIGTERM)
    deadline_s = time.monotonic() + _GRACE_S
    for program, process in running.items():
        try:
            process.wait(max(deadline_s + program.saving_s - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
