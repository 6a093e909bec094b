"""What training and the environments reward. Unlike the paper's reward, it has a term for success."""

import numpy as np
from pydantic import Field

from muav_mec.allocation import fairness
from muav_mec.compiled import kernel
from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import Section
from muav_mec.model.arrays import Bools2, Floats1, Floats2
from muav_mec.model.records import Outcome, State


class Objective(Section):
    """A device's reward is its worth times (1 + latency * share of the deadline left) on a success."""

    fairness: float = Field(2.0, ge=0, le=100)  # Worth is exp(-fairness * the device's lead in success rate).
    latency: float = Field(0.05, ge=0, le=100)
    out_of_area: float = Field(0.1, ge=0, le=100)  # Cost to each device if all UAVs are held at the edge.

    def rewards(self, scenario: Scenario, state: State, outcome: Outcome) -> Floats2:
        """[batch, device] for the slot that began in `state`."""
        rewards = np.empty(state.bits.shape, np.float32)
        weights = self.fairness, self.latency, self.out_of_area / scenario.uavs.count
        before = state.slot * scenario.slot_s, state.success_rate, state.deadline_s
        _rewards(
            rewards.shape, *weights, *before, outcome.success, outcome.latency_s, outcome.out_of_area, rewards
        )
        return rewards


@kernel(nanoseconds=10)
def _rewards(
    episode: int,
    fairness_gain: float,
    latency_weight: float,
    edge_weight: float,
    elapsed_s: float,
    success_rate: Floats2,
    deadline_s: Floats2,
    success: Bools2,
    latency_s: Floats2,
    out_of_area: Floats1,
    rewards: Floats2,
) -> None:
    mean_rate = fairness.mean(success_rate[episode])
    for device in range(rewards.shape[1]):
        at = episode, device
        rewards[at] = -edge_weight * out_of_area[episode]
        if success[at]:
            worth = fairness.worth(fairness.lead(success_rate[at], mean_rate, elapsed_s), fairness_gain)
            rewards[at] += worth * (1 + latency_weight * (1 - latency_s[at] / deadline_s[at]))
