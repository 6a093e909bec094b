"""The paper's figures: reward, success and fairness over training, and one for each sweep."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from muav_mec.files import atomic_write
from muav_mec.learning.settings import network_kind
from muav_mec.study.runs.findings import METRICS, Finding, Findings, swept
from muav_mec.study.runs.grid import Case
from muav_mec.study.runs.study_file import Study

_CURVES = {"reward": "reward", "success": "success_rate", "fairness": "jain"}
_CURVE_LABELS = METRICS | {"reward": "Reward per slot"}
_PANEL_IN = (4.0, 2.8)
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#8c510a")
_DASHES = (":", "--", "-.", (0, (8, 2)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 4)))
_STYLE: Any = {
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "text.parse_math": False,  # Names are the user's text.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "grid.color": "#eceef0",
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}


def write_figures(study: Study, findings: Findings, out: Path) -> list[Path]:
    """Each as PNG and PDF; returns the PNG files."""
    paths = []
    with matplotlib.rc_context(_STYLE):
        for name, figure in _figures(study, findings):
            for kind in ("pdf", "png"):
                with atomic_write(out / f"{name}.{kind}") as stream:
                    figure.savefig(stream, format=kind, dpi=150)
            paths.append(out / f"{name}.png")
    return paths


def _figures(study: Study, findings: Findings) -> Iterator[tuple[str, Figure]]:
    for name, metric in _CURVES.items():
        yield name, over_training(study, findings, metric)
    for sweep in study.sweeps:
        yield f"sweep_{re.sub(r'[^A-Za-z0-9]', '_', sweep.key)}", over_values(study, findings, sweep.key)


def over_training(study: Study, findings: Findings, metric: str) -> Figure:
    """A row for each kind of network, and a column for each scenario."""
    networks = list(dict.fromkeys(network_kind(entry.network) for entry in study.learners))
    figure, grid = _grid(len(networks), len(study.scenarios))
    for network, row in zip(networks, grid, strict=True):
        for scenario, axes in zip(study.scenarios, row, strict=True):
            for finding in findings[Case(scenario)]:
                name = finding.cell.name
                if finding.cell.network == network:
                    _draw_curve(axes, study, finding, metric, name, _look(study, name))
                elif not finding.cell.network and (level := finding.level(metric)) is not None:
                    axes.axhline(level, label=name, **_look(study, name))
            axes.set_title(f"{scenario}, {network} network")
        _legend(row[-1], *row, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def over_values(study: Study, findings: Findings, key: str) -> Figure:
    """A row for each scenario: the first learner's curves, then everyone's final reward and success."""
    figure, grid = _grid(len(study.scenarios), 3)
    for scenario, (training, *finals) in zip(study.scenarios, grid, strict=True):
        table = swept(findings, scenario, key)
        first, by_value = next(iter(table.items()))
        shades = matplotlib.colormaps["viridis"](np.linspace(0, 0.85, len(by_value)))
        for (value, finding), shade in zip(by_value.items(), shades, strict=True):
            if finding.cell.network:
                _draw_curve(training, study, finding, "reward", value, {"color": shade})
        training.set(title=f"{scenario}: {first}", visible=bool(training.lines))
        _legend(training, training, title=key, loc="upper left", bbox_to_anchor=(1, 1))
        places = _places(list(by_value))
        for axes, metric in zip(finals, ("reward", "success_rate"), strict=True):
            for name, row in table.items():
                estimates = [finding.estimate(metric) or (np.nan, 0) for finding in row.values()]
                mean, spread = np.array([(mean, spread or 0) for mean, spread in estimates]).T
                if np.isfinite(mean).any():
                    look = _look(study, name)
                    axes.plot(places, mean, marker=".", label=name, **look)
                    _band(axes, places, mean, spread, look["color"], metric)
            axes.set(title=scenario, xlabel=key, ylabel=METRICS[metric])
            axes.set_xticks(places, list(by_value))
        _legend(finals[-1], *finals, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _grid(rows: int, columns: int) -> tuple[Figure, Any]:
    figure = Figure(figsize=(_PANEL_IN[0] * columns + 1.5, _PANEL_IN[1] * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def _look(study: Study, name: str) -> dict[str, Any]:
    """A name looks the same in every panel."""
    if name in study.references:
        dashes = _DASHES[study.references.index(name) % len(_DASHES)]
        return {"color": "#555555", "linestyle": dashes, "linewidth": 0.9}
    place = study.names.index(name)  # The first is wider, so that it shows under one that ties with it.
    return {"color": _COLOURS[place % len(_COLOURS)], "linewidth": 1.3 if place else 3}


def _places(values: list[str]) -> list[float]:
    """Numbers go on a numeric axis, and other values on a categorical one."""
    try:
        return [float(value) for value in values]
    except ValueError:
        return list(range(len(values)))


def _draw_curve(axes: Axes, study: Study, finding: Finding, metric: str, label: str, look: Any) -> None:
    axes.set_xlabel(f"Training ({study.budget.allowance.unit})")
    axes.set_ylabel(_CURVE_LABELS[metric])
    if finding.results:
        curve = finding.curve(metric, study.budget)
        axes.plot(curve.spent, curve.mean, label=label, zorder=3, **look)
        _band(axes, *curve, look["color"], metric)
        axes.set_xlim(0, curve.spent[-1])


def _band(axes: Axes, x: Any, mean: Any, spread: Any, colour: Any, metric: str) -> None:
    """It does not stretch the axes: with few seeds, one wide band would flatten every line."""
    limits = axes.dataLim.frozen()
    ends = np.array([mean - spread, mean + spread])
    low, high = ends if metric == "reward" else ends.clip(0, 1)
    axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.dataLim.set(limits)


def _legend(axes: Axes, *sources: Axes, **placing: Any) -> None:
    lines = {str(line.get_label()): line for source in sources for line in source.lines}
    if lines:  # Matplotlib would hide a label that starts with an underscore.
        axes.legend(lines.values(), [f" {label}" for label in lines], **placing)
