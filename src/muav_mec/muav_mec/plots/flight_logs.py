"""One picture of a flight's logs: the tracks, altitude, nearest peer, battery and control."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import matplotlib
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.plots.colours import INK, MUTED, RED, uav_colour
from muav_mec.plots.flight_map import show_percent
from muav_mec.plots.fonts import families_for

Log = Mapping[str, Array]

_MOST_POINTS = 4000
_GAP_S = 2.0  # A log has no lines while the vehicle is disarmed.
_PANELS: Any = [["map", name] for name in ("z_m", "nearest_peer_m", "battery_share", "control")]
_TITLES = {"z_m": "Altitude (m)", "nearest_peer_m": "Nearest peer (m)", "battery_share": "Battery"}


def draw_logs(logs: Sequence[tuple[str, Log]], scenario: Scenario | None) -> Figure:
    """`logs` come with their files' names. The logs of one UAV share a colour and a row."""
    labels = [found[0] if (found := re.match(r"uav_\d+", name)) else name for name, _ in logs]
    rows = sorted(set(labels), key=lambda label: (len(label), label))
    start_s = min(log["unix_s"][0] for _, log in logs)
    style: Any = {"text.parse_math": False, "axes.titlelocation": "left", "font.size": 10}
    with matplotlib.rc_context(style | {"font.family": families_for("".join(rows))}):
        figure = Figure(figsize=(14, 7.8), dpi=110, layout="constrained")
        axes = figure.subplot_mosaic(_PANELS)
        states: dict[str, Any] = {}
        for label, (_, log) in zip(labels, logs, strict=True):
            colour, time_s = uav_colour(rows.index(label)), log["unix_s"] - start_s
            for part in np.split(np.arange(len(time_s)), np.flatnonzero(np.diff(time_s) > _GAP_S) + 1):
                shown = part[:: len(time_s) // _MOST_POINTS + 1]
                axes["map"].plot(log["x_m"][shown], log["y_m"][shown], color=colour, linewidth=1.4)
                for name in _TITLES.keys() & log.keys():
                    axes[name].plot(time_s[shown], log[name][shown], color=colour, linewidth=1.2)
                _draw_control(axes["control"], rows.index(label), time_s[part], _states(log)[part], states)
            axes["map"].plot(log["x_m"][0], log["y_m"][0], "o", color=colour, markerfacecolor="white")

        axes["map"].legend(
            handles=[Line2D([], [], color=uav_colour(at), label=row) for at, row in enumerate(rows)]
        )
        axes["map"].set(title="Tracks", xlabel="East (m)", ylabel="North (m)")
        axes["map"].set_aspect("equal", adjustable="datalim")
        for name, title in _TITLES.items():
            axes[name].sharex(axes["control"])
            axes[name].set_title(title)
            axes[name].grid(color="#e8eaed")
        axes["nearest_peer_m"].set_ylim(0, min(axes["nearest_peer_m"].get_ylim()[1], 100))
        show_percent(axes["battery_share"].yaxis)
        axes["control"].set(title="Control", xlabel="Time (s)", yticks=range(len(rows)), yticklabels=rows)
        keys = [Patch(color=colour, label=state) for state, colour in states.items()]
        axes["control"].legend(
            handles=keys, loc="upper center", bbox_to_anchor=(0.5, -0.4), ncols=5, frameon=False
        )
        if scenario:
            _draw_limits(axes, scenario)
    return figure


def _states(log: Log) -> Array:
    """While the node does not steer, the autopilot's mode says more."""
    return np.where(
        np.isin(log["control"], ("waiting", "yielded")), log.get("mode", log["control"]), log["control"]
    )


def _draw_control(axes: Axes, row: int, time_s: Array, states: Array, colours: dict[str, Any]) -> None:
    first = 0
    for state, run in groupby(states.tolist()):
        last = first + len(list(run)) - 1
        colour = colours.setdefault(state, colormaps["tab20"](len(colours) % 20))
        axes.broken_barh([(time_s[first], time_s[last] - time_s[first])], (row - 0.4, 0.8), color=colour)
        first = last + 1


def _draw_limits(axes: Mapping[str, Axes], scenario: Scenario) -> None:
    axes["map"].add_patch(
        Polygon(scenario.fence_m, facecolor="#f4f6f8", edgecolor=INK, linestyle="--", zorder=0)
    )
    for zone_m in scenario.safety.no_fly_m:
        axes["map"].add_patch(Polygon(zone_m, facecolor=RED, edgecolor=MUTED, alpha=0.25, zorder=1))
    axes["map"].autoscale_view()
    limits = {
        "z_m": scenario.uavs.altitude_m,
        "nearest_peer_m": [scenario.safety.separation_m],
        "battery_share": [scenario.safety.battery_reserve],
    }
    for name, values in limits.items():
        for value in values:
            axes[name].axhline(value, color=RED, linestyle="--", linewidth=0.9)
