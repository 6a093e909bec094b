"""Steers a real vehicle, through the safety filter and subject to the operator and the pilot."""

import math

import numpy as np

from muav_mec.config.airspace import fence_through
from muav_mec.config.scenario import Scenario
from muav_mec.flight.authority import Authority, Control
from muav_mec.flight.autopilot import Autopilot
from muav_mec.flight.log import FlightLog
from muav_mec.model.arrays import Array
from muav_mec.safety.braking import Margins
from muav_mec.safety.controller import SafetyController
from muav_mec.safety.half_spaces import PeerStates
from muav_mec.safety.homing import Phase

SETPOINT_S = 0.04


class OffboardController(SafetyController):
    """Setpoints leave only from `tick`, so a process that hangs trips the autopilot's own timeout."""

    def __init__(
        self, scenario: Scenario, margins: Margins, uav: int, autopilot: Autopilot, log: FlightLog
    ) -> None:
        super().__init__(scenario, margins, uav, np.zeros(3))
        self.autopilot, self.log, self.authority = autopilot, log, Authority()
        self._wanted_mps, self._wanted_s = np.zeros(3), -math.inf

    @property
    def battery_j(self) -> float:
        share = self.autopilot.battery_share
        return self._scenario.uavs.battery_j * (1 if share is None else share)

    def has_pose(self, now_s: float) -> bool:
        return now_s - self.autopilot.pose_s <= self._margins.fresh_s and self.autopilot.is_heard(now_s)

    def is_stale(self, now_s: float) -> bool:
        return now_s - self._wanted_s > self._margins.fresh_s or not self.has_pose(now_s)

    def want(self, velocity_mps: Array, now_s: float) -> None:
        self._wanted_mps, self._wanted_s = velocity_mps, now_s

    def hindrance(self, now_s: float) -> str | None:
        """Why the operator cannot hand over now."""
        autopilot, fence = self.autopilot, fence_through(self._scenario.fence_m)
        if not autopilot.is_heard(now_s):
            return f"the autopilot is not heard: {autopilot.link.fault}"
        if self.authority.control is Control.YIELDED:
            return "the mode was changed on the vehicle; land and disarm before handing over again"
        if not (autopilot.armed and autopilot.in_air):
            return "the vehicle is not flying; arm it and finish the take-off first"
        if not self.has_pose(now_s) or autopilot.home_m is None:
            return "the autopilot has no position or no home"
        if autopilot.battery_share is None:
            return "the autopilot does not know its battery's charge"
        if fence.room_m(np.array([autopilot.position_m[:2], autopilot.home_m])).min() < 0:
            return "the vehicle or its home is outside the fence"
        return None

    def steer(self, now_s: float) -> str | None:
        """The operator hands over. Returns why not, if so."""
        if not (hindrance := self.hindrance(now_s)):
            if self.authority.control is Control.WAITING:
                self.launch_from(np.array(self.autopilot.home_m))
            self.authority = self.authority.told_to_steer(self.autopilot.mode, now_s)
        return hindrance

    def hold(self) -> None:
        self.authority = self.authority.told_to_hold()

    def tick(self, now_s: float) -> None:
        autopilot, before = self.autopilot, self.authority.control
        for mode in autopilot.poll(now_s) or [autopilot.mode]:
            self.authority = self.authority.seeing(
                mode, autopilot.dialect.steered_mode, autopilot.armed, now_s
            )
        control, stale, command_mps = self.authority.control, self.is_stale(now_s), np.zeros(3)
        if control is Control.STEERING and not stale:
            command_mps = self.command_mps(self._wanted_mps, self.battery_j, now_s)
            if self.phase is Phase.AT_HOME:
                autopilot.ask_for_mode(autopilot.dialect.landing_mode)
        if self.authority.commands:
            autopilot.fly(command_mps)
        if control is Control.ENGAGING and before is not control:
            autopilot.ask_for_mode(autopilot.dialect.steered_mode)
        if autopilot.armed:
            self.log.add(
                control, self.phase.name.lower(), stale, autopilot.battery_share or 0.0,
                autopilot.position_m, autopilot.velocity_mps, self._wanted_mps, command_mps,
            )  # fmt: skip

    def let_go(self) -> None:
        """Stop the vehicle now, which its own timeout would do only later."""
        if self.authority.commands:
            self.autopilot.fly(np.zeros(3))
        self.autopilot.link.close()

    def _fleet(self, now_s: float) -> PeerStates:
        """A vehicle's own pose is the autopilot's, whatever the network says."""
        fleet, autopilot = super()._fleet(now_s), self.autopilot
        # Peers avoid us by our beacon. If that does not come back, its age stays and the filter holds us.
        fleet.position_m[0, self._uav], fleet.velocity_mps[0, self._uav] = (
            autopilot.position_m,
            autopilot.velocity_mps,
        )
        return fleet
