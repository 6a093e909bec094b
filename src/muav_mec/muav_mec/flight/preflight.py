"""The pre-flight test: the policy, the time it takes on this computer, and the autopilot's own protection."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from muav_mec.config.fleet_file import Fleet
from muav_mec.errors import InputError
from muav_mec.flight.autopilot import Autopilot
from muav_mec.flight.inspection import Inspection
from muav_mec.flight.offboard import SETPOINT_S, SLOT_SHARE
from muav_mec.flight.parameter_file import write_parameters
from muav_mec.model.luck import episode_seeds
from muav_mec.policy.base import Policy
from muav_mec.policy.fallback import Fallback
from muav_mec.study.rollout import Rollout

_TIMED_SLOTS = 100
_LISTEN_S = 6.0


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
        if policy.uses_leases:
            policy.grant(state, own)
        else:
            fallback.act(state)
        uav_s, proposal = time.perf_counter() - started_s, policy.decide(state)
        started_s = time.perf_counter()
        rollout.step(policy.grant(state, proposal), proposal.bid)  # Under leases, it renews them too.
        spent_s.append((uav_s, time.perf_counter() - started_s))
    budget_s = SLOT_SHARE * scenario.slot_s
    for who, slow_s in zip(("a UAV alone", "the server"), np.percentile(spent_s, 95, 0), strict=True):
        text = f"{who} decides in {slow_s * 1000:.1f} ms here; the limit is {budget_s * 1000:g} ms"
        yield Finding("timing", slow_s <= budget_s, text)


def check_autopilot(fleet: Fleet, uav: int, parameter_file: Path | None = None) -> Iterator[Finding]:
    """The changes that the autopilot needs are written to `parameter_file`."""
    settings, subject = fleet.autopilots.get(uav), f"uav_{uav}"
    if not settings:
        yield Finding(subject, True, "has no autopilot, so the simulator flies it")
        return
    try:
        autopilot = Autopilot(fleet, uav)
    except InputError as error:
        yield Finding(subject, False, str(error))
        return
    with closing(autopilot.link):
        if not listen(autopilot, _LISTEN_S, autopilot.is_heard):
            yield Finding(subject, False, f"{settings.link}: {autopilot.link.fault}")
            return
        signing = "signed" if settings.signing_key_file else "unsigned"
        yield Finding(subject, True, f"{settings.kind} answers on {settings.link}, {signing}")
        inspection = inspect(fleet, uav, autopilot, _LISTEN_S)
        yield from (Finding(subject, *verdict) for verdict in inspection.verdicts(time.monotonic()))
    if parameter_file and (wanted := inspection.wanted()) is not None:
        write_parameters(parameter_file, settings.system_id, wanted, inspection.types)
        yield Finding(subject, True, f"{parameter_file} holds the {len(wanted)} parameters to change")


def inspect(fleet: Fleet, uav: int, autopilot: Autopilot, patience_s: float) -> Inspection:
    """Waits for a position and the battery, and then for the inspection."""
    listen(autopilot, patience_s, autopilot.has_reported)
    inspection = Inspection(fleet, uav, autopilot)
    listen(autopilot, math.inf, inspection.poll)
    return inspection


def listen(autopilot: Autopilot, seconds: float, until: Callable[[float], bool]) -> bool:
    end_s = time.monotonic() + seconds
    while (now_s := time.monotonic()) < end_s:
        autopilot.poll(now_s)
        if until(now_s):
            return True
        time.sleep(SETPOINT_S)
    return False
