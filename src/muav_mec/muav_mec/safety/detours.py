"""The way round a wall for a policy, of which the filter sees only a velocity.

When a wall blocks the wish, the goal is taken to be just beyond it. As the UAV moves aside the wish turns,
and the goal is where the new bearing crosses the first one. So a UAV goes round a zone to a goal behind it,
and only to the zone's edge for a goal inside it.
"""

import math

from muav_mec.compiled import borrowing
from muav_mec.model.arrays import Doubles1, Doubles2
from muav_mec.model.elementwise import clip
from muav_mec.model.mobility import approach_time_s
from muav_mec.model.parameters import Parameters
from muav_mec.model.vectors import Vector, dot, length, minus, plus, scaled, store, vector
from muav_mec.safety.braking import Margins, cushioned_horizon_s
from muav_mec.safety.sight import along_ray_m, cross, is_clear, shortest_route, to_nearest_m, unit
from muav_mec.safety.walls import Walls

# The rows of a UAV's memory: its smoothed position and wish, the place where it took the first bearing, that
# bearing, and the detour's progress.
_PLACE, _WISH, _ORIGIN, _BEARING, _PROGRESS = range(5)
ROWS = 5
# The columns of the progress: the goal's distance along the first bearing, how far aside the second bearing
# must be taken, and for how long the UAV may still stall. There is a detour only while that time is positive.
_GOAL_M, _BASELINE_M, _PATIENCE_S = range(3)

_SMOOTHING_S = 0.3  # A policy's wish trembles with each slot's tasks and fading.
_SETTLED = math.cos(math.radians(6))  # The smoothed wish has caught up with the wish.
_SAME_GOAL = math.cos(math.radians(45))
_NEAR_GOAL = math.cos(math.radians(25))  # The two bearings differ by more than a wish trembles.
_BASELINE = 0.1  # Of the distance to the far side: bearings from closer together do not tell the range.
_SHORT_BASELINE = 0.25  # Of a lane's distance from its wall, for a goal so near that the wish turns fast.
_STEP_M = 0.01  # Along the bearing, to get past the side that a goal lies on.
_STALLED = 0.1  # Of the wished speed.
_LONGEST_STALL_S = 30.0  # Then the UAV looks again, as the goal may have moved along the same bearing.


@borrowing
def forget(memory: Doubles2, here_m: Vector) -> None:
    store(memory[_PLACE], here_m)
    store(memory[_WISH], (0.0, 0.0, 0.0))
    memory[_PROGRESS, _PATIENCE_S] = 0.0


@borrowing
def detour_mps(
    p: Parameters,
    margins: Margins,
    walls: Walls,
    memory: Doubles2,
    here_m: Vector,
    flown_mps: float,
    wish_mps: Vector,
    scratch: Doubles1,
) -> tuple[Vector, bool]:
    """The level velocity to fly in place of the wish, and whether it differs."""
    speed_mps, progress = length(wish_mps), memory[_PROGRESS]
    place_m, smooth_mps = vector(memory[_PLACE]), vector(memory[_WISH])
    share = min(p.slot_s / _SMOOTHING_S, 1.0) if length(smooth_mps) > 0 else 1.0
    place_m = plus(place_m, share, minus(here_m, place_m))
    smooth_mps = plus(smooth_mps, share, minus(wish_mps, smooth_mps))
    store(memory[_PLACE], place_m)
    store(memory[_WISH], smooth_mps)
    heading = unit(smooth_mps)
    if flown_mps <= _STALLED * speed_mps:
        progress[_PATIENCE_S] -= p.slot_s
    if progress[_PATIENCE_S] > 0:
        _take_a_bearing(walls, memory, place_m, heading)

    ahead_m = plus(here_m, cushioned_horizon_s(p, margins, speed_mps), wish_mps)
    blocked = not is_clear(walls.sides_m, here_m, ahead_m, walls.passing_m)
    if progress[_PATIENCE_S] <= 0:
        if not blocked or dot(heading, wish_mps) <= _SETTLED * speed_mps:
            return wish_mps, False
        beyond_m = along_ray_m(walls.lanes_m, here_m, heading)[0]
        if beyond_m == math.inf:  # The ray may run between a wall and the lanes.
            beyond_m = along_ray_m(walls.sides_m, here_m, heading)[0]
        if beyond_m == math.inf:
            return wish_mps, False
        store(memory[_ORIGIN], place_m)
        store(memory[_BEARING], heading)
        beyond_m += dot(minus(here_m, place_m), heading)
        store(progress, (beyond_m, max(_BASELINE * beyond_m, walls.lane_m), _LONGEST_STALL_S))

    goal_m = plus(vector(memory[_ORIGIN]), progress[_GOAL_M], vector(memory[_BEARING]))
    to_lane_m, in_lanes = to_nearest_m(walls.lanes_m, goal_m)
    if not in_lanes:
        goal_m = plus(goal_m, 1.0, to_lane_m)
    course, route_m = shortest_route(walls, here_m, goal_m, scratch)
    if route_m == math.inf:  # Zones close that place in, so the goal is taken to be further on.
        bearing = vector(memory[_BEARING])
        passed_m = plus(vector(memory[_ORIGIN]), progress[_GOAL_M] + _STEP_M, bearing)
        further_m = along_ray_m(walls.lanes_m, passed_m, bearing)[0]
        if further_m < math.inf:
            progress[_GOAL_M] += _STEP_M + further_m
        return wish_mps, False
    in_sight = route_m <= length(minus(goal_m, here_m))
    # Close to the goal, sliding along the wall brings the UAV as near as it may get.
    if route_m < 2 * walls.lane_m or (in_sight and in_lanes and not blocked):
        return wish_mps, False
    least_s = 2 * p.slot_s + margins.reaction_s
    return scaled(course, min(speed_mps, route_m / approach_time_s(p, route_m, least_s))), True


@borrowing
def _take_a_bearing(walls: Walls, memory: Doubles2, place_m: Vector, heading: Vector) -> None:
    origin_m, bearing, progress = vector(memory[_ORIGIN]), vector(memory[_BEARING]), memory[_PROGRESS]
    offset_m = minus(place_m, origin_m)
    aside_m, slant = cross(bearing, offset_m), cross(bearing, heading)
    is_near = aside_m * slant < 0 and dot(bearing, heading) < _NEAR_GOAL
    if abs(aside_m) >= (_SHORT_BASELINE * walls.lane_m if is_near else progress[_BASELINE_M]):
        crossing_m = cross(offset_m, heading) / slant if aside_m * slant < 0 else math.inf
        progress[_GOAL_M] = clip(crossing_m, 0.0, along_ray_m(walls.lanes_m, origin_m, bearing)[1])
    if dot(heading, unit(minus(scaled(bearing, progress[_GOAL_M]), offset_m))) < _SAME_GOAL:
        progress[_PATIENCE_S] = 0.0
