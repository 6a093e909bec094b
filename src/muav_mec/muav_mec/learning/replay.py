"""Playing rounds of episodes, and sampling what they left."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from muav_mec.learning.actor import Actor
from muav_mec.learning.critic import View
from muav_mec.learning.decision import decide
from muav_mec.learning.settings import Settings
from muav_mec.model.luck import Seeds
from muav_mec.model.records import State
from muav_mec.model.scenario import Scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.allocation import to_action


class Transitions(NamedTuple):
    """Slots of one scenario, each as the critics saw it, with the state that came next."""

    scenario: Scenario
    view: View
    reward: Tensor  # [transition, device]
    following: State  # NumPy; its `slot` is an array too

    def sample(self, count: int) -> "Transitions":
        index = torch.randint(len(self.reward), (count,))
        following = State._make(field[index.numpy()] for field in self.following)
        view = View._make(part[index] for part in self.view)
        return Transitions(self.scenario, view, self.reward[index], following)


@torch.no_grad()
def play_round(
    actor: Actor, scenario: Scenario, settings: Settings, seeds: Seeds, tick: Callable[[], None]
) -> Transitions:
    """Play whole episodes with the exploring actor."""
    simulator, objective = Simulator(scenario, seeds), settings.objective
    slots, states = [], []
    while not simulator.done:
        tick()
        state = simulator.state
        decision = decide(actor, scenario, settings, state)
        outcome = simulator.step(to_action(scenario, decision.proposal, decision.plan))
        time_left = (1 - outcome.latency_s / state.deadline_s).clip(0, None)
        gained = decision.worth.new_tensor(outcome.success * (1 + objective.latency * time_left))
        strayed = decision.worth.new_tensor(outcome.out_of_area[:, None] / scenario.uavs.count)
        slots.append((*decision.view, gained * decision.worth - objective.out_of_area * strayed))
        states.append(simulator.state._replace(slot=np.full(len(seeds), state.slot + 1)))
    *view, reward = (torch.cat(part) for part in zip(*slots, strict=True))
    following = State._make(np.concatenate(field) for field in zip(*states, strict=True))
    return Transitions(scenario, View(*view), reward, following)
