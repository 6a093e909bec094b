import numpy as np
import pytest

from muav_mec.study.runs import figures
from muav_mec.study.runs.drawing import compose
from muav_mec.study.runs.figures import over_training
from muav_mec.study.runs.findings import gather
from muav_mec.study.runs.grid import Case, make_grid
from muav_mec.study.runs.latex import write_latex
from muav_mec.study.runs.names import key_title, short_names
from muav_mec.study.runs.report import summarise
from muav_mec.study.runs.tasks import Result, Training

T_TWO_DEGREES = 4.3027  # Student's 97.5% point, from a table.


@pytest.fixture
def studied(tmp_path):
    """Three seeds that rise in a line from 0.1 to 0.5, 0.6 and 0.7, each validated at its own moments."""
    path = tmp_path / "study.yaml"
    path.write_text("budget: {cpu_seconds: 10}\nlearners: [td3, ppo]\nreferences: [ceiling]")
    grid = make_grid(path)
    results = {grid.cells[2].tasks[0].name: Result(metrics={"success_rate": 0.9, "success_rate_ci95": 0.01})}
    for task, end, middle_s in zip(grid.cells[1].tasks, (0.5, 0.6, 0.7), (2, 5, 7), strict=True):
        history = [{"seconds": at, "success_rate": 0.1 + (end - 0.1) * at / 10} for at in (0, middle_s, 10)]
        results[task.name] = Result(metrics={"success_rate": end, "success_rate_ci95": 9}, history=history)
    return grid.study, gather(grid, results)


def test_the_table_ranks_by_success_with_intervals_over_seeds(studied):
    rows = [(row[0], row[1], row[-1]) for row in summarise(*studied)["paper"].rows[1:]]
    assert rows == [("ceiling", "0.900 ± 0.010", "1/1"), ("ppo", "0.600 ± 0.248", "3/3"), ("td3", "-", "0/3")]


def test_a_band_is_students_interval_over_the_seeds_at_equal_budgets(studied):
    study, findings = studied
    spent, mean, ci95 = findings[Case("paper")][1].curve("success_rate", study.budget)
    np.testing.assert_allclose(mean, 0.1 + 0.05 * spent)
    np.testing.assert_allclose(ci95, T_TWO_DEGREES * 0.01 * spent / np.sqrt(3), atol=1e-4)

    (axes,) = compose(over_training(study, findings, "success_rate")).axes
    assert {line.get_label(): line.get_ydata()[-1] for line in axes.lines} == pytest.approx(
        {"ppo": 0.6, "ceiling": 0.9}
    )
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(0.8484, abs=1e-3)


def test_every_table_has_the_heuristic_and_says_under_which_conditions_each_played(tmp_path):
    (path := tmp_path / "study.yaml").write_text(
        "scenarios: [congested_field]\nbudget: {steps: 1}\nlearners: [ppo]\n"
        "sweeps: [{key: radio.estimate_error_db, values: [1, 2]}]"
    )
    grid = make_grid(path)
    whole, swept = summarise(grid.study, gather(grid, {})).values()
    assert all("heuristic" in [row[0] for row in table.rows] for table in (whole, swept))
    assert [line.partition(",")[0] for line in whole.conditions] == [
        "Conditions: field: leases",
        "For planner: field: exchange",
    ]
    for line, error_db in zip(swept.conditions, (1, 2), strict=True):
        assert line.count(f"{error_db} dB channel error") == 2


@pytest.fixture
def traded(tmp_path):
    """A sweep of the price of energy, in which a dearer joule costs success."""
    (path := tmp_path / "study.yaml").write_text(
        "scenarios: [congested]\nbudget: {steps: 1}\nseeds: [1]\nreferences: [heuristic, planner]\n"
        "learners: [{name: '[5% of $a_b\\x]'}, td3]\n"
        "sweeps: [{key: settings.objective.device_energy_per_j, values: [0, 50]}]"
    )
    grid, results = make_grid(path), {}
    for name, (task, _) in grid.tasks().items():
        priced = isinstance(task, Training) and task.job.settings.objective.device_energy_per_j
        metrics = {
            "success_rate": 0.8 if priced else 0.85,
            "device_energy_per_success_j": 1e-4 if priced else 9e-4,
        }
        history = [{"steps": 0, "seconds": 1, "reward": 1, "success_rate": 0.5, "jain": 1}]
        results[name] = Result(metrics=metrics | {"reward": 1}, history=history)
    return grid, gather(grid, results)


def test_a_swept_setting_reaches_each_learner_and_keeps_the_recipes_other_weights(traded):
    tasks = [task for task, _ in traded[0].tasks().values()]
    weights = [task.job.settings.objective for task in tasks if isinstance(task, Training)]
    assert [(each.fairness, each.device_energy_per_j) for each in weights] == [(0.8, 0)] * 2 + [(0.8, 50)] * 2
    assert len(tasks) == 6  # Each reference is played once.


def test_success_against_energy_fits_a_column_and_its_lines_differ_in_grey(traded, tmp_path, monkeypatch):
    saved = {}
    monkeypatch.setattr(figures, "save", lambda figure, stem: saved.update({stem.name: figure}))
    figures.write_figures(traded[0].study, traded[1], tmp_path)
    figure = saved["energy_settings_objective_device_energy_per_j_congested"]
    (axes,) = figure.axes
    assert figure.get_size_inches()[0] == 3.5
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Device energy per success (mJ)", "Success rate")
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [[0.9, 0.85], [0.1, 0.8]])
    for axes in (axes for figure in saved.values() for axes in figure.axes):
        assert "_" not in axes.get_xlabel()
        looks = [(line.get_marker(), line._unscaled_dash_pattern) for line in axes.lines]
        assert len(set(map(str, looks))) == len(looks) > 1


def test_a_latex_table_holds_the_results_and_a_name_stays_text(traded, tmp_path):
    write_latex(summarise(traded[0].study, traded[1]), tmp_path)
    lines = (tmp_path / "tables.tex").read_text().splitlines()
    assert r"{[5\% of \$a\_b\textbackslash{}x]} & 0.850 & 0.800 \\" in lines
    assert r"{td3} & 0.900 & 0.100 \\" in lines


@pytest.mark.parametrize(
    ("key", "title"),
    [
        ("uavs.cpu_hz", "UAV CPU (Hz)"),
        ("tasks.deadline_s", "Task deadline (s)"),
        ("settings.learning_rate", "Learning rate"),
    ],
)
def test_an_axis_names_a_key_in_plain_words(key, title):
    assert key_title(key) == title


def test_a_studys_names_lose_their_folders_but_stay_apart():
    texts = [
        "/home/me/my runs/a/policy.onnx",
        "/home/me/my runs/b/policy.onnx",
        "../c/policy.onnx",
        "{path: /x/y/z.csv}",
    ]
    assert list(short_names(texts).values()) == [
        "a/policy.onnx",
        "b/policy.onnx",
        "../c/policy.onnx",
        "{path: y/z.csv}",
    ]
