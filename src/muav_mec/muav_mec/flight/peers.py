"""The rest of the fleet, as one vehicle hears it.

Vehicles hear each other directly. The source of tasks adds the simulated UAVs, and is one more witness of who
is heard.
"""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from muav_mec.model.arrays import Array
from muav_mec.model.records import ABSENT_M
from muav_mec.safety.braking import FRESH_S
from muav_mec.safety.peers import PeerTracker


class Pose(NamedTuple):
    """What a vehicle tells its peers. `Vehicle.msg` explains the fields."""

    position_m: Array
    velocity_mps: Array
    disarmed: bool = False
    on_ground: bool = False
    piloted: bool = False
    queued: bool = False
    doubt_m: float = 0.0
    claim_m: tuple[float, float] | None = None
    hears: tuple[bool, ...] = ()


class Peers:
    def __init__(self, uav: int, uavs: int, real: Collection[int]) -> None:
        self._uav, self._uavs = uav, uavs
        self._real = [peer for peer in real if peer != uav]
        self._simulated = [peer for peer in range(uavs) if peer not in real]
        self._poses: dict[int, Pose] = {}
        self._heard_s = [-math.inf] * uavs
        self._source_hears, self._source_s = [False] * uavs, -math.inf
        self._cleared: set[int] = set()

    def hear(self, peer: int, pose: Pose, age_s: float, now_s: float) -> None:
        self._poses[peer], self._heard_s[peer] = pose, now_s - age_s
        if age_s <= FRESH_S:
            self._cleared.discard(peer)

    def hear_source(self, position_m: Array, velocity_mps: Array, age_s: Array, now_s: float) -> None:
        """A slot's beacons, each [uav, ...]."""
        self._source_hears, self._source_s = (age_s <= FRESH_S).tolist(), now_s
        for peer in self._simulated:
            if age_s[peer] < math.inf:
                self.hear(peer, Pose(position_m[peer].copy(), velocity_mps[peer].copy()), age_s[peer], now_s)

    def clear(self, peer: int) -> None:
        self._cleared.add(peer)

    def hears(self, now_s: float) -> tuple[bool, ...]:
        return tuple(now_s - heard_s <= FRESH_S for heard_s in self._heard_s)

    def silent(self, now_s: float) -> list[int]:
        """Those that may be in the air, and are not heard."""
        hears = self.hears(now_s)
        return [peer for peer in self._present(now_s) if not hears[peer]]

    def vehicles(self, now_s: float) -> dict[int, Pose]:
        """The last pose of each real peer that is heard, or that may be in the air."""
        hears, silent = self.hears(now_s), self.silent(now_s)
        return {
            peer: self._poses[peer]
            for peer in self._real
            if peer in self._poses and (hears[peer] or peer in silent)
        }

    def nearest(self, position_m: Array, now_s: float) -> tuple[int, float, Pose] | None:
        """The nearest peer in the air, its distance and its pose."""
        flying = [(peer, self._poses[peer]) for peer in self._present(now_s) if peer in self._poses]
        return min(
            (
                (peer, math.dist(pose.position_m, position_m), pose)
                for peer, pose in flying
                if not pose.on_ground
            ),
            key=lambda entry: entry[1],
            default=None,
        )

    def why_cut_off(self, now_s: float) -> str | None:
        """Why this vehicle must stay where it is, if so.

        Peers count on one that they do not hear to stop. So of two groups that have lost each other only one
        may fly on: the larger, or if they are equal the one that the source of tasks hears.
        """
        hears, has_source = self.hears(now_s), now_s - self._source_s <= FRESH_S
        for peer in (present := list(self._present(now_s))):
            if peer not in self._poses:
                return f"uav_{peer} has never been heard; start it, or clear it"
        voters = [peer for peer in present if peer in self._real]
        unheard = [peer for peer in voters if not hears[peer]]
        for peer in voters:
            if hears[peer] and not (self._poses[peer].piloted or self._poses[peer].hears[self._uav]):
                return f"uav_{peer} does not hear this UAV"
        witnesses = [self._poses[peer].hears for peer in self._real if hears[peer]]
        for peer in unheard:
            if any(heard[peer] for heard in witnesses) or (has_source and self._source_hears[peer]):
                return f"uav_{peer} is heard by others, but not here"
        lead = 1 + len(voters) - 2 * len(unheard)
        if lead > 0 or (lead == 0 and has_source and self._source_hears[self._uav]):
            return None
        return f"{len(unheard)} of {len(voters)} peers are not heard"

    def show(self, tracker: PeerTracker, own: Pose, now_s: float) -> None:
        """Tell the safety filter, but not of parked vehicles: pads may be closer than the separation."""
        position_m, velocity_mps = np.full((1, self._uavs, 3), ABSENT_M, float), np.zeros((1, self._uavs, 3))
        age_s, present = np.zeros(self._uavs), {self._uav, *self._present(now_s)}
        for uav in range(self._uavs):
            if uav in present and (pose := own if uav == self._uav else self._poses.get(uav)):
                position_m[0, uav], velocity_mps[0, uav] = pose.position_m, pose.velocity_mps
                age_s[uav] = 0.0 if uav == self._uav else now_s - self._heard_s[uav]
                tracker.tell(uav, pose.piloted, pose.doubt_m, pose.claim_m)
            else:
                tracker.tell(uav)
        tracker.hear(position_m, velocity_mps, age_s, now_s)

    def _present(self, now_s: float) -> Iterator[int]:
        """The peers to keep away from. Simulated UAVs count only while their simulator is heard."""
        for peer in self._real + self._simulated * (now_s - self._source_s <= FRESH_S):
            pose, is_heard = self._poses.get(peer), now_s - self._heard_s[peer] <= FRESH_S
            is_parked = pose and ((pose.on_ground and not pose.claim_m) if is_heard else pose.disarmed)
            if not (is_parked or peer in self._cleared):
                yield peer
