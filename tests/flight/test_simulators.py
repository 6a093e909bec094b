"""The faults on the autopilots' own simulators, with the bench in place of ROS 2. That needs half the CPU.

ARDUCOPTER=path/to/bin/arducopter PX4=path/to/bin/px4 ./run test -s tests/flight/test_simulators.py

FAULTS names some of the faults, between spaces. UAVS is 3 and POLICY_S is 180 unless they are given. A SPEED
below 1 slows time for a busy computer.
"""

import math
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
from muav_mec.model.luck import episode_seeds
from muav_mec.policy.catalog import load_policy
from muav_mec.study.rollout import Rollout

UAVS, SPEED = int(os.environ.get("UAVS", 3)), float(os.environ.get("SPEED", 1))
DECIDES_S = 0.2


class RealTimeBench(Bench):
    """The fleet file's policy steers, from where the vehicles are."""

    def __init__(self, *arguments, **keys):
        self._last_s, self._decided_s = time.monotonic(), math.inf
        super().__init__(*arguments, **keys)
        scenario, seeds = self.fleet.scenario.updated({"slots": 20_000}), episode_seeds(2028, 1)
        self._policy, self._decided_s = load_policy(self.fleet.policy, scenario, seeds), 0
        self._rollout = Rollout(scenario, seeds, leases=self._policy.uses_leases)

    def step(self, step_s):
        time.sleep(max(self._last_s + SETPOINT_S / SPEED - time.monotonic(), 0))
        step_s = time.monotonic() - self._last_s
        self._last_s += step_s
        super().step(step_s * SPEED)
        if self.now_s - self._decided_s >= DECIDES_S:
            self._decided_s = self.now_s
            self._decide()

    def _decide(self):
        world, autopilots = self._rollout.simulator, [self.controller(uav).autopilot for uav in self.uavs]
        position_m = np.array([[each.position_m for each in autopilots]]).clip((21, 21, 20), (279, 279, 80))
        velocity_mps = np.array([[each.velocity_mps for each in autopilots]])
        world.place_uavs(position_m, velocity_mps, np.full((1, UAVS), self.fleet.scenario.uavs.battery_j))
        proposal = self._policy.decide(state := self._rollout.state)
        self.policy_mps = proposal.velocity_mps.copy()
        self._rollout.step(self._policy.grant(state, proposal), proposal.bid)


@pytest.mark.parametrize(("variable", "simulator"), [("ARDUCOPTER", ArduCopter), ("PX4", Px4)])
def test_a_fleet_flies_the_policy_and_survives_the_faults_in_a_wind(request, tmp_path, variable, simulator):
    if not (program := os.environ.get(variable)):
        pytest.skip(f"give the path of its simulator in {variable}")
    crafts = []
    for uav in range(UAVS):
        (folder := tmp_path / f"autopilot_{uav}").mkdir()
        craft = simulator(Path(program), folder, Origin(**ORIGIN), np.array([195.0 + 5 * uav, 100, 0]), uav)
        craft.entry = {"kind": craft.kind, "link": craft.link, "system_id": uav + 1}
        for name, value in protection(craft.kind, uav).items():
            craft.set_parameter(name, value)
        with (folder / "output.txt").open("w") as output:
            command = (
                "setpriv",
                "--pdeathsig",
                "KILL",
                "env",
                f"PX4_SIM_SPEED_FACTOR={SPEED}",
                *craft.command,
            )
            command += (f"--speedup={SPEED}",) * (simulator is ArduCopter)
            request.addfinalizer(subprocess.Popen(command, stdout=output, stderr=output).kill)
        crafts.append(craft)
    zone = [[70, 175], [150, 175], [150, 225], [70, 225]]
    members = [{"id": uav, "autopilot": craft.entry, "pad_altitude_m": 0} for uav, craft in enumerate(crafts)]
    stage = RealTimeBench(tmp_path, crafts, 8, no_fly_m=[zone], uavs=members)
    request.addfinalizer(stage.close)
    stage.wait_for("the autopilots", lambda: all(craft.is_ready for craft in crafts), 300)
    stage.wait_for(
        "positions",
        lambda: all(stage.controller(uav).autopilot.has_reported(stage.now_s) for uav in range(UAVS)),
        300,
    )

    failed = []
    for name, passed, text in perform(
        stage, int(os.environ.get("POLICY_S", 180)), os.environ.get("FAULTS", " ".join(PLAYS)).split()
    ):
        print(f"{'ok  ' if passed else 'FAIL'}  {name}  {text}", flush=True)
        failed += [name] * (not passed)

    assert failed == []
