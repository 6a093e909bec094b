import numpy as np
import pytest

from muav_mec.study.runs.figures import over_training
from muav_mec.study.runs.findings import gather
from muav_mec.study.runs.grid import Case, make_grid
from muav_mec.study.runs.report import summarise
from muav_mec.study.runs.tasks import Result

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

    (axes,) = over_training(study, findings, "success_rate").axes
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
