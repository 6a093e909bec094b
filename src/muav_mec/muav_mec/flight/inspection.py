"""The pre-flight test of one vehicle. It never waits, so that a node can run it before every hand-over."""

import math
from collections.abc import Iterator
from typing import Any

import shapely

from muav_mec.config.fleet_file import Fleet
from muav_mec.config.geofence import geofence_of
from muav_mec.flight.autopilot import Autopilot
from muav_mec.flight.link import mavlink
from muav_mec.flight.protection import PROTECTIONS, Needs, Rule

Verdict = tuple[bool, str]

_ANSWER_S, _TRIES = 0.3, 10
_INTEGER_TYPES = range(mavlink.MAV_PARAM_TYPE_UINT8, mavlink.MAV_PARAM_TYPE_REAL32)
_FENCE = mavlink.MAV_MISSION_TYPE_FENCE
_DATUM_ERROR_M = 7.5  # Of the one satellite fix from which an autopilot takes its height above sea level.
_GROUND_CLEARANCE_M = 5.0  # The band's floor must be this far above every pad.
_ARDUPILOT_POLYGONS = 4  # Their bit in FENCE_TYPE. PX4 enforces whatever polygons it holds.


class Inspection:
    """Reads the autopilot's parameters and its fence, and changes nothing."""

    def __init__(self, fleet: Fleet, uav: int, autopilot: Autopilot) -> None:
        self._fleet, self._uav, self._autopilot = fleet, uav, autopilot
        self._protection, self._geofence = PROTECTIONS[autopilot.settings.kind], geofence_of(fleet.scenario)
        self.values: dict[str, float] = {}
        self.types: dict[str, int] = {}  # MAV_PARAM_TYPE
        self._items: list[Any] = []
        self._count: int | None = None
        self._is_asking, self._tries, self._due_s = False, 0, -math.inf
        autopilot.listener = self._take

    def poll(self, now_s: float) -> bool:
        """Call it after the autopilot's own poll. Returns True once all has come, or it has given up."""
        missing = self._protection.missing(self.values)
        if self._is_asking and not missing and self._has_fence and self._autopilot.has_reported(now_s):
            return True
        if now_s < self._due_s:
            return False
        self._tries, self._due_s = self._tries + 1, now_s + _ANSWER_S
        if not self._is_asking:
            # Answers to an earlier connection may still be queued, with values that have been changed since.
            if self._tries > _TRIES or (self._tries > 1 and not self.values):
                self._is_asking, self._tries, self._due_s = True, 0, now_s
            self.values.clear()
            return False
        if self._tries > _TRIES:
            return True
        link, target = self._autopilot.link, self._autopilot.target
        for name in (name for names in missing for name in names):
            link.send(mavlink.MAVLink_param_request_read_message(*target, name.encode(), -1))
        if not self._has_fence:
            self._ask_for_fence()
        return False

    def verdicts(self, now_s: float) -> Iterator[Verdict]:
        yield from self._battery()
        if not self._autopilot.has_pose(now_s) or self._autopilot.home_m is None:
            yield False, "there is no valid position or no home; wait for the satellite fix"
            return
        yield from self._place()
        for names in (missing := self._protection.missing(self.values)):
            yield False, f"{' or '.join(names)}: the autopilot does not tell; is it a multicopter's firmware?"
        for rule in () if missing else self._rules():
            text = ", ".join(f"{name} is {self.values[name]:g}" for name in rule.wanted)
            yield rule.passed, text if rule.passed else f"{text}; {rule.advice}"
        yield from self._polygons()

    def wanted(self) -> dict[str, float] | None:
        """The changes of parameters with which the vehicle would pass. None if too little is known of it."""
        if self._autopilot.home_m is None or self._protection.missing(self.values):
            return None
        return {
            name: value for rule in self._rules() if not rule.passed for name, value in rule.wanted.items()
        }

    @property
    def _has_fence(self) -> bool:
        return len(self._items) == self._count

    def _ask_for_fence(self) -> None:
        target = self._autopilot.target
        if self._count is None:
            request = mavlink.MAVLink_mission_request_list_message(*target, _FENCE)
        elif not self._has_fence:
            request = mavlink.MAVLink_mission_request_int_message(*target, len(self._items), _FENCE)
        else:
            request = mavlink.MAVLink_mission_ack_message(*target, mavlink.MAV_MISSION_ACCEPTED, _FENCE)
        self._autopilot.link.send(request)

    def _take(self, message: Any) -> None:
        kind = message.get_type()
        if kind == "PARAM_VALUE":
            decode = self._autopilot.dialect.whole_number if message.param_type in _INTEGER_TYPES else float
            if math.isfinite(value := decode(message.param_value)):
                self.values[message.param_id], self.types[message.param_id] = value, message.param_type
        elif self._is_asking and getattr(message, "mission_type", None) == _FENCE and not self._has_fence:
            if kind == "MISSION_COUNT" and self._count is None:
                self._count = message.count
            elif kind == "MISSION_ITEM_INT" and self._count and message.seq == len(self._items):
                self._items.append(message)
            else:
                return
            self._tries = min(self._tries, _TRIES // 2)  # A long fence takes long, but it is coming.
            self._ask_for_fence()

    def _battery(self) -> Iterator[Verdict]:
        autopilot, reserve = self._autopilot, self._fleet.file.limits.battery_reserve
        if (share := autopilot.battery_share) is None:
            yield False, "the battery's charge is unknown; set up the autopilot's battery monitor"
            return
        by_voltage = f" by its {autopilot.voltage_v:.1f} V" * bool(autopilot.overstated_share)
        yield share > reserve, f"the battery is at {share:.0%}{by_voltage}; the reserve is {reserve:.0%}"
        if autopilot.dialect.counts_charge and not autopilot.cells:
            yield False, f"the battery has {autopilot.voltage_v:.1f} V; give this UAV's battery_cells"

    def _place(self) -> Iterator[Verdict]:
        autopilot, fleet = self._autopilot, self._fleet
        assert autopilot.home_m is not None
        breach = self._geofence.breach(autopilot.position_m)
        yield (
            not breach,
            "at {:.0f} m east, {:.0f} m north: ".format(*autopilot.position_m)
            + (breach or "inside the fence"),
        )
        if not breach and (homes_breach := self._geofence.breach(autopilot.home_m)):
            yield False, f"its home is {homes_breach}"
        budget_m, stated_m = fleet.file.limits.position_error_m, autopilot.member.pad_altitude_m
        if doubt_m := autopilot.doubt.beyond_m(budget_m):
            yield False, f"the position may be off by {budget_m + doubt_m:.0f} m; the limit is {budget_m:g} m"

        text = f"its pad measures {autopilot.home_m[2]:+.1f} m above the origin"
        if abs(autopilot.home_m[2] - (stated_m or 0)) <= (budget_m if stated_m is None else _DATUM_ERROR_M):
            yield True, text
        else:
            yield False, f"{text}; correct origin.altitude_m, or give this UAV's true pad_altitude_m"
        least_m = max(member.pad_altitude_m or 0 for member in fleet.file.uavs) + _GROUND_CLEARANCE_M
        if fleet.scenario.uavs.altitude_m[0] < least_m:
            yield False, f"the band is too near the highest pad; let limits.altitude_m start at {least_m:g}"

    def _rules(self) -> Iterator[Rule]:
        autopilot, fleet = self._autopilot, self._fleet
        assert autopilot.home_m is not None
        pad_m, return_m = autopilot.member.pad_altitude_m or 0, fleet.return_altitude_m(self._uav)
        needs = Needs(
            fleet.file.limits,
            reach_m=max(math.dist(corner_m, autopilot.home_m[:2]) for corner_m in self._geofence.fence_m),
            top_m=max(fleet.scenario.uavs.altitude_m[1], return_m) - pad_m,
            return_m=return_m - pad_m,
            landing_delay_s=fleet.landing_delay_s(self._uav),
            cells=autopilot.cells or 0,
            has_polygon=any(is_inclusion for is_inclusion, _ in self._shapes()),
        )
        return self._protection.rules(self.values, needs)

    def _shapes(self) -> Iterator[tuple[bool, Any]]:
        """The autopilot's polygons and circles, and whether the vehicle must stay inside each."""
        corners_m = []
        for item in self._items:
            point_m = self._autopilot.level_m(item.x, item.y)
            match item.command:
                case mavlink.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION | mavlink.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION:
                    circle = shapely.Point(point_m).buffer(item.param1, quad_segs=64)
                    yield item.command == mavlink.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION, circle
                case (
                    mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION
                    | mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION
                ):
                    corners_m.append(point_m)
                    if len(corners_m) >= max(item.param1, 3):
                        polygon, corners_m = shapely.make_valid(shapely.Polygon(corners_m)), []
                        yield item.command == mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION, polygon

    def _polygons(self) -> Iterator[Verdict]:
        if not int(self.values.get("FENCE_TYPE", _ARDUPILOT_POLYGONS)) & _ARDUPILOT_POLYGONS:
            return
        if not self._has_fence:
            yield False, "the autopilot does not tell its fence's polygons"
            return
        margin_m = max(self._fleet.file.limits.position_error_m, 0.1)  # So that our own fence passes.
        ours = self._geofence.free.buffer(-margin_m)
        for is_inclusion, shape in self._shapes():
            what = f"the autopilot's {'inclusion' if is_inclusion else 'exclusion'} fence"
            if (overlap := ours.difference(shape) if is_inclusion else ours.intersection(shape)).is_empty:
                yield True, f"{what} leaves our airspace free"
            else:
                point = overlap.representative_point()
                yield False, f"{what} cuts into ours near {point.x:.0f} m east, {point.y:.0f} m north"
