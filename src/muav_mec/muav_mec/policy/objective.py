"""What training and the environments reward. Unlike the paper's reward, it has a term for success."""

from pydantic import Field

from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import Section
from muav_mec.model.arrays import Array
from muav_mec.model.records import Outcome, State
from muav_mec.policy import fairness


class Objective(Section):
    """A device's reward is its worth times (1 + latency * share of the deadline left) on a success."""

    fairness: float = Field(2.0, ge=0, le=100)  # Worth is exp(-fairness * the device's lead in success rate).
    latency: float = Field(0.05, ge=0, le=100)
    out_of_area: float = Field(0.1, ge=0, le=100)  # Cost to each device if all UAVs are held at the edge.

    def worth(self, scenario: Scenario, state: State) -> Array:
        """[batch, device] of a success in this slot."""
        return fairness.worth(fairness.lead(state.success_rate, state.slot * scenario.slot_s), self.fairness)

    def rewards(self, scenario: Scenario, state: State, outcome: Outcome, worth: Array) -> Array:
        """[batch, device] for the slot that began in `state`."""
        time_left = (1 - outcome.latency_s / state.deadline_s).clip(0, None)
        gained = outcome.success * (1 + self.latency * time_left)
        return gained * worth - self.out_of_area * (outcome.out_of_area[:, None] / scenario.uavs.count)
