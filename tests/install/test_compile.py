"""`muav-mec compile`, and what it leaves in the cache."""

import os
import subprocess
import sys
from pathlib import Path

import muav_mec
from muav_mec.precompile import kernel_modules

IMPORT_ALL = """
import importlib, pkgutil, muav_mec
for module in pkgutil.walk_packages(muav_mec.__path__, "muav_mec."):
    if not module.name.startswith("muav_mec.ros."):
        importlib.import_module(module.name)
"""


def python(*words):
    environment = os.environ | {"PYTHONPATH": str(Path(muav_mec.__file__).parents[1])}
    return subprocess.run(
        [sys.executable, *words], env=environment, capture_output=True, text=True, check=True
    )


def test_after_compile_no_module_has_anything_left_to_compile():
    assert python("-m", "muav_mec.cli.main", "compile").stdout == ""
    assert "compiling" not in python("-c", IMPORT_ALL).stderr


def test_the_kernels_of_training_are_left_out_where_there_is_no_torch(monkeypatch):
    with_torch = set(kernel_modules())
    monkeypatch.setitem(sys.modules, "torch", None)
    assert {"muav_mec.model.slot", "muav_mec.policy.planner.rounds"} < set(kernel_modules())
    assert {name.split(".")[1] for name in with_torch - set(kernel_modules())} == {"learning"}
