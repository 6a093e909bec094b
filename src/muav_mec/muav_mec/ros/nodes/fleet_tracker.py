"""What the source of tasks knows of each UAV: whether it answers, and where it was when last heard."""

import time
from collections.abc import Collection

import numpy as np
from muav_mec_msgs import msg

from muav_mec.config.geofence import geofence_of
from muav_mec.model.mobility import confine
from muav_mec.model.parameters import parameters
from muav_mec.model.simulator import Simulator
from muav_mec.ros.protocol import convert
from muav_mec.safety.braking import FRESH_S

SILENT_SLOTS = 6  # With no commit. Twice what a UAV waits for the server before it commits alone.


class FleetTracker:
    def __init__(self, world: Simulator, real: Collection[int]) -> None:
        """The UAVs in `real` have autopilots, and report their own poses."""
        self._world, self._real, uavs = world, list(real), world.scenario.uavs.count
        self._misses = [0] * uavs  # Slots in a row with no commit.
        self._position_m, self._velocity_mps = (
            world.state.uav_position_m[0].copy(),
            world.state.uav_velocity_mps[0].copy(),
        )
        self._battery_j, self._reported_s = np.zeros(uavs), np.full(uavs, -np.inf)
        self.has_heard_any = False
        self._airborne: set[int] = set()
        self.least: dict[str, float | None] = dict.fromkeys(("least_separation_m", "least_fence_distance_m"))

    @property
    def silent(self) -> list[int]:
        return [uav for uav, misses in enumerate(self._misses) if misses >= SILENT_SLOTS]

    def note_report(self, uav: int, report: msg.Vehicle) -> None:
        self._position_m[uav] = convert.from_xyz(report.position_m)
        self._velocity_mps[uav] = convert.from_xyz(report.velocity_mps)
        self._battery_j[uav], self._reported_s[uav] = report.battery_j, time.monotonic()
        (self._airborne.discard if report.on_ground else self._airborne.add)(uav)

    def note_distances(self) -> None:
        """Updates the least distances, among the UAVs that are in the air and have just been heard."""
        flying = [uav for uav, misses in enumerate(self._misses) if not misses and uav not in self._real]
        flying += [uav for uav in self._airborne if time.monotonic() - self._reported_s[uav] <= FRESH_S]
        if not flying:
            return
        position_m = self._position_m[flying]
        between_m = np.linalg.norm(position_m[:, None] - position_m, axis=-1)[np.triu_indices(len(flying), 1)]
        to_fence_m = geofence_of(self._world.scenario).clearance_m(position_m)
        for name, distances_m in zip(self.least, (between_m, to_fence_m), strict=True):
            if distances_m.size:
                least_m = self.least[name]
                self.least[name] = float(distances_m.min(initial=np.inf if least_m is None else least_m))

    def note_commits(self, uavs: Collection[int]) -> None:
        """After the slot has been played. A simulated UAV's commit stands for its beacon."""
        self._misses = [0 if uav in uavs else misses + 1 for uav, misses in enumerate(self._misses)]
        self.has_heard_any |= bool(uavs)
        all_heard = len(uavs) == len(self._misses) and not self._real
        heard, state = (
            slice(None) if all_heard else [uav for uav in uavs if uav not in self._real],
            self._world.state,
        )
        self._position_m[heard], self._velocity_mps[heard] = (
            state.uav_position_m[0, heard],
            state.uav_velocity_mps[0, heard],
        )

    def place_real_uavs(self) -> None:
        if real := self._real:
            state = self._world.state
            position_m, velocity_mps = state.uav_position_m.copy(), state.uav_velocity_mps.copy()
            battery_j = state.uav_battery_j.copy()
            position_m[0, real] = np.maximum(self._position_m[real], (-np.inf, -np.inf, convert.LOWEST_M))
            velocity_mps[0, real], battery_j[0, real] = self._velocity_mps[real], self._battery_j[real]
            self._world.place_uavs(position_m, velocity_mps, battery_j)

    def confine_real_uavs(self) -> None:
        """Before a slot is played, or a UAV on the ground would be charged for leaping into the band."""
        if self._real:
            p, state = parameters(self._world.scenario), self._world.state
            position_m = np.array(
                [[confine(p, position_m) for position_m in state.uav_position_m[0].tolist()]]
            )
            self._world.state = state._replace(uav_position_m=position_m)

    def correct(self, beacons: msg.Beacons) -> msg.Beacons:
        """Replaces the true poses in these beacons by those that were last heard, with their ages."""
        if self._real or any(self._misses):
            age_s = np.multiply(self._misses, self._world.scenario.slot_s)
            age_s[self._real] = time.monotonic() - self._reported_s[self._real]
            beacons.silent = [misses >= SILENT_SLOTS for misses in self._misses]
            convert.fill(beacons, position_m=self._position_m, velocity_mps=self._velocity_mps, age_s=age_s)
        return beacons
