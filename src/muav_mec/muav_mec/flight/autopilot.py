"""One autopilot in the field's frame: what it reports, and the few things that it is ever told."""

import math
from typing import Any

import numpy as np

from muav_mec.config.fleet_file import AutopilotLink, Origin
from muav_mec.config.geodesy import east_north_m
from muav_mec.flight.dialects import DIALECTS
from muav_mec.flight.link import Link, mavlink
from muav_mec.model.arrays import Array

_STREAMS_HZ = {
    "HEARTBEAT": 10,
    "GLOBAL_POSITION_INT": 25,
    "LOCAL_POSITION_NED": 10,
    "SYS_STATUS": 2,
    "EXTENDED_SYS_STATE": 2,
    "HOME_POSITION": 1,
}
_LOST_S = 2.5  # Without a heartbeat.
_ESTIMATE_S = 0.3  # ArduPilot goes on sending a global position that is invalid, but withholds the local one.
_VELOCITY_AND_YAW_RATE = 0b0101_1100_0111  # Bits of the fields to ignore.
_INTEGER_TYPES = range(mavlink.MAV_PARAM_TYPE_UINT8, mavlink.MAV_PARAM_TYPE_REAL32)


class Autopilot:
    """Times are those of the monotonic clock."""

    def __init__(self, settings: AutopilotLink, origin: Origin) -> None:
        self.link, self.dialect = Link(settings), DIALECTS[settings.kind]
        self._kind, self._origin = settings.kind, origin
        self._target = (settings.system_id, mavlink.MAV_COMP_ID_AUTOPILOT1)
        self._heard_s = dict.fromkeys(_STREAMS_HZ, -math.inf)
        self._polled_s = self._greeted_s = -math.inf
        self.position_m, self.velocity_mps, self.pose_s = np.zeros(3), np.zeros(3), -math.inf
        self.home_m: Array | None = None
        self.battery_share: float | None = None
        self.mode, self.armed, self.in_air = (-1, -1), False, False
        self.parameters: dict[str, float] = {}

    def poll(self, now_s: float) -> list[tuple[int, int]]:
        """Read the link; return each mode that it told of, since a pilot's change may be brief."""
        modes = []
        for message in self.link.receive():
            # It came at some time since the last poll, which after a stall of ours is long ago.
            if self._take(message, self._polled_s) and message.get_type() == "HEARTBEAT":
                modes.append(self.mode)
        self._polled_s = now_s
        if now_s - self._greeted_s >= 1:
            self._greet(now_s)
        return modes

    def is_heard(self, now_s: float) -> bool:
        return now_s - self._heard_s["HEARTBEAT"] < _LOST_S

    def fly(self, velocity_mps: Array) -> None:
        east, north, up = velocity_mps.tolist()
        self.link.send(
            mavlink.MAVLink_set_position_target_local_ned_message(
                0, *self._target, mavlink.MAV_FRAME_LOCAL_NED, _VELOCITY_AND_YAW_RATE,
                0, 0, 0, north, east, -up, 0, 0, 0, 0, 0,
            )
        )  # fmt: skip

    def ask_for_mode(self, mode: tuple[int, int]) -> None:
        self._command(mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, *mode)

    def ask_for_parameter(self, name: str) -> None:
        self.link.send(mavlink.MAVLink_param_request_read_message(*self._target, name.encode(), -1))

    def _command(self, command: int, *values: float) -> None:
        values += (0,) * (7 - len(values))
        self.link.send(mavlink.MAVLink_command_long_message(*self._target, command, 0, *values))

    def _greet(self, now_s: float) -> None:
        first, self._greeted_s = self._greeted_s == -math.inf, now_s
        self.link.open()
        kinds = (mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID)
        self.link.send(mavlink.MAVLink_heartbeat_message(*kinds, 0, 0, mavlink.MAV_STATE_ACTIVE, 3))
        # Nothing is streamed until asked for, and an autopilot that restarts forgets.
        if first or now_s - min(self._heard_s.values()) > 2 or now_s - self.pose_s > _ESTIMATE_S:
            for name, rate_hz in _STREAMS_HZ.items():
                number = getattr(mavlink, f"MAVLINK_MSG_ID_{name}")
                self._command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, 1e6 / rate_hz)

    def _take(self, message: Any, at_s: float) -> bool:
        match kind := message.get_type():
            case "HEARTBEAT" if message.autopilot != self.dialect.autopilot:
                self.link.fault = f"it is no {self._kind}, as the fleet file says"
                return False
            case "HEARTBEAT":
                self.mode = self.dialect.mode_of(message.custom_mode)
                self.armed = bool(message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
            case "GLOBAL_POSITION_INT" if at_s - self._heard_s["LOCAL_POSITION_NED"] < _ESTIMATE_S:
                altitude_m = message.alt / 1000 - self._origin.altitude_m
                self.position_m = np.array([*self._level_m(message.lat, message.lon), altitude_m])
                self.velocity_mps, self.pose_s = np.array([message.vy, message.vx, -message.vz]) / 100, at_s
            case "HOME_POSITION":
                self.home_m = np.array(self._level_m(message.latitude, message.longitude))
            case "SYS_STATUS" if message.battery_remaining >= 0:
                self.battery_share = message.battery_remaining / 100
            case "EXTENDED_SYS_STATE":
                self.in_air = message.landed_state == mavlink.MAV_LANDED_STATE_IN_AIR
            case "PARAM_VALUE":
                decode = self.dialect.whole_number if message.param_type in _INTEGER_TYPES else float
                self.parameters[message.param_id] = decode(message.param_value)
        if kind in self._heard_s:
            self._heard_s[kind] = at_s
        return True

    def _level_m(self, latitude_e7: int, longitude_e7: int) -> tuple[Array, Array]:
        return east_north_m(self._origin, latitude_e7 / 1e7, longitude_e7 / 1e7)
