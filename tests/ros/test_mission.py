"""A simulation with no last slot, in which UAVs land for fresh batteries."""

import signal

import numpy as np
import pytest

msg = pytest.importorskip("muav_mec_msgs.msg", reason="needs ROS 2 and our messages; use ./run test")


def test_a_fleet_with_no_last_slot_swaps_batteries_in_turn_and_goes_on_serving(muav_mec, onlooker):
    # A battery lasts 4 minutes, and a slot is 2 s.
    values = "slot_s=2 devices.count=4 area_m=200 server.position_m=[9,9] uavs.battery_j=40e3 uavs.swap_s=10"
    sets = [word for value in values.split() for word in ("--set", value)]
    beacons, outcomes = onlooker.listen(msg.Beacons, "/beacons"), onlooker.listen(msg.Outcome, "/outcome")
    run = muav_mec("sim", *sets, "--policy", "nearest", "--uavs", 2, "--slots", 0, "--lockstep", "--json")
    onlooker.until(lambda: outcomes and outcomes[-1].stamp.slot > 300)
    run.process.terminate()

    in_service = np.array([each.in_service for each in beacons], int)
    assert ((np.diff(in_service, axis=0) > 0).sum(0) >= 2).all()
    assert in_service.sum(1).min() == 1
    assert np.mean([outcome.success for outcome in outcomes[-50:]]) > 0.9
    metrics = run.finish(128 + signal.SIGTERM).metrics()
    assert metrics["swaps"] >= 4
    assert metrics["violations"] == 0
