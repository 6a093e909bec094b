"""The processes of a simulation, described once. `sim.launch.py` and `muav-mec sim` both start this.

Describing a run checks all its input, so that bad input starts nothing.
"""

import os
import secrets
import shutil
import sys
from pathlib import Path
from typing import Any

from muav_mec.errors import InputError
from muav_mec.policy.base import Policy
from muav_mec.policy.distribution_shift import distribution_shift
from muav_mec.resources import CONFIG_DIR
from muav_mec.ros.bringup.options import Options, SimOptions
from muav_mec.ros.bringup.parameters import (
    EpisodeParameters,
    ScenarioParameters,
    ServerTuning,
    SimulatorTuning,
    VisualizerTuning,
    read_tunings,
)
from muav_mec.ros.bringup.program import Program, Role, our_node, recorder, ros_arguments
from muav_mec.ros.bringup.run_config import RunConfig
from muav_mec.ros.protocol import topics

RVIZ_CONFIG = CONFIG_DIR / "rviz" / "sim.rviz"


def describe_sim(options: SimOptions, report: Path | None = None) -> list[Program]:
    """One episode. The simulator writes its final metrics to `report`, or else prints them."""
    episode = options.model_dump(include=set(EpisodeParameters.model_fields))
    config = ScenarioParameters(**episode).config()
    if config.faults and options.lockstep:
        raise InputError("faults: lock-step waits for every node, so it cannot lose one; fly in real time")
    check_policy(config, options.policy)
    config.open_trace(options.trace)
    tunings = tunings_of(options.params_file)
    windows, recorders = rviz(options, options.rviz), recorder(options)
    draws, restarts = options.markers or bool(windows), not options.lockstep

    run = episode | {"run": secrets.randbits(32), "pacing": "lockstep" if options.lockstep else "real_time"}
    deciding = run | {"policy": options.policy or config.policy}
    # Slot 0 waits for those who watch, or a short run would be over before they found it.
    audience = [topics.SNAPSHOT] * draws + [topics.OUTCOME] * bool(recorders)
    simulating = run | {
        "audience": " ".join(audience),
        "trace": options.trace,
        "report": str(report or ""),
    }
    programs = [
        our_node(options, "simulator", Role.MAIN, simulating | tunings["simulator"]),
        our_node(
            options, "ground_server", Role.WORKER, deciding | tunings["ground_server"], restarts=restarts
        ),
        *(
            our_node(
                options,
                "uav",
                Role.WORKER,
                deciding | {"uav_id": uav},
                topics.uav_name(uav),
                restarts=restarts,
            )
            for uav in range(config.scenario.uavs.count)
        ),
    ]
    if draws:
        programs.append(our_node(options, "visualizer", Role.VISUALIZER, episode | tunings["visualizer"]))
    return programs + recorders + windows


def check_policy(config: RunConfig, name: str = "") -> Policy:
    policy = config.load_policy(name)
    if warning := distribution_shift(config.scenario, policy):
        print(f"warning: policy {name or config.policy} is {warning}", file=sys.stderr)
    return policy


def tunings_of(params_file: str) -> dict[str, dict[str, Any]]:
    return read_tunings(
        Path(params_file),
        {"simulator": SimulatorTuning, "ground_server": ServerTuning, "visualizer": VisualizerTuning},
    )


def rviz(options: Options, wish: bool | str) -> list[Program]:
    if not shutil.which("rviz2"):
        obstacle = "rviz2 is not on the PATH; install ROS 2 Jazzy with RViz and source it"
    elif not os.environ.get("DISPLAY"):  # Under Wayland too, RViz draws through X.
        obstacle = "there is no display; set DISPLAY, or run without RViz"
    else:
        obstacle = None
    if wish is True and obstacle:
        raise InputError(f"rviz: {obstacle}")
    if obstacle or not wish:
        return []
    words = ("rviz2", "-d", str(RVIZ_CONFIG), *ros_arguments(options, "rviz", {"use_sim_time": True}))
    return [Program("rviz", Role.GUI, words)]
