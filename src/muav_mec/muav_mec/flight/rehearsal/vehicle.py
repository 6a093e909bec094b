"""A multicopter on a UDP socket that answers and refuses as ArduCopter 4.6 or PX4 1.18 does.

It shares no code with the link that it tests: its numbers are from the MAVLink definitions and the
autopilots' sources. Its parameters start at their defaults, which `check` does not pass.
"""

import contextlib
import math
import socket
import struct
import time
from functools import lru_cache
from typing import Any

import numpy as np
import pymap3d
from pymavlink.dialects.v20 import ardupilotmega as mav

from muav_mec.config.fleet_file import Origin
from muav_mec.flight.rehearsal.airframe import Airframe
from muav_mec.model.arrays import Array

# custom_mode of the heartbeat.
_MODES = {
    "ardupilot": {"pilot": 5, "hold": 17, "steered": 4, "return": 6, "land": 9},
    "px4": {
        "pilot": 3 << 16, "hold": 4 << 16 | 3 << 24, "steered": 6 << 16, "return": 4 << 16 | 5 << 24,
        "land": 4 << 16 | 6 << 24,
    },
}  # fmt: skip
DEFAULTS: dict[str, dict[str, float]] = {
    "ardupilot": {
        "FENCE_ENABLE": 0, "FENCE_TYPE": 7, "FENCE_ACTION": 1, "FENCE_RADIUS": 300.0, "FENCE_ALT_MAX": 100.0,
        "GUID_TIMEOUT": 3.0, "BATT_FS_LOW_ACT": 0, "BATT_LOW_VOLT": 10.5, "BATT_LOW_MAH": 0.0,
        "FS_THR_ENABLE": 1, "FS_OPTIONS": 16, "FS_EKF_ACTION": 1, "FS_EKF_THRESH": 0.8, "WPNAV_ACCEL": 250.0,
        "WPNAV_ACCEL_Z": 100.0, "RTL_ALT": 1500, "RTL_CONE_SLOPE": 3.0, "RTL_LOIT_TIME": 5000,
    },
    "px4": {
        "GF_ACTION": 2, "GF_MAX_HOR_DIST": 0.0, "GF_MAX_VER_DIST": 0.0, "COM_OF_LOSS_T": 1.0,
        "COM_OBL_RC_ACT": 0, "COM_LOW_BAT_ACT": 0, "NAV_RCL_ACT": 2, "COM_RCL_EXCEPT": 0, "COM_RC_IN_MODE": 3,
        "MPC_ACC_HOR": 3.0, "MPC_ACC_HOR_MAX": 5.0, "MPC_ACC_UP_MAX": 4.0, "MPC_ACC_DOWN_MAX": 3.0,
        "RTL_RETURN_ALT": 60.0, "RTL_CONE_ANG": 45, "RTL_LAND_DELAY": 0.0, "RTL_DESCEND_ALT": 10.0,
    },
}  # fmt: skip
_VELOCITY_AND_YAW_RATE = 1479
_DISARMS_AFTER_S, _IDLES_FOR_S = 2.0, 10.0  # After a landing, and if it never takes off.
_RETURN_MPS, _CLIMB_MPS, _SINK_MPS = 7.0, 2.5, 1.5
_GLITCH_S = 7.0  # For how long the estimator rejects a fix that has jumped, before it follows it.
_CELL_M = 100.0


class Vehicle(Airframe):
    def __init__(
        self, kind: str, origin: Origin, pad_m: Array, system_id: int = 1, key: bytes | None = None
    ) -> None:
        super().__init__(pad_m, drifts=kind == "px4")
        self.kind, self.parameters, self._origin = kind, dict(DEFAULTS[kind]), origin
        self.home_m, self.now_s = self.position_m.copy(), 0.0
        self.mode, self.armed, self.failsafe = "pilot", False, False
        self.sticks_mps = np.zeros(3)
        self.has_fix, self.datum_error_m = True, 0.0
        self.charge_share, self.charge_at_boot, self.cells = 1.0, 1.0, 3
        self.fence: list[tuple[int, float, float, float]] = []  # Command, param1, east and north.
        self.arming_fault, self.is_ready = "", True
        self._fix_offset_m, self._estimate_offset_m, self._jumped_s = np.zeros(3), np.zeros(3), -math.inf
        self._setpoint_mps, self._setpoint_s, self._streamed_since_s = np.zeros(3), -math.inf, math.inf
        self._has_timed_out, self._has_failed_battery = False, False
        self._takeoff_m: float | None = None
        self._return_m, self._disarm_s, self._over_pad_s = 0.0, math.inf, math.inf

        self._intervals_s, self._due_s = {mav.MAVLINK_MSG_ID_HEARTBEAT: 1.0}, dict[int, float]()
        self._socket, self._peer = socket.socket(socket.AF_INET, socket.SOCK_DGRAM), None
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setblocking(False)
        self.link = f"udpout:127.0.0.1:{self._socket.getsockname()[1]}"
        self.mav = mav.MAVLink(self, system_id, 1)
        self.mav.robust_parsing = True
        if key:
            self.mav.signing.secret_key, self.mav.signing.sign_outgoing = key, True
            self.mav.signing.timestamp = int((time.time() - 1_420_070_400) * 1e5)

    def write(self, data: bytes) -> None:
        if self._peer:
            self._socket.sendto(data, self._peer)

    def close(self) -> None:
        self._socket.close()

    def switch(self, mode: str) -> None:
        self.mode, self._takeoff_m, self._has_timed_out, self._over_pad_s = mode, None, False, math.inf
        self.failsafe = self._has_failed_battery
        own_m = self.parameters.get("RTL_RETURN_ALT") or self.parameters.get("RTL_ALT", 0) / 100
        self._return_m = max(self.position_m[2], self.home_m[2] + own_m)
        if self.kind == "ardupilot":  # PX4 says nothing until its next heartbeat.
            self._report(mav.MAVLINK_MSG_ID_HEARTBEAT)

    def fail_battery(self, has_failed: bool = True) -> None:
        """The failsafe acts once. Whoever changes the mode afterwards has the vehicle."""
        self._has_failed_battery = self.failsafe = has_failed
        if has_failed and (self.parameters.get("BATT_FS_LOW_ACT") or self.parameters.get("COM_LOW_BAT_ACT")):
            self.switch("return")

    def shift_fix(self, east_m: float) -> None:
        self._fix_offset_m, self._jumped_s = np.array([east_m, 0, 0]), self.now_s

    def take_sticks(self) -> None:
        self.switch("pilot")

    def blow(self, east_mps: float) -> None:
        self.wind_mps = np.array([east_mps, 0, 0])

    def charge(self, share: float) -> None:
        self.charge_share = share

    def set_parameter(self, name: str, value: float) -> None:
        self.parameters[name] = type(self.parameters[name])(value)

    def step(self, step_s: float) -> None:
        self.now_s += step_s
        with contextlib.suppress(BlockingIOError):
            while True:
                data, self._peer = self._socket.recvfrom(4096)
                for message in self.mav.parse_buffer(data) or []:
                    self.take(message)
        if self.now_s - self._jumped_s > _GLITCH_S:
            self._estimate_offset_m = self._fix_offset_m
        vertical_mps2 = self.parameters.get("WPNAV_ACCEL_Z", 300) / 100
        is_guided = self.mode == "steered" and self._takeoff_m is None
        self.move(self._target_mps() * self.armed, vertical_mps2, is_guided, step_s)
        if not self.on_ground:
            self._disarm_s = self.now_s + _DISARMS_AFTER_S
        self.armed &= self.now_s < self._disarm_s
        for number, interval_s in self._intervals_s.items():
            if (late_s := self.now_s - self._due_s.get(number, self.now_s)) > -1e-9:
                self._due_s[number] = self.now_s + interval_s - late_s * (late_s < interval_s)
                self._report(number)

    def _target_mps(self) -> Array:
        timeout_s = self.parameters.get("GUID_TIMEOUT") or self.parameters["COM_OF_LOSS_T"]
        if not (is_fresh := self.now_s - self._setpoint_s <= timeout_s):
            self._streamed_since_s = math.inf
        if self.kind == "px4" and self.armed and self.mode == "steered" and not is_fresh:
            self.switch(
                {3: "return", 4: "land", 5: "hold"}.get(int(self.parameters["COM_OBL_RC_ACT"]), "pilot")
            )
            self._has_timed_out = self.failsafe = True
        elif self._has_timed_out and is_fresh:
            self.switch("steered")
        match self.mode:
            case "pilot":
                return self.sticks_mps
            case "steered" if self._takeoff_m is not None:
                return np.array([0, 0, min(self._takeoff_m - self.position_m[2], _CLIMB_MPS)])
            case "steered":  # ArduCopter leaves the ground only by its take-off command.
                return self._setpoint_mps * (is_fresh and not (self.on_ground and self.kind == "ardupilot"))
            case "return" if (way_m := math.dist(self.home_m[:2], self.position_m[:2])) > 0.5:
                if (climb_m := self._return_m - self.position_m[2]) > 0.5:
                    return np.array([0, 0, min(climb_m, _CLIMB_MPS)])
                return np.append((self.home_m - self.position_m)[:2] * min(_RETURN_MPS / way_m, 0.6), 0)
            case "return" if self._waits_over_pad():
                return np.zeros(3)
            case "return" | "land":
                return np.array([0, 0, -_SINK_MPS if self.position_m[2] - self.ground_m > 5 else -0.7])
        return np.zeros(3)

    def _waits_over_pad(self) -> bool:
        """PX4 first descends to an altitude for that."""
        if self.position_m[2] - self.home_m[2] < self.parameters.get("RTL_DESCEND_ALT", math.inf) + 0.5:
            self._over_pad_s = min(self._over_pad_s, self.now_s)
        delay_s = self.parameters.get("RTL_LAND_DELAY") or self.parameters.get("RTL_LOIT_TIME", 0) / 1000
        return 0 <= self.now_s - self._over_pad_s < delay_s

    def take(self, message: Any) -> None:
        match message.get_type():
            case "SET_POSITION_TARGET_LOCAL_NED":
                if (message.coordinate_frame, message.type_mask) == (1, _VELOCITY_AND_YAW_RATE):
                    self._setpoint_mps = np.array([message.vy, message.vx, -message.vz])
                    self._setpoint_s, self._takeoff_m = self.now_s, None
                    self._streamed_since_s = min(self._streamed_since_s, self.now_s)
            case "COMMAND_LONG":
                self.mav.command_ack_send(message.command, self._obey(message))
            case "PARAM_REQUEST_READ" if message.param_id in self.parameters:
                self._answer(message.param_id)
            case "MISSION_REQUEST_LIST" if message.mission_type == 1:
                self.mav.mission_count_send(0, 0, len(self.fence), 1)
            case "MISSION_REQUEST_INT" if message.mission_type == 1 and message.seq < len(self.fence):
                command, size, *level_m = self.fence[message.seq]
                place = self._degrees_e7(np.array(level_m))
                self.mav.mission_item_int_send(
                    0, 0, message.seq, 0, command, 0, 0, size, 0, 0, 0, *place, 0, 1
                )

    def _answer(self, name: str) -> None:
        is_whole = isinstance(value := self.parameters[name], int)
        sent = struct.unpack("<f", struct.pack("<i", value))[0] if is_whole and self.kind == "px4" else value
        kind = mav.MAV_PARAM_TYPE_INT32 if is_whole else mav.MAV_PARAM_TYPE_REAL32
        self.mav.param_value_send(name.encode(), sent, kind, 1, 0)

    def _obey(self, message: Any) -> int:
        is_px4, first = self.kind == "px4", int(message.param1)
        match message.command:
            case mav.MAV_CMD_SET_MESSAGE_INTERVAL if not (is_px4 and first == mav.MAVLINK_MSG_ID_HEARTBEAT):
                self._intervals_s[first] = message.param2 / 1e6
            case mav.MAV_CMD_REQUEST_MESSAGE:
                self._report(first)
            case mav.MAV_CMD_DO_SET_MODE if first & 1:
                main, sub = int(message.param2), int(message.param3)
                names = {number: name for name, number in _MODES[self.kind].items()}
                mode = names.get(main << 16 | sub << 24 if is_px4 else main)
                has_stream = not is_px4 or self.now_s - self._streamed_since_s >= 1
                if not mode or (mode == "steered" and not (has_stream and self.has_fix)):
                    return int(mav.MAV_RESULT_FAILED)
                self.switch(mode)
            case mav.MAV_CMD_COMPONENT_ARM_DISARM if self.on_ground:
                if first and (self.arming_fault or self.failsafe or self.mode in ("land", "return")):
                    self.mav.statustext_send(2, f"Arm: {self.arming_fault or 'not in this state'}".encode())
                    return int(mav.MAV_RESULT_FAILED)
                self.arm(bool(first))
            case mav.MAV_CMD_NAV_TAKEOFF if (
                not is_px4 and self.armed and self.on_ground and self.mode == "steered"
            ):
                self._takeoff_m = self.position_m[2] + message.param7
            case _:
                return int(mav.MAV_RESULT_FAILED)
        return int(mav.MAV_RESULT_ACCEPTED)

    def arm(self, armed: bool = True) -> None:
        self.armed, self.home_m, self._disarm_s = armed, self.position_m.copy(), self.now_s + _IDLES_FOR_S

    def _report(self, number: int) -> None:
        send, is_px4 = self.mav, self.kind == "px4"
        flags = 0b11_0011_1111 if self.has_fix else 0b1010_0101
        is_glitching = self.now_s - self._jumped_s <= _GLITCH_S
        match number:
            case mav.MAVLINK_MSG_ID_HEARTBEAT:
                state = 5 if self.failsafe and (self.armed or not is_px4) else 4 if self.armed else 3
                send.heartbeat_send(
                    2, 12 if is_px4 else 3, 1 | 128 * self.armed, _MODES[self.kind][self.mode], state
                )
            case mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT:  # Also when it is invalid.
                east, north, up = (round(100 * value) for value in self.velocity_mps.tolist())
                altitudes_mm = (
                    self._above_sea_mm(self.position_m),
                    round(1000 * (self.position_m - self.home_m)[2]),
                )
                place = self._degrees_e7(self.position_m + self._estimate_offset_m)
                send.global_position_int_send(0, *place, *altitudes_mm, north, east, -up, 0)
            case mav.MAVLINK_MSG_ID_GPS_RAW_INT:
                fix = 3 if self.has_fix else 1, *self._degrees_e7(self.position_m + self._fix_offset_m)
                send.gps_raw_int_send(round(self.now_s * 1e6), *fix, 0, 100, 100, 0, 0, 12, h_acc=800)
            case mav.MAVLINK_MSG_ID_ESTIMATOR_STATUS if is_px4:
                send.estimator_status_send(0, flags | is_glitching << 10, *[0] * 8)
            case mav.MAVLINK_MSG_ID_EKF_STATUS_REPORT if not is_px4:
                send.ekf_status_report_send(flags | is_glitching << 15, *[0] * 5)
            case mav.MAVLINK_MSG_ID_SYS_STATUS:
                cell_v = np.interp(self.charge_share, (0, 0.1, 0.5, 1), (3.3, 3.69, 3.83, 4.2))
                shown = self.charge_share + (not is_px4) * (1 - self.charge_at_boot)
                send.sys_status_send(
                    0, 0, 0, 0, round(1000 * self.cells * cell_v), -1, round(100 * shown), *[0] * 6
                )
            case mav.MAVLINK_MSG_ID_EXTENDED_SYS_STATE:
                state = 4 if self.mode == "land" else 2 if self._takeoff_m is None else 3
                send.extended_sys_state_send(0, 1 if self.on_ground else state)
            case mav.MAVLINK_MSG_ID_HOME_POSITION if self.has_fix:
                home = *self._degrees_e7(self.home_m), self._above_sea_mm(self.home_m)
                send.home_position_send(*home, 0, 0, 0, [1, 0, 0, 0], 0, 0, 0)

    def _above_sea_mm(self, position_m: Array) -> int:
        return round(1000 * float(self._origin.altitude_m + position_m[2] + self.datum_error_m))

    def _degrees_e7(self, position_m: Array) -> tuple[int, int]:
        cell, within = np.divmod(position_m[:2] / _CELL_M, 1)
        corner_deg, along_deg = _cell_deg(
            self._origin.latitude_deg, self._origin.longitude_deg, *cell.tolist()
        )
        latitude_e7, longitude_e7 = (1e7 * (corner_deg + within @ along_deg)).tolist()
        return round(latitude_e7), round(longitude_e7)


@lru_cache(maxsize=256)
def _cell_deg(latitude_deg: float, longitude_deg: float, column: float, row: float) -> tuple[Array, Array]:
    """A grid cell's corner, and its sides to the east and north. Converting each position is slow."""
    east_m, north_m = _CELL_M * (np.array([[column], [row]]) + np.array([[0, 1, 0], [0, 0, 1]]))
    corners_deg = np.column_stack(
        pymap3d.enu2geodetic(east_m, north_m, 0, latitude_deg, longitude_deg, 0)[:2]
    )
    return corners_deg[0], corners_deg[1:] - corners_deg[0]
