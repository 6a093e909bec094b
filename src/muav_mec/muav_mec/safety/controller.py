"""One UAV's safety filter, with all that it has to remember from step to step."""

import math

import numpy as np

from muav_mec.config.geofence import geofence_of
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.parameters import parameters
from muav_mec.model.records import ABSENT_M
from muav_mec.model.vectors import length, vector
from muav_mec.safety.braking import Margins
from muav_mec.safety.filter import SafetyFilter
from muav_mec.safety.giving_way import GivingWay
from muav_mec.safety.half_spaces import PeerStates
from muav_mec.safety.homing import Phase, band_m, is_below_band, leg_m, return_altitude_m
from muav_mec.safety.peers import PeerTracker

_PROGRESS_M = 1.0  # A way home that gets no shorter by this much is blocked.


class SafetyController:
    def __init__(self, scenario: Scenario, margins: Margins, uav: int, home_m: Array) -> None:
        self._scenario, self._margins, self._uav = scenario, margins, uav
        self.geofence = geofence_of(scenario)
        self.peers = PeerTracker(scenario.uavs.count, margins.fresh_s)
        self.giving_way_to: int | None = None  # The peer that the last command dodges.
        self._giving_way = GivingWay(scenario, margins, uav, self.peers)
        self._battery_j, self._wish_mps = np.zeros((1, 1)), np.zeros((1, 1, 3), np.float32)
        self._last_fleet: PeerStates | None = None
        self.launch_from(home_m)

    @property
    def phase(self) -> Phase:
        return Phase(self._filter.phase.item())

    @property
    def claim_m(self) -> Array | None:
        """East and north of where peers should leave room for this UAV to climb or to descend."""
        if self._last_fleet is not None:
            here_m: Array = self._last_fleet.position_m[0, self._uav]
            if is_below_band(parameters(self._scenario), self._margins, here_m[2]):
                return here_m[:2]
        return self._home_m if self._is_returning else None

    def launch_from(self, home_m: Array) -> None:
        """Follow the policy again, with this home."""
        self._home_m = np.array(home_m[:2], float)
        self._filter = SafetyFilter(
            self._scenario, self._margins, home_m[None, None], self._uav, self.peers.doubt_m
        )
        # The furthest phase so far, and the least distance that was left in it.
        self._best: tuple[int, float] = (Phase.FOLLOWING, 0.0)
        self._is_returning, self._progressed_s = False, math.inf

    def go_home(self) -> None:
        self._filter.phase[:] = max(self.phase, Phase.TO_ALTITUDE)

    def command_mps(self, wanted_mps: Array, battery_j: float, now_s: float) -> Array:
        """Filter a policy's velocity. It may be led round a wall, or replaced by the way home."""
        self._battery_j[0, 0], self._wish_mps[0, 0] = battery_j, wanted_mps
        fleet = self._last_fleet = self.peers.states(now_s)
        command_mps = self._filter.step(fleet, self._battery_j, self._wish_mps)[0, 0]
        self._is_returning = bool(self._filter.phase.item())
        if self._is_returning:
            self._note_progress(fleet, now_s)
        return self._give_way(fleet, command_mps, now_s)

    def safe_mps(self, wanted_mps: Array, now_s: float) -> Array:
        """Filter a velocity that is not a policy's, such as that of a hold, with no detour or way home."""
        self._wish_mps[0, 0], self._is_returning, self._progressed_s = wanted_mps, False, math.inf
        fleet = self._last_fleet = self.peers.states(now_s)
        return self._give_way(fleet, self._filter.confine(fleet, self._wish_mps)[0, 0], now_s)

    def blocked_s(self, now_s: float) -> float:
        """For how long the way home has got no shorter."""
        return max(now_s - self._progressed_s, 0.0)

    def nearest_peer(self, now_s: float) -> tuple[int, float] | None:
        """Its id and its distance, as last heard. None if no peer is in the air."""
        fleet = self.peers.states(now_s)
        distance_m = np.linalg.norm(fleet.position_m[0] - fleet.position_m[0, self._uav], axis=-1)
        known = np.isfinite(fleet.age_s[0]) & (distance_m < ABSENT_M / 2)
        if not known[self._uav]:
            return None
        known[self._uav] = False
        peer = int(np.where(known, distance_m, np.inf).argmin())
        return (peer, float(distance_m[peer])) if known[peer] else None

    def _give_way(self, fleet: PeerStates, command_mps: Array, now_s: float) -> Array:
        self.giving_way_to = None
        if self.peers.piloted or self.peers.claims_m:
            command_mps = self._giving_way.command_mps(fleet, command_mps, self.claim_m, now_s)
            self.giving_way_to = self._giving_way.to_peer
        return command_mps

    def _note_progress(self, fleet: PeerStates, now_s: float) -> None:
        p, margins, phase = parameters(self._scenario), self._margins, self.phase
        (east_m, north_m), here_m = self._filter.aim_m[0, 0], vector(fleet.position_m[0, self._uav])
        altitude_m = return_altitude_m(p, margins, self._uav, self._scenario.uavs.count)
        left_m = length(leg_m(phase, here_m, (east_m, north_m, 0.0), altitude_m, band_m(p, margins)[0]))
        if phase is Phase.AT_HOME:
            self._progressed_s = math.inf
        elif phase > self._best[0] or left_m < self._best[1] - _PROGRESS_M or self._progressed_s == math.inf:
            self._best, self._progressed_s = (phase, left_m), now_s
