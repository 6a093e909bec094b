"""Rehearsals with the autopilots' own simulators, each of about 25 minutes.

ARDUCOPTER=path/to/bin/arducopter PX4=path/to/bin/px4 ./run test -s tests/ros/test_arducopter.py
"""

import os

import pytest


@pytest.mark.parametrize("simulator", ["arducopter", "px4"])
def test_three_fly_the_policy_in_a_wind_and_survive_every_fault(muav_mec, simulator):
    if not (program := os.environ.get(simulator.upper())):
        pytest.skip(f"give the path of its simulator in {simulator.upper()}")

    run = muav_mec("rehearse", f"--{simulator}", program, "--wind", 8, "--seconds", 180, "--fault", "all")

    run.process.wait(3600)
    print(run.stdout)
    assert "ok    landing" in run.finish().stdout
