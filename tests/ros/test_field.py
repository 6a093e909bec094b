"""`uav`, `ground` and `operate` as real processes, with a MAVLink vehicle on a socket."""

import csv
import itertools
import math
import os
import re
import signal
from fnmatch import fnmatch
from pathlib import Path
from xml.etree import ElementTree

import pytest

msg = pytest.importorskip("muav_mec_msgs.msg", reason="needs ROS 2 and our messages; use ./run test")

from diagnostic_msgs.msg import DiagnosticArray  # noqa: E402
from geometry_msgs.msg import Vector3  # noqa: E402
from lifecycle_msgs.msg import Transition  # noqa: E402
from lifecycle_msgs.srv import ChangeState, GetState  # noqa: E402
from vehicle import Vehicle, fleet_of  # noqa: E402

from muav_mec.flight.rehearsal.stage import in_real_time  # noqa: E402
from muav_mec.resources import CONFIG_DIR  # noqa: E402
from muav_mec.ros.bringup.rehearsal import is_up  # noqa: E402
from muav_mec.ros.nodes.base import KEPT, LOSSY  # noqa: E402
from muav_mec.ros.nodes.operator import Report  # noqa: E402

OPEN = ("--open", "--discovery", "localhost")


@pytest.fixture
def scenario_with(write_yaml):
    def scenario_with(coordination):
        scenario = {"format": 2, "area_m": 300, "control": {"coordination": coordination}}
        return str(write_yaml("field.yaml", scenario))

    return scenario_with


def health(reports, name):
    """The latest diagnostics of a node, with its message."""
    for status in (status for report in reversed(reports) for status in report.status):
        if status.name == name:
            return {item.key: item.value for item in status.values} | {"message": status.message}
    return {}


def call(onlooker, kind, service, **fields):
    client = onlooker.node.create_client(kind, service)
    onlooker.until(client.service_is_ready)
    answer = client.call_async(kind.Request(**fields))
    onlooker.until(answer.done)
    return answer.result()


def test_vehicles_fly_the_policy_on_command_and_see_each_other_without_the_ground_station(
    muav_mec, onlooker, write_yaml, domain, tmp_path
):
    vehicles = Vehicle("ardupilot", 0, pad_m=(60, 240, 0)), Vehicle("px4", 1, pad_m=(240, 240, 0))
    entries = fleet_of(*(vehicle.entry for vehicle in vehicles), ros_domain_id=domain)
    fleet = ("--fleet", write_yaml("fleet.yaml", entries), *OPEN)
    reports, beacons = (
        onlooker.listen(DiagnosticArray, "/diagnostics"),
        onlooker.listen(msg.Beacons, "/beacons"),
    )
    with in_real_time(lambda step_s: [vehicle.step(step_s) for vehicle in vehicles]):
        ground = muav_mec("ground", *fleet, "--json")
        uavs = [muav_mec("uav", *fleet, "--id", uav, "--log", tmp_path) for uav in (0, 1)]
        onlooker.until(lambda: beacons and max(beacons[-1].age_s) < 1 and not any(beacons[-1].silent))
        for vehicle in vehicles:
            vehicle.lift(*vehicle.position_m[:2], 30)
        onlooker.until(
            lambda: list(beacons[-1].position_m) == pytest.approx([60, 240, 30, 240, 240, 30], abs=0.05)
        )
        assert vehicles[0].setpoints == vehicles[1].setpoints == []
        # A process that is killed could leave a lock there, on which a node would wait for a second.
        assert "/dev/shm/fastrtps" not in Path(f"/proc/{uavs[0].node('uav_id:=0')}/maps").read_text()

        assert muav_mec("operate", "steer", *fleet).finish().stdout.splitlines() == [
            "ok    uav_0  steering in GUIDED",
            "ok    uav_1  steering in OFFBOARD",
        ]
        onlooker.until(lambda: min(vehicle.speed_mps for vehicle in vehicles) > 1)
        # An onlooker that finds the node late first hears the reports from its start.
        onlooker.until(lambda: health(reports, "/uav_0/uav").get("control") == "steering")
        figures = health(reports, "/uav_0/uav")
        assert (figures["link"], float(figures["battery_share"])) == ("up", 1)
        assert 0 < float(figures["decision_p50_s"]) <= float(figures["decision_max_s"])

        ground.process.terminate()
        watch = muav_mec("operate", "status", "--watch", *fleet)
        onlooker.until(lambda: watch.stdout.count("outage: it lost its tasks") > 2)
        onlooker.until(lambda: max(vehicle.speed_mps for vehicle in vehicles) < 0.1)
        apart_m = math.dist(*(vehicle.position_m for vehicle in vehicles))
        row = r"uav_0 .* holding +GUIDED +100% +uav_1 ([\d.]+) m"
        onlooker.until(lambda: any(abs(float(m) - apart_m) < 0.3 for m in re.findall(row, watch.stdout)[-1:]))
        uavs[0].process.terminate()
        uavs[0].finish(128 + signal.SIGTERM)
    for vehicle in vehicles:
        vehicle.close()

    report = ground.finish(128 + signal.SIGTERM).metrics()
    assert 10 < report["least_separation_m"] < 180.1
    assert 0 < report["least_fence_distance_m"] < 40.1
    (log,) = tmp_path.glob("uav_0_*.csv")
    rows = list(csv.DictReader(log.read_text().splitlines()))
    assert any(float(row["filter_vx_mps"]) and float(row["policy_vx_mps"]) for row in rows)


def test_a_rehearsal_flies_from_take_off_to_landing_and_uses_no_link_of_the_fleet_file(
    muav_mec, write_yaml, tmp_path
):
    vehicle, limits = Vehicle("px4"), {"altitude_m": [5, 13], "climb_mps": 3}
    file = write_yaml("fleet.yaml", fleet_of(vehicle.entry, limits=limits))

    run = muav_mec("rehearse", "--fleet", file, "--seconds", 1, "--out", tmp_path / "out").finish()

    assert re.findall(r"^ok +(\w+)", run.stdout, re.M) == ["takeoff", "policy", "landing"]
    (log,) = (tmp_path / "out").glob("uav_0_*.csv")
    controls = [row["control"] for row in csv.DictReader(log.read_text().splitlines())]
    assert {"lifting", "climbing", "steering", "returning", "landing"} <= set(controls)
    vehicle.step(0.1)
    vehicle.close()
    assert vehicle.heard == []


@pytest.mark.parametrize(
    ("message", "is_ready"),
    [
        ("waits for the first tasks", False),
        ("outage: it lost its tasks, and holds until the next order; no tasks are coming", False),
        ("outage: it lost its tasks, and holds until the next order", True),
    ],
)
def test_a_rehearsal_goes_on_once_the_tasks_are_back_though_the_outage_is_still_shown(message, is_ready):
    assert is_up(Report(False, message, {"z_m": "25.0"}, 0)) == is_ready


def test_the_velocity_in_a_grant_never_reaches_a_vehicle(
    muav_mec, start_node, onlooker, write_yaml, domain, scenario_with
):
    vehicle = Vehicle("ardupilot", pad_m=(60, 240, 0))
    file = write_yaml(
        "fleet.yaml", fleet_of(vehicle.entry, ros_domain_id=domain, scenario=scenario_with("exchange"))
    )
    grants, commits = onlooker.node.create_publisher(msg.Offer, "/uav_0/grant", KEPT), []

    def grant(proposal):
        grants.publish(msg.Offer(stamp=proposal.stamp, velocity_mps=Vector3(x=-9.0, y=9.0, z=1.0)))

    onlooker.node.create_subscription(msg.Proposal, "/uav_0/proposal", grant, 1)
    onlooker.node.create_subscription(msg.Offer, "/uav_0/commit", commits.append, 1)
    poses = onlooker.listen(msg.Vehicle, "/uav_0/vehicle")
    with in_real_time(vehicle.step):
        start_node("simulator", fleet=file, slots=0)
        muav_mec("uav", "--fleet", file, *OPEN, "--id", 0)
        # A node whose first heartbeat is from the air leaves the vehicle to its pilot, and refuses steer.
        onlooker.until(lambda: commits and poses)
        vehicle.lift(60, 240, 30)
        onlooker.until(lambda: not poses[-1].on_ground)
        steer = muav_mec("operate", "steer", "--fleet", file, *OPEN)
        onlooker.until(lambda: vehicle.mode == "steered" or steer.process.poll())
        commits.clear()
        onlooker.until(lambda: sum(not commit.alone for commit in commits) > 25)
    vehicle.close()

    assert vehicle.mode == "steered", steer.stdout
    assert max(velocity_mps @ (-1, 1, 0) for _, velocity_mps in vehicle.setpoints) <= 0


@pytest.mark.parametrize("coordination", ["lease", "exchange"])
def test_a_radio_that_keeps_the_topic_contract_gets_commits(
    muav_mec, onlooker, write_yaml, domain, scenario_with, coordination
):
    entries = fleet_of(None, ros_domain_id=domain, scenario=scenario_with(coordination))
    fleet, run = ("--fleet", write_yaml("fleet.yaml", entries), *OPEN), 7
    commits, slots = onlooker.listen(msg.Offer, "/uav_0/commit"), itertools.count(1)
    muav_mec("ground", *fleet, "--source", "radio")
    muav_mec("uav", *fleet, "--id", 0)
    tasks = msg.DeviceTable(
        answer_within_s=0.04,
        position_m=[100.0] * 40,
        battery_j=[10.0] * 20,
        success_rate=[0.0] * 20,
        bits=[20e3 * (device in (3, 11)) for device in range(20)],
        cycles_per_bit=[500.0] * 20,
        deadline_s=[0.04] * 20,
    )
    pose = {"position_m": [100.0, 100.0, 50.0], "velocity_mps": [0.0] * 3, "age_s": [0.0]}
    said = {
        "/tasks": tasks,
        "/beacons": msg.Beacons(**pose, in_service=[True], silent=[False]),
        "/uav_0/channel": msg.Channel(gain=[1e-8] * 20, backhaul_gain=1e-8),
        "/uav_0/energy": msg.Energy(battery_j=150e3),
    }
    publishers = [onlooker.node.create_publisher(type(said[topic]), topic, LOSSY) for topic in said]

    def open_slot():
        stamp = msg.SlotStamp(run=run, slot=next(slots))
        for publisher, message in zip(publishers, said.values(), strict=True):
            message.stamp = stamp
            publisher.publish(message)

    def served():
        return [
            commit for commit in commits if commit.stamp.run == run and commit.devices and not commit.alone
        ]

    onlooker.node.create_timer(0.04, open_slot)
    assert list(onlooker.until(served)[0].devices) == [3, 11]
    run, slots = 8, itertools.count()  # The radio starts again.
    assert list(onlooker.until(served)[0].devices) == [3, 11]
    assert "simulator" not in onlooker.node.get_node_names()


@pytest.mark.parametrize("words", [("--slots", 5), ("--trace", "a.npz"), ("--rviz",)])
def test_an_option_of_the_simulator_is_refused_when_a_radio_replaces_it(cli, write_yaml, words):
    file = write_yaml("fleet.yaml", fleet_of(None))

    status, _, err = cli("ground", "--fleet", file, *OPEN, "--source", "radio", *words)

    assert status == 2
    assert f"{words[0][2:]}: needs the simulator" in err


def test_the_operator_sees_swaps_clears_and_pauses(muav_mec, onlooker, write_yaml, domain, tmp_path):
    file = write_yaml("fleet.yaml", fleet_of(None, None, ros_domain_id=domain))
    reports = onlooker.listen(DiagnosticArray, "/diagnostics")
    muav_mec("ground", "--fleet", file, *OPEN)
    for uav in (0, 1):
        muav_mec("uav", "--fleet", file, *OPEN, "--id", uav)

    def operate(*words, status=0):
        return muav_mec("operate", *words, "--fleet", file, *OPEN).finish(status).stdout

    def until(name, key, words):
        reports.clear()
        onlooker.until(lambda: words in health(reports, name).get(key, ""))

    def change(transition):
        return call(onlooker, ChangeState, "/uav_1/uav/change_state", transition=Transition(id=transition))

    until("/uav_0/uav", "message", "ok")
    (tmp_path / "broken.onnx").write_text("no model")
    assert operate("swap", tmp_path / "broken.onnx", status=1).count("not an ONNX file") == 2
    until("/uav_0/uav", "policy", "general")
    operate("swap", "congested")
    until("/uav_1/uav", "policy", "congested")

    assert call(onlooker, GetState, "/uav_1/uav/get_state").current_state.label == "active"
    assert not change(Transition.TRANSITION_CONFIGURE).success
    assert change(Transition.TRANSITION_DEACTIVATE).success
    until("/simulator", "message", "uav_1 is silent")
    until("/uav_0/uav", "message", "keeps away from silent uav_1")
    until("/uav_1/uav", "message", "not active")
    assert "FAIL  uav_1          not active" in operate("status", status=1)
    operate("clear", 1)
    until("/uav_0/uav", "message", "ok")
    assert change(Transition.TRANSITION_ACTIVATE).success
    until("/simulator", "message", "ok")


def test_the_permissions_are_those_that_the_nodes_use(muav_mec, cli, onlooker, write_yaml, domain):
    vehicles = Vehicle("px4"), Vehicle("px4", 1)
    file = write_yaml("fleet.yaml", fleet_of(*(each.entry for each in vehicles), None, ros_domain_id=domain))
    muav_mec("ground", "--fleet", file, *OPEN, "--markers")
    for uav in range(3):
        muav_mec("uav", "--fleet", file, *OPEN, "--id", uav)
    graph = {
        "publish": onlooker.node.get_publisher_names_and_types_by_node,
        "subscribe": onlooker.node.get_subscriber_names_and_types_by_node,
        "reply": onlooker.node.get_service_names_and_types_by_node,
    }
    profiles = list(ElementTree.fromstring(cli("permissions", "--fleet", file)[1]).iter("profile"))
    ours = [profile for profile in profiles if profile.get("node") not in ("rviz", "operator")]

    def differences():
        found = set()
        for profile in ours:
            node = profile.get("node"), profile.get("ns")
            if node not in onlooker.node.get_node_names_and_namespaces():
                return {node}
            for verb, ask in graph.items():
                allowed = {name.text for name in profile.iterfind(f"*[@{verb}]/*")}
                found |= allowed ^ {name for name, _ in ask(*node)}
        return found

    onlooker.until(lambda: not differences())
    for vehicle in vehicles:
        vehicle.close()

    assert len(ours) == 6
    speakers = [
        p.get("node")
        for p in profiles
        for n in p.iterfind("*[@request]/*")
        if fnmatch("/uav_0/command", n.text)
    ]
    assert speakers == ["operator"]


def test_the_shipped_policy_file_is_that_of_the_example_fleet(cli):
    printed = cli("permissions", "--fleet", CONFIG_DIR / "fleets" / "example.yaml")[1]

    assert printed == (CONFIG_DIR / "sros2" / "policy.xml").read_text()


@pytest.mark.parametrize("words", [("ground",), ("uav", "--id", 0), ("operate", "steer")])
def test_a_flight_needs_security_or_the_word_open(cli, write_yaml, monkeypatch, words):
    monkeypatch.delenv("ROS_SECURITY_KEYSTORE", raising=False)

    status, _, err = cli(*words, "--fleet", write_yaml("fleet.yaml", fleet_of(None)))

    assert status == 2
    assert "needs an SROS 2 keystore" in err


@pytest.mark.parametrize(
    ("words", "message"), [(["resume"], "name each one with --id"), (["hold", "--watch"], "takes no --watch")]
)
def test_an_order_that_could_be_mistaken_is_refused(cli, write_yaml, words, message):
    status, _, err = cli("operate", *words, "--fleet", write_yaml("fleet.yaml", fleet_of(None)), *OPEN)

    assert status == 2
    assert message in err


def test_a_keystore_that_cannot_be_enforced_starts_nothing(muav_mec, write_yaml, domain, tmp_path):
    enclave = tmp_path / "keys" / "enclaves" / "uav_0"
    enclave.mkdir(parents=True)
    for name in (
        "cert.pem",
        "key.pem",
        "identity_ca.cert.pem",
        "permissions_ca.cert.pem",
        "governance.p7s",
        "permissions.p7s",
    ):
        (enclave / name).touch()
    file = write_yaml("fleet.yaml", fleet_of(None, ros_domain_id=domain))

    run = muav_mec(
        "uav", "--fleet", file, "--id", 0, "--keystore", tmp_path / "keys", "--discovery", "localhost"
    )

    (line,) = run.finish(2).stderr.splitlines()
    on_wheels = "ROS_DISTRO" not in os.environ
    assert ("has no DDS security" if on_wheels else "does not let a node join") in line


def test_lockstep_is_refused_with_an_autopilot(start_node, write_yaml):
    link = {"kind": "px4", "link": "udpin:127.0.0.1:14540", "system_id": 1}

    node = start_node("simulator", fleet=write_yaml("fleet.yaml", fleet_of(link)), pacing="lockstep")

    assert "an autopilot flies in real time" in node.finish(2).stderr
