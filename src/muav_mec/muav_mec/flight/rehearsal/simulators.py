"""The autopilots' own simulators, each with a pilot on a second MAVLink link."""

import math
import os
import socket
import struct
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pymap3d

from muav_mec.config.fleet_file import AutopilotLink, Origin
from muav_mec.config.geodesy import east_north_m
from muav_mec.flight.dialects import DIALECTS
from muav_mec.flight.link import Link, mavlink
from muav_mec.model.arrays import Array

_PILOT = (255, mavlink.MAV_COMP_ID_MISSIONPLANNER)
_STICKS_S, _TRUTH_HZ = 0.1, 10
_STICK_GAIN, _STICK_TRIM_PER_S = 0.25, 0.03  # For each m/s of error.
_ASKS_S = 0.5
_AIRBORNE_M = 0.5
_SECOND_RECEIVER = 0xAF_01_04  # PX4's device id: a simulated receiver, address 1, a simulated bus.


def _free_port() -> int:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Simulated:
    """`command` starts the simulator. What is set here is sent until the autopilot confirms it."""

    kind: Any
    command: tuple[str, ...]
    _TRUTH: ClassVar[str]
    _MODES: ClassVar[dict[str, str]]  # Any other is a hold.
    _PILOTS_MODE: ClassVar[tuple[int, int]]
    _DEAD_ZONES: ClassVar[Array]  # Of the sticks.

    def __init__(self, origin: Origin, pad_m: Array, uav: int) -> None:
        self._origin, self._dialect, self._ports = origin, DIALECTS[self.kind], (_free_port(), _free_port())
        self.link, self._target = f"udpin:127.0.0.1:{self._ports[0]}", (uav + 1, 1)
        own = AutopilotLink(kind=self.kind, link=f"udpin:127.0.0.1:{self._ports[1]}", system_id=uav + 1)
        self._link = Link(own, _PILOT)
        latitude_deg, longitude_deg, _ = pymap3d.enu2geodetic(
            *pad_m[:2], 0, origin.latitude_deg, origin.longitude_deg, 0
        )
        self._home = float(latitude_deg), float(longitude_deg), float(origin.altitude_m + pad_m[2])
        self.position_m, self.velocity_mps, self.sticks_mps = pad_m.copy(), np.zeros(3), np.zeros(3)
        self.mode, self.armed, self.is_ready = "hold", False, False
        self._ground_m, self._trim = pad_m[2], np.zeros(3)
        self._now_s = self._asked_s = self._moved_s = 0.0
        self._told_s, self._wants_sticks = -math.inf, False
        self._unconfirmed: dict[str, float] = {}
        self._types: dict[str, int] = {}

    @property
    def on_ground(self) -> bool:
        return not self.armed or self.position_m[2] < self._ground_m + _AIRBORNE_M

    def take_sticks(self) -> None:
        self._wants_sticks = self.mode != "pilot"

    def set_parameter(self, name: str, value: float) -> None:
        """A parameter that some release has renamed is given as OLD|NEW."""
        self._unconfirmed[name] = value

    def close(self) -> None:
        self._link.close()

    def step(self, step_s: float) -> None:
        self._now_s += step_s
        for message in self._link.receive():
            self._take(message)
        if self._now_s - self._asked_s > _ASKS_S:
            self._asked_s = self._now_s
            self._ask()
        if (waited_s := self._now_s - self._moved_s) >= _STICKS_S:
            self._moved_s, is_flown = self._now_s, self.mode == "pilot" and self.armed
            # A stick asks for speed only roughly, so the pilot watches the vehicle. Its nose points north.
            moves = (abs(self.sticks_mps) > 0.1) * is_flown
            error_mps = (self.sticks_mps - self.velocity_mps) * (1, 1, 2)
            self._trim = (self._trim + _STICK_TRIM_PER_S * waited_s * error_mps).clip(-0.5, 0.5) * moves
            sticks = 0.1 * self.sticks_mps + _STICK_GAIN * error_mps + self._trim
            sticks += self._DEAD_ZONES * np.sign(sticks)
            self._move_sticks(*(sticks * moves).clip(-1, 1).tolist())

    def _ask(self) -> None:
        link = self._link
        link.open()
        link.send(
            mavlink.MAVLink_heartbeat_message(mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0, 3)
        )
        if self._now_s - self._told_s > 2 or not self.is_ready:
            link.stream(self._TRUTH, _TRUTH_HZ)
            link.stream("SYS_STATUS", 1)
        if self._wants_sticks:
            link.command(mavlink.MAV_CMD_DO_SET_MODE, 1, *self._PILOTS_MODE)
        wanted = [(name, value) for key, value in list(self._unconfirmed.items()) for name in key.split("|")]
        for name, value in wanted:
            if name not in self._types:
                link.send(mavlink.MAVLink_param_request_read_message(*self._target, name.encode(), -1))
            else:
                sent = self._encoded(name, value)
                link.send(
                    mavlink.MAVLink_param_set_message(*self._target, name.encode(), sent, self._types[name])
                )

    def _encoded(self, name: str, value: float) -> float:
        is_bytewise = self.kind == "px4" and self._types[name] != mavlink.MAV_PARAM_TYPE_REAL32
        return float(
            struct.unpack("<f", struct.pack("<i", round(value)))[0] if is_bytewise else np.float32(value)
        )

    def _take(self, message: Any) -> None:
        match message.get_type():
            case "HEARTBEAT":
                name = self._dialect.name_of(self._dialect.mode_of(message.custom_mode))
                self.mode, self.armed = self._MODES.get(name, "hold"), bool(message.base_mode & 128)
                self._wants_sticks &= self.mode != "pilot"
            case "SYS_STATUS":
                passes = message.onboard_control_sensors_health & mavlink.MAV_SYS_STATUS_PREARM_CHECK
                self.is_ready = bool(passes) and not self._unconfirmed and self._told_s > 0
            case "PARAM_VALUE":
                name, self._types[message.param_id] = message.param_id, message.param_type
                for key, value in list(self._unconfirmed.items()):
                    if name in key.split("|") and message.param_value == self._encoded(name, value):
                        del self._unconfirmed[key]
            case self._TRUTH:
                (latitude_e7, longitude_e7, altitude_m), velocity_mps = self._truth(message)
                level_m = east_north_m(self._origin, latitude_e7 / 1e7, longitude_e7 / 1e7)
                self.position_m = np.array([*level_m, altitude_m - self._origin.altitude_m])
                self.velocity_mps, self._told_s = np.array(velocity_mps), self._now_s

    def _truth(self, message: Any) -> tuple[tuple[int, int, float], tuple[float, float, float]]:
        raise NotImplementedError

    def _move_sticks(self, east: float, north: float, up: float) -> None:
        raise NotImplementedError


class ArduCopter(Simulated):
    kind = "ardupilot"
    _TRUTH, _PILOTS_MODE = "SIM_STATE", (5, 0)
    _DEAD_ZONES = np.array([0.04, 0.04, 0.2])
    _MODES: ClassVar = {"GUIDED": "steered", "LAND": "land", "RTL": "return", "LOITER": "pilot"}
    # A calibrated quadcopter whose battery outlasts any rehearsal, in a wind that is full from 10 m up.
    _AIRFRAME: ClassVar = {
        "FRAME_CLASS": 1, "FRAME_TYPE": 0, "BATT_MONITOR": 4, "BATT_CAPACITY": 100_000, "BATT_LOW_TIMER": 1,
        "MOT_THST_HOVER": 0.39, "LOG_BACKEND_TYPE": 0,
        "SIM_WIND_DIR": 270, "SIM_WIND_T_ALT": 10, "SIM_WIND_TC": 0.5,
        **{f"INS_ACC{imu}{name}_{axis}": value
           for imu in ("", "2") for name, value in (("OFFS", 0.001), ("SCAL", 1.001)) for axis in "XYZ"},
        **{f"COMPASS_OFS{compass}_{axis}": value
           for compass in ("", "2", "3") for axis, value in zip("XYZ", (5, 13, -18), strict=True)},
        **{f"RC{channel}_{end}": us for channel in "1234" for end, us in (("MIN", 1000), ("MAX", 2000))},
    }  # fmt: skip

    def __init__(self, program: Path, folder: Path, origin: Origin, pad_m: Array, uav: int) -> None:
        super().__init__(origin, pad_m, uav)
        (folder / "airframe.param").write_text(
            "".join(f"{key} {value}\n" for key, value in self._AIRFRAME.items())
        )
        self.command = (
            *("env", f"--chdir={folder}", str(program), "--model", "+", "--defaults", "airframe.param"),
            *("--home", "{:.8f},{:.8f},{:.2f},0".format(*self._home), f"-I{uav}", "--sysid", str(uav + 1)),
            *(
                f"--serial{at}=udpclient:127.0.0.1:{port}"
                for at, port in zip((1, 0), self._ports, strict=True)
            ),
            "--serial2=none",
        )

    def blow(self, east_mps: float) -> None:
        self.set_parameter("SIM_WIND_SPD", east_mps)

    def charge(self, share: float) -> None:
        self._link.command(mavlink.MAV_CMD_BATTERY_RESET, 1, 100 * share)

    def fail_battery(self, has_failed: bool = True) -> None:
        self.set_parameter("BATT_LOW_VOLT", 20 if has_failed else 10.5)

    def shift_fix(self, east_m: float) -> None:
        _, longitude_deg, _ = pymap3d.enu2geodetic(east_m, 0, 0, *self._home)
        self.set_parameter("SIM_GPS_GLITCH_Y|SIM_GPS1_GLTCH_Y", float(longitude_deg) - self._home[1])

    def _truth(self, message: Any) -> tuple[tuple[int, int, float], tuple[float, float, float]]:
        return (message.lat_int, message.lon_int, message.alt), (message.ve, message.vn, -message.vd)

    def _move_sticks(self, east: float, north: float, up: float) -> None:
        pulses_us = (round(1500 + 500 * stick) for stick in (east, -north, -1 if self.on_ground else up, 0))
        self._link.send(mavlink.MAVLink_rc_channels_override_message(*self._target, *pulses_us, 0, 0, 0, 0))


class Px4(Simulated):
    """With SIH, the simulator that is built into PX4."""

    kind = "px4"
    _TRUTH, _PILOTS_MODE = "HIL_STATE_QUATERNION", (3, 0)
    _DEAD_ZONES = np.full(3, 0.1)
    _MODES: ClassVar = {"OFFBOARD": "steered", "LAND": "land", "RETURN": "return", "POSITION": "pilot"}

    def __init__(self, program: Path, folder: Path, origin: Origin, pad_m: Array, uav: int) -> None:
        super().__init__(origin, pad_m, uav)
        # PX4 looks for this script on the PATH. Its own would open five links, at rates that nobody needs.
        (folder / "px4-rc.mavlink").write_text(
            "".join(
                f"mavlink start -u {_free_port()} -o {port} -m custom -r 400000\n" for port in self._ports
            )
        )
        instance = 10 * os.getpid() + uav  # It names a lock in /tmp, which another PX4 may hold.
        variables = {
            "PX4_SIM_MODEL": "sihsim_quadx",
            "PX4_PARAM_MAV_SYS_ID": uav + 1,
            **{
                f"PX4_HOME_{name}": value
                for name, value in zip(("LAT", "LON", "ALT"), self._home, strict=True)
            },
            "PX4_PARAM_SIM_BAT_MIN_PCT": 100,
            "PX4_PARAM_SIM_BAT_DRAIN": 1,  # So the charge is always at that least value.
            "PX4_PARAM_SDLOG_MODE": -1,
            "PX4_PARAM_COM_RC_LOSS_T": 2,  # Its pilot is a thread, on a computer that may be busy.
            # Only a second receiver's fix can be shifted, by the offset of its antenna. So that is the one in
            # use, and it takes the first one's settings, or the estimator would allow for the offset.
            **{
                f"PX4_PARAM_SENS_{prefix}{name}": value
                for prefix in ("GPS", "GNSS")  # Until September 2026, and since.
                for name, value in (("1_OFFX", 0.001), ("_PRIME", 1), ("0_ID", _SECOND_RECEIVER))
            },
            "PX4_PARAM_SENS_GPS_MASK": 0,
        }
        self.command = (
            *(
                "env",
                f"PATH={folder}:/usr/bin:/bin",
                *(f"{name}={value}" for name, value in variables.items()),
            ),
            *(str(program), "-d", "-i", str(instance), "-w", str(folder), str(program.parents[1] / "etc")),
        )

    def blow(self, east_mps: float) -> None:
        self.set_parameter("SIH_WIND_E", -east_mps)

    def charge(self, share: float) -> None:
        self.set_parameter("SIM_BAT_MIN_PCT", 100 * share)

    def fail_battery(self, has_failed: bool = True) -> None:
        self.set_parameter("BAT_CRIT_THR", 1.1 if has_failed else 0.07)

    def shift_fix(self, east_m: float) -> None:
        self.set_parameter("SENS_GPS1_OFFY|SENS_GNSS1_OFFY", east_m)

    def _truth(self, message: Any) -> tuple[tuple[int, int, float], tuple[float, float, float]]:
        velocity_mps = message.vy / 100, message.vx / 100, -message.vz / 100
        return (message.lat, message.lon, message.alt / 1000), velocity_mps

    def _move_sticks(self, east: float, north: float, up: float) -> None:
        sticks = round(1000 * north), round(1000 * east), round(500 + 500 * up), 0
        self._link.send(mavlink.MAVLink_manual_control_message(self._target[0], *sticks, 0))
