"""Fleets of the built-in vehicle on real sockets, and a bench on which they fly in simulated time."""

import itertools
import json
import math

import numpy as np

from muav_mec.config.fleet_file import Origin, load_fleet
from muav_mec.flight.dispatcher import Dispatcher
from muav_mec.flight.offboard import SETPOINT_S
from muav_mec.flight.orders import Word
from muav_mec.flight.rehearsal import vehicle
from muav_mec.flight.rehearsal.stage import Stage
from muav_mec.resources import CONFIG_DIR

ORIGIN = {"latitude_deg": 47.0, "longitude_deg": 8.0, "altitude_m": 400.0}
# Metres in a degree on WGS 84 at 47 degrees north.
NORTH_M, EAST_M = 111_170.8, 76_056.0
RETURN_M = (39, 56, 72)  # 1.2 times 14 m apart, above a floor of 22 m.


def protection(kind, uav):
    if kind == "px4":
        return {
            "GF_MAX_HOR_DIST": 400.0, "GF_MAX_VER_DIST": 100.0, "COM_OBL_RC_ACT": 5, "COM_LOW_BAT_ACT": 3,
            "RTL_RETURN_ALT": float(RETURN_M[uav]), "RTL_CONE_ANG": 0,
        }  # fmt: skip
    return {
        "FENCE_ENABLE": 1, "FENCE_RADIUS": 400.0, "GUID_TIMEOUT": 1.0, "BATT_FS_LOW_ACT": 2,
        "WPNAV_ACCEL_Z": 200.0, "RTL_ALT": 100 * RETURN_M[uav], "RTL_CONE_SLOPE": 0.0,
    }  # fmt: skip


class Vehicle(vehicle.Vehicle):
    """With parameters that pass, and a record of all that it is told."""

    def __init__(self, kind, uav=0, key=None, pad_m=(150, 150, 0)):
        super().__init__(kind, Origin(**ORIGIN), np.array(pad_m, float), uav + 1, key)
        self.parameters |= protection(kind, uav)
        self.entry = {"kind": kind, "link": self.link, "system_id": uav + 1}
        self.heard, self.setpoints, self.track_m = [], [], []
        self.ignores = lambda message: False

    @property
    def speed_mps(self):
        return math.hypot(*self.velocity_mps)

    def commands(self, number):
        return [m for m in self.heard if m.get_type() == "COMMAND_LONG" and m.command == number]

    def lift(self, *position_m):
        """As if its pilot had flown it there, which takes time."""
        self.now_s += 5
        if not self.armed:
            self.arm()
        self.position_m = np.array(position_m, float)

    def take(self, message):
        if message.get_type() == "SET_POSITION_TARGET_LOCAL_NED":
            self.setpoints.append((self.now_s, np.array([message.vy, message.vx, -message.vz])))
        if message.get_type() != "BAD_DATA":
            self.heard.append(message)
        if not self.ignores(message):
            super().take(message)

    def step(self, step_s):
        super().step(step_s)
        self.track_m.append(self.position_m)


def fleet_of(*autopilots, **keys):
    """A fleet file's content, for a 300 m field. None stands for a simulated UAV."""
    return {
        "scenario": str(CONFIG_DIR / "fleets" / "field.yaml"),
        "policy": "general",
        "origin": ORIGIN,
        "fence_m": [[20, 20], [280, 20], [280, 280], [20, 280]],
        "limits": {"altitude_m": [20, 80]},
        "uavs": [{"id": uav, "autopilot": autopilot} for uav, autopilot in enumerate(autopilots)],
    } | keys


class Bench(Stage):
    """What the nodes do for their vehicles, without ROS. A policy that is not in `wishes` wants `goal_m`."""

    def __init__(self, folder, vehicles, wind_mps=0, tick_s=SETPOINT_S, **keys):
        self._tick_s = tick_s
        self._folder, self._content = folder, fleet_of(*(each.entry for each in vehicles)) | keys
        super().__init__(self._fleet({}), vehicles, wind_mps)
        self.goal_m, self.wishes, self.hung = np.array([220.0, 230.0, 30.0]), {}, set()
        self._has_ground_station, self._has_radio = True, [True] * len(vehicles)
        self._numbers, self._poses = itertools.count(1), {}
        self.nodes = [self._node(self.fleet, uav) for uav in self.uavs]
        self.wait(2.5)

    def controller(self, uav=0):
        return self.nodes[uav].controller

    def hand_over(self, *positions_m):
        """The pilots take off, and the operator says steer."""
        for craft, position_m in zip(self.crafts, positions_m, strict=False):
            craft.lift(*position_m)
        self.wait(0.5)
        self.demand(Word.STEER, range(len(positions_m)))
        return self

    def tell(self, word, uav=0):
        """Once, without waiting for the outcome."""
        return self.nodes[uav].tell(word, next(self._numbers), False, self.now_s)

    def idle(self):
        self.step(self._tick_s)
        now_s, poses, self._poses = self.now_s, self._poses, {}
        ages_s = np.array([0 if uav in poses else np.inf for uav in self.uavs])
        for uav in sorted(set(self.uavs) - self.hung):
            controller, has_radio = self.controller(uav), self._has_radio[uav]
            for peer in poses.keys() - {uav} if has_radio else ():
                controller.peers.hear(peer, poses[peer], self._tick_s, now_s)
            if has_radio and self._has_ground_station:
                controller.peers.hear_source(None, None, ages_s, now_s)
                to_goal_mps = 0.3 * (self.goal_m - controller.autopilot.position_m)
                controller.want(np.array(self.wishes.get(uav, to_goal_mps), float), now_s)
            self.nodes[uav].tick(now_s)
            if has_radio and controller.autopilot.has_pose(now_s):
                self._poses[uav] = controller.pose(now_s)

    def order(self, word, uavs, until=lambda: False):
        number, is_repeat = next(self._numbers), False
        while True:
            replies = {uav: self.nodes[uav].tell(word, number, is_repeat, self.now_s) for uav in uavs}
            if all(reply.finished for reply in replies.values()) or until():
                return replies
            is_repeat = True
            self.wait(0.4)

    def status(self, uav):
        return "; ".join(self.controller(uav).alarms.active(self.now_s))

    def restart_node(self, uav, **changes):
        self.controller(uav).autopilot.link.close()
        self.controller(uav).log.close()
        self.hung.add(uav)
        self.wait(3)
        self.wishes.pop(uav, None)
        if changes.pop("policy", None):
            self.wishes[uav] = (100, 0, 0)
        self.nodes[uav] = self._node(self._fleet(changes), uav)
        self.hung.remove(uav)
        self.wait(2.5)

    def set_ground_station(self, is_on):
        self._has_ground_station = is_on
        self.wait(0.1)

    def set_radio(self, uav, is_on):
        self._has_radio[uav] = is_on

    def close(self):
        for node, craft in zip(self.nodes, self.crafts, strict=True):
            node.controller.let_go()
            craft.close()

    def _node(self, fleet, uav):
        """A thread opens its link in real time, which on a busy computer is seconds of the bench's."""
        node = Dispatcher(fleet, uav, self._folder)
        (link := node.controller.autopilot.link).open()
        link._opener.join()
        return node

    def _fleet(self, changes):
        (self._folder / "fleet.yaml").write_text(json.dumps(self._content | changes))
        return load_fleet(self._folder / "fleet.yaml")
