"""A study's CSV files: one row for each run, and one for each point of a learning curve."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from muav_mec.study.runs.findings import ENERGIES, METRICS
from muav_mec.study.runs.grid import StudyGrid
from muav_mec.study.runs.store import write_text
from muav_mec.study.runs.tasks import Result, Training

CSV_FORMAT = 1
_WHICH = ("format", "scenario", "key", "value", "name", "seed", "run")
_SPENT = ("env_steps", "steps", "cpu_s")
_FINAL_METRICS = (*METRICS, "violations", "latency_p50_s", "latency_p95_s", *ENERGIES)


def write_tables(grid: StudyGrid, results: Mapping[str, Result], out: Path) -> None:
    runs: list[list[object]] = [[*_WHICH, "status", *_SPENT, *_FINAL_METRICS, "conditions"]]
    curves: list[list[object]] = [[*_WHICH, *_SPENT, *METRICS]]
    for cell in grid.cells:
        for task in cell.tasks:
            seed = task.job.seed if isinstance(task, Training) else None
            which, result = [CSV_FORMAT, *cell.case, cell.name, seed, task.name], results.get(task.name)
            history = result.history if result and cell.network else ()
            points = [
                [int(at["env_steps"]), int(at["steps"]), at["seconds"], *(at[key] for key in METRICS)]
                for at in history
            ]
            curves += [[*which, *point] for point in points]
            spent = points[-1][: len(_SPENT)] if points else [None] * len(_SPENT)
            metrics = (result.metrics.get(key) if result else None for key in _FINAL_METRICS)
            runs.append([*which, "finished" if result else "failed", *spent, *metrics, cell.conditions])
    _write(out / "results.csv", runs)
    _write(out / "curves.csv", curves)


def _write(path: Path, rows: Sequence[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    write_text(path, text.getvalue())


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula. A negative number is no formula."""
    if not (isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))):
        return cell
    try:
        float(cell)
    except ValueError:
        return f"'{cell}"
    return cell
