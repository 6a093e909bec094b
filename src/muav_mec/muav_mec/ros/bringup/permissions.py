"""The SROS 2 policy of a fleet: each enclave may use its own topics and services, and nothing else."""

from typing import NamedTuple
from xml.etree import ElementTree

from muav_mec.config.fleet_file import Fleet
from muav_mec.ros.protocol import topics

OPERATOR = "operator"
_ORDERS = (topics.COMMAND, topics.STEER, topics.CLEAR_PEER)
_OF_ANY_NODE = ("/rosout", "/parameter_events")
_PARAMETER_SERVICES = (
    "describe_parameters", "get_parameter_types", "get_parameters", "list_parameters", "set_parameters",
    "set_parameters_atomically",
)  # fmt: skip
_LIFECYCLE_SERVICES = (
    "change_state", "get_state", "get_available_states", "get_available_transitions", "get_transition_graph",
)  # fmt: skip


class _Rights(NamedTuple):
    """Names without a slash in front are inside the fleet's namespace."""

    publish: list[str]
    subscribe: list[str]
    reply: list[str]
    request: list[str]


def policy_xml(fleet: Fleet, namespace: str = "") -> str:
    policy = ElementTree.Element("policy", version="0.2.0")
    enclaves = ElementTree.SubElement(policy, "enclaves")
    for enclave, (node, rights) in _enclaves(fleet).items():
        profiles = ElementTree.SubElement(
            ElementTree.SubElement(enclaves, "enclave", path=f"/{enclave}"), "profiles"
        )
        inner, _, name = node.rpartition("/")
        profile = ElementTree.SubElement(profiles, "profile", ns=topics.absolute(namespace, inner), node=name)
        for verb, names in rights._asdict().items():
            kind = "topic" if verb in ("publish", "subscribe") else "service"
            if names:
                group = ElementTree.SubElement(profile, f"{kind}s", {verb: "ALLOW"})
                for name in names:
                    inside = "" if name.startswith("/") else namespace
                    ElementTree.SubElement(group, kind).text = topics.absolute(inside, name)
    ElementTree.indent(policy)
    return ElementTree.tostring(policy, "unicode")


def _enclaves(fleet: Fleet) -> dict[str, tuple[str, _Rights]]:
    """The node in each, and its rights."""
    uavs = range(fleet.scenario.uavs.count)
    broadcasts, onlooking = [topics.TASKS, topics.BEACONS], [topics.METRICS, topics.OUTCOME]

    def each(*names: str) -> list[str]:
        return [topics.of_uav(uav, name) for uav in uavs for name in names]

    def node(name: str, publish: list[str], subscribe: list[str], *reply: str) -> tuple[str, _Rights]:
        services = [f"{name}/{service}" for service in (*_PARAMETER_SERVICES, "get_type_description")]
        return name, _Rights([*publish, *_OF_ANY_NODE], subscribe, [*reply, *services], [])

    def managed(name: str, publish: list[str], subscribe: list[str], *reply: str) -> tuple[str, _Rights]:
        publish = [*publish, topics.DIAGNOSTICS, f"{name}/transition_event"]
        return node(
            name, publish, subscribe, *reply, *(f"{name}/{service}" for service in _LIFECYCLE_SERVICES)
        )

    # The planner is the one policy that never works by leases.
    leases = fleet.scenario.control.coordination == "lease" and fleet.policy != "planner"
    to_server, from_server = (topics.REPORT, topics.LEASE) if leases else (topics.PROPOSAL, topics.GRANT)
    reports = {uav: [topics.of_uav(uav, topics.VEHICLE)] for uav in fleet.autopilots}
    world = each(topics.CHANNEL, topics.ENERGY, topics.ODOMETRY, topics.BATTERY)
    source = "broker" if fleet.serving else "simulator"
    enclaves = {
        source: managed(
            source,
            [*broadcasts, *world, *onlooking, topics.SNAPSHOT, topics.CLOCK],
            [*each(topics.COMMIT), *(topic for (topic,) in reports.values())],
        ),
        "ground_server": managed(
            "ground_server", each(from_server), [*broadcasts * (not leases), *each(to_server)]
        ),
        "visualizer": node("visualizer", [topics.MARKERS, "/tf"], [topics.SNAPSHOT, topics.DIAGNOSTICS]),
        # RViz makes nodes with names that change, and its display subscribes to a default topic at first.
        "rviz": ("rviz", _Rights(
            [*_OF_ANY_NODE],
            [topics.MARKERS, "visualization_marker_array", topics.CLOCK, "/tf", "/tf_static",
             "/parameter_events"],
            ["rviz*", "transform_listener_impl*"], [],
        )),
    }  # fmt: skip
    for uav in uavs:
        own = topics.uav_name(uav)
        enclaves[own] = managed(
            f"{own}/uav",
            [f"{own}/{to_server}", f"{own}/{topics.COMMIT}", *reports.get(uav, [])],
            [
                *broadcasts,
                *(f"{own}/{name}" for name in (topics.CHANNEL, topics.ENERGY, from_server)),
                *(topic for peer, (topic,) in reports.items() if peer != uav and uav in reports),
            ],
            *(f"{own}/{name}" for name in _ORDERS),
        )
    operated = [source, "ground_server", *each("uav")]
    # `ros2 param` makes a client for each parameter service, whichever it calls.
    asked = [f"{name}/{each}" for name in operated for each in (*_PARAMETER_SERVICES, *_LIFECYCLE_SERVICES)]
    # Each `ros2` command makes a node of its own, which offers services as any node does.
    name, rights = node(OPERATOR, [], [topics.DIAGNOSTICS, *onlooking], "/_ros2cli_*")
    enclaves[OPERATOR] = name, rights._replace(request=[*each(*_ORDERS), *asked])
    return enclaves
