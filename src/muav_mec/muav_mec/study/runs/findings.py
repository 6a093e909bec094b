"""A study's results as means with 95% intervals: a learner's over its seeds, a reference's over episodes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from muav_mec.study.comparison import ci95
from muav_mec.study.runs.grid import Case, Cell, StudyGrid
from muav_mec.study.runs.study_file import Budget
from muav_mec.study.runs.tasks import Result

METRICS = {
    "success_rate": "Success rate",
    "jain": "Jain's index",
    "worst_device": "Worst device",
    "reward": "Reward",
}
_CURVE_POINTS = 60
_DECIMALS = 3


class Energy(NamedTuple):
    label: str
    unit: str
    per_j: float


ENERGIES = {
    "device_energy_per_success_j": Energy("Device energy per success", "mJ", 1000),
    "uav_energy_per_success_j": Energy("UAV energy per success", "J", 1),
}


class Estimate(NamedTuple):
    mean: float
    ci95: float | None


class Curve(NamedTuple):
    spent: NDArray[np.floating]  # Of the budget, in its unit.
    mean: NDArray[np.floating]
    ci95: NDArray[np.floating]  # Zero for a single seed.


class Finding(NamedTuple):
    cell: Cell
    results: list[Result]  # Of the tasks that finished.

    def estimate(self, metric: str) -> Estimate | None:
        values = np.array([x for result in self.results if (x := result.metrics.get(metric)) is not None])
        if not len(values):
            return None
        spread = ci95(values) if self.cell.network else self.results[0].metrics.get(f"{metric}_ci95")
        return Estimate(float(values.mean()), spread)

    def text(self, metric: str) -> str:
        if not (estimate := self.estimate(metric)):
            return "-"
        scale = ENERGIES[metric].per_j if metric in ENERGIES else 1
        decimals = 0 if metric == "reward" else _DECIMALS
        return " ± ".join(f"{value * scale:.{decimals}f}" for value in estimate if value is not None)

    def level(self, metric: str) -> float | None:
        """Where a reference stands on the learning curves."""
        if not self.results:
            return None
        (result,) = self.results
        return (result.history[0] if result.history else result.metrics).get(metric)

    def curve(self, metric: str, budget: Budget) -> Curve:
        """Seeds validate at different moments, so each is interpolated first."""
        end, along, _ = budget.allowance
        spent = np.linspace(0, 1, _CURVE_POINTS) ** 2 * end
        seeds = np.array(
            [
                np.interp(spent, [at[along] for at in history], [at[metric] for at in history])
                for history in (result.history for result in self.results)
            ]
        )
        return Curve(spent, seeds.mean(0), np.array([ci95(values) or 0 for values in seeds.T]))

    @property
    def cpu_s(self) -> str:
        """What a run spent on play and updates, on average."""
        if not (self.cell.network and self.results):
            return "-"
        return f"{np.mean([result.history[-1]['seconds'] for result in self.results]):.0f}"

    @property
    def finished(self) -> str:
        return f"{len(self.results)}/{len(self.cell.tasks)}"


Findings = dict[Case, list[Finding]]


def gather(grid: StudyGrid, results: Mapping[str, Result]) -> Findings:
    findings: Findings = {}
    for cell in grid.cells:
        finished = [results[task.name] for task in cell.tasks if task.name in results]
        findings.setdefault(cell.case, []).append(Finding(cell, finished))
    return findings


def ranked(findings: list[Finding]) -> list[Finding]:
    """By success as it is printed, then by reward; the best first."""

    def standing(finding: Finding) -> list[float]:
        estimates = map(finding.estimate, ("success_rate", "reward"))
        return [round(estimate.mean, _DECIMALS) if estimate else -np.inf for estimate in estimates]

    return sorted(findings, key=standing, reverse=True)


def swept(findings: Findings, scenario: str, key: str) -> dict[str, dict[str, Finding]]:
    """By name, then by the key's value."""
    table: dict[str, dict[str, Finding]] = {}
    for case, row in findings.items():
        if (case.scenario, case.key) == (scenario, key):
            for finding in row:
                table.setdefault(finding.cell.name, {})[case.value] = finding
    return table
