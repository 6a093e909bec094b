"""The velocity for a vehicle that we steer: the policy's, a hold, the climb or the way home, all filtered."""

import math

import numpy as np

from muav_mec.config.fleet_file import Fleet
from muav_mec.flight.anchor import Anchor
from muav_mec.flight.autopilot import Autopilot
from muav_mec.flight.orders import Word
from muav_mec.model.arrays import Array
from muav_mec.safety.braking import FRESH_S, in_flight
from muav_mec.safety.controller import SafetyController
from muav_mec.safety.homing import Phase

_ABOVE_FLOOR_M = 2.0  # A take-off ends this far above the band's floor, beyond the position's error.
_STILL_MPS = 0.5
_BATTERY_S = 1.0  # How often a vehicle that holds checks whether it must turn home.
# A landing begins this near the pad, or three times as far off if the vehicle has tried for this long.
_OVER_PAD_M, _CENTRING_S = 1.0, 15.0


class Guidance:
    """`goal` is TAKEOFF, STEER, HOLD, HOME or LAND."""

    def __init__(self, fleet: Fleet, uav: int, autopilot: Autopilot) -> None:
        self._scenario, self._autopilot = fleet.scenario, autopilot
        self.filter = SafetyController(fleet.scenario, in_flight(fleet.file.limits), uav, np.zeros(3))
        self._braking_mps2 = fleet.file.limits.acceleration_mps2
        low_m, high_m = fleet.scenario.uavs.altitude_m
        self.floor_m = min(low_m + fleet.file.limits.position_error_m, (low_m + high_m) / 2)
        self._takeoff_m = min(self.floor_m + _ABOVE_FLOOR_M, (low_m + high_m) / 2)
        self.goal, self.is_battery_low, self.has_been_in_band = Word.HOLD, False, False
        self.wanted_mps, self.wanted_s = np.zeros(3), -math.inf
        self._hold: Anchor | None = None  # Where the operator wants it, which the filter may overrule.
        self._halt: Anchor | None = None  # Where the filter has stopped it.
        self._arrived_s, self._battery_checked_s = math.inf, -math.inf

    @property
    def battery_j(self) -> float:
        share = self._autopilot.battery_share
        return self._scenario.uavs.battery_j * (1 if share is None else share)

    @property
    def is_still(self) -> bool:
        return math.hypot(*self._autopilot.velocity_mps) < _STILL_MPS

    @property
    def is_in_band(self) -> bool:
        return bool(self._autopilot.position_m[2] >= min(self.floor_m, self._takeoff_m - _OVER_PAD_M))

    @property
    def climbs_first(self) -> bool:
        """The filter allows sideways flight from the band's floor up, but a real altitude may read high."""
        return not self.has_been_in_band and self.goal not in (Word.HOME, Word.LAND)

    def aim(self, goal: Word) -> None:
        if self._autopilot.home_m is not None:
            self.filter.launch_from(self._autopilot.home_m)
        if goal is Word.HOME:
            self.filter.go_home()
        if goal is not Word.HOLD or self.goal is not Word.HOLD:  # A repeated hold keeps its place.
            self._hold = None
        self.goal, self.is_battery_low, self._arrived_s = goal, False, math.inf

    def forget_places(self) -> None:
        self._hold = self._halt = None

    def is_over_landing_place(self, now_s: float) -> bool:
        if self.goal is Word.LAND:
            return bool(self._hold and self._hold.is_set) or bool(self._halt and self._halt.is_set)
        if self.filter.phase is not Phase.AT_HOME or self._autopilot.home_m is None:
            return False
        self._arrived_s = min(self._arrived_s, now_s)
        off_m = math.dist(self._autopilot.position_m[:2], self._autopilot.home_m[:2])
        return off_m < _OVER_PAD_M or (now_s - self._arrived_s > _CENTRING_S and off_m < 3 * _OVER_PAD_M)

    def command_mps(self, may_turn_home: bool, now_s: float) -> Array:
        """The filter must have been told of the fleet."""
        follows = self.goal is Word.STEER and not self.climbs_first and now_s - self.wanted_s <= FRESH_S
        # Only `command_mps` of the filter checks the battery, so a hold also calls it now and then.
        is_check_due = now_s - self._battery_checked_s >= _BATTERY_S
        if (
            self.goal is Word.HOME
            or follows
            or (may_turn_home and self.goal is not Word.LAND and is_check_due)
        ):
            self._battery_checked_s = now_s
            command_mps = self.filter.command_mps(self.wanted_mps * follows, self.battery_j, now_s)
            if self.filter.phase is not Phase.FOLLOWING and self.goal is not Word.HOME:
                self.goal, self.is_battery_low = Word.HOME, True
            if follows or self.goal is Word.HOME:
                self._hold = None
                return self.halting(command_mps, now_s)
        # After a take-off the vehicle has no place to keep, so it stays wherever it has made way to.
        if self.goal is Word.TAKEOFF and self.filter.giving_way_to is not None:
            self._hold = None
        self._hold = self._dragged(self._hold, now_s)
        if self.goal is Word.TAKEOFF or self.climbs_first:
            self._hold.spot_m[2] = max(self._hold.spot_m[2], self._takeoff_m)
        wanted_mps = self._hold.pull_mps(self._autopilot.position_m, self._scenario.uavs.climb_mps)
        return self.halting(self.filter.safe_mps(wanted_mps, now_s), now_s)

    def halting(self, command_mps: Array, now_s: float) -> Array:
        """A command of no level speed becomes one that keeps the vehicle's place against the wind."""
        if command_mps[:2].any():
            self._halt = None
            return command_mps
        self._halt, position_m = self._dragged(self._halt, now_s), self._autopilot.position_m
        if command_mps[2]:
            self._halt.spot_m[2] = position_m[2]
        return np.asarray(command_mps + self._halt.pull_mps(position_m, self._scenario.uavs.climb_mps))

    def _dragged(self, anchor: Anchor | None, now_s: float) -> Anchor:
        pose = self._autopilot.position_m, self._autopilot.velocity_mps
        anchor = anchor or Anchor(*pose, self._braking_mps2, now_s)
        anchor.drag(*pose, now_s)
        return anchor
