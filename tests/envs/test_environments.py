import multiprocessing
import pickle

import numpy as np
import pytest

from muav_mec import compiled
from muav_mec.errors import InputError
from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.features import featurise, to_vector
from muav_mec.policy.function_policy import FunctionPolicy
from muav_mec.policy.mappings import allocate, to_proposal
from muav_mec.policy.observation import observe
from muav_mec.study.evaluation import evaluate
from muav_mec.study.metrics import MetricsAccumulator

gymnasium = pytest.importorskip("gymnasium", reason="needs the envs extra")
FleetEnv = pytest.importorskip("muav_mec.envs.single").FleetEnv
FleetParallelEnv = pytest.importorskip("muav_mec.envs.parallel").FleetParallelEnv

NAME = "muav_mec/Fleet-v0"
SHORT = {"overrides": {"slots": 4}}
FIELD = {"scenario": "congested_field", "overrides": {"slots": 25}}
BURSTY, CONVOY = ({"scenario": name, "overrides": {"slots": 12}} for name in ("bursty", "convoy"))
# Full UAVs, idle devices, inertia, the edge of the area, and batteries that run out.
HARD = {
    "slots": 12, "slot_s": 1, "uavs.max_devices": 6, "tasks.arrival_probability": 0.8, "uavs.battery_j": 1600,
    "uavs.acceleration_mps2": 5, "uavs.start_m": [[1, 1, 60]], "devices.battery_j": 0.006,
}  # fmt: skip


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options", [{}, FIELD, BURSTY, CONVOY, SHORT | {"mapping": "linear", "reward": "paper"}]
)
def test_gymnasium_s_own_check_passes(options):
    from gymnasium.utils.env_checker import check_env

    check_env(gymnasium.make(NAME, **options).unwrapped)


@pytest.mark.filterwarnings("error")
def test_pettingzoo_s_own_checks_pass():
    from pettingzoo.test import parallel_api_test, parallel_seed_test
    from pettingzoo.test.state_test import test_parallel_env

    parallel_api_test(FleetParallelEnv(), num_cycles=501)
    parallel_api_test(FleetParallelEnv(**FIELD), num_cycles=30)
    parallel_seed_test(FleetParallelEnv, num_cycles=10)
    test_parallel_env(FleetParallelEnv())


@pytest.mark.parametrize("options", [SHORT, FIELD, BURSTY])
def test_the_native_batch_acts_as_gymnasium_s_own_batch_of_single_environments(options):
    """Gymnasium has no check for vector environments, so its `SyncVectorEnv` is the reference."""
    native, synced = (
        gymnasium.make_vec(NAME, 1, vectorization_mode=mode, **options)
        for mode in ("vector_entry_point", "sync")
    )
    assert (native.observation_space, native.action_space) == (synced.observation_space, synced.action_space)
    assert native.metadata["autoreset_mode"] == synced.metadata["autoreset_mode"]
    np.testing.assert_equal(native.reset(seed=3), synced.reset(seed=3))
    native.action_space.seed(0)
    for _ in range(53):  # Through at least two ends and their resets.
        actions = native.action_space.sample()
        np.testing.assert_equal(native.step(actions), synced.step(actions))


def test_gymnasium_s_vector_wrappers_count_whole_episodes():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec(NAME, 3, **SHORT))
    envs.reset(seed=0)
    steps = [envs.step(np.ones(envs.action_space.shape)) for _ in range(9)]
    assert all(step[0] in envs.observation_space for step in steps)
    assert steps[-1][4]["episode"]["l"].tolist() == [4] * 3
    np.testing.assert_allclose(steps[-1][4]["episode"]["r"], sum(step[1] for step in steps[5:]), rtol=1e-6)


@pytest.mark.parametrize(("mapping", "devices"), [("weights", 20), ("linear", 70)])
def test_a_step_is_the_simulator_s_slot_with_every_limit_enforced(mapping, devices):
    overrides = HARD | {"devices.count": devices}
    envs = gymnasium.make_vec(
        NAME, 4, scenario="disaster", overrides=overrides, mapping=mapping, reward="paper"
    )
    scenario, generator = envs.episodes.scenario, np.random.default_rng(0)
    simulator, tally = Simulator(scenario, episode_seeds(7, 4)), MetricsAccumulator(scenario, 4)
    rows, _ = envs.reset(seed=7)
    while not simulator.done:
        seen = observe(scenario, simulator.state)
        np.testing.assert_allclose(rows, to_vector(featurise(seen)).reshape(4, -1), atol=1e-3)
        actions = generator.normal(0.2, 1, envs.action_space.shape).astype(np.float32)  # Some out of range.
        proposal = to_proposal(actions.reshape(len(seen.own), -1), seen, mapping)
        outcome = simulator.step(allocate(scenario, simulator.state, proposal, mapping))
        tally.add(outcome)
        rows, rewards, _, truncated, infos = envs.step(actions)
        np.testing.assert_allclose(rewards, outcome.reward, atol=1e-3)
        assert (truncated == simulator.done).all()
        for name in ("latency_s", "success", "device_energy_j", "uav_energy_j"):
            np.testing.assert_array_equal(infos[name], getattr(outcome, name))
    assert tally.summary()["violations"] == 0
    assert (simulator.state.uav_battery_j == 0).any() and (simulator.state.device_battery_j == 0).any()
    for name in ("success_rate", "jain", "worst_device"):
        np.testing.assert_allclose(infos[name], tally.per_episode[name], rtol=1e-5)


@pytest.mark.parametrize("options", [FIELD, BURSTY, CONVOY])
def test_the_energy_in_info_is_what_the_batteries_lose_and_a_success_is_within_its_deadline(options):
    env = FleetEnv(**options)
    env.reset(seed=0), env.action_space.seed(0)
    first, scenario = env.episodes.state, env.episodes.scenario
    infos = [env.step(env.action_space.sample())[4] for _ in range(scenario.slots)]
    for kind in ("device", "uav"):
        before_j, after_j = (getattr(state, f"{kind}_battery_j")[0] for state in (first, env.episodes.state))
        spent_j = sum(info[f"{kind}_energy_j"] for info in infos)
        np.testing.assert_allclose(spent_j, before_j - after_j, rtol=1e-5)
    latency_s = np.concatenate([info["latency_s"][info["success"]] for info in infos])
    assert scenario.decision_delay_s < latency_s.min() <= latency_s.max() <= scenario.tasks.deadline_s[1]


def test_energy_weights_take_the_energy_in_info_off_the_reward():
    def step(**weights):
        env = FleetEnv(reward=weights)
        env.reset(seed=0)
        return env.step(np.ones(env.action_space.shape)), env.episodes.scenario.slot_s

    (free, _), ((_, reward, _, _, info), slot_s) = step(), step(device_energy_per_j=50, uav_power_per_w=1e-3)
    cost = 50 * info["device_energy_j"].mean() + 1e-3 * info["uav_energy_j"].mean() / slot_s
    assert reward == pytest.approx(free[1] - cost, abs=1e-5)


def test_in_format_2_the_vector_ends_with_the_devices_velocities():
    env = FleetParallelEnv(**CONVOY)
    row = env.reset(seed=0)[0]["uav_1"]
    assert (row.shape, env.action_space("uav_1").shape) == ((20 * 40 + 2 * 41 + 2 * 40,), (6 * 40 + 5,))
    np.testing.assert_allclose(row[-80:] * 10, env.episodes.state.device_velocity_mps[0].T.ravel(), rtol=1e-5)
    assert row[-80:].any()


def test_a_device_s_sixth_action_leaves_it_its_task():
    def step(local):
        env = FleetParallelEnv("bursty", {"tasks.bits": [1e4, 2e4]})
        env.reset(seed=0)
        has_task = env.episodes.state.bits[0] > 0
        action = np.append(np.tile([-1, 0, 0, 0, 0, local], 40), np.zeros(5))  # No bids.
        return has_task, env.step(dict.fromkeys(env.agents, action))[4]["uav_0"]["success"]

    has_task, success = step(1)
    assert has_task.any() and (success == has_task).all()
    assert not step(-1)[1].any()


def test_the_objective_without_its_extras_is_the_share_of_tasks_on_time():
    env = gymnasium.make(NAME, reward={"fairness": 0, "latency": 0, "out_of_area": 0}, **SHORT)
    env.reset(seed=0)
    env.action_space.seed(0)
    steps = [env.step(env.action_space.sample()) for _ in range(4)]
    assert np.mean([step[1] for step in steps]) == pytest.approx(steps[-1][4]["success_rate"])


@pytest.mark.parametrize(
    ("options", "format"), [(SHORT | {"scenario": "congested"}, 1), (FIELD, 1), (BURSTY, 2), (CONVOY, 2)]
)
def test_an_agent_of_the_parallel_environment_scores_the_same_as_a_policy(options, format):
    env = FleetParallelEnv(**options)
    sizes = (*env.observation_space("uav_0").shape, *env.action_space("uav_0").shape)
    weights = np.random.default_rng(0).normal(0, 0.05, sizes).astype(np.float32)
    observations, _ = env.reset(seed=9)
    while env.agents:
        observations, *_, infos = env.step({name: rows @ weights for name, rows in observations.items()})

    def policy(observation):
        return to_proposal(to_vector(featurise(observation)) @ weights, observation)

    policy.format = format
    tally = evaluate(env.episodes.scenario, lambda scenario, _: FunctionPolicy(scenario, policy), 1, 9)
    for name in ("success_rate", "jain", "worst_device"):
        assert infos["uav_2"][name] == tally.summary()[name]


@pytest.mark.filterwarnings("ignore:os.fork")
@pytest.mark.parametrize("options", [{}, FIELD])
def test_a_copy_and_a_forked_process_carry_on_where_an_environment_was(options):
    env = gymnasium.make_vec(NAME, 64, **options)  # Enough to have started the threads.
    env.reset(seed=0)
    action = np.ones(env.action_space.shape, np.float32)
    env.step(action)
    context = multiprocessing.get_context("fork")
    rewards = context.Queue()
    child = context.Process(target=lambda: rewards.put(env.step(action)[1]), daemon=True)
    child.start()
    copy = pickle.loads(pickle.dumps(env))
    np.testing.assert_equal([rewards.get(timeout=60), copy.step(action)[1]], [env.step(action)[1]] * 2)
    child.join()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenario": "absent"}, "absent: no such scenario"),
        ({"overrides": {"uavs.cuont": 2}}, "did you mean 'count'"),
        ({"mapping": "flat"}, "give weights or linear"),
        pytest.param(
            {"render_mode": "ansi"},
            "give rgb_array",
            marks=pytest.mark.filterwarnings("ignore:.*render_mode"),
        ),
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


def test_under_leases_an_episode_of_a_batch_is_that_of_a_single_environment():
    envs, env = gymnasium.make_vec(NAME, 3, **FIELD), gymnasium.make(NAME, **FIELD)
    envs.reset(seed=4), envs.action_space.seed(0), env.reset(seed=4)
    env.reset()  # The second episode of the seed.
    for _ in range(25):
        actions = envs.action_space.sample()
        (rows, rewards, *_), (row, reward, *_) = envs.step(actions), env.step(actions[1])
        np.testing.assert_array_equal(rows[1], row)
        assert rewards[1] == pytest.approx(reward)
        np.testing.assert_array_equal(
            envs.episodes.state.lease_hz[1], env.unwrapped.episodes.state.lease_hz[0]
        )


def test_under_leases_an_agent_that_bids_for_nothing_loses_only_its_own_devices():
    def rates(first_agent):
        env = FleetParallelEnv(**FIELD)
        env.reset(seed=0)
        holder = env.episodes.state.lease_holder[0]
        env.step(dict.fromkeys(env.agents, np.ones(105)) | {"uav_0": np.full(105, first_agent)})
        return holder == 0, env.episodes.state.success_rate[0]

    (own, bidding), (_, idle) = rates(1), rates(-1)
    assert bidding[own].any() and not idle[own].any()
    assert (idle[~own] >= bidding[~own]).all()


def test_an_agent_sees_the_measured_gains_and_the_state_holds_the_true_ones():
    def start(error_db):
        env = gymnasium.make(NAME, overrides={"radio.estimate_error_db": error_db}).unwrapped
        return env.reset(seed=0)[0], env.episodes.state.gain

    (exact_rows, exact_gain), (rows, gain) = start(0), start(2)
    np.testing.assert_array_equal(gain, exact_gain)
    assert not np.allclose(rows, exact_rows, atol=0.01)


@pytest.mark.parametrize("mapping", ["weights", "linear"])
@pytest.mark.parametrize(
    "options", [SHORT, FIELD, BURSTY, CONVOY, {"scenario": "disaster_field", "overrides": HARD}]
)
def test_a_step_needs_no_array_converted_for_a_kernel(monkeypatch, options, mapping):
    env = FleetEnv(**options, mapping=mapping)
    env.reset(seed=0), env.action_space.seed(0)
    monkeypatch.setattr(compiled, "_converted", lambda kind, _: pytest.fail("an array had another type"))
    for _ in range(env.episodes.scenario.slots):
        strided = env.action_space.sample().astype(float).repeat(2)[::2]
        assert env.step(strided)[0] in env.observation_space


def test_unseeded_copies_play_different_episodes():
    stored = pickle.dumps(FleetParallelEnv())
    first, second = (pickle.loads(stored).reset()[0]["uav_0"] for _ in range(2))
    assert not np.allclose(first, second)


@pytest.mark.parametrize("kind", [FleetEnv, FleetParallelEnv])
def test_the_arguments_can_come_as_one_mapping(kind):
    assert kind({"scenario": "disaster", "overrides": {"slots": 7}}).episodes.scenario == load_scenario(
        "disaster", ["slots=7"]
    )


def test_a_frame_shows_a_uav_where_it_is_with_north_up():
    options = {"render_mode": "rgb_array", "overrides": {"uavs.count": 1, "uavs.start_m": [[250, 1000, 60]]}}
    single, parallel = gymnasium.make(NAME, **options), FleetParallelEnv(**options)
    batch = gymnasium.make_vec(NAME, 2, **options)
    for env in (single, parallel, batch):
        env.reset(seed=0)
    frame = single.render()
    assert (frame.shape, frame.dtype) == ((480, 480, 3), np.uint8)
    assert np.argwhere((frame == (0, 114, 178)).all(-1)).mean(0).tolist() == [16, 16 + 448 / 4]
    np.testing.assert_equal([parallel.render(), batch.render()[0]], [frame] * 2)


def test_the_world_and_its_picture_ask_for_a_reset_first():
    env = FleetParallelEnv(render_mode="rgb_array", **SHORT)
    for look in (env.render, lambda: env.episodes.state):
        with pytest.raises(gymnasium.error.ResetNeeded):
            look()
