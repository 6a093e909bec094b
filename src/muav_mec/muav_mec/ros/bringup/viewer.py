"""RViz and the node that draws for it. A run goes on whatever becomes of them."""

import atexit
import json
import math
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import read_yaml
from muav_mec.errors import InputError
from muav_mec.resources import CONFIG_DIR
from muav_mec.ros.bringup.options import GroundOptions, SimOptions
from muav_mec.ros.bringup.program import Program, Role, our_node, ros_arguments
from muav_mec.ros.protocol import topics
from muav_mec.ros.viz.layout import Layout

RVIZ_CONFIG = CONFIG_DIR / "rviz" / "sim.rviz"


def viewers(
    options: SimOptions | GroundOptions, scenario: Scenario, parameters: Mapping[str, Any]
) -> list[Program]:
    """`parameters` are the visualizer's."""
    windows = _rviz(options, scenario)
    if not (options.markers or windows):
        return []
    return [our_node(options, "visualizer", Role.VISUALIZER, parameters, restarts=True), *windows]


def fitted_config(scenario: Scenario, namespace: str) -> dict[str, Any]:
    """The shipped RViz configuration, with this fleet's frame and with views of this scenario's area."""
    config: dict[str, Any] = read_yaml(RVIZ_CONFIG)
    manager, layout = config["Visualization Manager"], Layout(scenario)
    manager["Global Options"]["Fixed Frame"] = topics.map_frame(namespace)
    for view in (manager["Views"]["Current"], *manager["Views"]["Saved"]):
        camera = layout.camera(view["Pitch"])
        view["Distance"], view["Near Clip Distance"] = math.ceil(camera.distance_m), layout.unit_m
        view["Focal Point"] = dict(zip("XYZ", camera.focus_m.round(1).tolist(), strict=True))
    for display in manager["Displays"]:
        if "Marker Scale" in display:
            display["Marker Scale"] = 20 * layout.unit_m
    return config


def _rviz(options: SimOptions | GroundOptions, scenario: Scenario) -> list[Program]:
    if options.rviz_config and not Path(options.rviz_config).is_file():
        raise InputError(f"rviz_config: {options.rviz_config} is no file; give one that RViz has saved")
    if not shutil.which("rviz2"):
        obstacle = "rviz2 is not on the PATH; install ROS 2 Jazzy with RViz and source it"
    elif not os.environ.get("DISPLAY"):  # Under Wayland too, RViz draws through X.
        obstacle = "there is no display; set DISPLAY, or run without RViz"
    else:
        obstacle = None
    if options.rviz is True and obstacle:
        raise InputError(f"rviz: {obstacle}")
    if obstacle or not options.rviz:
        return []
    config = options.rviz_config or _written(fitted_config(scenario, options.namespace))
    arguments = (*ros_arguments(options, "rviz", {"use_sim_time": True}), "-r", f"/clock:={topics.CLOCK}")
    argv = ("rviz2", "-d", str(Path(config).absolute()), *arguments)
    return [Program("rviz", Role.GUI, argv, namespace=topics.absolute(options.namespace))]


def _written(config: Mapping[str, Any]) -> Path:
    folder = tempfile.mkdtemp(prefix="muav_mec_")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (path := Path(folder, RVIZ_CONFIG.name)).write_text(json.dumps(config, indent=1))  # JSON is YAML.
    return path
