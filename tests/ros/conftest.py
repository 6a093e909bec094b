"""Real processes for the ROS tests, each test in a domain of its own on the local host."""

import contextlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2] / "src" / "muav_mec"
PATIENCE_S = 120  # Ends a test that hangs; nothing is expected to take this long.

_MARK = "MUAV_MEC_TESTED_COMMAND"

_domains = itertools.count(os.getpid())


def _wait_until(condition, step=lambda: time.sleep(0.02)):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "gave up waiting"
        step()
    return result


class Command:
    """A command with a mark in its environment, by which all that it starts can be found.

    A session of its own would do too, but Linux would then ignore the priority that the tests were given.
    """

    def __init__(self, words, folder):
        folder.mkdir()
        self.folder = folder
        self._stdout, self._stderr = folder / "stdout", folder / "stderr"
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                [str(word) for word in words],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=os.environ | {_MARK: str(folder)},
                process_group=0,
            )

    @property
    def stdout(self):
        return self._stdout.read_text()

    @property
    def stderr(self):
        return self._stderr.read_text()

    def processes(self):
        """The command line of each living process that has the mark, by its id."""
        found, mark = {}, os.fsencode(f"{_MARK}={self.folder}")
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if mark in (entry / "environ").read_bytes().split(b"\0") and (
                    line := (entry / "cmdline").read_text()
                ):
                    found[int(entry.name)] = line
        return found

    def node(self, word):
        """The id of the process that has `word` on its command line, once there is one."""
        return _wait_until(lambda: [pid for pid, line in self.processes().items() if word in line])[0]

    def wait_for_output(self, text):
        _wait_until(lambda: text in self.stdout + self.stderr or self.process.poll() is not None)
        assert text in self.stdout + self.stderr

    def finish(self, status=0):
        """Wait for the end, which must leave no process and no traceback."""
        assert self.process.wait(PATIENCE_S) == status, self.stdout + self.stderr
        _wait_until(lambda: not self.processes())
        assert "Traceback" not in self.stdout + self.stderr
        return self

    def metrics(self):
        return json.loads(self.stdout)


class Onlooker:
    """A node in the test's process that keeps all that it hears."""

    def __init__(self, context, commands):
        import rclpy.executors

        self.node = rclpy.create_node("onlooker", context=context)
        self.executor = rclpy.executors.SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)
        self._commands = commands

    def listen(self, message_type, topic):
        from rclpy.qos import DurabilityPolicy, QoSProfile

        qos = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        heard = []
        self.node.create_subscription(message_type, topic, heard.append, qos)
        return heard

    def until(self, condition):
        spins_after_the_end = itertools.count()

        def spin():
            self.executor.spin_once(0.05)
            if all(command.process.poll() is not None for command in self._commands):
                assert next(spins_after_the_end) < 100, [c.stdout + c.stderr for c in self._commands]

        return _wait_until(condition, spin)


@pytest.fixture
def domain(monkeypatch, tmp_path):
    pytest.importorskip("muav_mec_msgs", reason="needs ROS 2 and our messages; use ./run test")
    number = 20 + next(_domains) % 80
    monkeypatch.setenv("ROS_DOMAIN_ID", str(number))
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.delenv("ROS_STATIC_PEERS", raising=False)
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "log"))
    monkeypatch.setenv("PYTHONPATH", str(SOURCE), prepend=os.pathsep)
    return number


@pytest.fixture
def failing_rviz(domain, monkeypatch, tmp_path):
    """An `rviz2` that ends as the real one does on a display that has gone."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "rviz2").symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("DISPLAY", ":77")


@pytest.fixture
def commands():
    return []


@pytest.fixture
def spawn(domain, commands, tmp_path):
    def spawn(*words):
        commands.append(Command(words, tmp_path / f"command_{len(commands)}"))
        return commands[-1]

    yield spawn
    for command in commands:
        for pid in command.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        command.process.wait()


@pytest.fixture
def muav_mec(spawn, request, write_yaml):
    def muav_mec(command, *words):
        if command == "sim" and "onlooker" not in request.fixturenames:  # There is nobody to be found.
            unwatched = write_yaml("unwatched.yaml", {"simulator": {"ros__parameters": {"discovery_s": 0}}})
            words = ("--params-file", unwatched, *words)
        return spawn(sys.executable, "-m", "muav_mec.cli.main", command, *words)

    return muav_mec


@pytest.fixture
def start_node(spawn):
    def start_node(name, *ros_arguments, **parameters):
        words = [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
        return spawn(sys.executable, "-m", "muav_mec.ros.main", name, "--ros-args", *ros_arguments, *words)

    return start_node


@pytest.fixture
def onlooker(domain, commands):
    import rclpy

    context = rclpy.Context()
    context.init(args=[], domain_id=domain)
    onlooker = Onlooker(context, commands)
    yield onlooker
    onlooker.executor.shutdown()
    onlooker.node.destroy_node()
    context.shutdown()
