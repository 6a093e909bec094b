"""Getting out of the way of a piloted peer, and of one that must climb or descend over its pad.

The filter only brakes, which suffices among UAVs that all run it. Here a UAV also leaves the corridor that a
peer needs. It tries a fan of velocities through the filter itself, so the choice reckons with the walls, the
band and the other peers.
"""

import math
from typing import NamedTuple

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.parameters import parameters
from muav_mec.model.records import ABSENT_M
from muav_mec.safety.braking import CUSHION, Margins, apart_m, cushioned_horizon_s, stopping_s
from muav_mec.safety.filter import SafetyFilter
from muav_mec.safety.half_spaces import PeerStates
from muav_mec.safety.homing import band_m, is_below_band
from muav_mec.safety.peers import PeerTracker

_HEADINGS, _SPEED_SHARES = 12, (0.3, 1.0)
_TRIAL_STEPS = 18
_REPLAN_S = 0.4
_LONGEST_WARNING_S = 20.0
_SWERVE_S = 1.0  # A pilot may turn, so the corridor is wider by this much flight.
_HOVERING_MPS = 0.5  # The course of a slower peer is mostly noise.
_BEYOND_M = 2.0  # A UAV aims this far past the corridor's edge, so that it does get there.
_FAR_M = 1000.0
# A trial costs its mean squared intrusion into the corridor. To that are added, with these weights, the
# squares of its intrusion into the peer's separation, of its last intrusion, and of its speed.
_NEAR_MISS_COST, _STILL_IN_THE_WAY_COST, _HASTE_COST = 100.0, 10.0, 0.5
_PATH = np.linspace(0, 1, 65)[:, None]


class _Corridors(NamedTuple):
    """Each is the points within `radius_m` of a line."""

    peer: Array  # [corridor]
    start_m: Array  # [corridor, 3]
    along_m: Array  # [corridor, 3]
    radius_m: Array  # [corridor]
    piloted: Array  # [corridor]

    def intrusion_m(self, points_m: Array) -> Array:
        """[..., corridor] how far inside the points [..., 3] are."""
        offset_m = points_m[..., None, :] - self.start_m
        part = (offset_m * self.along_m).sum(-1) / ((self.along_m**2).sum(-1) + 1e-12)
        nearest_m = offset_m - part.clip(0, 1)[..., None] * self.along_m
        return np.asarray(self.radius_m - np.linalg.norm(nearest_m, axis=-1))


class GivingWay:
    def __init__(self, scenario: Scenario, margins: Margins, uav: int, peers: PeerTracker) -> None:
        self._p, self._margins, self._uav, self._peers = parameters(scenario), margins, uav, peers
        self.to_peer: int | None = None
        p = self._p
        turn = np.linspace(0, 2 * math.pi, _HEADINGS, endpoint=False)
        level = [
            (0.0, 0.0),
            *(share * np.array([np.cos(a), np.sin(a)]) for share in _SPEED_SHARES for a in turn),
        ]
        fan = np.array([(*way, up) for way in level for up in (0, 1, -1)])
        self._fan_mps = (fan * (p.speed_mps, p.speed_mps, p.climb_mps)).astype(np.float32)[:, None]
        anywhere_m = np.zeros((len(fan), 1, 2))
        self._trials = SafetyFilter(scenario, margins, anywhere_m, uav, peers.doubt_m)
        self._filter = SafetyFilter(scenario, margins, anywhere_m[:1], uav, peers.doubt_m)
        self._choice, self._chosen_s = 0, -math.inf
        # Time to react, to step aside from rest, and to spare.
        aside_m = apart_m(p, margins) + _BEYOND_M
        aside_s = 2 * math.sqrt(aside_m / p.acceleration_mps2) + 2 * aside_m / max(p.speed_mps, 1e-3)
        self._warning_s = min(margins.reaction_s + aside_s, _LONGEST_WARNING_S)

    def command_mps(self, fleet: PeerStates, safe_mps: Array, claim_m: Array | None, now_s: float) -> Array:
        """What to fly in place of the filter's command. `claim_m` is this UAV's own."""
        self.to_peer = None
        here_m, flown_mps = fleet.position_m[0, self._uav], fleet.velocity_mps[0, self._uav]
        if is_below_band(self._p, self._margins, here_m[2]):
            return safe_mps
        if (corridors := self._corridors(fleet, claim_m)) is None:
            return safe_mps
        braking_m = flown_mps * stopping_s(self._p, self._margins, math.hypot(*flown_mps))
        slack_m = CUSHION**2 * self._margins.position_m + 0.01
        depth_m = corridors.intrusion_m(here_m + _PATH * braking_m).max(0) - slack_m
        if depth_m.max() > 0:
            self.to_peer = int(corridors.peer[depth_m.argmax()])
            # The filter would only stop for these, or take their path for a wall.
            fleet = _without(fleet, corridors.peer[corridors.piloted & (depth_m > 0)])
            if not 0 <= now_s - self._chosen_s < _REPLAN_S:
                self._choice, self._chosen_s = self._best_trial(fleet, corridors), now_s
            return np.asarray(self._filter.confine(fleet, self._fan_mps[self._choice, None])[0, 0])

        ahead_m = safe_mps * cushioned_horizon_s(self._p, self._margins, math.hypot(*safe_mps))
        intrusion_m = corridors.intrusion_m(here_m + _PATH * ahead_m)
        enters = (intrusion_m > intrusion_m[0].clip(0) + 1e-6).any(1)
        if not enters.any():
            return safe_mps
        slower_mps = (safe_mps * _PATH[enters.argmax() - 1]).astype(np.float32)
        return np.asarray(self._filter.confine(fleet, slower_mps[None, None])[0, 0])

    def _corridors(self, fleet: PeerStates, own_claim_m: Array | None) -> _Corridors | None:
        p, margins, peers = self._p, self._margins, self._peers
        position_m, floor_m, rows = fleet.position_m[0], band_m(p, margins)[0], []
        for peer in sorted((peers.piloted | peers.claims_m.keys()) - {self._uav}):
            if fleet.age_s[0, peer] > margins.fresh_s or not abs(position_m[peer]).max() < ABSENT_M:
                continue
            radius_m = apart_m(p, margins) + peers.doubt_m[peer] + peers.doubt_m[self._uav]
            if peer in peers.piloted:
                velocity_mps = fleet.velocity_mps[0, peer]
                wide_m = radius_m + CUSHION * margins.position_m + _SWERVE_S * math.hypot(*velocity_mps)
                rows.append((peer, position_m[peer], velocity_mps * self._warning_s, wide_m, True))
            claim_m = peers.claims_m.get(peer)
            if claim_m is None or math.dist(claim_m, position_m[peer, :2]) > p.speed_mps * self._warning_s:
                continue
            rank = self._rank(fleet, peer, claim_m)
            if own_claim_m is None or rank < self._rank(fleet, self._uav, own_claim_m):
                # Wide enough that the filter does not slow the peer as it passes.
                wide_m, top_m = radius_m + 2 * margins.position_m + 1, position_m[peer, 2]
                rows.append(
                    (peer, np.append(claim_m, top_m), np.array([0, 0, floor_m - top_m]), wide_m, False)
                )
        return _Corridors(*map(np.array, zip(*rows, strict=True))) if rows else None

    def _rank(self, fleet: PeerStates, uav: int, claim_m: Array) -> tuple[float, int]:
        """The lower goes first: one that is below the band, and then the one with less of its way to go."""
        position_m = fleet.position_m[0, uav]
        if is_below_band(self._p, self._margins, position_m[2]):
            return 0.0, uav
        return math.dist(position_m, (*claim_m, band_m(self._p, self._margins)[0])), uav

    def _best_trial(self, fleet: PeerStates, corridors: _Corridors) -> int:
        step_s = self._warning_s / _TRIAL_STEPS
        trials = PeerStates(*(np.repeat(each, len(self._fan_mps), axis=0) for each in fleet))
        position_m, velocity_mps = trials.position_m[:, self._uav], trials.velocity_mps[:, self._uav]
        track_m = np.empty((_TRIAL_STEPS, *position_m.shape))
        for step in range(_TRIAL_STEPS):
            change_mps = self._trials.confine(trials, self._fan_mps)[:, 0] - velocity_mps
            size_mps = np.linalg.norm(change_mps, axis=-1, keepdims=True) + 1e-9
            change_mps *= np.minimum(self._p.acceleration_mps2 * step_s / size_mps, 1)
            position_m += (velocity_mps + change_mps / 2) * step_s
            velocity_mps += change_mps
            track_m[step] = position_m

        wanted_m = corridors.radius_m + _BEYOND_M
        share = np.linspace(0, 1, _TRIAL_STEPS + 1)[1:, None, None, None]
        offset_m = track_m[:, :, None] - (corridors.start_m + share * corridors.along_m)
        near_miss_m = (wanted_m - np.linalg.norm(offset_m, axis=-1)).clip(0) * corridors.piloted
        # To flee ahead of a pilot only ends at the fence, so the whole of the course counts.
        length_m = np.linalg.norm(corridors.along_m, axis=-1, keepdims=True)
        moves = corridors.piloted[:, None] & (length_m > _HOVERING_MPS * self._warning_s)
        along_m = corridors.along_m * np.where(moves, 1 + _FAR_M / (length_m + 1e-9), 1)
        in_the_way_m = corridors._replace(along_m=along_m, radius_m=wanted_m).intrusion_m(track_m).clip(0)
        cost = (_NEAR_MISS_COST * near_miss_m**2 + in_the_way_m**2).mean(0)
        cost += _STILL_IN_THE_WAY_COST * in_the_way_m[-1] ** 2
        return int((cost.sum(-1) + _HASTE_COST * (self._fan_mps[:, 0] ** 2).sum(-1)).argmin())


def _without(fleet: PeerStates, peers: Array) -> PeerStates:
    position_m = fleet.position_m.copy()
    position_m[0, peers] = ABSENT_M
    return fleet._replace(position_m=position_m)
