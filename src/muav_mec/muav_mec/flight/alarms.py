"""What the operator must know at once."""

import math
from collections.abc import Iterator

from muav_mec.config.fleet_file import Fleet
from muav_mec.config.geofence import geofence_of
from muav_mec.flight.autopilot import Autopilot
from muav_mec.flight.peers import Peers
from muav_mec.model.arrays import Array

_SHOWN_S = 3.0  # An alarm outlasts its cause by this long, or a report each second could miss it.
# A vehicle is stuck if for this long it is told to fly faster than the first speed, and is below the second.
_STUCK_S, _URGED_MPS, _STUCK_MPS = 5.0, 0.8, 0.15


class Alarms:
    def __init__(self, fleet: Fleet, autopilot: Autopilot, peers: Peers) -> None:
        self._fleet, self._autopilot, self._peers = fleet, autopilot, peers
        self._geofence = geofence_of(fleet.scenario)
        self._alarms: dict[str, tuple[str, float]] = {}  # By kind: the text, and until when it is shown.
        self._stuck_since_s = math.inf

    def sound(self, kind: str, text: str, now_s: float = math.inf) -> None:
        """Without `now_s`, the alarm stays until it is acknowledged."""
        self._alarms[kind] = text, now_s + _SHOWN_S

    def acknowledge(self) -> None:
        self._alarms = {kind: alarm for kind, alarm in self._alarms.items() if alarm[1] < math.inf}

    def active(self, now_s: float) -> list[str]:
        return [f"{kind}: {text}" for kind, (text, until_s) in self._alarms.items() if now_s < until_s]

    def is_stuck(self, command_mps: Array, now_s: float) -> bool:
        """An autopilot that is pushed along rising ground does not take that for a landing."""
        is_held = (
            math.hypot(*command_mps) > _URGED_MPS and math.hypot(*self._autopilot.velocity_mps) < _STUCK_MPS
        )
        self._stuck_since_s = min(self._stuck_since_s, now_s) if is_held else math.inf
        return now_s - self._stuck_since_s > _STUCK_S

    def forget_motion(self) -> None:
        """Time in which somebody else has the vehicle must not count towards being stuck."""
        self._stuck_since_s = math.inf

    def watch(self, keeps_to_band: bool, now_s: float) -> None:
        for kind, text in self._causes(keeps_to_band, now_s):
            self.sound(kind, text, now_s)

    def _causes(self, keeps_to_band: bool, now_s: float) -> Iterator[tuple[str, str]]:
        autopilot, scenario, limits = self._autopilot, self._fleet.scenario, self._fleet.file.limits
        if not autopilot.is_heard(now_s):
            yield "autopilot link", autopilot.link.fault
            return
        if autopilot.beat.failsafe:
            yield "failsafe", f"the autopilot is in {autopilot.mode_name}"
        if not autopilot.has_pose(now_s):
            yield "position", "the autopilot has none"
            return
        if doubt_m := autopilot.doubt.beyond_m(limits.position_error_m):
            yield "position", f"may be off by {limits.position_error_m + doubt_m:.0f} m"
        if autopilot.beat.on_ground:
            return
        if (share := autopilot.battery_share) is None:
            yield "battery", "its charge is unknown, so it will not turn home by itself"
        elif share <= limits.battery_reserve:
            yield "battery", f"{share:.0%} is left"
        if nearest := self._peers.nearest(autopilot.position_m, now_s):
            peer, distance_m, pose = nearest
            if distance_m < scenario.safety.separation_m + doubt_m + pose.doubt_m:
                yield "separation", f"uav_{peer} is {distance_m:.1f} m away"
        altitude_m, (low_m, high_m) = autopilot.position_m[2], scenario.uavs.altitude_m
        if breach := self._geofence.breach(autopilot.position_m):
            yield "fence", f"{-self._geofence.clearance_m(autopilot.position_m):.1f} m {breach}"
        elif altitude_m > high_m or (keeps_to_band and altitude_m < low_m):
            yield "fence", f"outside the band, at {altitude_m:.0f} m"
