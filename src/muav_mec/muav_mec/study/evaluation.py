"""Scores a policy over episodes, with neither ROS nor torch."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from muav_mec.config.scenario import Scenario
from muav_mec.model.luck import Purpose, Seeds, episode_seeds
from muav_mec.model.records import Outcome, State
from muav_mec.policy.base import Policy
from muav_mec.policy.catalog import load_policy
from muav_mec.study.metrics import MetricsAccumulator
from muav_mec.study.rollout import Rollout
from muav_mec.study.trace import Trace

if TYPE_CHECKING:
    from muav_mec.study.mission import Mission

PolicySource = str | Path | Callable[[Scenario, Seeds], Policy]

# Episodes and (UAV, device) pairs played at once. Fewer cost time in calls, and more only cost memory.
_EPISODES_PER_BATCH, _PAIRS_PER_BATCH = 256, 100_000
_PAIRS_WITHOUT_POLICY = 16_000  # Where no policy is called, there are few calls to spread.


def batches(
    scenario: Scenario, episodes: int, seed: int, purpose: Purpose, pairs: int = _PAIRS_WITHOUT_POLICY
) -> Iterator[tuple[slice, Seeds]]:
    size = min(_EPISODES_PER_BATCH, max(1, pairs // (scenario.uavs.count * scenario.devices.count)))
    for first in range(0, episodes, size):
        count = min(size, episodes - first)
        yield slice(first, first + count), episode_seeds(seed, count, purpose, first)


def evaluate(
    scenario: Scenario,
    policy: PolicySource,
    episodes: int = 64,
    seed: int = 0,
    *,
    trace: Trace | None = None,
    mission: "Mission | None" = None,
    on_slots: Callable[[int], object] = lambda count: None,
    on_outcome: Callable[[State, Outcome], object] = lambda state, outcome: None,
    purpose: Purpose = Purpose.EVALUATION,
) -> MetricsAccumulator:
    """Play episodes 0 to `episodes` - 1 of `seed`; `on_slots` is told of the slots as they are played.

    With a `mission` of the scenario, UAVs land for fresh batteries.
    """
    metrics = MetricsAccumulator(scenario, episodes)
    mission_s = scenario.slots * scenario.slot_s if mission else None
    for part, seeds in batches(scenario, episodes, seed, purpose, _PAIRS_PER_BATCH):
        player = policy(scenario, seeds) if callable(policy) else load_policy(policy, scenario, seeds)
        rollout = Rollout(scenario, seeds, leases=player.uses_leases, safety=True, mission_s=mission_s)
        while not rollout.done:
            state, truth = rollout.state, trace and rollout.truth
            proposal = player.decide(state)
            outcome = rollout.step(player.grant(state, proposal), proposal.bid)
            metrics.add(outcome, part)
            if trace and truth:
                trace.add(truth, outcome, part)
            if mission:
                mission.add(state, outcome, rollout, part)
            on_outcome(state, outcome)
            on_slots(len(seeds))
        metrics.add_by_device(outcome)
    return metrics
