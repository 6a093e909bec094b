"""`./run`, in a miniature of the repository whose packages come from a local folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from muav_mec.cli.main import COMMANDS

ROOT = Path(__file__).resolve().parents[2]
GROUPS = ("core", "plot", "train", "ros")
MAIN = f"""
import importlib.util, json, os, sys

def main():
    if sys.argv[1:] == ["compile"]:
        os.makedirs(os.environ["MUAV_MEC_CACHE"], exist_ok=True)
        with open(os.environ["MUAV_MEC_CACHE"] + "/times", "a") as times:
            times.write("x")
        return 0
    found = [group for group in {GROUPS} if importlib.util.find_spec("mini_" + group)]
    print(json.dumps({{"arguments": sys.argv[1:], "installed": found, "folder": os.getcwd()}}))
    return 7
"""


class Clone:
    def __init__(self, folder):
        self.root, self.wheels, self.folder = folder / "my clone", folder / "wheels", folder
        self.write("src/muav_mec/muav_mec/cli/main.py", MAIN)
        self.write("src/muav_mec_msgs/msg/A.msg", "")
        self.write(
            "src/muav_mec_msgs/CMakeLists.txt", "project(a NONE)\ninstall(DIRECTORY msg DESTINATION .)"
        )
        self.write("requirements/ros-wheels.txt", "")
        for name in ("run", ".python-version"):
            shutil.copy(ROOT / name, self.root)
        self.wheels.mkdir()
        for group in GROUPS:
            self.write(f"requirements/{group}.txt", f"mini-{group}==1")
            self.publish(group)

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def publish(self, group):
        with zipfile.ZipFile(self.wheels / f"mini_{group}-1-py3-none-any.whl", "w") as wheel:
            info = f"mini_{group}-1.dist-info"
            wheel.writestr(f"mini_{group}.py", "")
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: mini-{group}\nVersion: 1\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")

    def start(self, *words, **variables):
        environment = {name: os.environ[name] for name in ("PATH", "HOME")}
        environment |= {"PYTHON": sys.executable, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.wheels)}
        environment |= variables
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([self.root / "run", *words], cwd=self.folder, env=environment, **pipes)

    def run(self, *words, **variables):
        return finish(self.start(*words, **variables))


def finish(process):
    stdout, stderr = process.communicate()
    return process.returncode, json.loads(stdout) if stdout else None, stderr


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path)


def test_each_command_gets_only_what_it_needs_and_a_broken_set_up_mends(clone):
    together = [clone.start("evaluate", "--scenario", "a b.yaml") for _ in range(2)]
    results = [finish(process) for process in together]
    expected = {"arguments": ["evaluate", "--scenario", "a b.yaml"], "installed": ["core"]}
    assert [result[:2] for result in results] == [(7, expected | {"folder": str(clone.folder)})] * 2
    assert sum("setting up core" in stderr for _, _, stderr in results) == 1
    assert clone.run("evaluate")[2] == ""

    next(clone.wheels.glob("mini_train*")).unlink()
    status, output, stderr = clone.run("train")
    assert (status, output) == (1, None)
    assert "mini-train" in stderr
    assert clone.run("evaluate")[0] == 7

    # What pip leaves when it is killed between a package's metadata and its last file.
    half = next(clone.root.glob(".run/*/venv/lib/*/site-packages")) / "mini_train-1.dist-info"
    half.mkdir()
    (half / "METADATA").write_text("Metadata-Version: 2.1\nName: mini-train\nVersion: 1\n")
    clone.publish("train")
    assert clone.run("train")[1]["installed"] == ["core", "plot", "train"]


def test_kernels_are_compiled_once_and_again_after_a_change_but_never_for_help(clone):
    def compilations(*words):
        assert clone.run(*words)[0] == 7
        return sum(len(path.read_text()) for path in clone.root.glob(".run/*/compiled/times"))

    assert compilations("evaluate", "--seed", "1", "--help") == compilations("scenario") == 0
    assert compilations("evaluate") == compilations("size") == 1
    assert compilations("train") == compilations("evaluate") == 2  # Training has kernels of its own.
    clone.write("src/muav_mec/muav_mec/model/slot.py", "changed = True")
    assert compilations("evaluate") == 3
    shutil.rmtree(next(clone.root.glob(".run/*/compiled")))
    assert compilations("evaluate") == 1


def test_on_a_sourced_ros_sim_builds_the_messages_again_when_they_change(clone):
    sourced = {"ROS_DISTRO": "jazzy", "AMENT_PREFIX_PATH": str(clone.folder), "CMAKE_GENERATOR": "Ninja"}
    if not shutil.which("ninja"):
        del sourced["CMAKE_GENERATOR"]

    assert clone.run("sim", **sourced)[1]["installed"] == ["core", "ros"]
    assert clone.run("sim", **sourced)[2] == ""
    clone.write("src/muav_mec_msgs/msg/A.msg", "bool changed")
    assert clone.run("sim", **sourced)[0] == 7

    assert next(clone.root.glob(".run/*-jazzy/muav_mec_msgs/msg/A.msg")).read_text() == "bool changed"


@pytest.mark.parametrize("words", [[], ["fly"], ["exec"]])
def test_a_wrong_command_gets_status_2_and_no_set_up(clone, words):
    status, output, stderr = clone.run(*words)

    assert (status, output) == (2, None)
    assert "run" in stderr
    assert not (clone.root / ".run").exists()


def test_the_script_lists_and_takes_every_command_of_the_product(clone):
    usage, _ = clone.start("--help").communicate()
    assert re.findall(r"^  ([a-z]+) ", usage, re.M) == [*COMMANDS, "test", "exec"]

    for command in COMMANDS:  # With no interpreter, one that is known stops just before the set-up.
        assert "needs Python" in clone.run(command, PYTHON="false")[2]


@pytest.mark.parametrize(("version", "words"), [("3.11", "needs Python 3.12 to"), ("3.99", "have no build")])
def test_a_python_that_the_libraries_lack_is_refused_before_anything_is_set_up(clone, version, words):
    clone.write("python", f"#!/bin/sh\necho {version}")
    (clone.root / "python").chmod(0o755)
    assert words in clone.run("evaluate", PYTHON=str(clone.root / "python"))[2]
    assert not (clone.root / ".run").exists()
