"""The processes of a simulation, described once. `sim.launch.py` and `muav-mec sim` both start this.

Describing a run checks all its input, so that bad input starts nothing.
"""

import os
import secrets
import shutil
from pathlib import Path

from muav_mec.errors import InputError
from muav_mec.model.luck import episode_seeds
from muav_mec.model.trace import Trace
from muav_mec.policy.catalog import default_policy, load_policy
from muav_mec.resources import CONFIG_DIR
from muav_mec.ros import topics
from muav_mec.ros.options import SimOptions
from muav_mec.ros.parameters import (
    ScenarioParameters,
    ServerTuning,
    SimulatorTuning,
    VisualizerTuning,
    read_tunings,
)
from muav_mec.ros.program import Program, Role, our_node, recorder, ros_arguments

RVIZ_CONFIG = CONFIG_DIR / "rviz" / "sim.rviz"


def describe_sim(options: SimOptions, report: Path | None = None) -> list[Program]:
    """One episode. The simulator writes its final metrics to `report`, or else prints them."""
    scenario = options.load_scenario()
    policy = options.policy or default_policy(options.scenario)
    load_policy(policy, scenario, episode_seeds(options.seed, 1))
    if options.trace:
        Trace(Path(options.trace), scenario)
    tunings = read_tunings(
        Path(options.params_file),
        {"simulator": SimulatorTuning, "ground_server": ServerTuning, "visualizer": VisualizerTuning},
    )
    windows, recorders = _rviz(options), recorder(options)
    draws = options.markers or bool(windows)

    episode = options.model_dump(include=set(ScenarioParameters.model_fields))
    run = episode | {"run": secrets.randbits(32)}
    deciding = run | {"policy": policy}
    # Slot 0 waits for those who watch, or a short run would be over before they found it.
    audience = [topics.SNAPSHOT] * draws + [topics.OUTCOME] * bool(recorders)
    simulating = run | {
        "pacing": "lockstep" if options.lockstep else "real_time",
        "audience": " ".join(audience),
        "trace": options.trace,
        "report": str(report or ""),
    }
    programs = [
        our_node(options, "simulator", Role.LEAD, simulating | tunings["simulator"]),
        our_node(options, "ground_server", Role.CREW, deciding | tunings["ground_server"]),
        *(
            our_node(options, "uav", Role.CREW, deciding | {"uav_id": uav}, topics.uav_name(uav))
            for uav in range(scenario.uavs.count)
        ),
    ]
    if draws:
        programs.append(our_node(options, "visualizer", Role.PAINTER, episode | tunings["visualizer"]))
    return programs + recorders + windows


def _rviz(options: SimOptions) -> list[Program]:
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
    words = ("rviz2", "-d", str(RVIZ_CONFIG), *ros_arguments(options, {"use_sim_time": True}))
    return [Program("rviz", Role.WINDOW, words)]
