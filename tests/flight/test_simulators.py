"""The faults on the autopilots' own simulators, with the bench in place of ROS 2. That needs half the CPU.

ARDUCOPTER=path/to/bin/arducopter PX4=path/to/bin/px4 ./run test -s tests/flight/test_simulators.py
FAULTS names some of them, between spaces.
"""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("pymavlink")

from vehicle import ORIGIN, Bench, protection

from muav_mec.config.fleet_file import Origin
from muav_mec.flight.offboard import SETPOINT_S
from muav_mec.flight.rehearsal.plays import PLAYS
from muav_mec.flight.rehearsal.script import perform
from muav_mec.flight.rehearsal.simulators import ArduCopter, Px4


class RealTimeBench(Bench):
    _last_s = None

    def step(self, step_s):
        self._last_s = self._last_s or time.monotonic()
        time.sleep(max(self._last_s + SETPOINT_S - time.monotonic(), 0))
        step_s = time.monotonic() - self._last_s
        self._last_s += step_s
        super().step(step_s)


@pytest.mark.parametrize(("variable", "simulator"), [("ARDUCOPTER", ArduCopter), ("PX4", Px4)])
def test_three_survive_the_faults_in_a_wind(request, tmp_path, variable, simulator):
    if not (program := os.environ.get(variable)):
        pytest.skip(f"give the path of its simulator in {variable}")
    crafts = []
    for uav in range(3):
        (folder := tmp_path / f"autopilot_{uav}").mkdir()
        craft = simulator(Path(program), folder, Origin(**ORIGIN), np.array([195.0 + 5 * uav, 100, 0]), uav)
        craft.entry = {"kind": craft.kind, "link": craft.link, "system_id": uav + 1}
        for name, value in protection(craft.kind, uav).items():
            craft.set_parameter(name, value)
        with (folder / "output.txt").open("w") as output:
            command = ("setpriv", "--pdeathsig", "KILL", *craft.command)
            request.addfinalizer(subprocess.Popen(command, stdout=output, stderr=output).kill)
        crafts.append(craft)
    zone = [[70, 175], [150, 175], [150, 225], [70, 225]]
    members = [{"id": uav, "autopilot": craft.entry, "pad_altitude_m": 0} for uav, craft in enumerate(crafts)]
    stage = RealTimeBench(tmp_path, crafts, 8, no_fly_m=[zone], uavs=members)
    request.addfinalizer(stage.close)
    stage.goal_m = np.array([160.0, 190, 25])  # All three want one spot, 10 m from the zone.
    stage.wait_for("the autopilots", lambda: all(craft.is_ready for craft in crafts), 300)
    stage.wait_for(
        "positions",
        lambda: all(stage.controller(uav).autopilot.has_reported(stage.now_s) for uav in range(3)),
        300,
    )

    failed = []
    for name, passed, text in perform(stage, 0, os.environ.get("FAULTS", " ".join(PLAYS)).split()):
        print(f"{'ok  ' if passed else 'FAIL'}  {name}  {text}", flush=True)
        failed += [name] * (not passed)

    assert failed == []
