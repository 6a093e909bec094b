import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError
from muav_mec.model.luck import episode_seeds
from muav_mec.model.parameters import parameters
from muav_mec.model.path_loss import path_gain
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_channel.py"
AL_HOURANI = """
import numpy as np
def loss(ground_m, altitude_m, a, b, clear_db, blocked_db, carrier_hz):
    sight = 1 / (1 + a * np.exp(-b * (np.degrees(np.arctan2(altitude_m, ground_m)) - a)))
    free_db = 20 * np.log10(4 * np.pi * np.hypot(ground_m, altitude_m) * carrier_hz / 299792458)
    return free_db + sight * clear_db + (1 - sight) * blocked_db
"""


@pytest.fixture
def with_model(tmp_path, write_yaml):
    def with_model(code, **keys):
        (tmp_path / "mine.py").write_text(code)
        radio = {"rician_db": 200, "path_loss": {"model": "mine.py:loss", **keys}}
        return load_scenario(write_yaml("scenario.yaml", {"format": 1, "radio": radio}))

    return with_model


@pytest.mark.parametrize(
    ("environment", "keys"), [("suburban", (4.88, 0.43, 0.1, 21)), ("high_rise", (27.23, 0.08, 2.3, 34))]
)
def test_a_users_copy_of_a_built_in_model_gives_the_simulator_its_gains(with_model, environment, keys):
    own = with_model(
        AL_HOURANI, carrier_hz=9e8, **dict(zip(("a", "b", "clear_db", "blocked_db"), keys, strict=True))
    )
    built_in = own.updated(
        {"radio.path_loss": {"model": "al_hourani", "environment": environment, "carrier_hz": 9e8}}
    )
    got, wanted = (Simulator(each, episode_seeds(0, 16)).state.gain for each in (own, built_in))
    assert np.abs(10 * np.log10(got / wanted)).max() < 0.1


def test_the_example_has_its_exponents_slope_on_torch_and_beyond_the_table():
    keys = f"radio.path_loss={{model: '{EXAMPLE}:log_distance', exponent: 3}}"
    ground_m = torch.tensor([0.0, 400.0, 2e6], requires_grad=True)
    log_gain = path_gain(parameters(load_scenario("paper", [keys])), ground_m**2, torch.tensor([100.0])).log()
    log_gain.sum().backward()
    distance_m = np.hypot([0, 400, 2e6], 100)
    np.testing.assert_allclose(log_gain.detach(), np.log(1e-4 / distance_m**3), atol=0.02)
    np.testing.assert_allclose(ground_m.grad, -3 * np.array([0, 400, 2e6]) / distance_m**2, rtol=0.02)


def test_a_trace_and_a_printed_scenario_need_neither_the_file_nor_its_folder(cli, tmp_path):
    file = Path(shutil.copy(EXAMPLE, tmp_path))
    keys = (f"radio.path_loss.model={file}:log_distance", "radio.path_loss.exponent=4.3", "slots=3")
    options, run = (
        [word for key in keys for word in ("--set", key)],
        ("--policy", "heuristic", "--episodes", 2, "--json"),
    )
    scores = json.loads(cli("evaluate", *options, *run, "--trace", tmp_path / "run.npz")[1])
    assert 0 < scores["success_rate"] < 0.9  # With the paper's channel it is 1.
    (tmp_path / "copy.yaml").write_text(cli("scenario", *options)[1])
    file.unlink()
    assert json.loads(cli("evaluate", "--scenario", tmp_path / "copy.yaml", *run)[1]) == scores
    assert tmp_path.name not in str(np.load(tmp_path / "run.npz")["scenario"])


def test_a_stored_scenario_that_names_code_does_not_start_it(tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ValueError, match="give it in a scenario file or with --set"):
        Scenario.model_validate({"radio": {"path_loss": {"model": f"{tmp_path}/mine.py:loss"}}})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("formula", "keys", "message"),
    [
        ("90 + 0 * x", {"exponnent": 3}, "exponnent: unknown key; mine.py:loss takes exponent"),
        ("90 + exponent * x", {"exponent": "three"}, "line 2: .*Error"),
        ("-90 + 0 * x", {}, "must return the loss in decibels"),
        ("1e-4 / (x * x + z * z)", {}, "must return the loss in decibels"),
        ("90", {}, "for each distance"),
        ("90 + np.log10(z - 20)", {}, "at 1 m, the loss is not a number"),
        ("90 - 5 * (x > 50)", {}, "less than straight below"),
        ("90 + 9 * np.sin(x) ** 2", {}, "varies too quickly"),
    ],
)
def test_a_faulty_model_is_refused_with_its_cause(with_model, formula, keys, message):
    with pytest.raises(InputError, match=message):
        with_model(f"import numpy as np\ndef loss(x, z, exponent=2): return {formula}", **keys)
