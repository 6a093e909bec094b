import numpy as np
import pytest
from scipy import stats

from muav_mec.model import luck
from muav_mec.model.channel import mean_gain
from muav_mec.model.parameters import parameters
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.catalog import load_policy


def luck_seen(simulator, policy, slots=40):
    """What episode 0 drew, as a policy that flies its own way saw it."""
    scenario = simulator.scenario
    player = load_policy(policy, scenario, luck.episode_seeds(0, len(simulator.state.bits)))
    seen = [simulator.state.device_position_m[0], simulator.state.uav_position_m[0]]
    for _ in range(slots):
        state = simulator.state
        uav_m, device_m = state.uav_position_m[0].T[..., None], state.device_position_m[0].T
        fading = state.gain[0] / mean_gain(parameters(scenario), uav_m, *device_m)
        seen += [state.bits[0], state.cycles_per_bit[0], state.deadline_s[0], fading]
        simulator.step(player.act(state))
    return np.concatenate([part.ravel() for part in seen])


@pytest.mark.parametrize("name", ["disaster", "disaster_field"])
def test_a_seed_fixes_the_luck_whatever_the_policy_the_batch_or_the_block(name, start, monkeypatch):
    odd = {"devices__count": 7, "uavs__count": 2}
    alone = luck_seen(start(name, 1, seed=5, **odd), "random")
    monkeypatch.setattr(luck, "_BLOCK_SLOTS", 3)
    np.testing.assert_allclose(luck_seen(start(name, 9, seed=5, **odd), "nearest"), alone, rtol=1e-6)
    assert not np.allclose(luck_seen(start(name, 1, seed=6, **odd), "random"), alone)


def test_no_two_seeds_or_purposes_share_an_episode():
    seeds = [s for seed in (0, 1) for purpose in luck.Purpose for s in luck.episode_seeds(seed, 8, purpose)]
    assert len(np.unique(luck.SlotSampler(load_scenario("paper"), seeds).sample().bits, axis=0)) == len(seeds)


def test_fading_is_rician_and_tasks_are_uniform_and_independent():
    draw = luck.SlotSampler(load_scenario("paper"), luck.episode_seeds(0, 1000)).sample()
    # With a factor of 10, 2 * 11 * |h|^2 is non-central chi-squared: 2 degrees, non-centrality 20.
    for fading in (draw.fading[..., :-1], draw.fading[..., -1]):
        assert stats.kstest(22 * fading.ravel(), stats.ncx2(2, 20).cdf).pvalue > 0.01
    for values, low, high in zip(draw[:3], (20e3, 80, 0.02), (100e3, 260, 0.04), strict=True):
        assert stats.kstest(values.ravel(), stats.uniform(low, high - low).cdf).pvalue > 0.01
    correlation = np.corrcoef([part.ravel() for part in (*draw[:3], draw.fading[:, 0, :-1])])
    assert abs(correlation - np.eye(4)).max() < 0.03


def test_clusters_have_their_spread_and_stay_in_the_square(start):
    state = start("disaster", 200, devices__layout={"kind": "clusters", "clusters": 1, "spread_m": 30}).state
    assert state.device_position_m.min() >= 0
    assert state.device_position_m.max() <= 1000
    assert abs(state.device_position_m.std(1, ddof=1).mean() - 30) < 1
    assert abs(state.device_position_m.mean(1) - 500).max() < 420
