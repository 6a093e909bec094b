"""Energy in the objective, a user's reward and network, and what stored files give away."""

import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

from muav_mec.errors import InputError
from muav_mec.learning import export
from muav_mec.learning.job import make_job
from muav_mec.learning.provenance import public_scenario
from muav_mec.learning.runner import train
from muav_mec.learning.settings import settings_from
from muav_mec.learning.storage.checkpoint import load_checkpoint
from muav_mec.learning.torch_policy import TorchPolicy
from muav_mec.learning.trainer import Trainer, fresh_checkpoint
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.catalog import load_policy
from muav_mec.policy.distribution_shift import distribution_shift
from muav_mec.policy.objective import Objective
from muav_mec.resources import MODELS_DIR

EXAMPLES = Path(__file__).parents[2] / "examples"
REWARD, NETWORK = f"{EXAMPLES}/own_reward.py:throughput", f"{EXAMPLES}/own_network.py:Attention"
SHORT = load_scenario("congested", ["slots=20"])
SMALL = {"episodes": 16, "episode_steps": 10, "batch": 16, "round_steps": 20, "learning_rate": 0.008}


def trained(steps, **given):
    torch.set_num_threads(1)
    settings = settings_from(SMALL | given, "test")
    checkpoint = fresh_checkpoint(
        make_job(steps=steps).model_copy(update={"scenario": SHORT, "settings": settings})
    )
    trainer = Trainer(checkpoint, torch.device("cpu"), lambda: None)
    trainer.validate()
    while checkpoint.steps < steps:
        trainer.run_round()
    trainer.validate()
    return checkpoint


def flown(traced, checkpoint):
    return traced(SHORT, lambda *_: TorchPolicy(SHORT, checkpoint.best_actor()), 8)


@pytest.fixture
def slot(start):
    simulator = start("congested", 2)
    state = simulator.state
    return simulator.scenario, state, simulator.step(load_policy("prior", simulator.scenario, []).act(state))


def test_energy_costs_what_its_weights_say(slot):
    scenario, state, outcome = slot
    outcome = outcome._replace(
        device_energy_j=np.full((2, 20), 0.002, np.float32),
        uav_energy_j=np.float32([[100, 150, 200]] * 2) * scenario.slot_s,
    )
    free, priced = (
        Objective(**weights).rewards(scenario, state, outcome)
        for weights in ({}, {"device_energy_per_j": 50, "uav_power_per_w": 0.004})
    )
    assert free - priced == pytest.approx(0.1 + 0.6, abs=1e-5)


def test_a_price_on_the_devices_energy_teaches_mu_sac_to_send_with_less(traced):
    trace = flown(traced, trained(100, objective={"device_energy_per_j": 300}))
    assert trace["device_power_w"][trace["success"]].mean() < 0.025  # It starts at 0.09.
    assert trace["success"].mean() > 0.7


def test_a_price_on_the_uavs_power_teaches_mu_sac_to_fly_at_a_cheaper_speed(traced):
    trace = flown(traced, trained(100, objective={"uav_power_per_w": 0.01}))
    assert trace["uav_energy_j"].mean() / SHORT.slot_s < 145  # Hover takes 168 W, and the best speed 126.


def test_mu_sac_serves_the_tasks_that_a_users_reward_values(traced, tmp_path):
    """It only punishes missing a large task, which is the first that the built-in reward would leave out."""
    (tmp_path / "misses.py").write_text(
        "def cost(scenario, state, outcome, usual, above_bits):\n"
        "    return -2.0 * ~outcome.success * (state.bits > above_bits)"
    )
    middle_bits = sum(SHORT.tasks.bits) / 2
    objective = {"function": f"{tmp_path}/misses.py:cost", "options": {"above_bits": middle_bits}}
    trace = flown(traced, trained(120, objective=objective))
    valued = trace["bits"] > middle_bits
    assert trace["success"][valued].mean() > trace["success"][~valued].mean() + 0.1


def test_the_example_reward_counts_bits_in_an_environment_and_in_its_pickled_copy(start):
    pytest.importorskip("pettingzoo", reason="needs the envs extra")
    from muav_mec.envs.single import FleetEnv

    env = FleetEnv("paper", reward={"function": REWARD, "latency": 0, "options": {"exponent": 2}})
    action = np.full(env.action_space.shape, 0.5, np.float32)  # Every task fits.
    expected = np.mean((start("paper", seed=4).state.bits / 60e3) ** 2)
    for _ in range(2):
        env.reset(seed=4)
        assert env.step(action)[1] == pytest.approx(expected, abs=1e-4)
        env = pickle.loads(pickle.dumps(env))


@pytest.mark.parametrize(
    ("body", "message"),
    [("usual[0]", r"shape \(2, 20\)"), ("usual * float('nan')", "finite"), ("1 / 0", "line 1: ZeroDivision")],
)
def test_a_faulty_reward_is_named(slot, tmp_path, body, message):
    (tmp_path / "bad.py").write_text(f"def reward(scenario, state, outcome, usual): return {body}")
    with pytest.raises(InputError, match=f"bad.py:reward: .*{message}"):
        Objective(function=f"{tmp_path}/bad.py:reward").rewards(*slot)


def test_the_example_network_learns_and_exports_only_when_it_is_named(cli, tmp_path):
    checkpoint = trained(60, network=NETWORK)
    before, after = (entry["success_rate"] for entry in checkpoint.history)
    assert after > before + 0.05
    checkpoint.save(tmp_path / "checkpoint.pt")
    words = ("export", tmp_path, "--out", tmp_path / "policy.onnx")
    assert "holds no code; give --network with own_network.py:Attention" in cli(*words)[2]
    assert cli(*words, "--network", NETWORK)[0] == 0
    assert not any(str(EXAMPLES).encode() in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    "line", ["network: mine.py:Attention", "objective: {function: 'mine.py:throughput'}"]
)
def test_a_checkpoint_starts_none_of_the_code_that_it_names(cli, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("".join(path.read_text() for path in EXAMPLES.glob("own_[nr]*.py")))
    Path("settings.yaml").write_text(line)
    job = make_job(settings=Path("settings.yaml"))
    train(job, Path("run"), should_stop=lambda: True)
    Path("mine.py").write_text("open('ran', 'w')")
    assert "a checkpoint holds no code" in cli("train", "--resume", "--out", "run")[2]
    with pytest.raises(InputError, match="holds no code"):
        Trainer(load_checkpoint(Path("run")), torch.device("cpu"), lambda: None)
    assert train(job, Path("run"), resume=True, should_stop=lambda: True) is None
    assert not Path("ran").exists()


def test_a_policy_holds_no_track_of_a_device():
    motion = {"kind": "tracks", "tracks": [[[0, 123.25, 5], [9, 456.75, 5]]]}
    stored = public_scenario(SHORT.updated({"devices.motion": motion})).model_dump_json()
    assert not any(x in stored for x in ("123.25", "456.75"))


def test_a_policy_holds_no_position_of_its_site_and_no_file_holds_its_path(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "to_onnx", lambda *_: onnx.load(MODELS_DIR / "paper.onnx"))
    monkeypatch.setattr(export, "_disagreement", lambda *_: 0)
    (tmp_path / "site.csv").write_text("lat,lon\n46.5123,7.9123\n46.5171,7.9188\n46.5145,7.9101\n")
    overrides = [
        f"devices.layout={{kind: file, path: {tmp_path}/site.csv}}",
        "server.position_deg=[46.5139, 7.9141]",
    ]
    checkpoint = fresh_checkpoint(make_job(overrides=[*overrides, "slots=7"]))
    checkpoint.save(tmp_path / "checkpoint.pt")
    export.export_policy(checkpoint, tmp_path / "policy.onnx")

    scenario = checkpoint.job.scenario
    policy = load_policy(tmp_path / "policy.onnx", scenario, [])
    text, points_m = (
        str(policy.metadata),
        np.array([*scenario.devices.layout.points.position_m, scenario.server.position_m]),
    )
    for secret in ("46.51", "7.91", str(tmp_path), *(repr(float(x)) for x in points_m.flat if x % 1)):
        assert secret not in text
    assert "--set slots=7" in text
    assert str(tmp_path).encode() not in (tmp_path / "checkpoint.pt").read_bytes()
    assert distribution_shift(scenario, policy) is None
    assert "UAV" in distribution_shift(scenario.updated({"devices.count": 100}), policy)
