"""The processes of a simulation, described once. `sim.launch.py` and `muav-mec sim` both start this.

Describing a run checks all its input, so that bad input starts nothing.
"""

import secrets
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from muav_mec.errors import InputError
from muav_mec.policy.base import Policy
from muav_mec.policy.distribution_shift import warn_of_distribution_shift
from muav_mec.ros.bringup.options import GroundOptions, SimOptions
from muav_mec.ros.bringup.parameter_file import read_tunings
from muav_mec.ros.bringup.parameters import (
    EpisodeParameters,
    ScenarioParameters,
    ServerTuning,
    SimulatorTuning,
    VisualizerTuning,
)
from muav_mec.ros.bringup.program import Program, Role, our_node, recorder
from muav_mec.ros.bringup.run_config import RunConfig
from muav_mec.ros.bringup.viewer import viewers
from muav_mec.ros.nodes.scheduling import cores, is_crowded
from muav_mec.ros.protocol import topics

_MOST_LINKS_KEPT = 5_000_000  # Slots times UAVs times devices, of a trace that was not asked for.


def describe_sim(options: SimOptions, report: Path | None = None, spare_trace: str = "") -> list[Program]:
    """One episode. The simulator writes its final metrics to `report`, or else prints them.

    If no trace is asked for, it writes one to `spare_trace`, unless that would be large.
    """
    episode = options.model_dump(include=set(EpisodeParameters.model_fields))
    config = ScenarioParameters(**episode).config()
    if config.faults and options.lockstep:
        raise InputError("faults: lock-step waits for every node, so it cannot lose one; fly in real time")
    check_policy(config, options.policy)
    config.open_trace(options.trace)
    scenario, tunings, restarts = config.scenario, tunings_of(options), not options.lockstep
    drawers, recorders = viewers(options, scenario, episode | tunings["visualizer"]), recorder(options)
    links = scenario.slots * scenario.uavs.count * scenario.devices.count
    trace = options.trace or ("" if config.endless or links > _MOST_LINKS_KEPT else spare_trace)

    run = episode | {"run": secrets.randbits(32), "pacing": "lockstep" if options.lockstep else "real_time"}
    deciding = run | {"policy": options.policy or config.policy}
    # Slot 0 waits for those who watch, or a short run would be over before they found it.
    audience = [topics.SNAPSHOT] * bool(drawers) + [topics.OUTCOME] * bool(recorders)
    audience += options.wait_for.split()
    output = {"audience": " ".join(audience), "trace": trace, "report": str(report or "")}
    simulating = run | output | tunings["simulator"]
    programs = [
        our_node(options, "simulator", Role.MAIN, simulating, saves_trace=bool(options.trace)),
        our_node(
            options, "ground_server", Role.WORKER, deciding | tunings["ground_server"], restarts=restarts
        ),
        *_uavs(options, scenario.uavs.count, deciding, restarts),
    ]
    return programs + recorders + drawers


def _uavs(options: SimOptions, uavs: int, parameters: dict[str, Any], restarts: bool) -> Iterator[Program]:
    """A large fleet shares processes, as switching among many on one core would use up the slot."""
    processes = min(options.uav_processes or (cores() if is_crowded(uavs) else uavs), uavs)
    for process in range(processes):
        ids = range(process * uavs // processes, (process + 1) * uavs // processes)
        names, node = [*map(topics.uav_name, ids)], partial(our_node, options, "uav", Role.WORKER)
        if len(ids) == 1:
            yield node(parameters | {"uav_id": ids[0]}, names[0], restarts=restarts)
        else:
            yield node(parameters, restarts=restarts, hosts=names)


def check_policy(config: RunConfig, name: str = "") -> Policy:
    policy = config.load_policy(name)
    warn_of_distribution_shift(name or config.policy, config.scenario, policy)
    return policy


def tunings_of(options: SimOptions | GroundOptions) -> dict[str, dict[str, Any]]:
    return read_tunings(
        options.params_file,
        {"simulator": SimulatorTuning, "ground_server": ServerTuning, "visualizer": VisualizerTuning},
        options.namespace,
    )
