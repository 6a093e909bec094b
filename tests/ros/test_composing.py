"""A simulation as a part of a user's own ROS 2 system, started without `ros2 launch`."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

msg = pytest.importorskip("muav_mec_msgs.msg", reason="needs ROS 2 and our messages; use ./run test")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus  # noqa: E402
from lifecycle_msgs.msg import Transition  # noqa: E402
from lifecycle_msgs.srv import ChangeState  # noqa: E402
from vehicle import fleet_of  # noqa: E402
from visualization_msgs.msg import MarkerArray  # noqa: E402

PACKAGE = Path(__file__).resolve().parents[2] / "src" / "muav_mec"


def bound_addresses(pids):
    """Of the processes' TCP and UDP sockets, as the kernel writes them."""
    links = {
        os.path.realpath(fd).rpartition("/")[2] for pid in pids for fd in Path(f"/proc/{pid}/fd").iterdir()
    }
    tables = (path.read_text().splitlines()[1:] for path in Path("/proc/net").glob("[ut][dc]p*"))
    rows = (line.split() for table in tables for line in table)
    return {row[1].partition(":")[0] for row in rows if f"socket:[{row[9]}]" in links}


def test_a_subscriber_that_starts_first_hears_every_slot_and_the_run_can_be_plotted(muav_mec, onlooker):
    heard = []
    onlooker.node.create_subscription(msg.Metrics, "/metrics", heard.append, 1000)  # Volatile.

    run = muav_mec("sim", "--lockstep", "--slots", 100, "--uavs", 2, "--uav-processes", 1)
    onlooker.until(lambda: len(heard) == 100)

    _, word, trace = shlex.split(run.finish().stderr.rpartition("For a picture of this run:")[2])
    assert [message.stamp.slot for message in heard] == list(range(100))
    assert word == "plot"
    with np.load(run.folder / trace) as stored:
        assert stored["success"].mean() == pytest.approx(heard[-1].success_rate)


def test_a_run_keeps_to_loopback_and_goes_on_without_rviz_and_a_uav_that_was_shut_down(
    muav_mec, onlooker, failing_rviz
):
    views = onlooker.listen(msg.Snapshot, "/a/snapshot")
    scenario = "--scenario", "congested_field", "--policy", "prior", "--uavs", 3, "--uav-processes", 2
    run = muav_mec("sim", *scenario, "--slots", 0, "--namespace", "a", "--rviz")
    onlooker.until(lambda: views and set(views[-1].lease_holder) >= {0, 1, 2})

    assert bound_addresses(run.processes()) == {"0100007F"}
    assert not any("multiprocessing" in line for line in run.processes().values())
    for uav in (0, 1):  # One has a process of its own, and the other shares one.
        client = onlooker.node.create_client(ChangeState, f"/a/uav_{uav}/uav/change_state")
        onlooker.until(client.service_is_ready)
        client.call_async(
            ChangeState.Request(transition=Transition(id=Transition.TRANSITION_ACTIVE_SHUTDOWN))
        )
    onlooker.until(lambda: "uav_0 has ended; the run goes on" in run.stderr)
    onlooker.until(lambda: list(views[-1].fleet.silent) == [True, True, False])

    assert not {0, 1} & set(views[-1].lease_holder)
    assert views[-1].header.frame_id == "a/map"
    run.process.terminate()
    assert "rviz exited with status 1; the run goes on" in run.finish(128 + signal.SIGTERM).stderr
    assert "starts again" not in run.stderr


def test_the_picture_is_sent_again_when_nothing_moves_and_has_only_its_own_fleets_alarms(
    start_node, onlooker
):
    from muav_mec.ros.nodes.base import KEPT

    pictures = onlooker.listen(MarkerArray, "/a/markers")
    reports = onlooker.node.create_publisher(DiagnosticArray, "/diagnostics", 10)
    node = start_node("visualizer", "-r", "__ns:=/a", uavs=1, set="devices.count=1")
    fleet = msg.Beacons(
        position_m=[1.0] * 3, velocity_mps=[0.0] * 3, in_service=[True], age_s=[0.0], silent=[False]
    )
    outcome = msg.Outcome(association=[0], alpha=[1.0], success=[True], success_rate=[1.0])
    snapshot = msg.Snapshot(device_position_m=[2.0] * 2, fleet=fleet, uav_battery_j=[1.0], outcome=outcome)
    snapshot.lease_holder, snapshot.alone = [0], [False]
    onlooker.node.create_publisher(msg.Snapshot, "/a/snapshot", KEPT).publish(snapshot)
    errors = [
        DiagnosticStatus(level=DiagnosticStatus.ERROR, name=f"{name}/uav_0/uav", message=message)
        for name, message in (("/a", "fence: outside"), ("/b", "another's"), ("", "another's"))
    ]

    def alarms():
        reports.publish(DiagnosticArray(status=errors))
        return [each.text for each in pictures[-1].markers if each.ns == "alarms" and "uav_0" in each.text]

    onlooker.until(lambda: len(pictures) > 1 and alarms())

    assert alarms() == ["uav_0: fence: outside"]
    node.process.terminate()
    node.finish()


def test_the_operator_of_one_fleet_hears_no_other(muav_mec, onlooker, write_yaml, domain):
    file = write_yaml("fleet.yaml", fleet_of(None, ros_domain_id=domain))
    reports = onlooker.node.create_publisher(DiagnosticArray, "/diagnostics", 10)
    statuses = [
        DiagnosticStatus(name=f"{fleet}/{node}", message=message)
        for fleet, message in (("/a", "ours"), ("/b", "another's"), ("", "another's"))
        for node in ("ground_server", "uav_0/uav")
    ]

    run = muav_mec(
        "operate", "status", "--fleet", file, "--open", "--discovery", "localhost", "--namespace", "a"
    )
    onlooker.until(
        lambda: reports.publish(DiagnosticArray(status=statuses)) or run.process.poll() is not None
    )

    lines = run.finish().stdout.splitlines()
    assert [line.split()[1:3] for line in lines] == [["ground_server", "ours"], ["uav_0", "ours"]]


def test_colcon_test_finds_these_tests_and_their_fixtures():
    words = sys.executable, "-m", "pytest", "--setup-plan", "-q", "-p", "no:cacheprovider"
    plan = subprocess.run(words, cwd=PACKAGE, capture_output=True, text=True)

    assert plan.returncode == 0, plan.stdout
    assert "test_colcon_test_finds" in plan.stdout
