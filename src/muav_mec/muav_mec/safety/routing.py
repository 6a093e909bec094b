"""Prepares the filter's input among no-fly zones, or in a concave fence.

Each UAV gets a convex fence of its own for the slot, a wish that leads round the walls, and a point to aim at
on its way home. Only the fence bears on safety: the filter trusts no wish.
"""

import math

import numpy as np

from muav_mec.compiled import kernel
from muav_mec.config.geofence import Geofence
from muav_mec.model.arrays import Array, Doubles2, Doubles3, Floats3, Ints2
from muav_mec.model.parameters import Parameters
from muav_mec.model.vectors import dot, length, level_length, minus, plus, scaled, shorten, store, vector
from muav_mec.safety.braking import CUSHION, Margins
from muav_mec.safety.detours import ROWS, detour_mps, forget
from muav_mec.safety.half_spaces import BEYOND_M, ROUTED, SIDES, PeerStates, braking_path_m
from muav_mec.safety.homing import Phase
from muav_mec.safety.sight import TOUCHING_M, enclose, is_clear, shortest_route, to_nearest_m, unit
from muav_mec.safety.walls import Walls, approaches_m, walls_of

_REPLAN_M = 5.0  # Until a UAV turns home, its way there is measured again when it has moved this far.


class Router:
    """It updates `aim_m` [batch, own, 2] in place, which starts as each UAV's home."""

    def __init__(
        self, p: Parameters, margins: Margins, geofence: Geofence, aim_m: Array, first_uav: int
    ) -> None:
        nearest_m = (1 + CUSHION) * margins.position_m
        walls = walls_of(geofence, nearest_m)
        homes_m = approaches_m(geofence, nearest_m, aim_m.reshape(-1, 2))
        self.fences = np.empty((len(homes_m), len(walls.sides_m), 3))
        self.guidance = np.zeros((len(homes_m), 2), np.int64)
        self._shape = (*aim_m.shape[:2], len(walls.sides_m))
        self._no_phase, self._no_wish = np.zeros(aim_m.shape[:2], np.int64), np.zeros((0, 0, 3), np.float32)
        planned_from_m, memory = np.full((len(homes_m), 3), np.inf), np.zeros((len(homes_m), ROWS, 3))
        self._kept = (
            p, margins, walls, first_uav, homes_m, aim_m, planned_from_m, memory, self.fences, self.guidance,
        )  # fmt: skip

    def route(self, fleet: PeerStates, phase: Ints2, wanted_mps: Floats3) -> Floats3:
        with np.errstate(over="ignore"):
            routed_mps = np.array(wanted_mps, np.float32, order="C")
        _route(self._shape, *self._kept, fleet, phase, routed_mps)
        return routed_mps

    def enclose(self, fleet: PeerStates) -> None:
        """Update the fences, and route nothing."""
        _route(self._shape, *self._kept, fleet, self._no_phase, self._no_wish)


@kernel(nanoseconds=100)
def _route(
    episode: int,
    p: Parameters,
    margins: Margins,
    walls: Walls,
    first_uav: int,
    homes_m: Doubles3,
    aim_m: Doubles3,
    planned_from_m: Doubles2,
    memory: Doubles3,
    fences: Doubles3,
    guidance: Ints2,
    fleet: PeerStates,
    phase: Ints2,
    wanted_mps: Floats3,
) -> None:
    scratch = np.empty(len(walls.sides_m) + len(walls.turns_m))
    for own in range(phase.shape[1]):
        uav, row = first_uav + own, episode * phase.shape[1] + own
        here_m = fleet.position_m[episode, uav, 0], fleet.position_m[episode, uav, 1], 0.0
        path_m = braking_path_m(episode, p, margins, fleet, uav)
        if not math.isfinite(length(here_m) + length(path_m)):
            continue  # The filter commands zero.
        guidance[row, ROUTED] = 0
        to_wall_m, inside = to_nearest_m(walls.sides_m, here_m)
        if not inside or length(to_wall_m) < TOUCHING_M:
            # One side that the UAV is beyond, so that it does nothing but come back by the shortest way.
            back_m = to_wall_m if length(to_wall_m) >= TOUCHING_M else to_nearest_m(walls.lanes_m, here_m)[0]
            outward = scaled(
                unit(back_m if length(back_m) > 0 else minus(vector(homes_m[row, 0]), here_m)), -1.0
            )
            offset_m = dot(outward, here_m) - length(to_wall_m) - 2 * BEYOND_M
            store(fences[row, 0], (outward[0], outward[1], offset_m))
            guidance[row, SIDES] = 1
            continue
        guidance[row, SIDES] = enclose(
            walls.sides_m, here_m, (path_m[0], path_m[1], 0.0), fences[row], scratch
        )
        if len(wanted_mps) == 0:
            continue

        following = phase[episode, own] == Phase.FOLLOWING
        guidance[row, ROUTED] = not following
        if not following or length(minus(here_m, vector(planned_from_m[row]))) > _REPLAN_M:
            store(planned_from_m[row], here_m)
            home_m, gate_m = vector(homes_m[row, 0]), vector(homes_m[row, 1])
            last_leg_m = length(minus(home_m, gate_m))
            is_close = length(minus(home_m, here_m)) < last_leg_m + walls.lane_m
            if not (is_close and is_clear(walls.sides_m, here_m, home_m, 0.0)):
                course, route_m = shortest_route(walls, here_m, gate_m, scratch)
                if route_m < math.inf:
                    home_m = plus(here_m, route_m + last_leg_m, course)
            aim_m[episode, own, 0], aim_m[episode, own, 1] = home_m[0], home_m[1]

        east_mps, north_mps, _ = vector(wanted_mps[episode, own])
        wish_mps = shorten((east_mps, north_mps, 0.0), p.speed_mps)
        if not (following and math.isfinite(length(wish_mps))):
            forget(memory[row], here_m)
            continue
        flown_mps = level_length(vector(fleet.velocity_mps[episode, uav]))
        wish_mps, detours = detour_mps(p, margins, walls, memory[row], here_m, flown_mps, wish_mps, scratch)
        if detours:
            wanted_mps[episode, own, 0], wanted_mps[episode, own, 1] = wish_mps[0], wish_mps[1]
            guidance[row, ROUTED] = 1
