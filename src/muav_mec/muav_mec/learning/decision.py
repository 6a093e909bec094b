"""The exploring fleet's decision on a batch of states, with the gradients that the actor learns from."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from muav_mec.allocation.matching import fits_locally, match, rooms, stays_local, valid_bids
from muav_mec.compiled import kernel
from muav_mec.config.scenario import Scenario
from muav_mec.learning.networks.actor import Actor, Choice, Noise
from muav_mec.learning.networks.featuriser import FeatureTensors
from muav_mec.model.arrays import Floats3, Ints2
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.records import TASKS, State
from muav_mec.policy.mappings import DEVICE_OUTPUTS
from muav_mec.policy.observation import observe
from muav_mec.policy.proposal import Proposal, unpack

_CLOSED_LOGIT = -50.0


class StateTensors(NamedTuple):
    """What the critics read of a `State`."""

    slot: Tensor  # [batch, 1]
    device_position_m: Tensor
    device_battery_j: Tensor
    success_rate: Tensor
    uav_position_m: Tensor
    uav_battery_j: Tensor
    bits: Tensor
    cycles_per_bit: Tensor
    deadline_s: Tensor
    gain: Tensor
    backhaul_gain: Tensor
    device_velocity_mps: Tensor
    held: Tensor
    lease_holder: Tensor
    lease_hz: Tensor


class ProposalTensors(NamedTuple):
    """A `Proposal` shaped [batch, uav, ...], whose bids are logits."""

    bid: Tensor
    priority: Tensor
    uplink_weight: Tensor
    cpu_weight: Tensor
    device_power_w: Tensor
    backhaul_weight: Tensor
    uav_power_w: Tensor
    velocity_mps: Tensor


class Decision(NamedTuple):
    scenario: Scenario
    state: State
    world: StateTensors
    features: FeatureTensors
    mean: Choice
    choice: Choice  # As sampled.
    squashed: Choice
    proposal: ProposalTensors
    played: Proposal  # Its bids are sampled.
    association: Ints2  # [batch, device]
    held: Tensor  # [batch, uav, device] the association, as 1 or 0
    member: Tensor  # The same, with the gradient of its chance.
    chance: Tensor  # [batch, 1 + uav, device] of no connection, then of each UAV
    log_chance: Tensor
    closed: Tensor  # [batch, uav, device] added to the logits of the UAVs that leases rule out
    fits: Tensor  # [batch, device] 1 where the device could compute its task on time
    local: Tensor  # [batch, device] 1 where it does, with the gradient of that chance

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
    """Sample an action as the fleet would take it; with no `noise`, take the likeliest.

    The `slot` of replayed states is an array, with one for each.
    """
    where, (batch, uavs, devices) = actor.log_std.device, state.gain.shape
    slots, state = np.full(batch, state.slot), state._replace(slot=0)
    fields = (slots[:, None], *(getattr(state, name) for name in StateTensors._fields[1:]))
    world = StateTensors._make(torch.as_tensor(field, dtype=torch.float32, device=where) for field in fields)
    features = actor.featuriser(
        *(torch.from_numpy(x).to(where) for x in observe(scenario, state, None, slots, actor.format))
    )
    mean = actor.choose(features)
    choice = actor.explore(mean, noise) if noise else mean
    squashed = actor.squash(choice)
    per_device, per_uav = actor.scale(squashed, features)
    link, velocity_mps = per_uav.reshape(batch, uavs, -1).split([2, 3], -1)
    columns = per_device.reshape(batch, uavs, devices, -1).unbind(-1)
    proposal = ProposalTensors._make([*columns[:DEVICE_OUTPUTS], *link.unbind(-1), velocity_mps])

    played = unpack(per_device.detach().cpu().numpy(), per_uav.detach().cpu().numpy())
    can_compute = actor.format > 1 and scenario.devices.cpu_hz > 0
    if noise:
        # With Gumbel noise on every logit, "the highest bid above zero" is a draw from the categorical.
        gumbel = -torch.rand(batch, uavs + 1, devices).clamp(min=1e-9).log().neg().log()
        played.bid[:] += (gumbel[:, 1:] - gumbel[:, :1]).flatten(0, 1).numpy()
        if can_compute:
            played.local[:] += (
                torch.rand(batch, 1, devices).logit(1e-9).expand(-1, uavs, -1).flatten(0, 1).numpy()
            )
    association, admits_later = (
        np.empty((batch, devices), np.int64),
        state.lease_holder.size and actor.mapping == "weights",
    )
    on_device, capacity = np.zeros((batch, 2, devices), np.float32), scenario.uavs.max_devices
    capacity += devices * bool(admits_later)
    _associate(state.gain.shape, parameters(scenario), state, played, capacity, association, on_device)

    ids = torch.arange(uavs, device=where)[:, None]
    held = (torch.from_numpy(association).to(where)[:, None] == ids).float()
    # A device's real options are no connection, and its lease's holder or else the UAVs with room.
    if state.lease_holder.size:
        closed = shut = world.lease_holder[:, None] != ids
    else:
        in_progress = world.held[..., TASKS] if state.held.size else 0
        full = (held.sum(-1) + in_progress >= scenario.uavs.max_devices) | (world.uav_battery_j == 0)
        shut = full[..., None] & (held == 0)
        closed = torch.zeros_like(shut)
    log_chance = log_chances(proposal.bid + _CLOSED_LOGIT * shut)
    chance = log_chance.exp()
    (fits, local), offloaded = held.new_tensor(on_device).unbind(1), chance[:, 1:]
    if can_compute:
        stays = local_logit(columns[-1], _CLOSED_LOGIT * closed).sigmoid() * fits
        local, offloaded = local + straight_through(stays), offloaded * (1 - stays[:, None])
    return Decision(
        scenario, state, world, features, mean, choice, squashed, proposal, played, association, held,
        held + straight_through(offloaded), chance, log_chance, _CLOSED_LOGIT * closed, fits, local,
    )  # fmt: skip


def log_chances(bid: Tensor) -> Tensor:
    """[batch, 1 + uav, device]. No connection has a logit of zero."""
    return torch.nn.functional.pad(bid, (0, 0, 1, 0)).log_softmax(1)


def local_logit(logits: Tensor, closed: Tensor) -> Tensor:
    """[batch, device] the highest over the UAVs that may decide on each task."""
    return (logits + closed).amax(1)


def straight_through(values: Tensor) -> Tensor:
    """Zero, with the gradient of `values`."""
    return values - values.detach()


@kernel(nanoseconds=20)
def _associate(
    episode: int,
    p: Parameters,
    state: State,
    proposal: Proposal,
    capacity: int,
    association: Ints2,
    on_device: Floats3,
) -> None:
    bids = valid_bids(episode, p, state, proposal, 0)
    for device, uav in enumerate(match(bids, rooms(episode, state, capacity))):
        association[episode, device] = uav
        on_device[episode, 0, device] = fits_locally(episode, p, state, device)
        on_device[episode, 1, device] = stays_local(episode, p, state, proposal, 0, device)
