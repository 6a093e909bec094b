"""What a kernel asks of the walls: which is nearest, what is in sight, and the shortest route.

Shapely would answer the same, but not in the microseconds that a slot has. Altitudes are zero throughout.
"""

import math

from muav_mec.compiled import borrowing, jit
from muav_mec.model.arrays import Doubles1, Doubles2, Doubles3
from muav_mec.model.elementwise import clip
from muav_mec.model.vectors import ZERO, Vector, dot, length, minus, plus, scaled, vector
from muav_mec.safety.half_spaces import BEYOND_M, shortest_link_m
from muav_mec.safety.walls import Walls

TOUCHING_M = 1e-6

_NEARER = 0.9  # A line from a point that is close to a wall may pass at this share of that point's distance.


@jit
def cross(a: Vector, b: Vector) -> float:
    return a[0] * b[1] - a[1] * b[0]


@jit
def unit(a: Vector) -> Vector:
    return scaled(a, 1 / max(length(a), 1e-30))


@borrowing
def _side_m(sides_m: Doubles3, side: int) -> tuple[Vector, Vector]:
    """Its start, and the way to its end."""
    start_m = sides_m[side, 0, 0], sides_m[side, 0, 1], 0.0
    return start_m, (sides_m[side, 1, 0] - start_m[0], sides_m[side, 1, 1] - start_m[1], 0.0)


@borrowing
def to_nearest_m(sides_m: Doubles3, point_m: Vector) -> tuple[Vector, bool]:
    """The way from a point to the nearest side, and whether the point is inside the outline."""
    way_m, least_m2, inside = ZERO, math.inf, False
    for side in range(len(sides_m)):
        start_m, along_m = _side_m(sides_m, side)
        offset_m = minus(start_m, point_m)
        to_side_m = plus(offset_m, clip(-dot(offset_m, along_m) / dot(along_m, along_m), 0.0, 1.0), along_m)
        if dot(to_side_m, to_side_m) < least_m2:
            way_m, least_m2 = to_side_m, dot(to_side_m, to_side_m)
        if (start_m[1] > point_m[1]) != (sides_m[side, 1, 1] > point_m[1]):
            inside ^= cross(offset_m, along_m) * along_m[1] > 0  # The side passes to the east.
    return way_m, inside


@borrowing
def is_clear(sides_m: Doubles3, from_m: Vector, to_m: Vector, gap_m: float) -> bool:
    """Whether a line keeps more than `gap_m` from every side."""
    way_m, gap_m = minus(to_m, from_m), max(gap_m, TOUCHING_M)
    band_m2 = gap_m * length(way_m)
    for side in range(len(sides_m)):
        start_m, along_m = _side_m(sides_m, side)
        offset_m = minus(start_m, from_m)
        start_m2, end_m2 = cross(way_m, offset_m), cross(way_m, plus(offset_m, 1.0, along_m))
        if min(start_m2, end_m2) > band_m2 or max(start_m2, end_m2) < -band_m2:
            continue  # Most sides lie wholly to the left or to the right.
        if length(shortest_link_m(way_m, offset_m, along_m)) <= gap_m:
            return False
    return True


@borrowing
def along_ray_m(sides_m: Doubles3, from_m: Vector, heading: Vector) -> tuple[float, float]:
    """How far along a ray it first enters the outline (inf if never), and how far it last leaves it."""
    first_m, last_m = math.inf, 0.0
    for side in range(len(sides_m)):
        start_m, along_m = _side_m(sides_m, side)
        offset_m, slant_m = minus(start_m, from_m), cross(heading, along_m)
        distance_m, part = cross(offset_m, along_m) / slant_m, cross(offset_m, heading) / slant_m
        if distance_m > 0 and -TOUCHING_M <= part <= 1 + TOUCHING_M:
            last_m = max(last_m, distance_m)
            if slant_m < 0:
                first_m = min(first_m, distance_m)
    return first_m, last_m


@borrowing
def shortest_route(walls: Walls, from_m: Vector, to_m: Vector, to_go_m: Doubles1) -> tuple[Vector, float]:
    """The direction of its first leg, and its length, which is inf if there is none. `to_go_m` is scratch."""
    sides_m, turns = walls.sides_m, len(walls.turns_m)
    near_m = min(walls.passing_m, _NEARER * length(to_nearest_m(sides_m, from_m)[0]))
    far_m = min(walls.passing_m, _NEARER * length(to_nearest_m(sides_m, to_m)[0]))
    if is_clear(sides_m, from_m, to_m, min(near_m, far_m)):
        return unit(minus(to_m, from_m)), length(minus(to_m, from_m))
    for turn in range(turns):
        to_go_m[turn] = math.inf
    for last in range(turns):
        turn_m = vector(walls.turns_m[last])
        leg_m = length(minus(to_m, turn_m))
        if is_clear(sides_m, turn_m, to_m, far_m):
            for turn in range(turns):
                to_go_m[turn] = min(to_go_m[turn], walls.between_m[last, turn] + leg_m)
    heading, least_m = ZERO, math.inf
    for turn in range(turns):
        turn_m = vector(walls.turns_m[turn])
        leg_m = length(minus(turn_m, from_m))
        if leg_m > BEYOND_M and leg_m + to_go_m[turn] < least_m and is_clear(sides_m, from_m, turn_m, near_m):
            heading, least_m = unit(minus(turn_m, from_m)), leg_m + to_go_m[turn]
    return heading, least_m


@borrowing
def enclose(sides_m: Doubles3, here_m: Vector, path_m: Vector, fence: Doubles2, gaps_m: Doubles1) -> int:
    """Fill `fence` with a convex one that holds the braking path, and has no wall inside. Returns its sides.

    The wall nearest to the path gives a side, which hides the walls behind it, and so on.
    `gaps_m` is scratch.
    """
    for side in range(len(sides_m)):
        start_m, along_m = _side_m(sides_m, side)
        gaps_m[side] = length(shortest_link_m(path_m, minus(start_m, here_m), along_m))
    for count in range(len(sides_m)):
        nearest = 0
        for side in range(len(sides_m)):
            if gaps_m[side] < gaps_m[nearest]:
                nearest = side
        if gaps_m[nearest] == math.inf:
            return count
        start_m, along_m = _side_m(sides_m, nearest)
        # A path that already touches the wall has no line between them, but the UAV itself has.
        free_m = path_m if gaps_m[nearest] > TOUCHING_M else ZERO
        outward = unit(shortest_link_m(free_m, minus(start_m, here_m), along_m))
        offset_m = dot(outward, start_m) + min(dot(outward, along_m), 0.0)
        fence[count, 0], fence[count, 1], fence[count, 2] = outward[0], outward[1], offset_m
        for side in range(len(sides_m)):
            start_m, along_m = _side_m(sides_m, side)
            if dot(outward, start_m) + min(dot(outward, along_m), 0.0) >= offset_m - TOUCHING_M:
                gaps_m[side] = math.inf
    return len(sides_m)
