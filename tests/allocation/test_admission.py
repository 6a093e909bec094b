import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from muav_mec.allocation.matching import match
from muav_mec.model.luck import episode_seeds
from muav_mec.policy.catalog import load_policy
from muav_mec.policy.mappings import allocate
from muav_mec.policy.observation import observe
from muav_mec.policy.proposal import blank_proposal


def walk(bid, room):
    """The rule as stated: bids above zero in descending order, ties to the lowest ids."""
    association = [-1] * bid.shape[1]
    for _, uav, device in sorted((-bid[pair], *pair) for pair in np.ndindex(bid.shape) if bid[pair] > 0):
        if association[device] < 0 and association.count(uav) < room:
            association[device] = uav
    return association


@settings(max_examples=300)
@given(
    arrays(
        float,
        array_shapes(min_dims=3, max_dims=3, max_side=6),
        elements=st.sampled_from([np.nan, -1, 0, 1, 2, 3, 4]),
        fill=st.nothing(),
    ),
    st.integers(1, 3),
)
def test_matching_gives_what_walking_down_the_bids_gives(bid, room):
    assert [match(episode, np.full(len(episode), room)).tolist() for episode in bid] == [
        walk(episode, room) for episode in bid
    ]


def plain_proposal(state):
    """Bids by gain at full power, and priority for the smallest tasks."""
    batch, uavs, devices = state.gain.shape
    blank = blank_proposal(batch * uavs, devices)
    return blank._replace(
        bid=state.gain.reshape(-1, devices).copy(),
        priority=-(state.bits / state.deadline_s).repeat(uavs, 0),
        device_power_w=blank.bid + 0.1,
        uav_power_w=blank.uav_power_w + 1,
    )


def test_the_lowest_priorities_are_shed_and_all_the_rest_are_on_time(start):
    simulator = start("congested", 50, uavs__max_devices=20)
    state, proposal = simulator.state, plain_proposal(simulator.state)
    outcome = simulator.step(allocate(simulator.scenario, state, proposal))
    served, priority = outcome.action.association >= 0, proposal.priority[::3]
    assert 0.7 < served.mean() < 0.9
    assert (outcome.success == served).all()
    # A task is skipped only if it does not fit, so the first one refused and those above it are too many.
    first_refused = np.where(served, -np.inf, priority).max(1, keepdims=True)
    only = proposal._replace(bid=proposal.bid * (priority >= first_refused).repeat(3, 0))
    admitted = allocate(simulator.scenario, state, only).association >= 0
    assert (admitted == (priority > first_refused)).all()
    assert outcome.violations.sum() == 0


def test_tasks_that_all_fit_finish_early(start):
    simulator = start("paper", 50)
    state = simulator.state
    outcome = simulator.step(allocate(simulator.scenario, state, plain_proposal(state)))
    assert outcome.success.all()
    assert (outcome.latency_s / state.deadline_s).mean() < 0.75


def test_nothing_goes_to_a_uav_or_a_device_with_an_empty_battery(start):
    simulator = start("paper")
    simulator.state.uav_battery_j[0, 1] = simulator.state.device_battery_j[0, 4] = 0
    outcome = simulator.step(allocate(simulator.scenario, simulator.state, plain_proposal(simulator.state)))
    assert set(outcome.action.association[0]) == {-1, 0, 2}
    assert np.flatnonzero(~outcome.success[0]).tolist() == [4]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("field", range(8))
@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf])
def test_one_uav_s_broken_proposal_does_not_harm_the_others(start, field, poison):
    simulator = start("paper", uavs__max_devices=20)
    proposal = plain_proposal(simulator.state)
    proposal[field][0] = poison
    assert simulator.step(allocate(simulator.scenario, simulator.state, proposal)).success.all()


@pytest.mark.parametrize("model", ["paper", "disaster"])
def test_a_uav_s_proposal_does_not_depend_on_what_only_its_peers_know(start, model):
    simulator = start(model)
    scenario, state = simulator.scenario, simulator.state
    policy = load_policy(model, scenario, episode_seeds(0, 1))
    peers = np.arange(scenario.uavs.count) != 1
    changed = state._replace(
        gain=state.gain * np.float32(1 + 6 * peers[:, None]),
        backhaul_gain=state.backhaul_gain * np.float32(1 + 6 * peers),
        uav_battery_j=state.uav_battery_j / (1 + peers),
        uav_velocity_mps=state.uav_velocity_mps + peers[:, None],
    )
    before, after = (policy.propose(observe(scenario, seen)) for seen in (state, changed))
    alone = policy.propose(observe(scenario, changed, uav=1))
    for one, other, own in zip(before, after, alone, strict=True):
        np.testing.assert_array_equal(one[1], other[1])
        np.testing.assert_allclose(one[1], own[0], rtol=1e-4, atol=1e-4)
    assert not np.allclose(before.bid[0], after.bid[0])
