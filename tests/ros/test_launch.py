"""The launch files, built by colcon and started by `ros2 launch`."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("ros2launch", reason="the ROS 2 wheels have no ros2 launch; source ROS 2 Jazzy")
msg = pytest.importorskip("muav_mec_msgs.msg", reason="needs our messages; use ./run test")

from tf2_msgs.msg import TFMessage  # noqa: E402
from vehicle import fleet_of  # noqa: E402

PACKAGE = Path(__file__).resolve().parents[2] / "src" / "muav_mec"
ENDLESS = ("sim.launch.py", "policy:=prior", "uavs:=2", "slots:=0")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    subprocess.run([sys.executable, "-m", "colcon", "build", "--base-paths", PACKAGE], cwd=folder, check=True)
    return folder


@pytest.fixture
def launch(workspace, spawn, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(workspace / "install" / "muav_mec"), prepend=os.pathsep)
    for folder in reversed(sys.path):  # `ros2` runs the system's Python, which lacks our dependencies.
        monkeypatch.setenv("PYTHONPATH", folder, prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE), prepend=os.pathsep)  # A copy would be compiled again.
    return lambda *words: spawn("ros2", "launch", "muav_mec", *words)


def test_without_a_display_the_launch_flies_an_episode_and_ends(launch, onlooker):
    metrics = onlooker.listen(msg.Metrics, "/field/metrics")

    run = launch("sim.launch.py", "slots:=100", "lockstep:=true", "uavs:=2", "namespace:=field")
    onlooker.until(lambda: run.process.poll() is not None)

    assert "] slots 100\n" in run.finish().stdout
    assert "rviz" not in run.stdout
    assert metrics[-1].success_rate > 0.9
    assert metrics[0].stamp.slot == 0


PARENT = """
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, GroupAction, IncludeLaunchDescription
from launch_ros.actions import PushRosNamespace, SetParameter, SetRemap
from launch_ros.substitutions import FindPackageShare

def fleet(*settings, **arguments):
    file, arguments = [FindPackageShare("muav_mec"), "/launch/sim.launch.py"], dict(uavs="1", **arguments)
    return GroupAction([*settings, IncludeLaunchDescription(file, launch_arguments=arguments.items())])

def generate_launch_description():
    return LaunchDescription([ExecuteProcess(cmd=["sleep", "1000"]), {}])
"""


@pytest.fixture
def parent(launch, spawn, tmp_path):
    def parent(actions):
        (file := tmp_path / "parent.launch.py").write_text(PARENT.format(actions))
        return spawn("ros2", "launch", file)

    return parent


def test_two_included_fleets_share_a_graph_obey_their_parent_and_end_only_themselves(
    parent, onlooker, write_yaml
):
    sections = {"amcl": {"alpha1": 0.2}, "/b/visualizer": {"trail_points": 7}}
    file = write_yaml("all.yaml", {name: {"ros__parameters": values} for name, values in sections.items()})
    brief, lasting = onlooker.listen(msg.Metrics, "/a/metrics"), onlooker.listen(msg.Metrics, "/b/score")
    commits, tf = onlooker.listen(msg.Offer, "/b/uav_0/offer"), onlooker.listen(TFMessage, "/tf")
    run = parent(
        f"""DeclareLaunchArgument("params_file", default_value="{file}"),
        fleet(PushRosNamespace("a"), SetParameter("seed", 5), slots="0", policy="prior"),
        fleet(PushRosNamespace("b"), SetRemap("metrics", "score"), SetRemap("snapshot", "view"),
              SetRemap("/b/uav_0/commit", "/b/uav_0/offer"), slots="0", policy="prior")"""
    )
    # The first fleet lasts until its frames have come, as nothing waits for a visualizer to draw.
    onlooker.until(lambda: len({message.transforms[0].header.frame_id for message in tf}) == 2)
    onlooker.until(lambda: len(brief) > 20 and lasting)
    (simulator,) = (pid for pid, line in run.processes().items() if re.search("simulator.*__ns:=/a", line))
    os.kill(simulator, signal.SIGTERM)
    onlooker.until(lambda: not any("__ns:=/a" in line for line in run.processes().values()))

    os.kill(run.node("__ns:=/b/uav_0"), signal.SIGKILL)
    onlooker.until(lambda: "it starts again" in run.stdout)
    slot = lasting[-1].stamp.slot + 25
    onlooker.until(lambda: commits and commits[-1].stamp.slot > slot)

    assert [message.stamp.slot for message in brief[:20]] == list(range(20))
    assert {(each.header.frame_id, each.child_frame_id) for message in tf for each in message.transforms} == {
        ("a/map", "a/uav_0/base_link"),
        ("b/map", "b/uav_0/base_link"),
    }
    assert run.node("trail_points:=7")
    assert run.node("sleep")
    run.process.send_signal(signal.SIGINT)
    run.finish()


def test_an_included_run_that_fails_leaves_its_parent_running(parent, onlooker):
    run = parent('fleet(SetParameter("patience_s", 0.1), wait_for="nobody", policy="prior", markers="false")')
    run.wait_for_output("simulator exited with status 1")

    onlooker.until(lambda: not any("ros.main" in line for line in run.processes().values()))

    assert run.node("sleep")
    run.process.send_signal(signal.SIGINT)
    assert "waited 0.1 s for a subscriber to /nobody" in run.finish(1).stdout


def test_two_fleets_in_one_namespace_are_refused_and_no_process_of_the_parent_is_orphaned(parent):
    run = parent('fleet(policy="prior"), fleet(policy="prior")')

    assert run.finish(1).stdout.count("give each fleet a namespace") == 1


def test_each_of_two_included_fleets_may_have_a_recorder(parent, onlooker, tmp_path):
    run = parent(
        ", ".join(f'fleet(namespace="{name}", policy="prior", record="{tmp_path / name}")' for name in "ab")
    )

    onlooker.until(lambda: len(re.findall(r"recorder-\d+]: process started", run.stdout)) == 2)

    assert "give each fleet a namespace" not in run.stdout


def test_a_flight_outlasts_rviz(launch, onlooker, write_yaml, domain, failing_rviz):
    file = write_yaml("fleet.yaml", fleet_of(None, ros_domain_id=domain))
    metrics = onlooker.listen(msg.Metrics, "/metrics")

    run = launch("ground.launch.py", f"fleet:={file}", "open:=true", "discovery:=localhost", "slots:=50")
    onlooker.until(lambda: run.process.poll() is not None)

    assert "rviz exited with status 1; the run goes on" in run.finish().stdout
    assert metrics[-1].stamp.slot == 49


def test_a_warning_speaks_of_launch_arguments(launch):
    output = (
        launch("sim.launch.py", "scenario:=valley", "policy:=paper", "trace:=absent/a.npz").finish(1).stdout
    )

    assert "policy:=heuristic" in output


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, -signal.SIGTERM)])
def test_a_signal_leaves_no_orphan(launch, onlooker, number, status):
    metrics = onlooker.listen(msg.Metrics, "/metrics")
    run = launch(*ENDLESS)
    onlooker.until(lambda: metrics)

    run.process.send_signal(number)

    run.finish(status)


def test_a_node_that_dies_fails_the_launch(launch):
    run = launch(*ENDLESS, "lockstep:=true")

    os.kill(run.node("uav_id:=1"), signal.SIGKILL)

    assert "uav_1 was killed by signal 9" in run.finish(1).stdout


def test_the_field_launches_fly_together_and_start_a_killed_uav_again(
    launch, spawn, onlooker, write_yaml, domain
):
    file = write_yaml("fleet.yaml", fleet_of(None, ros_domain_id=domain))
    field = (f"fleet:={file}", "open:=true", "discovery:=localhost")
    commits = onlooker.listen(msg.Offer, "/uav_0/commit")
    ground, uav = launch("ground.launch.py", *field), launch("uav.launch.py", *field, "id:=0")
    onlooker.until(lambda: commits and not commits[-1].alone)

    os.kill(uav.node("uav_id:=0"), signal.SIGKILL)
    uav.wait_for_output("it starts again")
    slot = commits[-1].stamp.slot + 25
    onlooker.until(lambda: commits[-1].stamp.slot > slot and not commits[-1].alone)

    def ros2(*words):
        return spawn("ros2", *words, "--no-daemon", "--spin-time", 3).finish().stdout

    assert ros2("lifecycle", "get", "/uav_0/uav").startswith("active")
    assert "successful" in ros2("param", "set", "/uav_0/uav", "policy", "congested")
    uav.wait_for_output("now flies congested")
    for run in (ground, uav):
        run.process.send_signal(signal.SIGINT)
        run.finish()


@pytest.mark.parametrize("words", [("ground.launch.py",), ("uav.launch.py", "id:=0")])
def test_a_field_launch_is_not_open_unless_told_so(launch, write_yaml, monkeypatch, words):
    monkeypatch.delenv("ROS_SECURITY_KEYSTORE", raising=False)

    output = launch(*words, f"fleet:={write_yaml('fleet.yaml', fleet_of(None))}").finish(1).stdout

    assert "needs an SROS 2 keystore" in output
    assert "process started" not in output


def test_bad_input_starts_nothing(launch):
    output = launch("sim.launch.py", "uavs:=many").finish(1).stdout

    assert "uavs: should be a valid integer" in output
    assert "process started" not in output


def test_the_training_launch_exports_a_policy(launch, tmp_path, write_yaml):
    pytest.importorskip("torch")
    scenario = write_yaml("small.yaml", {"slots": 10, "devices": {"count": 5}})

    launch("train.launch.py", f"scenario:={scenario}", "steps:=2", f"out:={tmp_path / 'out'}").finish()

    assert (tmp_path / "out" / "policy.onnx").is_file()


def test_a_bag_has_every_slot_and_plays_them_again(launch, spawn, onlooker, tmp_path):
    pytest.importorskip("rosbag2_py")
    bag, quiet = tmp_path / "bag", ("markers:=false", "policy:=prior", "uavs:=1")
    launch("sim.launch.py", *quiet, "slots:=30", "lockstep:=true", f"record:={bag}").finish()
    played = []
    onlooker.node.create_subscription(msg.Outcome, "/outcome", played.append, 100)

    player = spawn("ros2", "bag", "play", bag, "--delay", 2, "--wait-for-all-acked", 0)
    onlooker.until(lambda: len(played) >= 30)

    assert [outcome.stamp.slot for outcome in played] == list(range(30))
    player.finish()
