"""The package as pip and colcon install it, used away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EVALUATE = ("evaluate", "--scenario", "congested", "--episodes", "1", "--set", "slots=10", "--json")
# Each installation would compile the same kernels again, for a minute.
UNCOMPILED = {"NUMBA_DISABLE_JIT": "1"}
LOCKS_OF_EXTRA = {"train": ["plot", "train"], "study": ["plot", "train"], "ray": ["plot", "train", "ray"]}


def run(*words, cwd, **variables):
    environment = os.environ | UNCOMPILED | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(list(map(str, words)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def shared_files(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for name in ("config", "launch", "models")
        for path in (folder / name).rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }


def locked(*groups):
    lines = [
        line for group in groups for line in (ROOT / f"requirements/{group}.txt").read_text().splitlines()
    ]
    return [tuple(line.split("==")) for line in lines if not line.startswith("#")]


def test_a_wheel_made_from_the_source_archive_works_anywhere(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path, cwd=ROOT)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        archive.extractall(tmp_path / "source", filter="data")
    (source,), site = (tmp_path / "source").iterdir(), tmp_path / "site"
    offline = ("--no-index", "--no-deps", "--no-build-isolation")
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, source, cwd=tmp_path)
    shutil.rmtree(source)
    command = (sys.executable, site / "bin" / "muav-mec")

    assert shared_files(site / "muav_mec" / "share") == shared_files(ROOT)
    assert json.loads(run(*command, *EVALUATE, cwd=tmp_path, PYTHONPATH=site))["success_rate"] > 0.7
    bare = UNCOMPILED | {"PYTHONPATH": str(site)}
    sim = subprocess.run([*command, "sim"], env=bare, capture_output=True, text=True)
    assert sim.returncode == 2
    assert "needs ROS 2" in sim.stderr


@pytest.mark.parametrize("options", [[], ["--symlink-install"]], ids=["copied", "linked"])
def test_colcon_installs_the_nodes_and_the_shared_folders(tmp_path, options):
    for name in ("src/muav_mec", "config", "launch", "models", "requirements"):
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True)
    run(sys.executable, "-m", "colcon", "build", *options, cwd=tmp_path, PYTHONPATH="")
    prefix = tmp_path / "install" / "muav_mec"
    sourced = ("bash", "-c", f'. {prefix}/share/muav_mec/package.bash && exec "$@"', "-")

    assert not (tmp_path / "install" / "tf2_msgs").exists()  # It would hide the real one.
    assert shared_files(prefix / "share" / "muav_mec") == shared_files(ROOT)
    assert {path.name for path in (prefix / "lib" / "muav_mec").iterdir()} == {
        "muav-mec", "simulator", "broker", "uav", "ground_server", "visualizer", "trainer"
    }  # fmt: skip
    output = run(
        *sourced, sys.executable, prefix / "lib/muav_mec/muav-mec", *EVALUATE, cwd="/", PYTHONPATH=""
    )
    assert json.loads(output)["success_rate"] > 0.7


def test_all_manifests_give_one_version():
    manifests = {ElementTree.parse(path).findtext("version") for path in ROOT.glob("src/*/package.xml")}
    setup = run(sys.executable, "setup.py", "--version", cwd=ROOT / "src" / "muav_mec").strip()

    assert manifests == {setup} == {PROJECT["version"]}


def test_the_locks_agree_with_each_other_and_with_the_project():
    pins = set(locked(*(path.stem for path in ROOT.glob("requirements/*.txt"))))
    assert len(dict(pins)) == len(pins)

    for extra, wanted in {"core": PROJECT["dependencies"], **PROJECT["optional-dependencies"]}.items():
        versions = dict(locked("core", *LOCKS_OF_EXTRA.get(extra, [extra])))
        for requirement in map(Requirement, wanted):
            if requirement.name != PROJECT["name"]:
                assert versions[canonicalize_name(requirement.name)] in requirement.specifier


def test_flying_needs_neither_torch_nor_plotting_and_training_no_ros():
    assert not {"torch", "matplotlib"} & set(dict(locked("core", "ros", "ros-wheels")))
    assert not [name for name, _ in locked("core", "plot", "train") if name.startswith("ros-")]


def test_package_xml_names_every_ros_package_that_is_imported():
    sources = "".join(path.read_text() for path in (ROOT / "src/muav_mec/muav_mec/ros").rglob("*.py"))
    imported = set(re.findall(r"^\s*(?:from|import) (\w+_(?:msgs|srvs|interfaces)|rclpy)\b", sources, re.M))
    declared = {key.text for key in ElementTree.parse(ROOT / "src/muav_mec/package.xml").iter("exec_depend")}

    assert "rclpy" in imported
    assert imported <= declared


@pytest.mark.parametrize(
    ("words", "module", "extra"),
    [
        ("train --out new", "onnxscript", "train"),
        ("study quick", "matplotlib", "study"),
        ("plot a.npz", "matplotlib", "plot"),
    ],
)
def test_a_command_without_its_extra_says_so_before_it_starts(
    cli, tmp_path, monkeypatch, words, module, extra
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module, None)

    status, _, err = cli(*words.split())

    assert status == 2
    assert f"needs {module};" in err
    assert f'pip install ".[{extra}]"' in err
    assert extra in PROJECT["optional-dependencies"]
    assert not list(tmp_path.iterdir())
