"""A flight in enforce mode, with keys that SROS 2 has made from our permissions."""

import signal

import pytest

pytest.importorskip("sros2", reason="the ROS 2 wheels have no DDS security; source ROS 2 Jazzy")
msg = pytest.importorskip("muav_mec_msgs.msg", reason="needs our messages; use ./run test")

from std_srvs.srv import SetBool  # noqa: E402
from vehicle import Vehicle, fleet_of  # noqa: E402

from muav_mec.flight.rehearsal.stage import in_real_time  # noqa: E402
from muav_mec.ros.nodes.base import LOSSY  # noqa: E402

FINDING = ("--no-daemon", "--spin-time", 5)


def test_the_operator_steers_with_ros2_commands_and_a_node_without_keys_neither_steers_nor_listens(
    cli, spawn, muav_mec, onlooker, write_yaml, domain, tmp_path
):
    vehicle, keys, policy = (
        Vehicle("ardupilot", pad_m=(60, 240, 0)),
        tmp_path / "keys",
        tmp_path / "policy.xml",
    )
    file = write_yaml("fleet.yaml", fleet_of(vehicle.entry, None, ros_domain_id=domain))
    policy.write_text(cli("permissions", "--fleet", file)[1])
    spawn("ros2", "security", "create_keystore", keys).finish()
    spawn("ros2", "security", "generate_artifacts", "-k", keys, "-p", policy).finish()

    def as_operator(*words):
        variables = "ENABLE=true", "STRATEGY=Enforce", f"KEYSTORE={keys}", "ENCLAVE_OVERRIDE=/operator"
        return spawn("env", *(f"ROS_SECURITY_{each}" for each in variables), "ros2", *words).finish().stdout

    overheard, forged = [], onlooker.node.create_client(SetBool, "/uav_0/steer")
    for kind, topic in (
        (msg.Beacons, "/beacons"),
        (msg.Metrics, "/metrics"),
        (msg.Vehicle, "/uav_0/vehicle"),
    ):
        onlooker.node.create_subscription(kind, topic, overheard.append, LOSSY)
    fleet = "--fleet", file, "--keystore", keys, "--discovery", "localhost"
    with in_real_time(vehicle.step):
        ground = muav_mec("ground", *fleet, "--json")
        uavs = [muav_mec("uav", *fleet, "--id", uav, "--log", tmp_path) for uav in (0, 1)]
        onlooker.until(lambda: "2 of 2 UAVs" in ground.stderr)

        assert "success_rate" in as_operator("topic", "echo", "--once", "/metrics", *FINDING)
        assert "level" in as_operator("topic", "echo", "--once", "/diagnostics", *FINDING)
        vehicle.lift(60, 240, 30)
        assert as_operator("lifecycle", "get", "/uav_0/uav", *FINDING).startswith("active")
        forged.call_async(SetBool.Request(data=True))
        assert "successful" in as_operator("param", "set", "/uav_1/uav", "policy", "congested", *FINDING)
        assert vehicle.setpoints == []
        assert "success=True" in as_operator(
            "service", "call", "/uav_0/steer", "std_srvs/srv/SetBool", "{data: true}"
        )
        onlooker.until(lambda: vehicle.speed_mps > 1)
        assert muav_mec("operate", "hold", "--id", 0, *fleet).finish().stdout.startswith("ok")

        assert (overheard, forged.service_is_ready()) == ([], False)
        for run in (ground, *uavs):
            run.process.terminate()
            run.finish(128 + signal.SIGTERM)
    vehicle.close()
    assert ground.metrics()["success_rate"] > 0.1
