"""`muav-mec sim`, with every node a real process."""

import os
import re
import signal
import time

import numpy as np
import pytest

from muav_mec.model.scenario import load_scenario

msg = pytest.importorskip("muav_mec_msgs.msg", reason="needs ROS 2 and our messages; use ./run test")

ENDLESS = ("--policy", "prior", "--uavs", 2, "--slots", 0)


def assert_same_episode(muav_mec, tmp_path, *episode):
    flown, computed = tmp_path / "flown.npz", tmp_path / "computed.npz"
    sim = muav_mec("sim", *episode, "--lockstep", "--json", "--trace", flown).finish().metrics()
    offline = (
        muav_mec("evaluate", *episode, "--episodes", 1, "--json", "--trace", computed).finish().metrics()
    )

    assert sim["success_rate"] == pytest.approx(offline["success_rate"], abs=0.002)
    assert (sim["violations"], sim["missed_slots"], sim["dropped_messages"]) == (0, 0, 0)
    assert sim["slots_per_s"] > 0
    assert sim["conditions"] == offline["conditions"]
    return np.load(flown), np.load(computed)


def test_lockstep_with_a_shipped_model_is_the_episode_of_evaluate(muav_mec, tmp_path):
    flown, computed = assert_same_episode(muav_mec, tmp_path, "--scenario", "congested", "--seed", 7)

    assert flown["success"].shape[1] == load_scenario("congested").slots
    assert flown["success"].mean() > 0.7
    np.testing.assert_array_equal(flown["bits"], computed["bits"])


def test_lockstep_under_leases_is_the_episode_of_evaluate(muav_mec, tmp_path):
    episode = ("--scenario", "disaster_field", "--policy", "heuristic", "--seed", 7, "--set", "slots=200")
    flown, computed = assert_same_episode(muav_mec, tmp_path, *episode)

    assert len(np.unique(flown["lease_uplink_hz"][0, :, 0])) > 10
    for name in ("lease_holder", "lease_uplink_hz", "lease_backhaul_hz", "success"):
        np.testing.assert_array_equal(flown[name], computed[name], name)


def test_the_metrics_are_printed_even_if_the_trace_cannot_be_written(muav_mec, onlooker, tmp_path):
    (folder := tmp_path / "traces").mkdir()
    metrics = onlooker.listen(msg.Metrics, "/metrics")
    run = muav_mec("sim", *ENDLESS[:4], "--slots", 10_000, "--json", "--trace", folder / "trace.npz")
    onlooker.until(lambda: metrics)

    folder.rmdir()
    os.kill(run.node("simulator"), signal.SIGTERM)

    assert run.finish(1).metrics()["slots"] > 0
    assert "trace.npz" in run.stderr


def test_a_simulator_that_is_slow_to_end_still_writes_its_trace(muav_mec, onlooker, tmp_path):
    metrics = onlooker.listen(msg.Metrics, "/metrics")
    run = muav_mec("sim", *ENDLESS[:4], "--slots", 10_000, "--json", "--trace", tmp_path / "trace.npz")
    onlooker.until(lambda: metrics)
    simulator = run.node("simulator")

    os.kill(simulator, signal.SIGSTOP)
    run.process.send_signal(signal.SIGINT)
    time.sleep(3)  # As on a slow disk. Any other process is killed after 2 s.
    os.kill(simulator, signal.SIGCONT)

    slots = run.finish(128 + signal.SIGINT).metrics()["slots"]
    assert np.load(tmp_path / "trace.npz")["success"].shape[1] == slots


def test_lockstep_repeats_a_random_policy_exactly_while_batteries_run_out(muav_mec, tmp_path, write_yaml):
    scenario = write_yaml("tired.yaml", {"slots": 40, "uavs": {"count": 2, "battery_j": 200}})
    episode = ("--scenario", scenario, "--policy", "random", "--seed", 3)
    flown, computed = assert_same_episode(muav_mec, tmp_path, *episode)

    assert (flown["uav_battery_j"][0, -1] == 0).all()
    for name in computed.files:
        np.testing.assert_array_equal(flown[name], computed[name], name)


def test_a_real_time_run_publishes_what_it_flies(muav_mec, onlooker, tmp_path, write_yaml):
    from nav_msgs.msg import Odometry
    from rosgraph_msgs.msg import Clock
    from sensor_msgs.msg import BatteryState
    from tf2_msgs.msg import TFMessage
    from transforms3d.quaternions import rotate_vector
    from visualization_msgs.msg import MarkerArray

    def slot_of(stamp):
        return round((stamp.sec + stamp.nanosec / 1e9) / 0.2)

    def xyz(value):
        return [value.x, value.y, value.z]

    clocks, metrics = onlooker.listen(Clock, "/clock"), onlooker.listen(msg.Metrics, "/metrics")
    odometry, battery = (
        onlooker.listen(Odometry, "/uav_1/odom"),
        onlooker.listen(BatteryState, "/uav_1/battery"),
    )
    frames, pictures = onlooker.listen(TFMessage, "/tf"), onlooker.listen(MarkerArray, "/markers")
    scenario = write_yaml("slow.yaml", {"slot_s": 0.2, "slots": 10_000, "uavs": {"count": 2}})
    file = tmp_path / "trace.npz"
    run = muav_mec(
        "sim", "--scenario", scenario, "--policy", "nearest", "--markers", "--json", "--trace", file
    )
    onlooker.until(lambda: len(odometry) > 8 and battery and frames and pictures and metrics)
    heard_by_uav = onlooker.node.get_subscriber_names_and_types_by_node("uav", "/uav_1")
    niceness = os.getpriority(os.PRIO_PROCESS, run.node("visualizer"))
    run.process.terminate()
    figures, trace = run.finish(128 + signal.SIGTERM).metrics(), np.load(file)

    assert {topic for topic, _ in heard_by_uav} == {
        "/tasks", "/beacons", "/uav_1/channel", "/uav_1/energy", "/uav_1/lease"
    }  # fmt: skip
    assert figures["slots_per_s"] < 5.01  # Never ahead of the wall clock.
    assert niceness > os.getpriority(os.PRIO_PROCESS, 0)
    assert set(np.diff([slot_of(clock.clock) for clock in clocks])) == {1}
    assert metrics[0].success_rate == pytest.approx(trace["success"][0, : metrics[0].stamp.slot + 1].mean())

    sample = odometry[4]
    slot, turn = slot_of(sample.header.stamp), sample.pose.pose.orientation
    assert (sample.header.frame_id, sample.child_frame_id) == ("map", "uav_1/base_link")
    assert xyz(sample.pose.pose.position) == pytest.approx(trace["uav_position_m"][0, slot, 1])
    moved_m = np.diff(trace["uav_position_m"][0, slot - 1 : slot + 1, 1], axis=0)[0]
    in_map = rotate_vector(xyz(sample.twist.twist.linear), [turn.w, *xyz(turn)])
    assert in_map == pytest.approx(moved_m / 0.2, abs=1e-6)
    left_j = trace["uav_battery_j"][0, slot_of(battery[0].header.stamp), 1]
    assert battery[0].percentage == pytest.approx(left_j / 200e3)
    frame = frames[0].transforms[1]
    assert (frame.header.frame_id, frame.child_frame_id) == ("map", "uav_1/base_link")
    assert {"devices", "uavs", "score"} <= {marker.ns for marker in pictures[-1].markers}


def test_two_runs_at_once_keep_apart_and_no_node_outlives_a_command_that_is_killed(
    muav_mec, onlooker, domain
):
    metrics = onlooker.listen(msg.Metrics, "/metrics")
    first = muav_mec("sim", *ENDLESS)
    onlooker.until(lambda: metrics)

    second = muav_mec("sim", "--policy", "prior", "--uavs", 1, "--slots", 20, "--lockstep", "--json")
    onlooker.until(lambda: second.process.poll() is not None)
    assert sum("-m\0muav_mec." in line for line in first.processes().values()) == 5
    first.process.kill()
    first.finish(-signal.SIGKILL)

    assert f"this one has ROS_DOMAIN_ID={domain + 1}" in second.stderr
    assert second.finish().metrics()["dropped_messages"] == 0
    assert len({message.stamp.run for message in metrics}) == 1


def test_ctrl_c_at_start_up_ends_every_process(muav_mec):
    run = muav_mec("sim", *ENDLESS, "--lockstep")
    run.node("uav_id:=1")

    os.killpg(run.process.pid, signal.SIGINT)

    run.finish(128 + signal.SIGINT)


def test_in_lockstep_a_node_that_is_killed_is_named(muav_mec):
    run = muav_mec("sim", *ENDLESS, "--lockstep")

    os.kill(run.node("uav_id:=1"), signal.SIGKILL)

    assert "uav_1 was killed by signal 9" in run.finish(1).stderr
    assert run.stdout == ""


def test_a_node_that_cannot_start_is_named_with_its_reason(muav_mec, monkeypatch):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_absent")

    stderr = muav_mec("sim", *ENDLESS).finish(1).stderr

    assert "rmw_absent" in stderr
    assert re.search(
        r"sim: (simulator|ground_server|uav_\d) exited with status [1-9]", stderr.splitlines()[-1]
    )
