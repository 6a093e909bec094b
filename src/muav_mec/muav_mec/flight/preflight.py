"""The pre-flight test: the policy, the time it takes on this computer, and the autopilot's own protection."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from muav_mec.config.airspace import fence_through
from muav_mec.config.fleet_file import Fleet
from muav_mec.errors import InputError
from muav_mec.flight.autopilot import Autopilot
from muav_mec.flight.offboard import SETPOINT_S
from muav_mec.model.luck import episode_seeds
from muav_mec.policy.base import Policy
from muav_mec.policy.fallback import Fallback
from muav_mec.safety.braking import FRESH_S
from muav_mec.study.rollout import Rollout

_TIMED_SLOTS = 100
_SLOT_SHARE = 0.3  # For a UAV's work and for the server's, each; the rest is the network's.
_LISTEN_S, _ANSWER_S, _TRIES = 6.0, 0.3, 10
_GROUND_ERROR_M = 15.0


class Finding(NamedTuple):
    subject: str
    passed: bool
    text: str


def check_timing(policy: Policy) -> Iterator[Finding]:
    scenario = policy.scenario
    rollout, spent_s = Rollout(scenario, episode_seeds(0, 1), leases=policy.uses_leases), []
    fallback = Fallback(scenario, 0)
    for _ in range(_TIMED_SLOTS):
        state, started_s = rollout.state, time.perf_counter()
        own = policy.decide(state, 0)
        policy.grant(state, own) if policy.uses_leases else fallback.act(state)
        uav_s, proposal = time.perf_counter() - started_s, policy.decide(state)
        started_s = time.perf_counter()
        rollout.step(policy.grant(state, proposal), proposal.bid)  # Under leases, it renews them too.
        spent_s.append((uav_s, time.perf_counter() - started_s))
    budget_s = _SLOT_SHARE * scenario.slot_s
    for who, slow_s in zip(("a UAV alone", "the server"), np.percentile(spent_s, 95, 0), strict=True):
        text = f"{who} decides in {slow_s * 1000:.1f} ms here; the limit is {budget_s * 1000:g} ms"
        yield Finding("timing", slow_s <= budget_s, text)


def check_autopilot(fleet: Fleet, uav: int) -> Iterator[Finding]:
    settings, subject = fleet.autopilots.get(uav), f"uav_{uav}"
    if not settings:
        yield Finding(subject, True, "has no autopilot, so the simulator flies it")
        return
    try:
        autopilot = Autopilot(settings, fleet.file.origin)
    except InputError as error:
        yield Finding(subject, False, str(error))
        return
    try:
        _listen(autopilot, _LISTEN_S, lambda: autopilot.is_heard(time.monotonic()))
        if not autopilot.is_heard(time.monotonic()):
            yield Finding(subject, False, f"{settings.link}: {autopilot.link.fault}")
            return
        signing = "signed" if settings.signing_key_file else "unsigned"
        yield Finding(subject, True, f"{settings.kind} answers on {settings.link}, {signing}")
        for passed, text in (*_telemetry(fleet, autopilot), *_protection(fleet, autopilot)):
            yield Finding(subject, passed, text)
    finally:
        autopilot.link.close()


def _telemetry(fleet: Fleet, autopilot: Autopilot) -> Iterator[tuple[bool, str]]:
    def has_pose() -> bool:
        return time.monotonic() - autopilot.pose_s <= FRESH_S

    _listen(autopilot, _LISTEN_S, lambda: has_pose() and autopilot.battery_share is not None)
    share, reserve = autopilot.battery_share, fleet.file.limits.battery_reserve
    if share is None:
        yield False, "the battery's charge is unknown; set up the autopilot's battery monitor"
    else:
        yield share > reserve, f"the battery is at {share:.0%}; the reserve is {reserve:.0%}"
    if not has_pose():
        yield False, "there is no valid position; wait for the satellite fix"
        return
    east_m, north_m, up_m = autopilot.position_m
    inside = fence_through(fleet.scenario.fence_m).room_m(autopilot.position_m).min() >= 0
    yield (
        inside,
        f"at {east_m:.0f} m east, {north_m:.0f} m north: {'inside' if inside else 'outside'} the fence",
    )
    if not autopilot.armed and abs(up_m) > _GROUND_ERROR_M:
        yield (
            False,
            f"on the ground at {up_m:.0f} m; set origin.altitude_m to the ground's height above sea level",
        )


def _protection(fleet: Fleet, autopilot: Autopilot) -> Iterator[tuple[bool, str]]:
    rules, values = autopilot.dialect.rules(fleet.file.limits), autopilot.parameters

    def unanswered() -> list[str]:
        return [name for rule in rules for name in rule.names if name not in values]

    # Answers to an earlier connection may still be queued, with values that have been changed since.
    for _ in range(_TRIES):
        values.clear()
        _listen(autopilot, _ANSWER_S, lambda: False)
        if not values:
            break
    values.clear()
    for _ in range(_TRIES):
        for name in unanswered():
            autopilot.ask_for_parameter(name)
        _listen(autopilot, _ANSWER_S, lambda: not unanswered())
    for rule in rules:
        if unknown := [name for name in rule.names if name not in values]:
            yield False, f"{', '.join(unknown)}: the autopilot does not tell; is it a multicopter's firmware?"
            continue
        passed = rule.holds(*(values[name] for name in rule.names))
        text = ", ".join(f"{name} is {values[name]:g}" for name in rule.names)
        yield passed, text if passed else f"{text}; {rule.mend}"


def _listen(autopilot: Autopilot, seconds: float, until: Callable[[], bool]) -> None:
    end_s = time.monotonic() + seconds
    while not until() and time.monotonic() < end_s:
        time.sleep(SETPOINT_S)
        autopilot.poll(time.monotonic())
