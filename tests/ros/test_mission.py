"""A simulation with no last slot, in which UAVs land for fresh batteries."""

import os
import signal

import numpy as np
import pytest

msg = pytest.importorskip("muav_mec_msgs.msg", reason="needs ROS 2 and our messages; use ./run test")


def test_a_uav_with_no_last_slot_gets_fresh_batteries_and_goes_out_again_until_ctrl_c(muav_mec, onlooker):
    # A battery lasts 4 minutes, and a slot is 4 s. The pad is in a corner, away from the devices.
    values = "slot_s=4 area_m=200 server.position_m=[99,99] uavs.battery_j=40e3 uavs.start_m=[[9,9,50]]"
    sets = [word for value in values.split() for word in ("--set", value)]
    beacons = onlooker.listen(msg.Beacons, "/beacons")
    run = muav_mec("sim", *sets, "--policy", "heuristic", "--uavs", 1, "--slots", 0, "--lockstep", "--json")
    onlooker.until(lambda: beacons and beacons[-1].stamp.slot > 150)
    os.killpg(run.process.pid, signal.SIGINT)  # As Ctrl-C does.

    position_m = np.array([each.position_m for each in beacons])
    first_landing = np.flatnonzero(position_m[:, 2] < 1.5)[0]
    assert position_m[first_landing, :2] == pytest.approx([9, 9], abs=1)
    assert position_m[first_landing:, :2].max() > 50
    assert run.finish(128 + signal.SIGINT).metrics()["swaps"] >= 2
