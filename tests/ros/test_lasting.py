"""Queues, reservations and devices that move and compute, with every node a real process."""

import numpy as np
import pytest

pytest.importorskip("muav_mec_msgs.msg", reason="needs ROS 2 and our messages; use ./run test")


@pytest.mark.parametrize(("coordination", "policy"), [("lease", "heuristic"), ("exchange", "lyapunov")])
def test_lockstep_with_tasks_that_last_is_the_episode_of_evaluate(muav_mec, tmp_path, coordination, policy):
    values = ("slots=100", f"control.coordination={coordination}")
    values += ("devices.motion={kind: waypoint, speed_mps: [4, 10]}",)
    episode = ["--scenario", "bursty", "--policy", policy, "--json"]
    episode += [word for value in values for word in ("--set", value)]
    sim = muav_mec("sim", *episode, "--lockstep", "--trace", tmp_path / "flown.npz").finish().metrics()
    muav_mec("evaluate", *episode, "--episodes", 1, "--trace", tmp_path / "computed.npz").finish()
    flown, computed = np.load(tmp_path / "flown.npz"), np.load(tmp_path / "computed.npz")

    assert (sim["violations"], sim["oversubscribed_slots"], sim["dropped_messages"]) == (0, 0, 0)
    assert flown["local"].any()
    assert flown["waited_slots"].max() > 1
    for name in ("success", "cpu_slots", "local", "wanted", "held_uav_cpu_hz", "device_track_m"):
        np.testing.assert_array_equal(flown[name], computed[name], name)
