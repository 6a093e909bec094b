"""A rehearsal's vehicles and their pilots, the fleet's computers, and the true distances."""

import itertools
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from shapely.ops import polylabel

from muav_mec.config.fleet_file import Fleet
from muav_mec.config.geofence import geofence_of
from muav_mec.flight.orders import Reply, Word
from muav_mec.flight.rehearsal.craft import Craft
from muav_mec.model.arrays import Array

_PAD_SPACING_M = 5.0
_PILOTS_MPS, _PILOTS_CLIMB_MPS, _PILOTS_GAIN_PER_S = 6.0, 1.5, 0.4
THERE_M, _THERE_MPS, _THERE_S = 2.0, 0.7, 2.0
_STEP_S, _MEASURE_S = 0.03, 0.075


class RehearsalError(RuntimeError):
    """Something that a play counts on has not happened."""


class Least(NamedTuple):
    """Between true positions, in the air. Ours are vehicles that our nodes steer or have told to land."""

    between_ours_m: float = math.inf
    between_any_m: float = math.inf
    ours_to_fence_m: float = math.inf


@contextmanager
def in_real_time(step: Callable[[float], None]) -> Iterator[None]:
    stop = threading.Event()

    def run() -> None:
        last_s = time.monotonic()
        while not stop.wait(_STEP_S):
            step_s = time.monotonic() - last_s
            last_s += step_s
            step(step_s)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def pads_of(fleet: Fleet) -> Array:
    """[uav, 3] in a row from west to east, where the airspace is widest."""
    free, uavs = geofence_of(fleet.scenario).free, fleet.scenario.uavs.count
    middle = polylabel(max(getattr(free, "geoms", [free]), key=lambda part: part.area), 0.5)
    return np.array(
        [
            (
                middle.x + _PAD_SPACING_M * (uav - (uavs - 1) / 2),
                middle.y,
                fleet.member(uav).pad_altitude_m or 0,
            )
            for uav in range(uavs)
        ]
    )


class Stage(ABC):
    def __init__(self, fleet: Fleet, crafts: Sequence[Craft], wind_mps: float) -> None:
        self.fleet, self.crafts, self.wind_mps = fleet, crafts, wind_mps
        self.uavs, self.least, self.act = range(len(crafts)), Least(), "start"
        self.now_s, self._geofence = 0.0, geofence_of(fleet.scenario)
        self.pads_m, self._measured_s = pads_of(fleet), 0.0
        self._targets: dict[int, tuple[Array, float]] = {}
        self._failed: set[int] = set()

    @abstractmethod
    def idle(self) -> None:
        """Let a moment pass."""

    @abstractmethod
    def order(
        self, word: Word, uavs: Sequence[int], until: Callable[[], bool] = lambda: False
    ) -> Mapping[int, Reply]:
        """As `operate`, which the operator interrupts if `until` comes true."""

    @abstractmethod
    def status(self, uav: int) -> str:
        """Its node's alarms and warnings, or nothing if it has not reported since it started."""

    @abstractmethod
    def restart_node(self, uav: int, **changes: Any) -> None:
        """Kill it and start it again, with these keys of its fleet file changed."""

    @abstractmethod
    def set_ground_station(self, is_on: bool) -> None: ...

    @abstractmethod
    def set_radio(self, uav: int, is_on: bool) -> None: ...

    def step(self, step_s: float) -> None:
        self.now_s += step_s
        for uav, craft in enumerate(self.crafts):
            if target := self._targets.get(uav):
                wanted_mps = _PILOTS_GAIN_PER_S * (target[0] - craft.position_m)
                wanted_mps[:2] *= target[1] / max(math.hypot(*wanted_mps[:2]), target[1])
                wanted_mps[2] = np.clip(wanted_mps[2], -_PILOTS_CLIMB_MPS, _PILOTS_CLIMB_MPS)
            craft.sticks_mps = wanted_mps if target else np.zeros(3)
            craft.step(step_s)
        if self.now_s - self._measured_s >= _MEASURE_S:
            self._measured_s = self.now_s
            self._measure()

    def wait(self, seconds: float) -> None:
        end_s = self.now_s + seconds
        while self.now_s < end_s:
            self.idle()

    def wait_for(self, what: str, condition: Callable[[], bool], seconds: float = 60.0) -> None:
        end_s = self.now_s + seconds
        while not condition():
            if self.now_s > end_s:
                raise RehearsalError(f"waited {seconds:g} s for {what}")
            self.idle()

    def demand(self, word: Word, uavs: Sequence[int]) -> None:
        for uav, reply in self.order(word, uavs).items():
            if not reply.success:
                raise RehearsalError(f"uav_{uav} did not {word}: {reply.text}")
        crafts = [self.crafts[uav] for uav in uavs]
        # A node hears its autopilot's heartbeat more often than the pilot does.
        if word is Word.HOME:
            self.wait_for("the disarming", lambda: not any(craft.armed for craft in crafts))
        elif word is Word.RESUME:
            self.wait_for("our mode", lambda: all(craft.mode == "steered" for craft in crafts))

    def fail_battery(self, uav: int, has_failed: bool = True) -> None:
        (self._failed.add if has_failed else self._failed.discard)(uav)
        self.crafts[uav].fail_battery(has_failed)

    def fly_by_hand(self, targets_m: Mapping[int, Array], speed_mps: float = _PILOTS_MPS) -> None:
        """The pilots take these vehicles there, and let go of the sticks."""
        crafts = [self.crafts[uav] for uav in targets_m]
        for craft in crafts:
            craft.take_sticks()
        self.wait_for("the pilots' mode", lambda: all(craft.mode == "pilot" for craft in crafts))
        self._targets = {uav: (target_m, speed_mps) for uav, target_m in targets_m.items()}
        away_s = self.now_s

        def are_there() -> bool:
            """For a while, as a vehicle that swings is also slow at each turn."""
            nonlocal away_s
            for craft, at in zip(crafts, targets_m.values(), strict=True):
                if math.dist(craft.position_m, at) > THERE_M or math.hypot(*craft.velocity_mps) > _THERE_MPS:
                    away_s = self.now_s
            return self.now_s - away_s > _THERE_S

        try:
            self.wait_for("the pilots to get there", are_there, 240)
        finally:
            self._targets = {}
        self.wait(1)

    def _measure(self) -> None:
        flying = [uav for uav in self.uavs if not self.crafts[uav].on_ground]
        ours = [
            uav for uav in flying if self.crafts[uav].mode in ("steered", "land") and uav not in self._failed
        ]
        ours_m = np.array([self.crafts[uav].position_m for uav in ours]).reshape(-1, 3)
        to_fence_m = float(self._geofence.clearance_m(ours_m).min(initial=math.inf))
        self.least = Least(
            *map(min, self.least, (self._closest_m(ours), self._closest_m(flying), to_fence_m))
        )

    def _closest_m(self, uavs: Sequence[int]) -> float:
        pairs = itertools.combinations((self.crafts[uav].position_m for uav in uavs), 2)
        return min(itertools.starmap(math.dist, pairs), default=math.inf)
