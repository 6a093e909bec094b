"""The exploring fleet's decision on a batch of states, with the gradients that the actor learns from."""

from typing import NamedTuple

import torch
from torch import Tensor

from muav_mec.allocation.admission import screen
from muav_mec.allocation.matching import match
from muav_mec.config.scenario import Scenario
from muav_mec.learning.networks.actor import Actor, Choice, Noise
from muav_mec.learning.networks.load_gradient import straight_through
from muav_mec.model.arrays import Array, membership
from muav_mec.model.records import State
from muav_mec.policy.features import Features
from muav_mec.policy.observation import observe
from muav_mec.policy.proposal import Proposal, unpack

_CLOSED_LOGIT = -50.0


class Decision(NamedTuple):
    scenario: Scenario
    state: State  # NumPy
    world: State  # The same as tensors, its `slot` shaped [batch or 1, 1].
    features: Features
    mean: Choice
    choice: Choice  # As sampled.
    squashed: Choice
    proposal: Proposal  # Tensors shaped [batch, uav]; the bids are logits.
    played: Proposal  # NumPy, shaped [batch, uav]; the bids are sampled.
    association: Array  # [batch, device] NumPy
    held: Tensor  # [batch, uav, device] the association, as 1 or 0
    member: Tensor  # The same, with the gradient of its chance.
    chance: Tensor  # [batch, 1 + uav, device] of no connection, then of each UAV
    log_chance: Tensor

    def entropy(self, actor: Actor) -> Tensor:
        """[batch, device, output] of the association, then of each continuous choice."""
        discrete = -(self.chance * self.log_chance).sum(1)[..., None]
        return torch.cat([discrete, actor.entropy().expand(*discrete.shape[:2], -1)], -1)

    def drift(self, actor: Actor) -> Tensor:
        """How far the actor's outputs have strayed where nothing else holds them."""
        return actor.drift(self.mean, self.held.flatten(0, 1))


def decide(
    actor: Actor, scenario: Scenario, state: State, noise: Noise | None = torch.randn_like
) -> Decision:
    """Sample an action as the fleet would take it; with no `noise`, take the likeliest."""
    where = actor.log_std.device
    batch, uavs, devices = state.gain.shape
    features = actor.featuriser(*(torch.from_numpy(array).to(where) for array in observe(scenario, state)))
    mean = actor.choose(features)
    choice = actor.explore(mean, noise) if noise else mean
    squashed = actor.squash(choice)
    rows = unpack(*actor.scale(squashed, features.own))
    proposal = Proposal._make(field.reshape(batch, uavs, *field.shape[1:]) for field in rows)

    if noise:
        # With Gumbel noise on every logit, "the highest bid above zero" is a draw from the categorical.
        gumbel = -torch.rand(batch, uavs + 1, devices, device=where).clamp(min=1e-9).log().neg().log()
        rows = rows._replace(bid=(proposal.bid + gumbel[:, 1:] - gumbel[:, :1]).flatten(0, 1))
    played = screen(state, Proposal._make(field.detach().cpu().numpy() for field in rows))
    association = match(played.bid, scenario.uavs.max_devices)

    world = State._make(torch.as_tensor(field, dtype=torch.float32, device=where) for field in state)
    world = world._replace(slot=world.slot.reshape(-1, 1))
    held = torch.from_numpy(membership(association, uavs)).to(where).float()
    # A device's real options are the UAV that it got, those with room, and no connection.
    shut = (held.sum(-1) >= scenario.uavs.max_devices) | (world.uav_battery_j == 0)
    log_chance = log_chances(proposal.bid + _CLOSED_LOGIT * (shut[..., None] & (held == 0)))
    chance = log_chance.exp()
    member = held + straight_through(chance[:, 1:])  # Straight through.
    return Decision(
        scenario, state, world, features, mean, choice, squashed, proposal, played, association, held, member,
        chance, log_chance,
    )  # fmt: skip


def log_chances(bid: Tensor) -> Tensor:
    """[batch, 1 + uav, device]. No connection has a logit of zero."""
    return torch.nn.functional.pad(bid, (0, 0, 1, 0)).log_softmax(1)
