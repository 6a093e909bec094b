"""The exploring fleet's decision on a batch of states, with the gradients that the actor learns from."""

from typing import NamedTuple

import torch
from torch import Tensor

from muav_mec.learning.actor import Actor
from muav_mec.learning.critic import View, critic_view
from muav_mec.learning.sensitivity import admission, look_ahead, measure_load, slope_only
from muav_mec.learning.settings import Settings
from muav_mec.model.arrays import membership
from muav_mec.model.records import State
from muav_mec.model.scenario import Scenario
from muav_mec.policy import fairness
from muav_mec.policy.allocation import Plan, admit, screen
from muav_mec.policy.matching import match
from muav_mec.policy.observation import observe
from muav_mec.policy.proposal import Proposal, unpack

_CLOSED_LOGIT = -50.0


class Decision(NamedTuple):
    proposal: Proposal  # NumPy, shaped [batch, uav]
    plan: Plan
    view: View
    worth: Tensor  # [batch, device]
    entropy: Tensor  # [batch, device, output] of the association, then of each continuous choice
    drift: Tensor  # How far the actor's outputs have strayed where nothing else holds them.


def decide(actor: Actor, scenario: Scenario, settings: Settings, state: State) -> Decision:
    """Sample an action as the fleet would take it. Gradients flow from `view` back to the actor."""
    where = actor.log_std.device
    batch, uavs, devices = state.gain.shape
    features = actor.featuriser(*(torch.from_numpy(array).to(where) for array in observe(scenario, state)))
    mean = actor.choose(features)
    rows = unpack(*actor.scale(actor.explore(mean), features.own))
    proposal = Proposal._make(field.reshape(batch, uavs, *field.shape[1:]) for field in rows)

    # With Gumbel noise on every logit, "the highest bid above zero" is a draw from the categorical.
    gumbel = -torch.rand(batch, uavs + 1, devices, device=where).clamp(min=1e-9).log().neg().log()
    bid = (proposal.bid + gumbel[:, 1:] - gumbel[:, :1]).flatten(0, 1)
    played = screen(state, Proposal._make(field.detach().cpu().numpy() for field in rows._replace(bid=bid)))
    association = match(played.bid, scenario.uavs.max_devices)
    plan = admit(scenario, state, played, association)

    world = State._make(torch.as_tensor(field, dtype=torch.float32, device=where) for field in state)
    world = world._replace(slot=world.slot.reshape(-1, 1))
    held = torch.from_numpy(membership(association, uavs)).to(where).float()
    # A device's real options are the UAV that it got, those with room, and no connection.
    shut = (held.sum(-1) >= scenario.uavs.max_devices) | (world.uav_battery_j == 0)
    logits = proposal.bid + _CLOSED_LOGIT * (shut[..., None] & (held == 0))
    log_chance = torch.nn.functional.pad(logits, (0, 0, 1, 0)).log_softmax(1)
    chance = log_chance.exp()
    member = held + slope_only(chance[:, 1:])  # Straight through.

    load = measure_load(scenario, world, proposal, plan)
    load = load._replace(
        log_load=load.log_load + look_ahead(scenario, world, proposal, load, settings.look_ahead_s)
    )
    admitted, load = admission(proposal, load, member)
    lead = fairness.lead(world.success_rate, world.slot * scenario.slot_s)
    worth = fairness.worth(lead, settings.objective.fairness)
    view = critic_view(scenario, world, proposal, load, admitted, worth)
    entropies = [-(chance * log_chance).sum(1)[..., None], actor.entropy().expand(batch, devices, -1)]
    return Decision(
        played, plan, view, worth, torch.cat(entropies, -1), actor.drift(mean, held.flatten(0, 1))
    )
