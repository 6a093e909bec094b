import json

import numpy as np
import pytest

from muav_mec.resources import MODELS_DIR


@pytest.fixture(autouse=True)
def in_a_folder_with_a_short_scenario(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "short.yaml").write_text("slots: 10")


def test_json_is_one_object_and_the_trace_tells_the_same(cli):
    status, out, _ = cli(
        "evaluate",
        "--scenario",
        "short.yaml",
        "--policy",
        "random",
        "--episodes",
        3,
        "--json",
        "--trace",
        "t.npz",
    )
    figures = json.loads(out)
    assert status == 0
    assert {"success_rate", "jain", "worst_device", "reward", "violations", "success_rate_ci95"} <= set(
        figures
    )
    assert np.load("t.npz")["success"].mean() == pytest.approx(figures["success_rate"])


def test_a_comparison_scores_each_policy_as_it_scores_alone(cli):
    words = ("evaluate", "--scenario", "short.yaml", "--episodes", 4, "--seed", 9, "--policy")
    both, alone = (
        json.loads(cli(*words, *names, "--json")[1]) for names in (["nearest", "random"], ["random"])
    )
    random, nearest = both["policies"]["random"], both["policies"]["nearest"]
    assert alone.items() <= random.items()
    assert random["success_gap"] == pytest.approx(random["success_rate"] - nearest["success_rate"])
    assert both["ceiling"] == 1

    table = cli(*words, "nearest", "random")[1].splitlines()
    assert [line.split()[0] for line in table[:4]] == ["policy", "nearest", "random", "ceiling"]
    assert f"{random['success_rate']:.4f} +/- {random['success_rate_ci95']:.4f}" in table[2]


def test_each_policy_s_result_names_its_conditions_and_the_planner_s_is_the_exchange(cli):
    words = ("evaluate", "--scenario", "short.yaml", "--episodes", 2, "--policy", "heuristic")
    rest = "2 ms to decide, 5 ms ground link, 1 dB channel error, shared backhaul"
    policies = json.loads(cli(*words, "planner", "--json")[1])["policies"]
    assert [each["conditions"] for each in policies.values()] == [
        f"field: leases, {rest}",
        f"field: exchange, {rest}",
    ]
    table = cli(*words, "planner")[1]
    assert f"Conditions: field: leases, {rest}.\nFor planner: field: exchange, {rest}.\n" in table
    assert "the paper's assumptions: no delay, exact channel" in cli(*words, "--set", "format=1")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--scenario typo.yaml", "typo.yaml: slot: unknown key; did you mean 'slots'?"),
        ("--scenario absent.yaml", "absent.yaml: no such scenario"),
        ("--scenario .", "cannot be read"),
        ("--policy absent.onnx", "absent.onnx: no such policy"),
        ("--policy random plannner", "plannner: no such policy"),
        ("--policy cut.onnx", "cut.onnx: corrupt, or not an ONNX file"),
        ("--policy short.yaml", "short.yaml: corrupt, or not an ONNX file"),
        ("--trace absent/t.npz", "the folder absent does not exist"),
        ("--trace short.yaml", "must end in .npz"),
        ("--policy random prior --trace t.npz", "give a single --policy"),
    ],
)
def test_bad_input_gets_status_2_and_one_line(cli, tmp_path, words, message):
    (tmp_path / "typo.yaml").write_text("slot: 10")
    (tmp_path / "cut.onnx").write_bytes((MODELS_DIR / "paper.onnx").read_bytes()[:9000])
    status, out, err = cli("evaluate", *words.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    "write", [lambda path: path.write_text("notes"), lambda path: np.savez(path, format=1, weights=[1, 2])]
)
def test_a_trace_replaces_an_earlier_trace_and_nothing_else(cli, tmp_path, write):
    words = ("evaluate", "--scenario", "short.yaml", "--policy", "random", "--trace")
    write(tmp_path / "mine.npz")
    before = (tmp_path / "mine.npz").read_bytes()
    status, _, err = cli(*words, "mine.npz")
    assert (status, (tmp_path / "mine.npz").read_bytes()) == (2, before)
    assert "mine.npz: exists, and is not a trace" in err

    assert [cli(*words, "t.npz", "--episodes", count)[0] for count in (1, 2)] == [0, 0]
    assert len(np.load("t.npz")["success"]) == 2
