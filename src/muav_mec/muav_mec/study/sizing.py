"""The smallest fleet that meets a success target."""

import bisect
import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple

from muav_mec.config.limits import MAX_UAVS
from muav_mec.config.scenario import Scenario
from muav_mec.study.bottleneck import Bottleneck, find_bottleneck, long_run_ceiling
from muav_mec.study.evaluation import PolicySource
from muav_mec.study.relief import Relief, eased, explains, find_relief
from muav_mec.study.trial import Player, Trial

# The fewest and the most episodes of a fleet's first trial. A large scenario's vary less, so it gets fewer.
_FIRST_EPISODES, _FIRST_MISSIONS, _FIRST_PAIRS = (4, 8), (2, 4), 4000
# The search for a mission ends when a fleet twice as large, and larger by so many, has closed so little of
# the gap to the target.
_MORE_UAVS, _LITTLE_OF_THE_GAP = 4, 0.1
_WITHIN_REACH = 0.05  # Of the target. A mission's fleet that is further off is not worth a closer search.
_AS_GOOD = 0.01  # Fleets play the same episodes, so a larger gap is real even within a wide interval.


class Sizing(NamedTuple):
    uavs: int | None  # The smallest fleet whose whole interval is at or above the target.
    fewest_possible: int | None  # The ceiling rules out smaller fleets; None if it rules out all.
    ceiling: float  # Of the largest fleet allowed.
    bottleneck: Bottleneck | None  # Of that fleet's ceiling, if it rules the fleet out.
    trials: list[Trial]
    relief: Relief | None = None  # What holds back the fleet that was chosen.
    powered: "Sizing | None" = None  # If devices run out in a mission, the answer for batteries that last.

    @property
    def chosen(self) -> Trial:
        """The smallest fleet that meets the target, or else the smallest that may be as good as the best."""
        best = max(self.trials, key=lambda trial: trial.success_rate)
        as_good = max(best.low, best.success_rate - _AS_GOOD)
        return min(
            trial
            for trial in self.trials
            if (trial.uavs == self.uavs if self.uavs else trial.success_rate >= as_good)
        )


def size_fleet(
    scenario: Scenario,
    policy: PolicySource,
    target: float,
    *,
    hours: float | None = None,
    most_uavs: int = MAX_UAVS,
    most_episodes: int = 64,
    seed: int = 0,
    every_size: bool = False,
    on_slots: Callable[[int, int], object] = lambda uavs, slots: None,
) -> Sizing:
    """With `hours`, for a mission. `on_slots` is called with the fleet's size and the slots just played."""
    search = _Search(policy, target, Player(seed, hours, on_slots), most_episodes, every_size)
    largest = scenario.with_fleet(most_uavs)
    bound = long_run_ceiling(largest, seed)
    if bound.at_most < target:
        bottleneck = find_bottleneck(largest, seed)
        as_given = scenario.with_fleet(min(scenario.uavs.count, most_uavs))
        relief = None if bottleneck.resource else search.relief(as_given, search.trial(as_given))
        return Sizing(None, None, bound.success_rate, bottleneck, [], relief)
    # Unlike a policy's success, the ceiling only rises with the fleet: more CPU, capacity and diversity.
    fewest = 1 + bisect.bisect_left(
        range(1, most_uavs),
        target,
        key=lambda uavs: long_run_ceiling(scenario.with_fleet(uavs), seed).at_most,
    )
    sizes, first = range(fewest, most_uavs + 1), search.trial(scenario.with_fleet(fewest))
    open_question = Sizing(None, fewest, bound.success_rate, None, [first])
    if first.low < target and first.needs and first.needs.devices_out:
        return search.with_empty_devices(scenario, sizes, open_question)
    return search.explained(scenario, search.carried_on(scenario, sizes, open_question))


class _Search(NamedTuple):
    policy: PolicySource
    target: float
    player: Player
    most_episodes: int
    every_size: bool

    def carried_on(self, scenario: Scenario, sizes: range, so_far: Sizing) -> Sizing:
        trials = {trial.uavs: trial for trial in so_far.trials}
        while uavs := next_fleet(trials, self.target, sizes, self.every_size):
            trials[uavs] = self.trial(scenario.with_fleet(uavs))
            if self.player.hours and not self.every_size and has_levelled_off(trials, self.target):
                if max(trial.high for trial in trials.values()) < self.target - _WITHIN_REACH:
                    break
                sizes = range(sizes.start, max(trials) + 1)
        return so_far._replace(uavs=_smallest_met(trials, self.target), trials=sorted(trials.values()))

    def with_empty_devices(self, scenario: Scenario, sizes: range, so_far: Sizing) -> Sizing:
        """Empty devices hide what more UAVs would bring, so the search is made with batteries that last."""
        lasting = eased(scenario, ["device_batteries"])
        powered = self.explained(lasting, self.carried_on(lasting, sizes, so_far._replace(trials=[])))
        uavs, powered_rate = powered.chosen.uavs, powered.chosen.success_rate
        first = so_far.chosen if uavs == sizes.start else self.trial(scenario.with_fleet(uavs))
        goes_on = self.every_size or (powered.uavs and first.success_rate > self.target - _WITHIN_REACH)
        sizes = range(uavs, sizes.stop if goes_on else uavs + 1)
        sizing = self.carried_on(scenario, sizes, so_far._replace(trials=[first], powered=powered))
        if not explains(powered_rate, first.success_rate):
            return self.explained(scenario, sizing)
        rates = {"device_batteries": powered_rate}
        return sizing._replace(relief=Relief("device_batteries", uavs, 1, first.success_rate, rates, False))

    def trial(self, fleet: Scenario) -> Trial:
        episodes = self._first_episodes(fleet)
        while True:
            trial = self.player.play(fleet, self.policy, episodes)
            if episodes == self.most_episodes or not trial.low < self.target <= trial.high:
                return trial
            episodes = min(4 * episodes, self.most_episodes)

    def explained(self, scenario: Scenario, sizing: Sizing) -> Sizing:
        relief = self.relief(scenario, sizing.chosen)
        if not relief and (fewer := (sizing.uavs or 1) - 1):  # Nothing fails, so say what fewer UAVs lack.
            tried = {trial.uavs: trial for trial in sizing.trials}
            relief = self.relief(scenario, tried.get(fewer) or self.trial(scenario.with_fleet(fewer)))
        return sizing._replace(relief=relief)

    def relief(self, scenario: Scenario, trial: Trial) -> Relief | None:
        fleet = scenario.with_fleet(trial.uavs)
        return find_relief(fleet, trial, self.player, self._first_episodes(fleet))

    def _first_episodes(self, fleet: Scenario) -> int:
        fewest, most = _FIRST_EPISODES
        if self.player.hours:  # A mission is so long that only its places make one differ from another.
            motion = fleet.devices.motion
            if fleet.devices.layout.points and fleet.uavs.start_m and (not motion or motion.tracks):
                return 1
            fewest, most = _FIRST_MISSIONS
        episodes = _FIRST_PAIRS // (fleet.uavs.count * fleet.devices.count)
        return min(max(episodes, fewest), most, self.most_episodes)


def has_levelled_off(trials: Mapping[int, Trial], target: float) -> bool:
    """Whether the largest fleet tried is hardly nearer to the target than a much smaller one."""
    largest = trials[max(trials)]
    return any(
        largest.uavs >= max(2 * uavs, uavs + _MORE_UAVS)
        and largest.success_rate - trial.success_rate < _LITTLE_OF_THE_GAP * (target - trial.success_rate)
        for uavs, trial in trials.items()
    )


def next_fleet(
    trials: Mapping[int, Trial], target: float, sizes: range, every_size: bool = False
) -> int | None:
    """Growing steps up to a fleet that meets the target, then bisection; None when the search is over.

    More UAVs can do worse, as they divide one backhaul. Bisection is trusted only while the trials rise.
    """
    met = _smallest_met(trials, target)
    short = [trials[uavs] for uavs in sorted(trials) if met is None or uavs < met]
    untried = [uavs for uavs in range(sizes.start, met or sizes.stop) if uavs not in trials]
    if not untried:
        return None
    falls = any(later.high < earlier.low for earlier, later in itertools.combinations(short, 2))
    if every_size or not short or (falls and met):
        return untried[0]
    last = short[-1].uavs
    if met:
        return (last + met) // 2 if met - last > 1 else None
    if last < sizes[-1]:
        return min(last + max(1, last - sizes.start), sizes[-1])
    if not falls:
        return None
    # Even the largest fleet falls short, but a peak may hide beside the best so far.
    best = max(range(len(short)), key=lambda index: short[index].success_rate)
    beside = [trial.uavs for trial in short[max(best - 1, 0) : best + 2]]
    low, high = max(itertools.pairwise(beside), key=lambda pair: pair[1] - pair[0])
    return (low + high) // 2 if high - low > 1 else None


def _smallest_met(trials: Mapping[int, Trial], target: float) -> int | None:
    return min((uavs for uavs, trial in trials.items() if trial.low >= target), default=None)
