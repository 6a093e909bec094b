"""Steers a real vehicle, through the safety filter and subject to operator, pilot and failsafes."""

import math
from pathlib import Path

import numpy as np

from muav_mec.config.fleet_file import Fleet
from muav_mec.flight import pads
from muav_mec.flight.alarms import Alarms
from muav_mec.flight.authority import Authority, Control
from muav_mec.flight.autopilot import Autopilot
from muav_mec.flight.guidance import Guidance
from muav_mec.flight.inspection import Inspection
from muav_mec.flight.link import mavlink
from muav_mec.flight.log import FlightLog
from muav_mec.flight.orders import Word
from muav_mec.flight.peers import Peers, Pose
from muav_mec.flight.trim import Trim
from muav_mec.model.arrays import Array
from muav_mec.safety.braking import FRESH_S

SETPOINT_S = 0.04
SLOT_SHARE = 0.3  # A UAV and the server may each take this share of a slot. The rest is the network's.
OUTAGE_S = 2.0  # After a longer outage, only the operator sets the vehicle moving again.

_REPEAT_S = 1.0  # How often a command is repeated until the autopilot accepts it.
_CLAIM_S = 1.0  # A take-off is announced for so long, so that two neighbours cannot both begin.
_LIFT_M = 3.0  # The autopilot takes off to this height by itself. We steer from 1 m below it.
_SINKING_MPS = 0.2  # A peer that descends faster is landing.
_BLOCKED_S = 10.0
_WATCH_S = 0.2  # How often the alarms are checked.
_NAMES = {Word.STEER: "steering", Word.HOME: "returning", Word.LAND: "landing"}


class OffboardController:
    """Setpoints leave only from `tick`, so a process that hangs trips the autopilot's own timeout."""

    def __init__(self, fleet: Fleet, uav: int, folder: Path) -> None:
        self.fleet, self.uav = fleet, uav
        self.autopilot, self.log = Autopilot(fleet, uav), FlightLog(folder, uav)
        self.peers = Peers(uav, fleet.scenario.uavs.count, fleet.autopilots)
        self.guidance = Guidance(fleet, uav, self.autopilot)
        self.alarms = Alarms(fleet, self.autopilot, self.peers)
        self.authority, self.is_stopped = Authority(), False
        self.waits_for = ""  # What holds up a take-off or a landing.
        self._inspection: Inspection | None = None
        self._claim_m: tuple[float, float] | None = None
        self._asked: tuple[Control, float] = (Control.STARTING, -math.inf)
        self._informed_s = -math.inf  # When the vehicle last had both its position and its peers.
        self._watched_s = -math.inf
        self._claimed_s = self._blocked_s = math.inf
        self._pad_m = np.zeros(3)
        self._trim: Trim | None = None

    @property
    def control(self) -> str:
        """What the node is doing with the vehicle, in a word."""
        if self.authority.control is not Control.ENGAGED:
            return "landing" if self.authority.control is Control.RELEASING else self.authority.control.value
        return "climbing" if self.guidance.climbs_first else _NAMES.get(self.guidance.goal, "holding")

    def want(self, velocity_mps: Array, now_s: float) -> None:
        """The policy's wish."""
        self._end_after_outage(now_s)  # First, as a node that has stalled takes messages before its tick.
        self.guidance.wanted_mps, self.guidance.wanted_s = velocity_mps, now_s

    def take_over(self, goal: Word, now_s: float) -> None:
        """Take the vehicle from the ground or from its pilot. To go home or land it needs no test."""
        self.authority = self.authority.begin(goal is Word.TAKEOFF, now_s)
        is_tested = goal not in (Word.HOME, Word.LAND)
        self._inspection = Inspection(self.fleet, self.uav, self.autopilot) if is_tested else None
        self._claimed_s, self.guidance.has_been_in_band = math.inf, False
        self.guidance.aim(goal)

    def call_off(self, reason: str, now_s: float) -> None:
        # The command to arm may be on its way. An autopilot that has lifted off meanwhile refuses this one.
        if self.authority.control in (Control.ARMING, Control.LIFTING) and self.autopilot.beat.on_ground:
            self.autopilot.link.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0)
        self.authority = self.authority.called_off(now_s, reason)

    def pose(self, now_s: float) -> Pose:
        autopilot, authority = self.autopilot, self.authority
        is_ours = authority.steers or authority.control is Control.LIFTING
        return Pose(
            autopilot.position_m,
            autopilot.velocity_mps,
            disarmed=not autopilot.beat.armed,
            on_ground=autopilot.beat.on_ground,
            piloted=not (autopilot.beat.on_ground or is_ours),
            queued=authority.control is Control.CHECKING and authority.from_ground,
            doubt_m=autopilot.doubt.beyond_m(self.fleet.file.limits.position_error_m),
            claim_m=self._claim_m,
            hears=self.peers.hears(now_s),
        )

    def tick(self, now_s: float) -> None:
        autopilot, before = self.autopilot, self.authority.control
        beats = autopilot.poll(now_s)
        for beat in beats or [autopilot.beat] * (before is not Control.STARTING):
            self.authority = self.authority.seeing(beat, autopilot.dialect, now_s)
        if before is Control.ENGAGED and autopilot.beat.on_ground:
            self.alarms.sound("ground contact", "the vehicle came down while it was steered")
            self.authority = self.authority.to(Control.YIELDED, now_s, "the vehicle has touched the ground")

        command_mps, self.waits_for = np.zeros(3), ""
        if self.authority.control is Control.CHECKING:
            self._check(now_s)
        elif self.authority.control is Control.LIFTING:
            command_mps = self._lift(now_s)
        if self.authority.steers:
            command_mps = self._steer(now_s)
        elif self.authority.control is not Control.CHECKING or self._inspection:
            self._informed_s = now_s
            self.alarms.forget_motion()
            if self.authority.control is not Control.LIFTING:
                self.guidance.forget_places()
        if self.authority.is_idle:
            self._claim_m = None
        self._send(self._trimmed_mps(command_mps, now_s), now_s)
        self._report(command_mps, now_s)

    def let_go(self) -> None:
        """Stop the vehicle now, which its own timeout would do only later."""
        if self.authority.steers:
            self.autopilot.fly(np.zeros(3))
        self.autopilot.link.close()
        self.log.close()

    def _check(self, now_s: float) -> None:
        autopilot, failures = self.autopilot, []
        if self._inspection:
            if not self._inspection.poll(now_s):
                return
            failures = [text for passed, text in self._inspection.verdicts(now_s) if not passed]
            nearest = self.peers.nearest(autopilot.position_m, now_s)
            if nearest and nearest[1] < self.fleet.apart_m and not self.authority.from_ground:
                failures.append(
                    f"uav_{nearest[0]} is {nearest[1]:.0f} m away; first move {self.fleet.apart_m:g} m off"
                )
            self._inspection = None
        cut_off = self.authority.from_ground and self.peers.why_cut_off(now_s)
        if not cut_off:
            self._informed_s = now_s
        elif now_s - self._informed_s > OUTAGE_S:
            failures.append(cut_off)
        if failures:
            more = f" (and {len(failures) - 1} more, which check lists)" * (len(failures) > 1)
            self.call_off(failures[0] + more, now_s)
        elif not self.authority.from_ground or (not cut_off and self._is_our_turn(now_s)):
            self._pad_m = autopilot.position_m
            self.guidance.aim(self.guidance.goal)  # The autopilot may have moved its home.
            self.authority = self.authority.to(Control.LEADING_IN, now_s)

    def _is_our_turn(self, now_s: float) -> bool:
        pad_m, peers, apart_m = self.autopilot.position_m, self.peers.vehicles(now_s), self.fleet.apart_m
        if (first := pads.goes_first(self.uav, pad_m, peers, apart_m)) is not None:
            self._claim_m, self._claimed_s, self.waits_for = None, math.inf, f"uav_{first} to go first"
            return False
        self._claim_m, self._claimed_s = (pad_m[0], pad_m[1]), min(self._claimed_s, now_s)
        if (peer := pads.over_pad(np.append(pad_m[:2], self.guidance.floor_m), peers, apart_m)) is not None:
            self.waits_for = f"uav_{peer} to make way"
        return peer is None and now_s - self._claimed_s > _CLAIM_S

    def _lift(self, now_s: float) -> Array:
        autopilot = self.autopilot
        if not autopilot.beat.on_ground and autopilot.position_m[2] - self._pad_m[2] > _LIFT_M - 1:
            self.authority = self.authority.to(Control.ENGAGED, now_s)
            self.guidance.aim(self.guidance.goal)  # Home is where it armed.
        return self.guidance.halting(np.array([0, 0, self.fleet.scenario.uavs.climb_mps]), now_s)

    def _steer(self, now_s: float) -> Array:
        autopilot, guidance = self.autopilot, self.guidance
        self._end_after_outage(now_s)
        if not autopilot.has_pose(now_s):
            if now_s - autopilot.pose_s > OUTAGE_S:
                guidance.forget_places()
                if guidance.goal is Word.LAND:
                    self._release(now_s)
            return np.zeros(3)
        guidance.has_been_in_band |= guidance.is_in_band
        if cut_off := self.peers.why_cut_off(now_s):
            self.alarms.sound("cut off", cut_off, now_s)
            command_mps = guidance.halting(np.zeros(3), now_s)
        else:
            self._informed_s = now_s
            self.peers.show(guidance.filter.peers, self.pose(now_s), now_s)
            command_mps = guidance.command_mps(not self.is_stopped, now_s)
            claim_m = guidance.filter.claim_m
            self._claim_m = None if claim_m is None else (claim_m[0], claim_m[1])
        if self.alarms.is_stuck(command_mps, now_s):
            self.alarms.sound("ground contact", "the vehicle does not move as it is commanded, so it holds")
            guidance.aim(Word.HOLD)
        self._land_when_clear(now_s)
        return command_mps

    def _land_when_clear(self, now_s: float) -> None:
        guidance, position_m = self.guidance, self.autopilot.position_m
        if guidance.goal is Word.LAND:
            self._claim_m = position_m[0], position_m[1]
        peers = self.peers.vehicles(now_s)
        below = pads.below(position_m, peers, self.fleet.apart_m)
        is_ready = guidance.is_over_landing_place(now_s)
        if is_ready and below is None:
            self._release(now_s)
        # Waiting for a neighbour that is landing does not count as being blocked.
        is_queued = below is not None and peers[below].velocity_mps[2] < -_SINKING_MPS
        self._blocked_s = min(self._blocked_s, now_s) if is_ready and not is_queued else math.inf
        if below is not None and guidance.goal in (Word.HOME, Word.LAND):
            self.waits_for = f"uav_{below} below it"
        if not is_queued and max(now_s - self._blocked_s, guidance.filter.blocked_s(now_s)) > _BLOCKED_S:
            nearest = self.peers.nearest(position_m, now_s)
            by = f"; uav_{nearest[0]} is {nearest[1]:.0f} m away" if nearest else ""
            self.alarms.sound("blocked", f"it gets no nearer to its landing{by}", now_s)

    def _release(self, now_s: float) -> None:
        if self.authority.control is Control.ENGAGED:
            self.authority = self.authority.to(Control.RELEASING, now_s)

    def _end_after_outage(self, now_s: float) -> None:
        guidance = self.guidance
        if self.authority.control is not Control.ENGAGED or guidance.is_battery_low:
            return
        if guidance.goal in (Word.STEER, Word.HOME) and now_s - self._informed_s > OUTAGE_S:
            lost = "its position or its peers"
        elif guidance.goal is Word.STEER and now_s - guidance.wanted_s > OUTAGE_S:
            lost = "its tasks"
        else:
            return
        self.alarms.sound("outage", f"it lost {lost}, and holds until the next order")
        guidance.aim(Word.HOLD)

    def _trimmed_mps(self, command_mps: Array, now_s: float) -> Array:
        autopilot = self.autopilot
        is_flown = self.authority.steers or self.authority.control is Control.LIFTING
        if not (autopilot.dialect.drifts and is_flown and autopilot.has_pose(now_s)):
            self._trim = None
            return command_mps
        self._trim = self._trim or Trim(self.fleet.file.limits, autopilot.velocity_mps, now_s)
        return self._trim.corrected_mps(command_mps, autopilot.velocity_mps, now_s)

    def _send(self, command_mps: Array, now_s: float) -> None:
        autopilot, dialect, control = self.autopilot, self.autopilot.dialect, self.authority.control
        lifts_itself = control is Control.LIFTING and not dialect.lifts_by_setpoint
        if self.authority.streams and not lifts_itself:
            autopilot.fly(command_mps)
        values: tuple[float, ...]
        if control in (Control.ENGAGING, Control.RELEASING):
            mode = dialect.steered_mode if control is Control.ENGAGING else dialect.landing_mode
            number, values = mavlink.MAV_CMD_DO_SET_MODE, (mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, *mode)
        elif control is Control.ARMING:
            number, values = mavlink.MAV_CMD_COMPONENT_ARM_DISARM, (1,)
        elif lifts_itself:
            number, values = mavlink.MAV_CMD_NAV_TAKEOFF, (0, 0, 0, 0, 0, 0, _LIFT_M)
        else:
            self._asked = control, -math.inf
            return
        if self._asked[0] is not control:
            self._asked = control, -math.inf
        if self._asked[1] == -math.inf:
            autopilot.results.pop(number, None)
        # Sent only right after a heartbeat, or it could undo a change of mode that we have not yet seen.
        is_due = now_s - self._asked[1] >= _REPEAT_S and autopilot.is_beat_new(now_s)
        if is_due and autopilot.results.get(number) != mavlink.MAV_RESULT_ACCEPTED:
            self._asked = control, now_s
            autopilot.link.command(number, *values)

    def _report(self, command_mps: Array, now_s: float) -> None:
        autopilot, guidance = self.autopilot, self.guidance
        if now_s - self._watched_s >= _WATCH_S:
            self._watched_s = now_s
            self.alarms.watch(self.authority.steers and guidance.has_been_in_band, now_s)
        if autopilot.beat.armed:
            nearest = None if autopilot.beat.on_ground else self.peers.nearest(autopilot.position_m, now_s)
            is_stale = now_s - guidance.wanted_s > FRESH_S or not autopilot.has_pose(now_s)
            phase = guidance.filter.phase.name.lower()
            self.log.add(
                (self.control, phase, int(is_stale), autopilot.battery_share or 0.0),
                (autopilot.position_m, autopilot.velocity_mps, guidance.wanted_mps, command_mps),
                autopilot.place_deg,
                autopilot.mode_name,
                nearest[:2] if nearest else None,
            )
