"""What the radio knows of each UAV: whether it answers, and where it was when last heard."""

import time
from collections.abc import Collection

import numpy as np
from muav_mec_msgs import msg

from muav_mec.model.mobility import confine
from muav_mec.model.simulator import Simulator
from muav_mec.ros.protocol import convert

SILENT_SLOTS = 6  # With no commit. Twice what a UAV waits for the server before it commits alone.


class FleetTracker:
    def __init__(self, world: Simulator, real: Collection[int]) -> None:
        """The UAVs in `real` have autopilots, and report their own poses."""
        self._world, state = world, world.state
        self._is_real = np.isin(np.arange(world.scenario.uavs.count), list(real))
        self._misses = np.zeros(len(self._is_real), int)  # Slots in a row with no commit.
        self._position_m, self._velocity_mps = (
            state.uav_position_m[0].copy(),
            state.uav_velocity_mps[0].copy(),
        )
        self._battery_j, self._reported_s = np.zeros(len(self._is_real)), np.full(len(self._is_real), -np.inf)

    @property
    def silent(self) -> list[int]:
        return np.flatnonzero(self._misses >= SILENT_SLOTS).tolist()

    def note_report(self, uav: int, report: msg.Vehicle) -> None:
        self._position_m[uav] = convert.from_xyz(report.position_m)
        self._velocity_mps[uav] = convert.from_xyz(report.velocity_mps)
        self._battery_j[uav], self._reported_s[uav] = report.battery_j, time.monotonic()

    def note_commits(self, uavs: Collection[int]) -> None:
        """After the slot has been played. A simulated UAV's commit stands for its beacon."""
        self._misses += 1
        self._misses[list(uavs)] = 0
        heard, state = (self._misses == 0) & ~self._is_real, self._world.state
        self._position_m[heard] = state.uav_position_m[0, heard]
        self._velocity_mps[heard] = state.uav_velocity_mps[0, heard]

    def place_real_uavs(self) -> None:
        if self._is_real.any():
            state, real = self._world.state, self._is_real
            position_m = np.maximum(self._position_m, (-np.inf, -np.inf, convert.LOWEST_M))
            self._world.place_uavs(
                np.where(real[:, None], position_m, state.uav_position_m),
                np.where(real[:, None], self._velocity_mps, state.uav_velocity_mps),
                np.where(real, self._battery_j, state.uav_battery_j),
            )

    def confine_real_uavs(self) -> None:
        """Before a slot is played. The model would else charge one on the ground for a leap into the band."""
        if self._is_real.any():
            state, scenario = self._world.state, self._world.scenario
            self._world.state = state._replace(uav_position_m=confine(scenario, state.uav_position_m))

    def beacons(self, stamp: msg.SlotStamp) -> msg.Beacons:
        unheard_s = self._misses * self._world.scenario.slot_s
        known = self._world.state._replace(
            uav_position_m=self._position_m, uav_velocity_mps=self._velocity_mps
        )
        age_s = np.where(self._is_real, time.monotonic() - self._reported_s, unheard_s)
        return convert.to_beacons(stamp, known, age_s, self.silent)
