"""The package as colcon builds it. pip builds it from pyproject.toml at the root of the repository."""

import sys
from pathlib import Path

from setuptools import find_packages, setup

if sys.version_info < (3, 12):  # noqa: UP036 - colcon runs this file with whatever Python its ROS 2 has.
    sys.exit("muav_mec needs ROS 2 Jazzy. On Humble or JetPack 6, use the Docker image: see docs/docker.md.")

PACKAGE = "muav_mec"
NODES = ("simulator", "broker", "uav", "ground_server", "visualizer", "trainer")

# Reached through the links in the package: with ../.. paths, --symlink-install would write outside its
# build folder.
SHARE = Path(PACKAGE, "share")
SHARED = [
    path
    for folder in ("config", "launch", "models")
    for path in sorted((SHARE / folder).rglob("*"))
    if path.is_file() and path.suffix != ".pyc"
]

setup(
    name=PACKAGE,
    version="0.6.0",
    description="Drones as flying edge servers: simulator, MU-SAC training, ONNX export and ROS 2 nodes",
    maintainer="muav_mec contributors",
    license="Apache-2.0",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    package_data={PACKAGE: ["plots/page/page.*", *(str(path.relative_to(PACKAGE)) for path in SHARED)]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        *((f"share/{PACKAGE}/{path.parent.relative_to(SHARE)}", [str(path)]) for path in SHARED),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            f"muav-mec = {PACKAGE}.cli.main:main",
            *(f"{node} = {PACKAGE}.ros.main:main" for node in NODES),
        ]
    },
)
