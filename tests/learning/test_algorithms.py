import copy
import math

import numpy as np
import pytest
import torch

from muav_mec.errors import InputError
from muav_mec.learning.algorithms.musac import MuSac, MuSacWithoutModel
from muav_mec.learning.algorithms.ppo import Ppo
from muav_mec.learning.algorithms.td3 import Td3
from muav_mec.learning.decision import decide
from muav_mec.learning.export import export_policy
from muav_mec.learning.job import make_job
from muav_mec.learning.networks import model_critic
from muav_mec.learning.networks.latency_gradient import latency_gradient
from muav_mec.learning.settings import settings_from
from muav_mec.learning.storage.checkpoint import snapshot
from muav_mec.learning.storage.replay import play_round
from muav_mec.learning.torch_policy import TorchPolicy
from muav_mec.learning.trainer import Trainer, fresh_checkpoint
from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.mappings import spherical
from muav_mec.study.evaluation import evaluate

CPU = torch.device("cpu")
SHORT = load_scenario("congested", ["slots=20"])
LEASED = load_scenario("congested_field", ["slots=20"])
CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA"))


@pytest.fixture(autouse=True)
def _one_thread():
    torch.set_num_threads(1)
    torch.manual_seed(0)


def small(algorithm, network="set", **values):
    given = {"algorithm": algorithm, "network": network, "episodes": 16, "episode_steps": 10, "batch": 32}
    return settings_from(given | {"round_steps": 15} | values, "test")


def start_run(settings, steps, scenario=SHORT):
    job = make_job(steps=steps).model_copy(update={"scenario": scenario, "settings": settings})
    return fresh_checkpoint(job)


def played_by(learner, slots=3, scenario=SHORT):
    scenario = scenario.updated({"slots": slots})
    seeds = episode_seeds(0, 2)
    return play_round(learner.actor, learner.record, scenario, learner.settings, seeds, lambda: None)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize(
    ("algorithm", "network", "metric", "gain"),
    [
        ("td3", "set", "success_rate", 0.05),
        ("ppo", "set", "success_rate", 0.05),
        ("mu-sac-no-priors", "set", "success_rate", 0.2),
        ("ppo", "flat", "reward", 1),
    ],
)
def test_a_learner_improves_on_its_untrained_network(algorithm, network, metric, gain, device):
    quicker = {"actor_learning_rate": 1e-3, "first_bid": 0.25} if network == "flat" else {}
    checkpoint = start_run(small(algorithm, network, **quicker), 120)
    trainer = Trainer(checkpoint, torch.device(device), lambda: None)
    before = trainer.validate()
    while checkpoint.steps < 120:
        trainer.run_round()
    after = trainer.validate()
    assert after[metric] > before[metric] + gain


@pytest.mark.parametrize(("algorithm", "gain"), [("mu-sac", 0.05), ("ppo", 0.03), ("mu-sac-no-priors", 0.02)])
def test_a_learner_improves_under_leases(algorithm, gain):
    checkpoint = start_run(small(algorithm), 120, LEASED)
    trainer = Trainer(checkpoint, CPU, lambda: None)
    before = trainer.validate()
    while checkpoint.steps < 120:
        trainer.run_round()
    assert trainer.validate()["success_rate"] > before["success_rate"] + gain


@pytest.mark.parametrize("network", ["set", "flat"])
@pytest.mark.parametrize(("algorithm", "kind"), [("mu-sac", MuSac), ("td3", Td3), ("ppo", Ppo)])
def test_under_leases_a_device_is_tried_on_its_holder_alone(algorithm, kind, network):
    learner = kind(small(algorithm, network), LEASED, CPU)
    batch = learner.review(played_by(learner, 6, LEASED))
    for step in range(2):
        assert all(value.isfinite() for value in learner.update(batch, step, 0).values())
    decision, holder = decide(learner.actor, batch.scenario, batch.following), batch.following.lease_holder
    connected = decision.association >= 0
    assert connected.any()
    assert (decision.association == holder)[connected].all()
    assert decision.chance[:, 1:].detach().numpy()[holder[:, None] != np.arange(3)[:, None]].max() < 1e-6


@pytest.mark.parametrize("kind", [MuSac, Td3])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_flat_actor_follows_its_critics_to_a_rewarded_action(kind, sign):
    """They gain too little in the simulator for a short test, so this rewards the backhaul claims."""
    learner = kind(small("td3", "flat", actor_learning_rate=1e-3), SHORT, CPU)
    played = played_by(learner, slots=200)
    played = learner.review(played._replace(reward=sign * played.view.inputs[:, -15::5].sum(1, keepdim=True)))
    for step in range(60):
        learner.update(played.sample(32), step, 0)
    claims = decide(learner.actor, played.scenario, played.following, None).squashed.per_uav[..., 0]
    assert sign * claims.mean() > 0.5


def test_critics_that_are_not_told_the_model_learn_the_rewards(monkeypatch):
    """This ablation's actor needs some 1,000 steps to gain, so only the full study shows that."""
    for name in ("load_gradient", "latency_gradient"):
        monkeypatch.delattr(model_critic, name)
    learner = MuSacWithoutModel(small("mu-sac-no-model", discount=0), SHORT, CPU)
    played = played_by(learner, slots=10)
    for step in range(80):
        learner.update(played.sample(16), step, 0)
    assert (learner.critics.values(played.view) - played.reward).square().mean() < played.reward.var() / 2


@pytest.mark.parametrize(("algorithm", "network"), [("mu-sac-no-priors", "set"), ("ppo", "flat")])
def test_a_policy_with_the_linear_mapping_exports_and_scores_as_on_torch(algorithm, network, tmp_path):
    checkpoint, path = start_run(small(algorithm, network), 0), tmp_path / "policy.onnx"
    export_policy(checkpoint, path)
    exported, eager = (
        evaluate(SHORT, policy, 4).summary()
        for policy in (path, lambda *_: TorchPolicy(SHORT, checkpoint.best_actor()))
    )
    assert exported["reward"] == pytest.approx(eager["reward"], abs=0.5)
    assert exported["violations"] == 0
    larger = SHORT.updated({"uavs.count": 4})
    if network == "flat":
        with pytest.raises(InputError, match=r"uavs\.count=3 alone"):
            evaluate(larger, path, 1)
    else:
        assert evaluate(larger, path, 1).summary()["violations"] == 0


@pytest.mark.parametrize("values", [{}, {"control.link_delay_s": 0.004, "radio.backhaul_sharing": "shared"}])
def test_the_lateness_told_to_the_critic_is_the_simulators(start, values):
    learner, simulator = MuSac(small("mu-sac-no-priors"), SHORT, CPU), start("congested", 4, **values)
    state = simulator.state
    decision = decide(learner.actor, simulator.scenario, state)
    outcome = simulator.step(learner.record(learner.actor, decision)[0])
    served = decision.association >= 0
    expected = 1.5 * np.tanh(np.log(outcome.latency_s / state.deadline_s)[served] / 1.5)
    assert served.sum() > 40
    assert latency_gradient(decision, 1.0)[0].detach().numpy()[served] == pytest.approx(expected, abs=1e-3)


def test_td3_moves_its_actor_on_every_second_step_alone():
    learner = Td3(small("td3", policy_delay=2), SHORT, CPU)
    batch, moved = played_by(learner), []
    for step in range(4):
        before = snapshot(learner.actor)
        learner.update(batch, step, 0)
        moved.append(any((before[name] != now).any() for name, now in snapshot(learner.actor).items()))
    assert moved == [False, True, False, True]


def test_an_actor_can_learn_at_a_rate_of_its_own():
    learner = MuSac(small("mu-sac", learning_rate=1e-2, actor_learning_rate=1e-4), SHORT, CPU)
    batch, before = played_by(learner), copy.deepcopy(learner.state_dict())
    learner.update(batch, 0, 0)
    moves = {name: (now - before[name]).abs().max() for name, now in learner.named_parameters()}
    # Adam's first step is as long as its rate.
    for part, rate in (("actor.", 1e-4), ("critics.", 1e-2)):
        assert max(move.item() for name, move in moves.items() if name.startswith(part)) == pytest.approx(
            rate, rel=0.01
        )


def test_flat_critics_and_their_targets_start_at_the_first_rounds_mean_reward():
    learner = Td3(small("td3", "flat"), SHORT, CPU)
    played = played_by(learner)
    for reward in (7.0, -3.0):
        learner.review(played._replace(reward=torch.full_like(played.reward, reward)))
    for critics in (learner.critics, learner.targets):
        assert critics.values(played.view).detach().numpy() == pytest.approx(7, abs=0.1)


def test_a_bids_slope_counts_the_power_that_a_flat_critic_sees_with_it(start):
    learner, simulator = Td3(small("td3", "flat"), SHORT, CPU), start("congested", 2)
    decision = decide(learner.actor, simulator.scenario, simulator.state)
    last_devices_power = learner.critics.view(decision).inputs[:, -3 * 5 - 1]  # Three UAVs' outputs follow.
    (slope,) = torch.autograd.grad(last_devices_power.sum(), decision.proposal.bid)
    assert (slope[..., -1].sum(1) > 0).all()


def test_a_recipes_ranges_are_kept_for_a_set_network_alone():
    assert make_job("congested", algorithm="td3").settings.vary
    assert not make_job("congested", algorithm="td3", network="flat").settings.vary


def test_ppo_sums_discounted_errors_into_its_targets():
    learner = Ppo(small("ppo", discount=0.5, gae_lambda=0.5), SHORT, CPU)
    for parameter in learner.critics.parameters():
        parameter.data.zero_()
    played = played_by(learner)._replace(reward=torch.tensor([2.0, 0, 4, 0, 8, 16])[:, None])
    # With values of zero an error is half the reward, and each slot passes back a quarter of its sum.
    assert learner.review(played).reward[:, 1].tolist() == [1.75, 0.5, 3, 2, 4, 8]


@pytest.mark.parametrize("scenario", [SHORT, LEASED], ids=["exchange", "leases"])
@pytest.mark.parametrize("network", ["set", "flat"])
def test_ppo_clips_nothing_until_the_actor_has_moved(network, scenario):
    learner = Ppo(small("ppo", network, clip=1e-3), scenario, CPU)
    batch = learner.review(played_by(learner, scenario=scenario))
    assert learner.update(batch, 0, 0)["actor/clipped"] == 0
    assert learner.update(batch, 1, 0)["actor/clipped"] > 0.5


def test_spherical_movement_reads_radius_azimuth_and_elevation():
    numbers = np.array([[1, 0.5, 0], [0, 0, 1 / 3], [-1, 0.3, 0.3]])
    expected = [[0, 1, 0], [math.sqrt(3) / 4, 0, 0.25], [0, 0, 0]]
    np.testing.assert_allclose(np.transpose(spherical(*numbers.T)), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"algorithm": "sac"}, "there is no 'sac'; give mu-sac, td3"),
        ({"algorithm": "mu-sac-no-model", "network": "flat"}, "no priors or model input to take out"),
        ({"network": "flat", "vary": {"uavs.count": [2, 3]}}, "for one size"),
        ({"algorithm": "ppo", "replay_rounds": 4}, "last round alone"),
        ({"mix": {"canyon": 0.5}}, "there is no 'canyon'; give random or a built-in scenario"),
        ({"mix": {"random": 0.8, "paper": 0.3}}, "add up to more than 1"),
        ({"network": "flat", "mix": {"random": 1}}, "for one size"),
        ({"options": {"drift": 1}}, "only an algorithm of your own"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        settings_from(given, "test")
