"""One step of the environments as a pure function, from the simulator's own parts."""

from typing import NamedTuple

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, ByUav
from muav_mec.model.constraints import Lawful
from muav_mec.model.luck import Sample
from muav_mec.model.records import State
from muav_mec.model.simulator import with_sample
from muav_mec.model.slot import play_lawful
from muav_mec.policy.features import featurise, to_vector
from muav_mec.policy.mappings import find_mapping, to_proposal
from muav_mec.policy.objective import Objective
from muav_mec.policy.observation import observe


class Step(NamedTuple):
    state: State
    rows: Array  # [batch * uav, vector] what the UAVs see next
    reward: Array  # [batch]
    jain: Array  # [batch]


class Rules(NamedTuple):
    scenario: Scenario
    mapping: str
    objective: Objective | None  # None for the paper's reward.

    def see(self, state: State) -> Array:
        return to_vector(featurise(observe(self.scenario, state)))

    def step(self, state: State, actions: Array, next_draw: Sample) -> Step:
        scenario, objective = self.scenario, self.objective
        seen = observe(scenario, state)
        proposal = to_proposal(actions.reshape(len(seen.own), -1), seen, self.mapping)
        action = find_mapping(self.mapping).allocate(scenario, state, proposal)
        # Either mapping keeps every limit by construction, so there is nothing to correct or to count.
        lawful = Lawful(action, ByUav(action.association, scenario.uavs.count), violations=0)
        outcome, following = play_lawful(scenario, state, lawful)
        reward = outcome.reward
        if objective:
            reward = objective.rewards(scenario, state, outcome, objective.worth(scenario, state)).mean(-1)
        following = with_sample(scenario, following, next_draw)
        return Step(following, self.see(following), reward, outcome.jain)
