"""Panels as wide as a journal's column, whose lines can be told apart when printed in grey."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from muav_mec.files import atomic_write

Look = dict[str, Any]  # Keywords of a line.

COLUMN_IN = 3.5  # One of two, as in IEEE's journals.
_AXES_IN, _LEGEND_ROW_IN = 2.3, 0.16
_LEGEND_LETTERS = 62  # Across a column, with some 8 for each sample of a line.
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#8c510a")
_MARKERS = "os^Dv<P>X*p"
_DASHES = (
    (0, (1, 1.2)),
    (0, (4, 2)),
    (0, (5, 1.5, 1, 1.5)),
    (0, (10, 2)),
    (0, (4, 1.5, 1, 1.5, 1, 1.5)),
    (0, (1, 4)),
)
_STYLE: Any = {
    "font.size": 8,
    "legend.fontsize": 7,
    "legend.title_fontsize": 7,
    "legend.frameon": False,
    "legend.handlelength": 3.2,
    "legend.columnspacing": 1,
    "legend.labelspacing": 0.3,
    "lines.markersize": 4,
    "lines.markerfacecolor": "white",
    "text.parse_math": False,  # Names are the user's text.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 9,
    "grid.color": "#eceef0",
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}


class Panel(NamedTuple):
    name: str  # For its file.
    title: str
    draw: Callable[[Axes], None]  # The axes' label, if it sets one, heads the legend.


def learner_look(place: int) -> Look:
    colour, marker = _COLOURS[place % len(_COLOURS)], _MARKERS[place % len(_MARKERS)]
    return {"color": colour, "marker": marker, "linewidth": 1.1, "zorder": 3}


def reference_look(place: int) -> Look:
    turn, dashes = divmod(place, len(_DASHES))
    return {"color": "#444444", "linestyle": _DASHES[dashes], "linewidth": 0.8 * (1 + turn)}


def compose(rows: Sequence[Sequence[Panel]]) -> Figure:
    with matplotlib.rc_context(_STYLE):
        figure, legend_rows = Figure(layout="constrained"), 0
        for row, parts in zip(rows, figure.subfigures(len(rows), len(rows[0]), squeeze=False), strict=True):
            for panel, part in zip(row, parts, strict=True):
                axes = part.subplots()
                panel.draw(axes)
                axes.set_title(panel.title)
                legend_rows = max(legend_rows, _legend(part, axes))
        figure.set_size_inches(
            COLUMN_IN * len(rows[0]), (_AXES_IN + _LEGEND_ROW_IN * legend_rows) * len(rows)
        )
    return figure


def save(figure: Figure, stem: Path) -> Path:
    """Write it as PDF and as PNG, and return the PNG's path."""
    with matplotlib.rc_context(_STYLE):
        for kind in ("pdf", "png"):
            with atomic_write(path := stem.with_suffix(f".{kind}")) as stream:
                figure.savefig(stream, format=kind, dpi=200)
    return path


def band(axes: Axes, x: Any, mean: Any, spread: Any, colour: Any, is_share: bool) -> None:
    """It does not stretch the axes: with few seeds, one wide band would flatten every line."""
    limits = axes.dataLim.frozen()
    ends = np.array([mean - spread, mean + spread])
    low, high = ends.clip(0, 1) if is_share else ends
    axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.dataLim.set(limits)


def _legend(part: SubFigure, axes: Axes) -> int:
    """Below the axes, where it hides no line; returns its rows."""
    lines, title = axes.get_lines(), str(axes.get_label())
    if not lines:
        return 0
    labels = [f" {line.get_label()}" for line in lines]  # Matplotlib would hide one that starts with "_".
    columns = max(_LEGEND_LETTERS // (8 + max(map(len, labels))), 1)
    part.legend(lines, labels, loc="outside lower center", ncols=columns, title=title)
    return -(-len(lines) // columns) + bool(title)
