"""The processes of a flight, on a companion computer and on the ground. Describing them checks all input."""

from pathlib import Path

from muav_mec.errors import InputError
from muav_mec.ros.bringup.options import GroundOptions, UavOptions
from muav_mec.ros.bringup.parameters import ScenarioParameters
from muav_mec.ros.bringup.program import Program, Role, our_node
from muav_mec.ros.bringup.security import prove_security
from muav_mec.ros.bringup.serving import serving_programs
from muav_mec.ros.bringup.simulation import check_policy, tunings_of
from muav_mec.ros.bringup.viewer import viewers
from muav_mec.ros.protocol import topics


def describe_uav(options: UavOptions, report: Path | None = None, rehearsal: bool = False) -> list[Program]:
    shared = ScenarioParameters.of_fleet(options.fleet_file, options.seed)
    config = shared.config()
    if not 0 <= options.id < (uavs := config.scenario.uavs.count):
        raise InputError(f"id: give this UAV's id in {options.fleet}, from 0 to {uavs - 1}")
    check_policy(config)
    name = topics.uav_name(options.id)
    prove_security(options.environment(), name)
    parameters = shared.model_dump() | {"uav_id": options.id, "log": options.log}
    parameters |= {"purpose": "rehearsal"} if rehearsal else {}
    node = our_node(options, "uav", Role.MAIN, parameters, name, restarts=True)
    return [node, *serving_programs(config, options.fleet_file, options.id)]


def describe_ground(options: GroundOptions, report: Path | None = None) -> list[Program]:
    shared = ScenarioParameters.of_fleet(options.fleet_file, options.seed, options.slots)
    config, tunings = shared.config(), tunings_of(options)
    source = "broker" if config.fleet and config.fleet.serving else "simulator"

    def node(name: str, role: Role, parameters: dict[str, object]) -> Program:
        parameters, saves_trace = shared.model_dump() | parameters, bool(parameters.get("trace"))
        return our_node(options, name, role, parameters, restarts=True, saves_trace=saves_trace)

    check_policy(config)
    if options.source == "radio":
        if source == "broker":
            raise InputError("source: with serving, the tasks come from the gateways; leave source out")
        for name in ("slots", "trace", "rviz"):
            if getattr(options, name) not in (0, "", "auto"):
                raise InputError(f"{name}: needs the simulator, and --source radio starts none")
        prove_security(options.environment(), "ground_server")
        return [node("ground_server", Role.MAIN, tunings["ground_server"])]

    drawers = viewers(options, config.scenario, shared.model_dump() | tunings["visualizer"])
    config.open_trace(options.trace)
    prove_security(options.environment(), "ground_server", source)
    output = {"trace": options.trace, "report": str(report or "")}
    programs = [
        node(source, Role.MAIN, tunings["simulator"] | output),
        node("ground_server", Role.WORKER, tunings["ground_server"]),
    ]
    return programs + serving_programs(config, options.fleet_file) + drawers
