"""What the networks compute on torch, against the compiled code that flies."""

import math

import numpy as np
import pytest
import torch

from muav_mec.learning.decision import decide
from muav_mec.learning.networks.actor import make_actor
from muav_mec.learning.networks.featuriser import Featuriser
from muav_mec.learning.networks.load_slopes import load_slopes
from muav_mec.learning.networks.model_critic import weights_view
from muav_mec.learning.settings import Settings
from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.catalog import load_policy
from muav_mec.policy.features import BY_FORMAT, FEATURE_SETS, FEATURES, featurise, recipe
from muav_mec.policy.mappings import allocate
from muav_mec.policy.observation import needed_format, observe
from muav_mec.study.rollout import Rollout

STEP = 0.01


def slot_of(name, slots=0, episodes=1, **values):
    """The scenario, the state after so many slots of `heuristic`, and its proposal there."""
    scenario = load_scenario(name).updated({key.replace("__", "."): value for key, value in values.items()})
    seeds = episode_seeds(1, episodes)
    policy = load_policy("heuristic", scenario, seeds)
    rollout = Rollout(scenario, seeds, leases=policy.uses_leases)
    for _ in range(slots):
        proposal = policy.decide(rollout.state)
        rollout.step(policy.grant(rollout.state, proposal), proposal.bid)
    return scenario, rollout.state, policy.decide(rollout.state)


def on_torch(name, observation):
    features = FEATURE_SETS[name]
    return [part.numpy() for part in Featuriser(recipe(features))(*map(torch.from_numpy, observation))]


@pytest.mark.parametrize("name", ["endurance", "disaster_field", "bursty", "convoy"])
def test_the_features_on_torch_are_those_of_the_environments(name):
    scenario, state, _ = slot_of(name, 12, 2, tasks__arrival_probability=0.7)
    observation = observe(scenario, state, format=needed_format(scenario))
    for got, expected in zip(
        on_torch(BY_FORMAT[observation.format], observation), featurise(observation), strict=True
    ):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-4)


def test_the_extended_features_keep_the_basic_ones_and_add_means_over_the_devices():
    scenario, state, _ = slot_of("disaster", 3)
    observation, extended = observe(scenario, state), FEATURE_SETS["extended"].features
    values = dict(zip(extended, np.moveaxis(on_torch("extended", observation)[0], -1, 0), strict=True))
    basic = np.stack([values[name] for name in FEATURES], -1)
    np.testing.assert_allclose(basic, featurise(observation).values, atol=1e-4)

    radio, devices = scenario.radio, scenario.devices
    snr = state.gain[0] * devices.power_w[1] * devices.count / (radio.noise_w_per_hz * radio.uplink_hz)
    feature = extended["mean_snr"]
    expected = (np.log(snr).mean(-1, keepdims=True) - feature.centre) * feature.scale
    np.testing.assert_allclose(values["mean_snr"], expected.repeat(devices.count, -1), atol=1e-4)


@pytest.mark.parametrize("name", ["congested", "disaster", "congested_field"])
def test_the_slopes_are_measured_at_the_tasks_that_the_allocation_admits(name):
    scenario, state, proposal = slot_of(name, 5, 4)
    association = allocate(scenario, state, proposal).association
    expected = association[:, None] == np.arange(scenario.uavs.count)[:, None]
    assert 0 < expected.sum() < state.bits.size
    np.testing.assert_array_equal(load_slopes(scenario, state, proposal).served, expected)


@pytest.mark.parametrize("name", ["congested", "congested_field", "bursty"])
def test_the_critics_see_the_same_values_with_gradients_and_without(name):
    scenario, state, _ = slot_of(name, 5, 4)
    settings = Settings().suited_to(scenario)
    decision = decide(make_actor(settings, scenario.devices.count), scenario, state)
    with torch.no_grad():
        without = weights_view(decision, settings)
    for got, expected in zip(without, weights_view(decision, settings), strict=True):
        torch.testing.assert_close(got, expected, rtol=0, atol=0)


def log_load(scenario, state, proposal):
    """The log of the least factor on the deadlines with which the allocation admits every task."""
    low, high = -2.0, 2.0
    for _ in range(24):
        middle = (low + high) / 2
        action = allocate(scenario, state._replace(deadline_s=state.deadline_s * math.exp(middle)), proposal)
        low, high = (low, middle) if (action.association >= 0)[state.bits > 0].all() else (middle, high)
    return high


@pytest.mark.parametrize("sharing", ["per_task", "shared"])
@pytest.mark.parametrize(
    ("slope", "field"),
    [
        ("signal", "gain"),
        ("backhaul_signal", "backhaul_gain"),
        ("uplink_weight", "uplink_weight"),
        ("cpu_weight", "cpu_weight"),
        ("backhaul_weight", "backhaul_weight"),
    ],
)
def test_a_slope_tells_how_far_the_deadlines_must_stretch_for_the_allocation(sharing, slope, field):
    scenario, state, proposal = slot_of("congested", uavs__max_devices=20, radio__backhaul_sharing=sharing)
    generator = np.random.default_rng(0)
    for weights in (proposal.uplink_weight, proposal.cpu_weight, proposal.backhaul_weight):
        weights[:] = generator.normal(0, 0.5, weights.shape)
    just_fitting = math.exp(log_load(scenario, state, proposal) + 1e-5)
    state = state._replace(deadline_s=state.deadline_s * just_fitting)
    slopes = getattr(load_slopes(scenario, state, proposal), slope)[0]

    def moved(at, step):
        changed = getattr(state if "gain" in field else proposal, field).copy()
        if "gain" in field:
            changed[0][at] *= math.exp(step)
            return log_load(scenario, state._replace(**{field: changed}), proposal)
        changed[at] += step
        return log_load(scenario, state, proposal._replace(**{field: changed}))

    measured = [(moved(at, STEP) - moved(at, -STEP)) / (2 * STEP) for at in np.ndindex(slopes.shape)]
    assert np.abs(measured).max() > 1e-4
    np.testing.assert_allclose(slopes.ravel(), measured, atol=0.05 * np.abs(measured).max())
