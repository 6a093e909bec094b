"""Battery swaps in a simulated mission: whom to call home, and the landing, the swap and the take-off.

The model has no airspace below the band, so from its floor to the ground and back a UAV is out of service,
with a battery of zero. The others keep away from the place where it left the band, and it returns there.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from muav_mec.compiled import Record, jit, kernel
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, Doubles1, Doubles2, Doubles3, Ints2
from muav_mec.model.energy import propulsion_w
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.vectors import level_length, minus, store, vector
from muav_mec.safety.braking import Margins
from muav_mec.safety.half_spaces import PeerStates
from muav_mec.safety.homing import Phase, climbing_s, return_altitude_m, turning_j, way_home_s

if TYPE_CHECKING:  # Otherwise the kernel would be compiled again whenever these change.
    from muav_mec.model.simulator import Simulator
    from muav_mec.safety.filter import SafetyFilter

_GROUND_M = 1.0  # Path loss is defined from here up.
_AT_FLOOR_M, _OVER_PAD_M = 1.0, 1.0
# A UAV that stays this long within this many separations of its pad finds it taken, and lands where it is.
_NEAR_SEPARATIONS, _PATIENCE_S = 3.0, 10.0
_FLYING = -1.0


class _Mission(Record):
    end_s: float
    full_j: float
    swap_s: float


class _Fleet(NamedTuple):
    """Each [batch, uav], but for the first three."""

    next_call_s: Doubles1  # [batch] before this, a UAV is called home only if it cannot wait
    pad_m: Doubles3  # [batch, uav, 3]
    aim_m: Doubles3  # [batch, uav, 2] the filter's, which allows for the way round zones
    phase: Ints2  # The filter's.
    last_j: Doubles2  # The battery one slot ago.
    spent_j: Doubles2  # In the air, over the whole mission.
    flown_s: Doubles2
    near_pad_s: Doubles2
    landed_s: Doubles2  # Since it left the band, or _FLYING.
    left_at_m: Doubles2  # The altitude at which it did.


class Turnaround:
    """Plays the ground crew. `landings_s` [episode][uav] lists when each UAV left the band for a swap."""

    def __init__(self, scenario: Scenario, safety: "SafetyFilter", pad_m: Array, end_s: float) -> None:
        self._parameters, (batch, uavs, _) = parameters(scenario), pad_m.shape
        self._mission = _Mission.of(end_s=end_s, full_j=scenario.uavs.battery_j, swap_s=scenario.uavs.swap_s)
        self._fleet = _Fleet(
            np.zeros(batch), pad_m.copy(), safety.aim_m, safety.phase,
            np.full((batch, uavs), scenario.uavs.battery_j),
            # A second of hovering stands for the power until it has been measured.
            np.full((batch, uavs), propulsion_w(self._parameters, 0.0)), np.ones((batch, uavs)),
            np.zeros((batch, uavs)), np.full((batch, uavs), _FLYING), np.zeros((batch, uavs)),
        )  # fmt: skip
        self._slot_s, self.landed = scenario.slot_s, np.zeros((batch, uavs), bool)
        self.landings_s: list[list[list[float]]] = [[[] for _ in range(uavs)] for _ in range(batch)]

    def keeping_their_places(self, fleet: PeerStates) -> PeerStates:
        """The fleet for the filter, with those that have landed still where they left the band."""
        if not self.landed.any():
            return fleet
        position_m = fleet.position_m.copy()
        np.copyto(position_m[..., 2], self._fleet.left_at_m, where=self.landed)
        return PeerStates(position_m, fleet.velocity_mps * ~self.landed[..., None], fleet.age_s)

    def step(self, world: "Simulator") -> None:
        """After a slot, before anybody has read the new state."""
        state, before = world.state, self.landed
        now_s = state.slot * self._slot_s
        uavs = state.uav_position_m, state.uav_velocity_mps, state.uav_battery_j
        _step(before.shape, self._parameters, self._mission, now_s, self._fleet, *uavs)
        self.landed = self._fleet.landed_s != _FLYING
        if (before | self.landed).any():
            world.place_uavs(*uavs)
            for episode, uav in zip(*(self.landed > before).nonzero(), strict=True):
                self.landings_s[episode][uav].append(now_s)


@jit
def descent_s(p: Parameters) -> float:
    """From the band's floor to the ground. The take-off is as long."""
    return climbing_s(p, p.lowest_m - _GROUND_M)


@jit
def sortie_s(p: Parameters, battery_j: float, power_w: float, home_s: float) -> float:
    """For how long a UAV can stay out, and still land with its reserve."""
    return (battery_j - turning_j(p, home_s + _PATIENCE_S + descent_s(p))) / max(power_w, 1e-9)


def cycle_s(scenario: Scenario, power_w: float) -> float:
    """From one landing of a UAV to its next, at this mean power in the air."""
    p, uavs = parameters(scenario), scenario.uavs
    return max(sortie_s(p, uavs.battery_j, power_w, 0.0), 0.0) + 2 * descent_s(p) + uavs.swap_s


@jit
def _to_pad_m(episode: int, uav: int, fleet: _Fleet, position_m: Doubles1) -> float:
    return level_length(minus(vector(fleet.pad_m[episode, uav]), vector(position_m)))


@jit
def _first_phase(episode: int, uav: int, fleet: _Fleet, position_m: Doubles1) -> int:
    """One that is over its pad crosses nobody's way, and if it climbed a neighbour could bar its way back."""
    is_over_pad = _to_pad_m(episode, uav, fleet, position_m) <= _OVER_PAD_M
    return Phase.DESCENDING.value if is_over_pad else Phase.TO_ALTITUDE.value


@jit
def _has_arrived(episode: int, uav: int, p: Parameters, fleet: _Fleet, position_m: Doubles1) -> bool:
    at, to_pad_m = (episode, uav), _to_pad_m(episode, uav, fleet, position_m)
    if fleet.phase[at] >= Phase.TO_HOME and to_pad_m <= _NEAR_SEPARATIONS * p.separation_m:
        fleet.near_pad_s[at] += p.slot_s
    if fleet.phase[at] == Phase.AT_HOME or fleet.near_pad_s[at] <= _PATIENCE_S:
        return bool(fleet.phase[at] == Phase.AT_HOME)
    fleet.phase[at] = Phase.DESCENDING
    return bool(position_m[2] <= p.lowest_m + _AT_FLOOR_M)


@jit
def _call_home(
    episode: int,
    p: Parameters,
    mission: _Mission,
    now_s: float,
    fleet: _Fleet,
    position_m: Doubles2,
    battery_j: Doubles1,
) -> None:
    """Call each UAV home as late as still lets the others follow one at a time.

    A fleet that is too large for that goes at even intervals.
    """
    uavs, first, soonest_s, gap_s = len(battery_j), -1, np.inf, 0.0
    left_s = np.full(uavs, np.inf)
    for uav in range(uavs):
        at = episode, uav
        if fleet.phase[at] != Phase.FOLLOWING or battery_j[uav] <= 0:
            continue
        aim_m = fleet.aim_m[episode, uav, 0], fleet.aim_m[episode, uav, 1], 0.0
        altitude_m = return_altitude_m(p, Margins(0.0, 0.0, 0.0), uav, uavs)
        home_s = way_home_s(p, vector(position_m[uav]), aim_m, altitude_m, p.lowest_m)
        power_w = fleet.spent_j[at] / fleet.flown_s[at]
        own_s = sortie_s(p, battery_j[uav], power_w, home_s)
        if now_s + own_s >= mission.end_s:
            continue
        if own_s <= 0:
            fleet.phase[at] = _first_phase(episode, uav, fleet, position_m[uav])
        away_s = 2 * (home_s + descent_s(p)) + mission.swap_s
        left_s[uav] = own_s
        if own_s < soonest_s:
            first, soonest_s = uav, own_s
            gap_s = min(away_s, sortie_s(p, mission.full_j, power_w, home_s) / uavs)
    is_due = soonest_s <= 0
    for uav in range(uavs if now_s >= fleet.next_call_s[episode] else 0):
        ahead = 0
        for other in range(uavs):
            ahead += left_s[other] <= left_s[uav] and other != uav
        is_due |= left_s[uav] <= ahead * gap_s
    if is_due:
        fleet.phase[episode, first] = _first_phase(episode, first, fleet, position_m[first])
        fleet.next_call_s[episode] = now_s + gap_s


@kernel(nanoseconds=50)
def _step(
    episode: int,
    p: Parameters,
    mission: _Mission,
    now_s: float,
    fleet: _Fleet,
    position_m: Doubles3,
    velocity_mps: Doubles3,
    battery_j: Doubles2,
) -> None:
    down_s = descent_s(p)
    for uav in range(battery_j.shape[1]):
        at = episode, uav
        if fleet.landed_s[at] != _FLYING:
            fleet.landed_s[at] += p.slot_s
            to_go_s = 2 * down_s + mission.swap_s - fleet.landed_s[at]
            aloft = (
                1.0 if to_go_s <= 0 else max(1 - min(fleet.landed_s[at], to_go_s) / max(down_s, 1e-9), 0.0)
            )
            up_m = _GROUND_M + aloft * (fleet.left_at_m[at] - _GROUND_M)
            store(
                velocity_mps[at], (0.0, 0.0, (to_go_s > 0) * (up_m - position_m[episode, uav, 2]) / p.slot_s)
            )
            position_m[episode, uav, 2] = up_m
            if to_go_s <= 0:
                battery_j[at] = max(mission.full_j - propulsion_w(p, 0.0) * down_s, 0.0)
                fleet.phase[at], fleet.landed_s[at], fleet.near_pad_s[at] = Phase.FOLLOWING, _FLYING, 0.0
        elif battery_j[at] > 0:
            fleet.spent_j[at] += fleet.last_j[at] - battery_j[at]
            fleet.flown_s[at] += p.slot_s
            if _has_arrived(episode, uav, p, fleet, position_m[at]):
                fleet.landed_s[at], fleet.left_at_m[at], battery_j[at] = 0.0, position_m[episode, uav, 2], 0.0
        fleet.last_j[at] = battery_j[at]
    _call_home(episode, p, mission, now_s, fleet, position_m[episode], battery_j[episode])
