"""The faults that a rehearsal can play. Each returns whether the fleet did right, and what was measured.

They befall UAVs 0 and 1, and the wind blows towards the east.
"""

import math
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from muav_mec.config.geofence import geofence_of
from muav_mec.flight.inspection import Verdict
from muav_mec.flight.orders import Word
from muav_mec.flight.rehearsal.stage import THERE_M, Least, Stage
from muav_mec.model.arrays import Array

ROOM_M = 60.0  # The free airspace that the faults need around the pads.
STAYS_M = 3.0  # A vehicle that holds moves no further than this in a steady wind.
_GUST_MPS, _PILOTS_MPS, _LOW_M, _GROUND_ERROR_M = 8.0, 2.5, 5.7, 14.0
_FIX_OFFSET_M, _FIX_APART_M = 18.0, 20.0


def pads(stage: Stage) -> Verdict:
    origin = stage.fleet.file.origin
    stage.restart_node(0, origin=origin.model_dump() | {"altitude_m": origin.altitude_m - _GROUND_ERROR_M})
    verdict = _is_refused(stage, "pad_altitude_m")
    stage.restart_node(0)
    return verdict


def small_fence(stage: Stage) -> Verdict:
    craft = stage.crafts[0]
    name = "FENCE_RADIUS" if craft.kind == "ardupilot" else "GF_MAX_HOR_DIST"
    reach_m = np.linalg.norm(np.array(stage.fleet.scenario.fence_m) - craft.position_m[:2], axis=1).max()
    craft.set_parameter(name, round(0.8 * reach_m))
    stage.wait(2)
    verdict = _is_refused(stage, name)
    craft.set_parameter(name, round(reach_m + 20))
    stage.wait(2)
    return verdict


def gust(stage: Stage) -> Verdict:
    stage.demand(Word.HOLD, stage.uavs)
    _blow(stage, 0)
    stage.wait(15)
    _blow(stage, _GUST_MPS)
    drift_m = _furthest_move_m(stage, stage.uavs, 15)
    _blow(stage, stage.wind_mps)
    is_held = drift_m < stage.fleet.scenario.safety.separation_m / 2
    return is_held, f"a gust of {_GUST_MPS:g} m/s moved a holding vehicle {drift_m:.1f} m"


def radio(stage: Stage) -> Verdict:
    stage.demand(Word.STEER, stage.uavs)
    stage.wait(3)
    stage.set_radio(0, False)
    stage.order(Word.HOLD, stage.uavs[1:])
    stage.wait(10)
    stage.set_radio(0, True)
    moved_m = _furthest_move_m(stage, [0], 10)
    is_right = moved_m < STAYS_M and "outage" in stage.status(0)
    return is_right, f"uav_0 missed a hold, and moved {moved_m:.1f} m once its radio was back"


def fence(stage: Stage) -> Verdict:
    stage.demand(Word.HOLD, stage.uavs)
    stage.restart_node(0, policy=f"{Path(__file__).with_name('runaway.py')}:eastward")
    stage.demand(Word.RESUME, [0])
    stage.demand(Word.STEER, [0])
    craft, geofence = stage.crafts[0], geofence_of(stage.fleet.scenario)
    near_m, top_mps = 4 * stage.fleet.file.limits.position_error_m + 1, 0.0

    def is_at_fence() -> bool:
        nonlocal top_mps
        top_mps = max(top_mps, craft.velocity_mps[0])
        return float(geofence.fence_distance_m(craft.position_m)) < near_m

    stage.wait_for("uav_0 to reach the fence", is_at_fence, 300)
    stage.wait(15)
    stage.demand(Word.HOLD, [0])
    stage.restart_node(0)
    stage.demand(Word.RESUME, [0])
    return True, f"a policy flew downwind at the fence, at up to {top_mps:.1f} m/s"


def pilot(stage: Stage) -> Verdict:
    _line_up(stage, _spot(stage, -45, 0), _spot(stage, -5, 0), resumed=[1])
    stage.fly_by_hand({0: _spot(stage, 25, 0)}, _PILOTS_MPS)
    passed_m = stage.least.between_any_m
    stage.demand(Word.RESUME, [0])
    is_clear = passed_m >= stage.fleet.scenario.safety.separation_m
    return (
        is_clear,
        f"a pilot flew at a holding UAV at {_PILOTS_MPS:g} m/s, and passed {passed_m:.1f} m from it",
    )


def gps(stage: Stage) -> Verdict:
    _line_up(stage, _spot(stage, -_FIX_APART_M / 2, 0), _spot(stage, _FIX_APART_M / 2, 0), resumed=[0, 1])
    apart_m = math.dist(stage.crafts[0].position_m, stage.crafts[1].position_m)
    stage.crafts[1].shift_fix(_FIX_OFFSET_M)
    stage.wait(25)
    is_told = "may be off" in stage.status(1)
    stage.crafts[1].shift_fix(0)
    stage.wait(20)
    return (
        is_told and apart_m < _FIX_APART_M + 2 * THERE_M,
        f"a fix jumped {_FIX_OFFSET_M:g} m, {apart_m:.0f} m from a peer: {'an' if is_told else 'no'} alarm",
    )


def low_handover(stage: Stage) -> Verdict:
    craft, low_m = stage.crafts[0], _spot(stage, -30, 0)
    low_m[2] = stage.pads_m[0, 2] + _LOW_M
    _line_up(stage, low_m, _spot(stage, 30, 0), resumed=[1])
    start_m, sideways_m = craft.position_m.copy(), 0.0
    stage.demand(Word.RESUME, [0])
    stage.demand(Word.STEER, [0])

    def is_in_band() -> bool:
        nonlocal sideways_m
        sideways_m = max(sideways_m, math.dist(craft.position_m[:2], start_m[:2]))
        return bool(craft.position_m[2] >= stage.fleet.scenario.uavs.altitude_m[0] - 1)

    stage.wait_for("the climb into the band", is_in_band, 120)
    return (
        sideways_m < STAYS_M,
        f"handed over at {start_m[2]:.1f} m, it moved {sideways_m:.1f} m sideways as it climbed",
    )


def blocked(stage: Stage) -> Verdict:
    _line_up(stage, _spot(stage, -35, 0), np.append(stage.pads_m[1, :2], _spot(stage, 0, 0)[2]), resumed=[0])
    began_s = stage.now_s
    stage.order(Word.HOME, [0], lambda: "blocked" in stage.status(0) or stage.now_s > began_s + 90)
    is_told, began_s = "blocked" in stage.status(0), stage.now_s
    stage.demand(Word.RESUME, [1])
    stage.demand(Word.HOME, [0])
    return is_told, (
        f"a pilot over the next pad raised {'an' if is_told else 'no'} alarm; handed back, the UAV made way, "
        f"and uav_0 had landed {stage.now_s - began_s:.0f} s later"
    )


def ground(stage: Stage) -> Verdict:
    stage.demand(Word.STEER, stage.uavs)
    stage.wait(5)
    stage.set_ground_station(False)
    stage.wait(8)
    craft = stage.crafts[0]
    craft.charge(max(stage.fleet.file.limits.battery_reserve - 0.02, 0.1))
    stage.wait_for("uav_0 to come home", lambda: not craft.armed, 400)
    off_m = math.dist(craft.position_m[:2], stage.pads_m[0, :2])
    stage.wait(10)  # Those that made way go back to their places.
    stage.set_ground_station(True)
    moved_m = _furthest_move_m(stage, stage.uavs[1:], 8)
    return max(off_m, moved_m) < STAYS_M, (
        f"with no ground station, uav_0 landed {off_m:.1f} m from its pad on a low battery; "
        f"the others moved {moved_m:.1f} m when the station was back"
    )


def restart(stage: Stage) -> Verdict:
    _line_up(stage, _spot(stage, -30, 0), _spot(stage, 40, 0), resumed=[1])
    stage.fail_battery(1)
    stage.wait_for("the failsafe", lambda: stage.crafts[1].mode == "return")
    for uav in (0, 1):
        stage.restart_node(uav)
    replies = [*stage.order(Word.STEER, [0, 1]).values(), *stage.order(Word.RESUME, [1]).values()]
    stage.wait(3)
    is_left = stage.crafts[0].mode == "pilot" and stage.crafts[1].mode != "steered"
    stage.demand(Word.RESUME, [0])
    stage.wait_for("uav_1 to land", lambda: not stage.crafts[1].armed, 300)
    is_right = is_left and not any(reply.success for reply in replies)
    return is_right, f"restarted nodes {'left' if is_right else 'took'} a pilot's vehicle and a failsafe's"


def failsafes(stage: Stage) -> Verdict:
    _line_up(stage, _spot(stage, 40, 0), _spot(stage, -45, 0), resumed=[0, 1])
    stage.set_ground_station(False)
    for uav in (0, 1):
        stage.fail_battery(uav)
    crafts, passed_m = stage.crafts[:2], math.inf

    def are_home() -> bool:
        nonlocal passed_m
        passed_m = min(passed_m, math.dist(crafts[0].position_m, crafts[1].position_m))
        return all(
            math.dist(each.position_m[:2], pad_m[:2]) < 2
            for each, pad_m in zip(crafts, stage.pads_m, strict=False)
        )

    stage.wait_for("both to be over their pads", are_home, 200)
    stage.wait_for("both to land", lambda: not any(craft.armed for craft in crafts), 300)
    stage.set_ground_station(True)
    least_m = stage.least.between_any_m
    # Pads that are nearer than the separation leave it to chance, unless the vehicles land in turn.
    judged_m = least_m if stage.fleet.file.limits.landing_interval_s else passed_m
    return judged_m >= stage.fleet.scenario.safety.separation_m, (
        f"two battery failsafes crossed on their way home, {passed_m:.1f} m apart, "
        f"and came within {least_m:.1f} m by the time they had landed"
    )


ON_THE_GROUND = (pads, small_fence)
_IN_THE_AIR = (gust, radio, fence, pilot, gps, low_handover, blocked, ground, restart, failsafes)
PLAYS: dict[str, Callable[[Stage], Verdict]] = {play.__name__: play for play in ON_THE_GROUND + _IN_THE_AIR}


def _is_refused(stage: Stage, words: str) -> Verdict:
    reply = stage.order(Word.TAKEOFF, [0])[0]
    return not (reply.success or stage.crafts[0].armed) and words in reply.text, f"takeoff: {reply.text}"


def _blow(stage: Stage, east_mps: float) -> None:
    for craft in stage.crafts:
        craft.blow(east_mps)


def _furthest_move_m(stage: Stage, uavs: Iterable[int], seconds: float) -> float:
    starts_m = {uav: stage.crafts[uav].position_m.copy() for uav in uavs}
    end_s, moved_m = stage.now_s + seconds, 0.0
    while stage.now_s < end_s:
        stage.idle()
        moved_m = max(moved_m, *(math.dist(stage.crafts[uav].position_m, at) for uav, at in starts_m.items()))
    return moved_m


def _spot(stage: Stage, east_m: float, north_m: float) -> Array:
    """From the middle of the pads, and just inside the band."""
    altitude_m = stage.fleet.scenario.uavs.altitude_m[0] + stage.fleet.file.limits.position_error_m + 3
    return np.append(stage.pads_m.mean(0)[:2] + np.array([east_m, north_m]), altitude_m)


def _line_up(stage: Stage, first_m: Array, second_m: Array, resumed: list[int]) -> None:
    """The pilots put UAVs 0 and 1 in their places, and UAV 2 aside. Distances count from then on."""
    stage.demand(Word.HOLD, stage.uavs)
    aside = {2: _spot(stage, 0, -45)} if 2 in stage.uavs else {}
    stage.fly_by_hand({0: first_m, 1: second_m} | aside)
    stage.demand(Word.RESUME, [*resumed, *aside])
    stage.least = Least(stage.least.between_ours_m, math.inf, stage.least.ours_to_fence_m)
