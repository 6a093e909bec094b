"""One autopilot in the field's frame: what it reports, and the few things that it is ever told."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from muav_mec.config.fleet_file import Fleet
from muav_mec.config.geodesy import east_north_m
from muav_mec.flight.authority import Heartbeat
from muav_mec.flight.dialects import DIALECTS
from muav_mec.flight.estimate import PositionDoubt, guess_cells, overstated_share
from muav_mec.flight.link import Link, mavlink, message_id
from muav_mec.model.arrays import Array
from muav_mec.safety.braking import FRESH_S

_STREAMS_HZ = {
    "GLOBAL_POSITION_INT": 25,
    "GPS_RAW_INT": 5,
    "EXTENDED_SYS_STATE": 5,
    "SYS_STATUS": 2,
    "HOME_POSITION": 1,
}
_ESTIMATOR_HZ, _HEARTBEAT_HZ = 5, 10
_LOST_S = 2.5  # Without a heartbeat.
_REOPEN_S = 10.0  # A TCP connection whose other end has lost power never says so.
# Both autopilots go on sending a position that is invalid. Only the estimator's status tells.
_ESTIMATE_S = 1.0
_VALID = mavlink.ESTIMATOR_VELOCITY_HORIZ | mavlink.ESTIMATOR_POS_HORIZ_ABS | mavlink.ESTIMATOR_POS_VERT_ABS
_VELOCITY_AND_YAW_RATE = 0b0101_1100_0111  # Bits of the fields to ignore.
_RESTED_S = 30.0  # After a flight, until a pack's voltage tells its charge again.
_UNKNOWN_MV = 0xFFFF
_COMPLAINT_S = 6.0


class Autopilot:
    """Times are those of the monotonic clock."""

    def __init__(self, fleet: Fleet, uav: int) -> None:
        self.settings, self.member = fleet.autopilots[uav], fleet.member(uav)
        self.link, self.dialect = Link(self.settings), DIALECTS[self.settings.kind]
        self.target = (self.settings.system_id, mavlink.MAV_COMP_ID_AUTOPILOT1)
        self._origin = fleet.file.origin
        self._streams_hz = _STREAMS_HZ | {self.dialect.estimator_message: _ESTIMATOR_HZ}
        self._heard_s = dict.fromkeys([*self._streams_hz, "HEARTBEAT"], -math.inf)
        self._polled_s = self._greeted_s = self._prompted_s = self._valid_s = self._armed_s = -math.inf
        self._opened_s, self._complaint, self._has_new_beat = math.inf, ("", -math.inf), False

        self.beat, self.doubt = Heartbeat(), PositionDoubt()
        self.position_m, self.velocity_mps, self.pose_s = np.zeros(3), np.zeros(3), -math.inf
        self.place_deg = (0.0, 0.0)
        self.home_m: Array | None = None  # Its altitude is the autopilot's own measurement.
        self.voltage_v, self.cells = 0.0, self.member.battery_cells
        self.overstated_share = 0.0
        self._gauge_share: float | None = None
        self._landed_state = mavlink.MAV_LANDED_STATE_UNDEFINED
        self.results: dict[int, int] = {}  # The last MAV_RESULT of each command.
        self.listener: Callable[[Any], None] | None = None  # It gets every message that is not used here.

    @property
    def battery_share(self) -> float | None:
        return None if self._gauge_share is None else max(self._gauge_share - self.overstated_share, 0.0)

    @property
    def mode_name(self) -> str:
        return self.dialect.name_of(self.beat.mode)

    @property
    def is_flying(self) -> bool:
        """Neither on the ground, nor in a take-off or a landing of the autopilot's."""
        return self.beat.armed and self._landed_state == mavlink.MAV_LANDED_STATE_IN_AIR

    def is_heard(self, now_s: float) -> bool:
        return now_s - self._heard_s["HEARTBEAT"] < _LOST_S

    def has_pose(self, now_s: float) -> bool:
        return now_s - self.pose_s <= FRESH_S and self.is_heard(now_s)

    def has_reported(self, now_s: float) -> bool:
        return self.has_pose(now_s) and self.home_m is not None and self.battery_share is not None

    def is_beat_new(self, now_s: float) -> bool:
        """Whether the last poll brought a heartbeat, which had not waited while this process stalled."""
        return self._has_new_beat and now_s - self._heard_s["HEARTBEAT"] <= FRESH_S

    def complaint(self, now_s: float) -> str:
        """What the autopilot has just warned of, such as why it does not arm."""
        return self._complaint[0] if now_s - self._complaint[1] < _COMPLAINT_S else ""

    def poll(self, now_s: float) -> list[Heartbeat]:
        """Read the link; return each heartbeat, since a pilot's change of mode may be brief."""
        beats = []
        for message in self.link.receive():
            # It came at some time since the last poll, which after a stall of ours is long ago.
            if self._take(message, self._polled_s) and message.get_type() == "HEARTBEAT":
                beats.append(self.beat)
        self._polled_s, self._has_new_beat = now_s, bool(beats)
        if now_s - self._greeted_s >= 1:
            self._greet(now_s)
        if not self.dialect.streams_heartbeats and now_s - self._prompted_s >= 1 / _HEARTBEAT_HZ:
            self._prompted_s = now_s
            self.link.command(mavlink.MAV_CMD_REQUEST_MESSAGE, message_id("HEARTBEAT"))
        return beats

    def fly(self, velocity_mps: Array) -> None:
        east, north, up = velocity_mps.tolist()
        self.link.send(
            mavlink.MAVLink_set_position_target_local_ned_message(
                0, *self.target, mavlink.MAV_FRAME_LOCAL_NED, _VELOCITY_AND_YAW_RATE,
                0, 0, 0, north, east, -up, 0, 0, 0, 0, 0,
            )
        )  # fmt: skip

    def level_m(self, latitude_e7: int, longitude_e7: int) -> Array:
        return np.array(east_north_m(self._origin, latitude_e7 / 1e7, longitude_e7 / 1e7))

    def _greet(self, now_s: float) -> None:
        self._greeted_s = now_s
        if now_s - max(self._opened_s, self._heard_s["HEARTBEAT"]) > _REOPEN_S:
            self.link.close()
        if is_new := not self.link.is_open or self._opened_s == math.inf:
            self.link.open()
            self._opened_s = now_s if self.link.is_open else math.inf
        kinds = (mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID)
        self.link.send(mavlink.MAVLink_heartbeat_message(*kinds, 0, 0, mavlink.MAV_STATE_ACTIVE, 3))
        # Nothing is streamed until asked for, and an autopilot that restarts forgets.
        if is_new or now_s - min(self._heard_s.values()) > 2 or now_s - self.pose_s > FRESH_S:
            for name, rate_hz in self._streams_hz.items():
                self.link.stream(name, rate_hz)
            if self.dialect.streams_heartbeats:
                self.link.stream("HEARTBEAT", _HEARTBEAT_HZ)

    def _take(self, message: Any, at_s: float) -> bool:
        match kind := message.get_type():
            case "HEARTBEAT" if message.autopilot != self.dialect.autopilot:
                self.link.fault = f"the fleet file says {self.settings.kind}, but it is another kind"
                return False
            case "HEARTBEAT":
                self._take_heartbeat(message, at_s)
            case self.dialect.estimator_message:
                self._valid_s = at_s if message.flags & _VALID == _VALID else -math.inf
                self.doubt.is_glitching = bool(message.flags & self.dialect.glitch_flag)
            case "GLOBAL_POSITION_INT" if at_s - self._valid_s < _ESTIMATE_S:
                # Each autopilot fixes its sea level from one satellite fix. A known pad is a better datum.
                if self.member.pad_altitude_m is None:
                    altitude_m = message.alt / 1000 - self._origin.altitude_m
                else:
                    altitude_m = message.relative_alt / 1000 + self.member.pad_altitude_m
                self.position_m = np.array([*self.level_m(message.lat, message.lon), altitude_m])
                self.velocity_mps, self.pose_s = np.array([message.vy, message.vx, -message.vz]) / 100, at_s
                self.place_deg = message.lat / 1e7, message.lon / 1e7
            case "GPS_RAW_INT" if message.fix_type >= mavlink.GPS_FIX_TYPE_3D_FIX:
                fix_m = self.level_m(message.lat, message.lon)
                self.doubt.add_fix(message.time_usec / 1e6, fix_m, message.h_acc / 1000, self.velocity_mps)
            case "HOME_POSITION":
                altitude_m = message.altitude / 1000 - self._origin.altitude_m
                self.home_m = np.array([*self.level_m(message.latitude, message.longitude), altitude_m])
            case "SYS_STATUS":
                self._take_battery(message, at_s)
            case "EXTENDED_SYS_STATE":
                self._landed_state = message.landed_state
            case "COMMAND_ACK":
                self.results[message.command] = message.result
            case "STATUSTEXT" if message.severity <= mavlink.MAV_SEVERITY_WARNING:
                self._complaint = "".join(filter(str.isprintable, str(message.text))), at_s
            case _ if self.listener:
                self.listener(message)
        if kind in self._heard_s:
            self._heard_s[kind] = at_s
        return True

    def _take_heartbeat(self, message: Any, at_s: float) -> None:
        armed = bool(message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
        self.beat = Heartbeat(
            self.dialect.mode_of(message.custom_mode),
            armed,
            failsafe=message.system_status >= mavlink.MAV_STATE_CRITICAL,
            on_ground=not armed or self._landed_state == mavlink.MAV_LANDED_STATE_ON_GROUND,
        )
        if armed:
            self._armed_s = at_s
        else:
            self.doubt.forget_jumps()

    def _take_battery(self, message: Any, at_s: float) -> None:
        self._gauge_share = message.battery_remaining / 100 if message.battery_remaining >= 0 else None
        self.voltage_v = message.voltage_battery / 1000 * (message.voltage_battery != _UNKNOWN_MV)
        is_resting = self.is_heard(at_s) and at_s - self._armed_s > _RESTED_S
        if is_resting or not self.cells:
            self.cells = self.member.battery_cells or guess_cells(self.voltage_v)
        if is_resting and self.dialect.counts_charge and self.cells and self._gauge_share is not None:
            self.overstated_share = overstated_share(self._gauge_share, self.voltage_v, self.cells)
