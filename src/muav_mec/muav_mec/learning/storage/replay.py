"""Playing rounds of episodes, and sampling what they left."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from muav_mec.config.scenario import Scenario
from muav_mec.learning.decision import Decision, decide
from muav_mec.learning.networks.actor import Actor
from muav_mec.learning.settings import Settings
from muav_mec.model.arrays import Array
from muav_mec.model.luck import Seeds
from muav_mec.model.records import Action, Outcome, State
from muav_mec.study.rollout import Rollout


class Transitions(NamedTuple):
    """Slots of one scenario, each as the learner recorded it, with the state that came next."""

    scenario: Scenario
    view: Any  # Named tuples of tensors [transition, ...]
    reward: Tensor  # [transition, device], or [transition, 1] for a flat network
    following: State  # NumPy; its `slot` is an array too

    @property
    def slots_left(self) -> Tensor:
        """[transition, 1] after this one."""
        return self.reward.new_tensor(self.scenario.slots - self.following.slot)[:, None]

    def sample(self, count: int) -> "Transitions":
        index = torch.randint(len(self.reward), (count,))
        fields = map(np.asarray, self.following)
        following = State._make(field[index.numpy()] if field.size else field for field in fields)
        view = _each_tensor(lambda tensors: tensors[0][index], self.view)
        return Transitions(self.scenario, view, self.reward[index], following)


@torch.no_grad()
def play_round(
    actor: Actor,
    record: Callable[[Actor, Decision], tuple[Action, Any]],
    scenario: Scenario,
    settings: Settings,
    seeds: Seeds,
    tick: Callable[[], None],
) -> Transitions:
    """Play whole episodes with the exploring actor. The transitions are in the order of their slots."""
    rollout = Rollout(scenario, seeds, leases=scenario.control.coordination == "lease")
    views, rewards, states = [], [], []
    while not rollout.done:
        tick()
        state = rollout.state
        decision = decide(actor, scenario, state)
        action, view = record(actor, decision)
        outcome = rollout.step(action, decision.played.bid)
        views.append(view)
        rewards.append(decision.held.new_tensor(_reward(scenario, settings, state, outcome)))
        states.append((np.full(len(seeds), state.slot + 1), *rollout.state[1:]))
    following = State._make(np.concatenate(field) for field in zip(*states, strict=True))
    return Transitions(scenario, _each_tensor(torch.cat, *views), torch.cat(rewards), following)


def _reward(scenario: Scenario, settings: Settings, state: State, outcome: Outcome) -> Array:
    """A flat network has one for the fleet: the paper's, unless the objective asks for more than success."""
    if settings.network == "flat" and settings.objective.is_success_alone:
        return outcome.reward[:, None] / scenario.devices.count
    rewards = settings.objective.rewards(scenario, state, outcome)
    return rewards.mean(1, keepdims=True) if settings.network == "flat" else rewards


def _each_tensor(combine: Callable[[tuple[Tensor, ...]], Tensor], *views: Any) -> Any:
    if isinstance(views[0], Tensor):
        return combine(views)
    return views[0]._make(_each_tensor(combine, *parts) for parts in zip(*views, strict=True))
