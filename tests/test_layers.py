import ast
import subprocess
import sys
from pathlib import Path

import pytest

import muav_mec

PACKAGE = Path(muav_mec.__file__).parent
BASE = {"errors", "files", "folder_lock", "resources", "user_code", "numpy"}
FILE_FORMATS = {"fastkml", "gpxpy", "lxml", "openpyxl", "pyproj"}
CONFIG = BASE | FILE_FORMATS | {"config", "pydantic", "pydantic_core", "pymap3d", "ruamel", "shapely"}
COMPILED = {"errors", "unboxing", "numpy", "numba", "filelock", "platformdirs"}
MODEL = CONFIG | {"model", "compiled", "numba.extending"}
SAFETY = MODEL | {"safety"}
# The manual shows `Proposal` in `policy`, and it is what the allocation reads.
ALLOCATION = MODEL | {"allocation", "policy.proposal"}
POLICY = ALLOCATION | {"policy", "onnxruntime"}
STUDY = POLICY | SAFETY | {"study", "scipy"}
FLIGHT = STUDY | {"flight", "pymavlink"}
SERVING = STUDY | {"serving", "aiohttp", "cryptography", "psutil"}
ROS_2 = {
    "rclpy",
    "launch",
    "launch_ros",
    "transforms3d",
    "builtin_interfaces",
    "rcl_interfaces",
    "std_srvs",
} | {
    f"{name}_msgs"
    for name in [
        "muav_mec",
        "diagnostic",
        "geometry",
        "lifecycle",
        "nav",
        "rosgraph",
        "sensor",
        "std",
        "tf2",
        "visualization",
    ]
}
ALLOWED = {
    "config": CONFIG,
    "model": MODEL,
    "safety": SAFETY,
    "allocation": ALLOCATION,
    "policy": POLICY,
    "study": STUDY,
    "envs": STUDY | {"envs", "gymnasium", "pettingzoo", "plots"},
    "plots": STUDY | {"plots", "matplotlib", "contourpy", "fontTools", "jinja2", "xstatic"},
    "flight": FLIGHT,
    "serving": SERVING,
    "learning": STUDY | {"learning", "torch", "onnx", "matplotlib"},
    "study/runs": STUDY | {"learning", "matplotlib", "jinja2", "pebble", "ray"},
    "ros": FLIGHT | ROS_2 | {"ros", "serving", "learning", "tqdm"},
    "cli": FLIGHT | {"cli", "precompile", "learning", "plots", "ros", "serving", "tqdm"},
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
                yield name.removeprefix("muav_mec.")


@pytest.mark.parametrize("layer", ALLOWED)
def test_imports_point_one_way(layer):
    inner = [PACKAGE / other for other in ALLOWED if other.startswith(f"{layer}/")]
    paths = [path for path in (PACKAGE / layer).rglob("*.py") if path.parent not in inner]
    allowed = tuple(f"{name}." for name in ALLOWED[layer] | set(sys.stdlib_module_names))
    assert paths
    assert {name for path in paths for name in imported(path) if not f"{name}.".startswith(allowed)} == set()


def test_the_compiler_s_module_knows_nothing_of_what_it_compiles():
    assert {name.partition(".")[0] for name in imported(PACKAGE / "compiled.py")} <= COMPILED | set(
        sys.stdlib_module_names
    )


def test_of_the_nodes_only_the_trainer_needs_torch():
    needing = {
        path.stem
        for path in (PACKAGE / "ros").rglob("*.py")
        if any(name.startswith(("torch", "learning")) for name in imported(path))
    }
    assert needing <= {"trainer", "training"}


@pytest.mark.parametrize(
    ("words", "absent"),
    [
        (["--help"], ["numpy", "numba", "pydantic", "torch", "rclpy"]),
        (["evaluate", "--episodes", "1"], ["torch", "jax", "rclpy", "matplotlib"]),
    ],
)
def test_a_command_loads_only_what_it_needs(words, absent):
    script = (
        f"import sys; sys.path.insert(0, {str(PACKAGE.parent)!r}); from muav_mec.cli.main import main\n"
        f"try: assert main({words}) == 0\nexcept SystemExit: pass\nprint(set({absent}) & set(sys.modules))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert printed.endswith("set()\n")
