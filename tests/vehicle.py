"""A MAVLink vehicle with inertia, on a real UDP socket, that behaves as ArduCopter or as PX4.

It shares no code with the product: its numbers are from the MAVLink definitions and the autopilots' manuals.
"""

import contextlib
import math
import socket
import struct
import threading
import time

import numpy as np
from pymavlink.dialects.v20 import common as mav

ORIGIN = {"latitude_deg": 47.0, "longitude_deg": 8.0, "altitude_m": 400.0}
# Metres in a degree on WGS 84 at 47 degrees north.
NORTH_M, EAST_M = 111_170.8, 76_056.0
ACCELERATION_MPS2 = 2.7
# custom_mode of the heartbeat.
MODES = {
    "ardupilot": {"pilot": 5, "other": 2, "steered": 4, "land": 9},
    "px4": {"pilot": 3 << 16, "other": 2 << 16, "steered": 6 << 16, "land": 4 << 16 | 6 << 24},
}
SAFE = {
    "ardupilot": {
        "FENCE_ENABLE": 1, "FENCE_TYPE": 3, "FENCE_RADIUS": 300.0, "FENCE_TOTAL": 0, "FENCE_ACTION": 1,
        "GUID_TIMEOUT": 1.0, "BATT_FS_LOW_ACT": 2, "BATT_LOW_VOLT": 10.5, "BATT_LOW_MAH": 0.0,
        "FS_THR_ENABLE": 1, "FS_EKF_ACTION": 1, "FS_EKF_THRESH": 0.8, "WPNAV_ACCEL": 250.0,
    },
    "px4": {
        "GF_ACTION": 2, "GF_MAX_HOR_DIST": 300.0, "GF_MAX_VER_DIST": 100.0, "COM_OF_LOSS_T": 1.0,
        "COM_OBL_RC_ACT": 5, "COM_LOW_BAT_ACT": 3, "NAV_RCL_ACT": 2, "MPC_ACC_HOR_MAX": 5.0,
    },
}  # fmt: skip


class Vehicle:
    def __init__(self, kind, system_id=1, key=None, east_north_up_m=(150, 150, 30)):
        self.kind, self.parameters = kind, dict(SAFE[kind])
        self.queued_answers = {}  # Left over from an earlier connection.
        self.position_m, self.velocity_mps = np.array(east_north_up_m, float), np.zeros(3)
        self.home_m = self.position_m[:2].copy()
        self.mode, self.armed, self.battery_percent, self.has_fix = "pilot", True, 90, True
        self.now_s, self.heard, self.setpoints, self.track_m = 0.0, [], [], []
        self._intervals_s, self._sent_s = {mav.MAVLINK_MSG_ID_HEARTBEAT: 1.0}, {}
        self._streaming_since_s, self._peer = math.inf, None
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setblocking(False)
        self._mav = mav.MAVLink(self, system_id, 1)
        self._mav.robust_parsing = True
        if key:
            self._mav.signing.secret_key, self._mav.signing.sign_outgoing = key, True
            self._mav.signing.timestamp = int((time.time() - 1_420_070_400) * 1e5)
        link = f"udpout:127.0.0.1:{self._socket.getsockname()[1]}"
        self.entry = {"kind": kind, "link": link, "system_id": system_id}

    @property
    def speed_mps(self):
        return float(np.linalg.norm(self.velocity_mps))

    def commands(self, number):
        return [m for m in self.heard if m.get_type() == "COMMAND_LONG" and m.command == number]

    def write(self, data):
        if self._peer:
            self._socket.sendto(data, self._peer)

    def close(self):
        self._socket.close()

    @contextlib.contextmanager
    def in_real_time(self):
        stop = threading.Event()

        def run():
            last_s = time.monotonic()
            while not stop.wait(0.02):
                step_s = time.monotonic() - last_s
                last_s += step_s
                self.step(step_s)

        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield self
        finally:
            stop.set()
            thread.join()

    def step(self, step_s):
        self.now_s += step_s
        with contextlib.suppress(BlockingIOError):
            while True:
                data, self._peer = self._socket.recvfrom(4096)
                for message in self._mav.parse_buffer(data) or []:
                    self._take(message)
        self._move(step_s)
        for number, interval_s in self._intervals_s.items():
            if self.now_s - self._sent_s.get(number, -math.inf) >= interval_s - 1e-9:
                self._sent_s[number] = self.now_s
                self._report(number)

    def _move(self, step_s):
        timeout_s = self.parameters.get("GUID_TIMEOUT") or self.parameters["COM_OF_LOSS_T"]
        fresh = bool(self.setpoints) and self.now_s - self.setpoints[-1][0] <= timeout_s
        if not fresh:
            self._streaming_since_s = math.inf
            if self.kind == "px4" and self.mode == "steered":
                self.mode = "other"
        change_mps = (self.setpoints[-1][1] if fresh and self.mode == "steered" else 0) - self.velocity_mps
        self.velocity_mps += change_mps * min(
            1, ACCELERATION_MPS2 * step_s / (np.linalg.norm(change_mps) + 1e-9)
        )
        self.position_m += self.velocity_mps * step_s
        self.track_m.append(self.position_m.copy())

    def _take(self, message):
        if (kind := message.get_type()) == "BAD_DATA":
            return
        self.heard.append(message)
        while self.queued_answers:
            name, value = self.queued_answers.popitem()
            self._mav.param_value_send(name.encode(), value, mav.MAV_PARAM_TYPE_REAL32, 1, 0)
        if kind == "SET_POSITION_TARGET_LOCAL_NED":
            assert (message.coordinate_frame, message.type_mask) == (1, 1479)
            self.setpoints.append((self.now_s, np.array([message.vy, message.vx, -message.vz])))
            self._streaming_since_s = min(self._streaming_since_s, self.now_s)
        elif kind == "PARAM_REQUEST_READ" and message.param_id in self.parameters:
            value = self.parameters[message.param_id]
            type_ = mav.MAV_PARAM_TYPE_INT32 if isinstance(value, int) else mav.MAV_PARAM_TYPE_REAL32
            if isinstance(value, int) and self.kind == "px4":
                (value,) = struct.unpack("<f", struct.pack("<i", value))
            self._mav.param_value_send(message.param_id.encode(), value, type_, 1, 0)
        elif kind == "COMMAND_LONG" and message.command == 511:
            self._intervals_s[int(message.param1)] = message.param2 / 1e6
        elif kind == "COMMAND_LONG" and message.command == 176 and int(message.param1) & 1:
            main, sub = int(message.param2), int(message.param3)
            number = main << 16 | sub << 24 if self.kind == "px4" else main
            (mode,) = (name for name, known in MODES[self.kind].items() if known == number)
            if not (self.kind == "px4" and mode == "steered" and self.now_s - self._streaming_since_s < 1):
                self.mode = mode

    def _report(self, number):
        (east_mps, north_mps, up_mps), send = self.velocity_mps, self._mav
        above_sea_mm = round((ORIGIN["altitude_m"] + self.position_m[2]) * 1000)
        if number == mav.MAVLINK_MSG_ID_HEARTBEAT:
            autopilot = 12 if self.kind == "px4" else 3
            send.heartbeat_send(2, autopilot, 1 | 128 * self.armed, MODES[self.kind][self.mode], 4)
        elif number == mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT:
            speeds = (round(100 * value) for value in (north_mps, east_mps, -up_mps))
            send.global_position_int_send(0, *degrees_e7(self.position_m), above_sea_mm, 0, *speeds, 0)
        elif number == mav.MAVLINK_MSG_ID_LOCAL_POSITION_NED and self.has_fix:
            send.local_position_ned_send(0, 0, 0, 0, 0, 0, 0)  # From an origin of its own, so of no use.
        elif number == mav.MAVLINK_MSG_ID_SYS_STATUS:
            send.sys_status_send(0, 0, 0, 0, 65535, -1, self.battery_percent, 0, 0, 0, 0, 0, 0)
        elif number == mav.MAVLINK_MSG_ID_EXTENDED_SYS_STATE:
            send.extended_sys_state_send(0, 2 if self.armed and self.position_m[2] > 0 else 1)
        elif number == mav.MAVLINK_MSG_ID_HOME_POSITION:
            send.home_position_send(*degrees_e7(self.home_m), 400_000, 0, 0, 0, [1, 0, 0, 0], 0, 0, 0)


def degrees_e7(position_m):
    latitude_deg = ORIGIN["latitude_deg"] + position_m[1] / NORTH_M
    return round(1e7 * latitude_deg), round(1e7 * (ORIGIN["longitude_deg"] + position_m[0] / EAST_M))


def fleet_of(*autopilots, **keys):
    """A fleet file's content, for a 300 m field. None stands for a simulated UAV."""
    from muav_mec.resources import CONFIG_DIR

    return {
        "scenario": str(CONFIG_DIR / "fleets" / "field.yaml"),
        "policy": "general",
        "origin": ORIGIN,
        "fence_m": [[20, 20], [280, 20], [280, 280], [20, 280]],
        "limits": {"altitude_m": [20, 80]},
        "uavs": [{"id": uav, "autopilot": autopilot} for uav, autopilot in enumerate(autopilots)],
    } | keys
