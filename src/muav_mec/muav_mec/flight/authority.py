"""Who steers the vehicle, as a pure state machine."""

from enum import StrEnum, auto
from typing import NamedTuple

from muav_mec.flight.dialects import Dialect, Mode

_LEAD_IN_S = 1.2  # PX4 enters offboard only after a second of setpoints.
_PATIENCE_S = 4.0  # For a change of mode, and for arming.
_LIFT_PATIENCE_S = 15.0


class Heartbeat(NamedTuple):
    mode: Mode = (-1, -1)
    armed: bool = False
    failsafe: bool = False
    on_ground: bool = True


class Control(StrEnum):
    STARTING = auto()  # The autopilot has not been heard yet.
    WAITING = auto()  # For the operator.
    CHECKING = auto()  # The pre-flight test runs and, before a take-off, the neighbours go first.
    LEADING_IN = auto()  # Zero setpoints, which the autopilot still ignores.
    ENGAGING = auto()  # Our mode is asked for.
    ARMING = auto()
    LIFTING = auto()  # Off the ground.
    ENGAGED = auto()
    RELEASING = auto()  # The autopilot's landing is asked for.
    LANDING = auto()
    YIELDED = auto()  # Somebody else has the vehicle, until it is disarmed or handed back.


_HANDING_OVER = (Control.CHECKING, Control.LEADING_IN, Control.ENGAGING)
_GIVEN_UP = {
    Control.ENGAGING: "the autopilot did not change its mode",
    Control.ARMING: "the autopilot did not arm",
    Control.LIFTING: "the vehicle did not lift off",
    Control.RELEASING: "the autopilot did not begin to land",
}


class Authority(NamedTuple):
    control: Control = Control.STARTING
    since_s: float = 0.0  # When `control` began.
    mode: Mode = (-1, -1)  # The last that was seen.
    before: Control = Control.WAITING  # What a hand-over that fails goes back to.
    from_ground: bool = False
    reason: str = ""  # Why the last hand-over or flight ended.

    @property
    def is_idle(self) -> bool:
        return self.control in (Control.STARTING, Control.WAITING, Control.YIELDED)

    @property
    def streams(self) -> bool:
        """Whether setpoints are due."""
        return not self.is_idle and self.control not in (Control.CHECKING, Control.LANDING)

    @property
    def steers(self) -> bool:
        return self.control in (Control.ENGAGED, Control.RELEASING)

    def begin(self, from_ground: bool, now_s: float) -> "Authority":
        return Authority(Control.CHECKING, now_s, self.mode, self.control, from_ground)

    def to(self, control: Control, now_s: float, reason: str = "") -> "Authority":
        return self._replace(control=control, since_s=now_s, reason=reason)

    def called_off(self, now_s: float, reason: str) -> "Authority":
        """Once our mode has been asked for in the air it may come at any moment, so setpoints must go on."""
        too_late = self.control is Control.ENGAGING and not self.from_ground
        if self.control in (*_HANDING_OVER, Control.ARMING) and not too_late:
            return self.to(self.before, now_s, reason)
        return self

    def seeing(self, beat: Heartbeat, dialect: Dialect, now_s: float) -> "Authority":
        control, reason = self._next(beat, dialect, now_s - self.since_s)
        return (self if control is self.control else self.to(control, now_s, reason))._replace(mode=beat.mode)

    def _next(self, beat: Heartbeat, dialect: Dialect, lasted_s: float) -> tuple[Control, str]:
        control, is_ours = self.control, beat.mode == dialect.steered_mode
        taken = (
            Control.YIELDED if beat.armed else Control.WAITING,
            f"{'a failsafe' if beat.failsafe else 'the pilot'} has the vehicle",
        )
        if control in _HANDING_OVER and beat.armed == self.from_ground:
            return Control.WAITING, f"the vehicle was {'armed' if beat.armed else 'disarmed'} meanwhile"
        if not (beat.armed or control in (*_HANDING_OVER, Control.ARMING)):
            return Control.WAITING, "the vehicle has disarmed" * (control is not Control.STARTING)
        match control:
            case Control.STARTING if is_ours and not beat.failsafe:
                return Control.WAITING, ""
            case Control.STARTING:  # Whoever has it now may have taken it from an earlier node.
                return Control.YIELDED, "the vehicle was flying when this node started"
            case Control.WAITING if not beat.on_ground:
                left_ours = self.mode == dialect.steered_mode and not is_ours
                return taken if left_ours or beat.failsafe else (control, "")
            case Control.WAITING | Control.YIELDED:
                return control, ""
            case Control.CHECKING | Control.LEADING_IN | Control.ENGAGING:
                if not is_ours and beat.mode != self.mode:
                    return taken
                if control is Control.CHECKING:
                    return control, ""
                # The lead-in ends a failsafe that is only for want of setpoints. Any other stays.
                if beat.failsafe and (control is Control.ENGAGING or lasted_s > _LEAD_IN_S):
                    return taken
                if is_ours and not beat.failsafe:
                    return Control.ARMING if self.from_ground else Control.ENGAGED, ""
                if control is Control.LEADING_IN:
                    return Control.ENGAGING if lasted_s > _LEAD_IN_S else control, ""
            case Control.RELEASING | Control.LANDING if beat.mode == dialect.landing_mode:
                return Control.LANDING, ""
            case Control.LANDING if beat.on_ground:  # PX4 goes back to an earlier mode as it disarms.
                return control, ""
            case _ if control is Control.LANDING or not is_ours:
                return taken
            case Control.ARMING if beat.armed:
                return Control.LIFTING, ""
        if control in _GIVEN_UP and lasted_s > (
            _LIFT_PATIENCE_S if control is Control.LIFTING else _PATIENCE_S
        ):
            flies = control is Control.RELEASING or (control is Control.LIFTING and not beat.on_ground)
            return Control.ENGAGED if flies else self.before, _GIVEN_UP[control]
        return control, ""
