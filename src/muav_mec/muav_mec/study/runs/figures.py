"""A study's figures: reward, success and fairness over training, each sweep, and success against energy."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from muav_mec.learning.settings import network_kind
from muav_mec.study.runs.drawing import Look, Panel, band, compose, learner_look, reference_look, save
from muav_mec.study.runs.findings import ENERGIES, METRICS, Finding, Findings, swept
from muav_mec.study.runs.grid import Case
from muav_mec.study.runs.names import in_a_sentence
from muav_mec.study.runs.study_file import Study, Sweep

_CURVES = {"reward": "reward", "success": "success_rate", "fairness": "jain"}
_CURVE_LABELS = METRICS | {"reward": "Reward per slot"}
_MARKER_GAP = 0.2  # Along a curve, as a share of the axes' diagonal.
_SAME_POINT = 0.06  # Of a line's extent.
_MOST_TICKS = 8  # That fit side by side.

_Rows = list[list[Panel]]
_Swept = dict[str, dict[str, Finding]]


def write_figures(study: Study, findings: Findings, out: Path) -> list[Path]:
    """Write each figure, and each of its panels under `panels`. Returns the figures' PNG files."""
    (out / "panels").mkdir(exist_ok=True)
    paths = []
    for name, rows in _figures(study, findings):
        paths.append(save(compose(rows), out / _plain(name)))
        for panel in (panel for row in rows for panel in row):
            save(compose([[panel._replace(title="")]]), out / "panels" / _plain(f"{name}_{panel.name}"))
    return paths


def _plain(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _figures(study: Study, findings: Findings) -> Iterator[tuple[str, _Rows]]:
    for name, metric in _CURVES.items():
        yield name, over_training(study, findings, metric)
    for sweep in study.sweeps:
        tables = {scenario: swept(findings, scenario, sweep.key) for scenario in study.scenarios}
        yield f"sweep_{sweep.key}", [_over_values(study, sweep, *each) for each in tables.items()]
        if sweep.energy:
            draw = partial(_draw_trade_off, study, sweep)
            yield f"energy_{sweep.key}", [[Panel(name, name, partial(draw, tables[name])) for name in tables]]


def over_training(study: Study, findings: Findings, metric: str) -> _Rows:
    """A row for each kind of network, and a column for each scenario."""

    def draw(scenario: str, network: str, axes: Axes) -> None:
        for finding in findings[Case(scenario)]:
            name = finding.cell.name
            if finding.cell.network == network:
                _draw_curve(axes, study, finding, metric, name, _look(study, name))
            elif not finding.cell.network and (level := finding.level(metric)) is not None:
                axes.axhline(level, label=name, **_look(study, name))

    return [
        [
            Panel(f"{scenario}_{network}", f"{scenario}, {network} network", partial(draw, scenario, network))
            for scenario in study.scenarios
        ]
        for network in dict.fromkeys(network_kind(entry.network) for entry in study.learners)
    ]


def _over_values(study: Study, sweep: Sweep, scenario: str, table: _Swept) -> list[Panel]:
    """The first learner's curves, then everyone's final reward and success."""
    first, by_value = next(iter(table.items()))

    def draw_curves(axes: Axes) -> None:
        axes.set_label(sweep.title)
        for place, (value, finding) in enumerate(by_value.items()):
            _draw_curve(axes, study, finding, "reward", _short(value), learner_look(place))

    def draw_finals(metric: str, axes: Axes) -> None:
        places = _places(list(by_value))
        for name, row in table.items():
            mean, spread = _estimates(row, metric)
            if np.isfinite(mean).any():
                look = _look(study, name)
                axes.plot(places, mean, label=name, **look)
                band(axes, places, mean, spread, look["color"], metric != "reward")
        axes.set(xlabel=sweep.title, ylabel=METRICS[metric])
        step = -(-len(places) // _MOST_TICKS)
        axes.set_xticks(places[::step], list(map(_short, by_value))[::step])

    curves = [Panel(f"{scenario}_training", f"{scenario}: {first}", draw_curves)]
    return curves * (first not in study.references) + [
        Panel(f"{scenario}_{metric}", scenario, partial(draw_finals, metric))
        for metric in ("reward", "success_rate")
    ]


def _draw_trade_off(study: Study, sweep: Sweep, table: _Swept, axes: Axes) -> None:
    """A line for each learner or reference. The first line's points say which value gave them."""
    assert sweep.energy
    unit, per_j = ENERGIES[sweep.energy][1:]
    for name, row in table.items():
        energy, across = _estimates(row, sweep.energy) * per_j
        success, up = _estimates(row, "success_rate")
        look = _look(study, name)
        if not np.isfinite(energy).any():  # The ceiling has none.
            continue
        if np.ptp(energy) == 0:  # A reference is the same at every value of a training setting.
            look |= {"marker": learner_look(study.names.index(name))["marker"], "linestyle": "none"}
        elif not axes.texts:
            _label_points(axes, list(row), np.transpose([energy, success]))
        axes.plot(energy, success, label=name, **look)
        limits = axes.dataLim.frozen()
        axes.errorbar(energy, success, up, across, "none", ecolor=look["color"], elinewidth=0.5)
        axes.dataLim.set(limits)
    axes.set_label(f"Beside the points: {in_a_sentence(sweep.title)}")
    axes.set(xlabel=f"{ENERGIES[sweep.energy].label} ({unit})", ylabel=METRICS["success_rate"])
    axes.margins(0.12)
    if axes.lines and axes.dataLim.x1 > 5 * axes.dataLim.x0 > 0:
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")


def _label_points(axes: Axes, values: list[str], points: np.ndarray) -> None:
    """Points that all but coincide share a label."""
    reach, labels = _SAME_POINT * (np.nanmax(points, 0) - np.nanmin(points, 0)), defaultdict(list)
    for value, point in zip(values, points, strict=True):
        if np.isfinite(point).all():
            labels[(abs(points - point) <= reach).all(1).argmax()].append(_short(value))
    for first, texts in labels.items():
        axes.annotate(", ".join(texts), points[first], (4, -8), textcoords="offset points", fontsize=7)


def _draw_curve(axes: Axes, study: Study, finding: Finding, metric: str, label: str, look: Look) -> None:
    axes.set_xlabel(f"Training ({study.budget.allowance.unit})")
    axes.set_ylabel(_CURVE_LABELS[metric])
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if study.budget.allowance.amount > 1e4 else "{x:g}")
    if finding.results:
        curve = finding.curve(metric, study.budget)
        # Markers start apart, so that a curve shows under one that ties with it.
        marks = (len(axes.lines) * 0.37 % 1 * _MARKER_GAP, _MARKER_GAP)
        axes.plot(curve.spent, curve.mean, label=label, markevery=marks, **look)
        band(axes, *curve, look["color"], metric != "reward")
        axes.set_xlim(0, curve.spent[-1])


def _estimates(row: dict[str, Finding], metric: str) -> np.ndarray:
    """The means and the intervals, for each value."""
    estimates = [finding.estimate(metric) or (np.nan, 0) for finding in row.values()]
    return np.array([(mean, spread or 0) for mean, spread in estimates]).T


def _look(study: Study, name: str) -> Look:
    """A name looks the same in every panel."""
    if name in study.references:
        return reference_look(study.references.index(name))
    return learner_look(study.names.index(name))


def _places(values: list[str]) -> list[float]:
    """Numbers go on a numeric axis if that keeps them apart; other values are spaced evenly."""
    try:
        numbers = [float(value) for value in values]
        closest = np.diff(sorted(numbers)).min(initial=np.inf)
        if closest * max(len(values), _MOST_TICKS + 2) >= np.ptp(numbers):
            return numbers
    except ValueError:
        pass
    return list(range(len(values)))


def _short(value: str) -> str:
    try:
        return re.sub(r"e\+?(-?)0*", r"e\1", f"{float(value):g}")
    except ValueError:
        return value
