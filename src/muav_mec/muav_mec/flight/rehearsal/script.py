"""A rehearsal's acts in their order: take-off, the policy and the landing, then a flight for the faults."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from muav_mec.flight.inspection import Verdict
from muav_mec.flight.orders import Word
from muav_mec.flight.preflight import Finding
from muav_mec.flight.rehearsal.plays import ON_THE_GROUND, PLAYS, STAYS_M
from muav_mec.flight.rehearsal.stage import Least, RehearsalError, Stage


def perform(stage: Stage, policy_s: float, faults: Sequence[str]) -> Iterator[Finding]:
    """An act fails if two vehicles that we steer come within the separation, or one crosses the fence."""
    stage.pads_m[:, :2] = [craft.position_m[:2] for craft in stage.crafts]
    for craft in stage.crafts:
        craft.blow(stage.wind_mps)
    plays = [(name, PLAYS[name]) for name in faults]
    in_the_air = [(name, partial(_in_the_air, play)) for name, play in plays if play not in ON_THE_GROUND]
    acts: list[tuple[str, Callable[[Stage], Verdict]]] = [
        *((name, play) for name, play in plays if play in ON_THE_GROUND),
        ("takeoff", _take_off),
        *[("policy", partial(_follow_policy, policy_s))] * bool(policy_s),
        *[("landing", _land)] * bool(policy_s and in_the_air),  # The faults may leave only one UAV to land.
        *in_the_air,
        ("landing", _land),
    ]
    for name, act in acts:
        stage.least, stage.act = Least(), name
        try:
            passed, text = act(stage)
        except RehearsalError as error:
            yield Finding(name, False, str(error))
            return
        between_m, between_any_m, to_fence_m = stage.least
        figures = [
            f"{label} {value_m:.1f} m"
            for label, value_m in (
                ("least separation", between_m),
                ("with pilots and failsafes", between_any_m if between_any_m < between_m else math.inf),
                ("to the fence", to_fence_m),
            )
            if value_m < math.inf
        ]
        is_safe = between_m >= stage.fleet.scenario.safety.separation_m and to_fence_m >= 0
        yield Finding(name, passed and is_safe, text + f" ({', '.join(figures)})" * bool(figures))


def _take_off(stage: Stage) -> Verdict:
    began_s, parked = stage.now_s, [uav for uav in stage.uavs if not stage.crafts[uav].armed]
    for uav in parked:
        stage.fail_battery(uav, False)
    stage.wait(2)
    for uav in parked:
        stage.crafts[uav].charge(1)
    stage.wait(2)
    stage.demand(Word.TAKEOFF, parked)
    return True, f"all were in the band after {stage.now_s - began_s:.0f} s"


def _follow_policy(seconds: float, stage: Stage) -> Verdict:
    stage.demand(Word.STEER, stage.uavs)
    flown_m, end_s = 0.0, stage.now_s + seconds
    while stage.now_s < end_s:
        before_m = [craft.position_m for craft in stage.crafts]
        stage.wait(1)
        flown_m += sum(map(math.dist, before_m, (craft.position_m for craft in stage.crafts)))
    stopped = [f"uav_{uav}: {stage.status(uav)}" for uav in stage.uavs if "outage" in stage.status(uav)]
    return not stopped, "; ".join([f"the fleet flew {flown_m:.0f} m in {seconds:g} s", *stopped])


def _in_the_air(play: Callable[[Stage], Verdict], stage: Stage) -> Verdict:
    if not all(craft.armed for craft in stage.crafts):
        _take_off(stage)
    return play(stage)


def _land(stage: Stage) -> Verdict:
    began_s = stage.now_s
    stage.demand(Word.HOME, stage.uavs)
    off_m = max(
        math.dist(craft.position_m[:2], pad_m[:2])
        for craft, pad_m in zip(stage.crafts, stage.pads_m, strict=True)
    )
    return (
        off_m < STAYS_M,
        f"all were down after {stage.now_s - began_s:.0f} s, at most {off_m:.1f} m from their pads",
    )
