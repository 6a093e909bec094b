import multiprocessing
import pickle

import numpy as np
import pytest

from muav_mec.errors import InputError
from muav_mec.model.luck import episode_seeds
from muav_mec.study.metrics import MetricsAccumulator
from muav_mec.model.simulator import Simulator
from muav_mec.policy.features import featurise, to_vector
from muav_mec.policy.function_policy import FunctionPolicy
from muav_mec.policy.mappings import find_mapping, to_proposal
from muav_mec.policy.observation import observe
from muav_mec.study.evaluation import evaluate

gymnasium = pytest.importorskip("gymnasium", reason="needs the envs extra")
FleetParallelEnv = pytest.importorskip("muav_mec.envs.parallel").FleetParallelEnv

NAME = "muav_mec/Fleet-v0"
SHORT = {"overrides": {"slots": 4}, "jit": False}
# Full UAVs, idle devices, inertia, the edge of the area, and batteries that run out.
HARD = {
    "slots": 12, "slot_s": 1, "uavs.max_devices": 6, "tasks.arrival_probability": 0.8, "uavs.battery_j": 1600,
    "uavs.acceleration_mps2": 5, "uavs.start_m": [[1, 1, 60]], "devices.battery_j": 0.006,
}  # fmt: skip


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, SHORT | {"mapping": "linear", "reward": "paper"}])
def test_gymnasium_s_own_check_passes(options):
    from gymnasium.utils.env_checker import check_env

    check_env(gymnasium.make(NAME, **options).unwrapped)


@pytest.mark.filterwarnings("error")
def test_pettingzoo_s_own_checks_pass():
    from pettingzoo.test import parallel_api_test, parallel_seed_test
    from pettingzoo.test.state_test import test_parallel_env

    parallel_api_test(FleetParallelEnv(), num_cycles=501)
    parallel_seed_test(FleetParallelEnv, num_cycles=10)
    test_parallel_env(FleetParallelEnv())


def test_the_native_batch_acts_as_gymnasium_s_own_batch_of_single_environments():
    """Gymnasium has no check for vector environments, so its `SyncVectorEnv` is the reference."""
    native, synced = (
        gymnasium.make_vec(NAME, 1, vectorization_mode=mode, **SHORT)
        for mode in ("vector_entry_point", "sync")
    )
    assert (native.observation_space, native.action_space) == (synced.observation_space, synced.action_space)
    assert native.metadata["autoreset_mode"] == synced.metadata["autoreset_mode"]
    np.testing.assert_equal(native.reset(seed=3), synced.reset(seed=3))
    native.action_space.seed(0)
    for _ in range(11):  # Through two ends and their resets.
        actions = native.action_space.sample()
        np.testing.assert_equal(native.step(actions), synced.step(actions))


def test_gymnasium_s_vector_wrappers_count_whole_episodes():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec(NAME, 3, **SHORT))
    envs.reset(seed=0)
    steps = [envs.step(np.ones(envs.action_space.shape)) for _ in range(9)]
    assert all(step[0] in envs.observation_space for step in steps)
    assert steps[-1][4]["episode"]["l"].tolist() == [4] * 3
    np.testing.assert_allclose(steps[-1][4]["episode"]["r"], sum(step[1] for step in steps[5:]), rtol=1e-6)


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize(("mapping", "devices"), [("weights", 20), ("linear", 70)])
def test_a_step_is_the_simulator_s_slot_with_every_limit_enforced(mapping, devices, jit):
    overrides = HARD | {"devices.count": devices}
    envs = gymnasium.make_vec(
        NAME, 4, scenario="disaster", overrides=overrides, mapping=mapping, reward="paper", jit=jit
    )
    scenario, generator = envs.episodes.scenario, np.random.default_rng(0)
    simulator, tally = Simulator(scenario, episode_seeds(7, 4)), MetricsAccumulator(scenario, 4)
    rows, _ = envs.reset(seed=7)
    while not simulator.done:
        seen = observe(scenario, simulator.state)
        np.testing.assert_allclose(rows, to_vector(featurise(seen)).reshape(4, -1), atol=1e-3)
        actions = generator.normal(0.2, 1, envs.action_space.shape).astype(np.float32)  # Some out of range.
        proposal = to_proposal(actions.reshape(len(seen.own), -1), seen, mapping)
        outcome = simulator.step(find_mapping(mapping).allocate(scenario, simulator.state, proposal))
        tally.add(outcome)
        rows, rewards, _, truncated, infos = envs.step(actions)
        np.testing.assert_allclose(rewards, outcome.reward, atol=1e-3)
        assert (truncated == simulator.done).all()
    assert tally.summary()["violations"] == 0
    assert (simulator.state.uav_battery_j == 0).any() and (simulator.state.device_battery_j == 0).any()
    for name in ("success_rate", "jain", "worst_device"):
        np.testing.assert_allclose(infos[name], tally.per_episode[name], rtol=1e-5)


def test_the_objective_without_its_extras_is_the_share_of_tasks_on_time():
    env = gymnasium.make(NAME, reward={"fairness": 0, "latency": 0, "out_of_area": 0}, **SHORT)
    env.reset(seed=0)
    env.action_space.seed(0)
    steps = [env.step(env.action_space.sample()) for _ in range(4)]
    assert np.mean([step[1] for step in steps]) == pytest.approx(steps[-1][4]["success_rate"])


def test_an_agent_of_the_parallel_environment_scores_the_same_as_a_policy():
    env = FleetParallelEnv("congested", **SHORT)
    sizes = (*env.observation_space("uav_0").shape, *env.action_space("uav_0").shape)
    weights = np.random.default_rng(0).normal(0, 0.05, sizes).astype(np.float32)
    observations, _ = env.reset(seed=9)
    while env.agents:
        observations, *_, infos = env.step({name: rows @ weights for name, rows in observations.items()})

    def policy(observation):
        return to_proposal(to_vector(featurise(observation)) @ weights, observation)

    tally = evaluate(env.episodes.scenario, lambda scenario, _: FunctionPolicy(scenario, policy), 1, 9)
    assert infos["uav_2"].items() <= tally.summary().items()


@pytest.mark.filterwarnings("ignore:os.fork")
def test_a_copy_and_a_forked_process_carry_on_where_a_compiled_environment_was():
    env = gymnasium.make(NAME).unwrapped
    env.reset(seed=0)
    action = np.ones(env.action_space.shape, np.float32)
    env.step(action)
    context = multiprocessing.get_context("fork")
    rewards = context.Queue()
    child = context.Process(target=lambda: rewards.put(env.step(action)[1]), daemon=True)
    child.start()
    copy = pickle.loads(pickle.dumps(env))
    assert [rewards.get(timeout=60), copy.step(action)[1]] == pytest.approx(
        [env.step(action)[1]] * 2, rel=1e-4
    )
    child.join()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenario": "absent"}, "absent: no such scenario"),
        ({"overrides": {"uavs.cuont": 2}}, "did you mean 'count'"),
        ({"mapping": "flat"}, "give weights or linear"),
        ({"reward": "best"}, "reward: there is no 'best'"),
        ({"reward": {"fairness": -1}}, "reward: fairness"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make(NAME, **options)


def test_a_bad_action_is_refused_and_costs_no_slot():
    env, untouched = FleetParallelEnv(**SHORT), FleetParallelEnv(**SHORT)
    good = dict.fromkeys(env.possible_agents, np.ones(105))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(good)
    env.reset(seed=0), untouched.reset(seed=0)
    for actions, message in [
        ({"uav_0": good["uav_0"]}, "lack uav_1, uav_2"),
        (good | {"uav_1": np.ones(3)}, "must be"),
        (dict.fromkeys(good, np.ones(3)), "must be"),
        (good | {"uav_1": np.full(105, np.nan)}, "holds NaN"),
    ]:
        with pytest.raises(InputError, match=message):
            env.step(actions)
    np.testing.assert_equal(env.step(good), untouched.step(good))
