"""A mission of any length in a few thousand slots.

The slots are stretched: in each, the tasks of one real slot are played and stand for all of that time, while
UAVs and devices move for the whole of it. And since returns repeat, a long mission is played only for its
start, two cycles of swaps and its end. Those two cycles stand for all the others, in the count of tasks and
in the devices' batteries. Tracks from a file do not repeat, so with them no cycle is skipped.

A rough sample has longer slots, one cycle and no end. It serves to compare scenarios, and not to score one.
"""

import math

import numpy as np

from muav_mec.config.limits import MAX_SLOTS
from muav_mec.config.scenario import Scenario
from muav_mec.config.stretched import stretched
from muav_mec.model.arrays import Array
from muav_mec.model.energy import cycle_j, propulsion_w
from muav_mec.model.parameters import parameters
from muav_mec.model.records import Outcome, State
from muav_mec.model.workload import workload
from muav_mec.safety.turnaround import cycle_s
from muav_mec.study.metrics import Scores, with_tasks
from muav_mec.study.mission import HOUR_S, Mission
from muav_mec.study.rollout import Rollout

_SLOTS, _ROUGH_SLOTS = 2500, 400
_LONGEST_SLOT_S, _LONGEST_ROUGH_SLOT_S = 1.0, 4.0  # In longer ones, steering overshoots and leases lag.
_STRANDS = 7  # Of interleaved slots. Each samples the whole mission, so their spread gives an interval.
# In cycles. Halfway through a sortie the fleet has settled, and is seldom in the middle of a swap.
_START, _REPEATED = 0.5, 2
_SHORTEST_PERIOD_S = 300.0  # Takes the place of the cycle where no UAV lands.


class MissionSample(Mission):
    """`scenario` becomes the one to play.

    With `rough_as` it is rough, and takes its slots from that scenario, as their length sways the score.
    """

    def __init__(
        self, scenario: Scenario, episodes: int, hours: float, rough_as: Scenario | None = None
    ) -> None:
        self._whole_s, is_rough = hours * HOUR_S, rough_as is not None
        self._period_s = _period_s(rough_as or scenario, self._whole_s)
        repeated = 1 if is_rough else _REPEATED
        skipped = max(self._whole_s / self._period_s - _START - repeated, 0)
        has_tracks = scenario.devices.motion and scenario.devices.motion.tracks
        self._skipped = skipped if is_rough else 0 if has_tracks else math.floor(skipped)
        played_s = self._whole_s - self._skipped * self._period_s
        longest_s = _LONGEST_ROUGH_SLOT_S if is_rough and not scenario.devices.motion else _LONGEST_SLOT_S
        slot_s = min(played_s / (_ROUGH_SLOTS if is_rough else _SLOTS), longest_s)
        slot_s = max(slot_s, scenario.slot_s, played_s / MAX_SLOTS)
        slots, self._stride = max(round(played_s / slot_s), 1), slot_s / scenario.slot_s

        cycles = np.arange(slots) * slot_s / self._period_s - _START
        repeats = (cycles >= 0) & (cycles < repeated)
        # The real slots that each stands for.
        self._weight = self._stride * (1 + repeats * self._skipped / repeated)
        # A policy rations a battery over the slots that are left, so it is shown the part for those played.
        self._shown = np.append(np.arange(slots, 0, -1) / self._weight[::-1].cumsum()[::-1], 1.0)
        self._device_j = np.full((episodes, scenario.devices.count), workload(scenario).battery_j, float)
        # [successes | tasks, strand, episode, device]
        self._counts = np.zeros((2, _STRANDS, *self._device_j.shape))
        self._speeds_mps = np.linspace(0, math.hypot(scenario.uavs.speed_mps, scenario.uavs.climb_mps), 256)
        self._flight_j = propulsion_w(parameters(scenario), self._speeds_mps) * slot_s  # A table is quicker.
        battery_j = scenario.devices.battery_j * self._shown[0]
        values = {"slots": slots, "slot_s": slot_s, "devices.battery_j": battery_j}
        super().__init__(stretched(scenario, values), episodes)

    def add(self, state: State, outcome: Outcome, rollout: Rollout, episodes: slice) -> None:
        after, weight, device_j = rollout.state, self._weight[state.slot], self._device_j[episodes]
        self._counts[0, state.slot % _STRANDS, episodes] += weight * outcome.success
        self._counts[1, state.slot % _STRANDS, episodes] += weight * (state.new_tasks()[0] > 0)
        spent_j = np.minimum(weight * outcome.device_energy_j, device_j)
        device_j -= spent_j
        device_j *= after.device_battery_j > 0
        after.device_battery_j[:] = device_j * self._shown[after.slot]

        # The slot has paid for all of its flight, but for the tasks of only one real slot.
        speed_mps = np.sqrt((after.uav_velocity_mps**2).sum(-1))
        flight_j = np.interp(speed_mps, self._speeds_mps, self._flight_j)
        unpaid_j = np.maximum(outcome.uav_energy_j - flight_j, 0) * (self._stride - 1)
        np.maximum(after.uav_battery_j - unpaid_j, 0, out=after.uav_battery_j)
        self._book(spent_j, weight * self.scenario.task_slot_s, rollout, episodes)

    def scores(self) -> Scores:
        """Over the whole mission."""
        by_episode = _rates(*self._counts.sum((1, 3)))
        spread = by_episode if len(by_episode) > 1 else _rates(*self._counts.sum((2, 3)))
        successes, tasks = self._counts.sum(1)
        worst = np.where(tasks > 0, successes / tasks.clip(1), 1).min(1).clip(0, 1) * tasks.any(1)
        return Scores(by_episode, spread, with_tasks(worst, tasks.sum(1)), self._counts.sum((1, 2)))

    def _all_landings_s(self, by_uav: list[list[float]], lost: Array) -> Array:
        """Each UAV goes on landing at the interval that the fleet was seen to keep."""
        intervals_s = np.concatenate([np.diff(own_s) for own_s in by_uav])
        interval_s = intervals_s.mean() if intervals_s.size else self._period_s
        later_s = [
            np.arange(own_s[-1] + interval_s, self._whole_s, interval_s)
            for own_s, is_lost in zip(by_uav, lost, strict=True)
            if self._skipped and own_s and not is_lost
        ]
        return np.concatenate([*by_uav, *later_s])


def _rates(successes: Array, tasks: Array) -> Array:
    # A task that waited may succeed in a slot that weighs more than the one of its arrival.
    return with_tasks((successes / tasks.clip(1)).clip(0, 1), tasks)


def _period_s(scenario: Scenario, whole_s: float) -> float:
    """The time after which the mission about repeats."""
    p, uavs = parameters(scenario), scenario.uavs
    hover_w, crossing_s = propulsion_w(p, 0.0), math.hypot(*scenario.extent_m) / (uavs.speed_mps or math.inf)
    most_w = max(hover_w, propulsion_w(p, uavs.speed_mps))
    most_w += uavs.power_w + cycle_j(uavs.capacitance, uavs.cpu_hz) * uavs.cpu_hz
    if uavs.battery_j - p.reserve_j > 2 * most_w * (whole_s + crossing_s):
        return max(_SHORTEST_PERIOD_S, 2 * crossing_s)
    return max(cycle_s(scenario, hover_w), scenario.slot_s)
