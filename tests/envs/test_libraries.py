"""The environments under the real Stable-Baselines3 and SuperSuit, as their manuals use them."""

import numpy as np
import pytest

from muav_mec.policy.features import featurise, to_vector
from muav_mec.policy.function_policy import FunctionPolicy
from muav_mec.policy.mappings import to_proposal
from muav_mec.study.evaluation import evaluate

gymnasium = pytest.importorskip("gymnasium", reason="needs the envs extra")
sb3 = pytest.importorskip("stable_baselines3")
supersuit = pytest.importorskip("supersuit")
FleetParallelEnv = pytest.importorskip("muav_mec.envs.parallel").FleetParallelEnv

NAME, SLOTS = "muav_mec/Fleet-v0", 8
SHORT = {"overrides": {"slots": SLOTS}}
each_scenario = pytest.mark.parametrize("scenario", ["paper", "bursty", "convoy"])


def trained(envs):
    """One round of PPO, over two episodes of each copy."""
    model = sb3.PPO("MlpPolicy", envs, n_steps=2 * SLOTS, batch_size=2 * SLOTS, n_epochs=1, device="cpu")
    before = model.policy.parameters_to_vector()
    after = model.learn(1).policy.parameters_to_vector()
    assert np.isfinite(after).all() and (after != before).any()
    assert [episode["l"] for episode in model.ep_info_buffer] == [SLOTS] * 2 * envs.num_envs
    return model


def batch_of(env, copies):
    agents = supersuit.pettingzoo_env_to_vec_env_v1(env)
    return supersuit.concat_vec_envs_v1(agents, copies, base_class="stable_baselines3")


@pytest.mark.filterwarnings("error")
@each_scenario
def test_stable_baselines_own_check_passes(scenario):
    from stable_baselines3.common.env_checker import check_env

    check_env(
        gymnasium.make(NAME, scenario=scenario, render_mode="rgb_array", **SHORT), skip_render_check=False
    )


@each_scenario
def test_ppo_trains_on_the_whole_fleet(scenario):
    from stable_baselines3.common.env_util import make_vec_env

    envs = make_vec_env(NAME, 2, seed=0, env_kwargs=SHORT | {"scenario": scenario})
    trained(envs)
    assert envs.render().shape == (2 * 480, 480, 3)


@pytest.mark.parametrize(("scenario", "format"), [("paper", 1), ("bursty", 2), ("convoy", 2)])
def test_ppo_trains_one_agent_for_all_uavs_through_supersuit_and_it_flies_as_a_policy(scenario, format):
    env = FleetParallelEnv(scenario, **SHORT)
    model = trained(sb3.common.vec_env.VecMonitor(batch_of(env, 2)))

    def policy(observation):
        return to_proposal(
            model.predict(to_vector(featurise(observation)), deterministic=True)[0], observation
        )

    policy.format = format
    scores = evaluate(
        env.episodes.scenario, lambda scenario, _: FunctionPolicy(scenario, policy), 1
    ).summary()
    assert scores["violations"] == 0


def test_supersuit_s_copies_of_a_seeded_environment_play_different_episodes():
    env = FleetParallelEnv()
    env.reset(seed=0)  # As in PettingZoo's tutorials.
    first, second = np.split(batch_of(env, 2).reset(), 2)
    assert not np.allclose(first, second)


def test_supersuit_s_wrappers_pass_pettingzoo_s_check():
    from pettingzoo.test import parallel_api_test

    env = supersuit.frame_stack_v1(supersuit.agent_indicator_v0(FleetParallelEnv("bursty", **SHORT)), 2)
    parallel_api_test(env, num_cycles=2 * SLOTS)
    assert env.reset(seed=0)[0]["uav_0"] in env.observation_space("uav_0")
