"""One picture of a run."""

from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from muav_mec.model.arrays import Array
from muav_mec.plots.colours import BLUE, INK, MUTED, RED, uav_colour
from muav_mec.plots.failure_causes import FAILURES
from muav_mec.plots.flight_map import draw_map, show_percent, success_colours
from muav_mec.plots.fonts import families_for
from muav_mec.plots.places import corner_m
from muav_mec.plots.report import Report, shown_slots
from muav_mec.plots.utilisation import RESOURCES
from muav_mec.study.trace import Recording

_LONGEST_NAME = 32
_STYLE: Any = {
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.08,
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,  # A file's name may hold dollar signs.
    "axes.edgecolor": MUTED,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8eaed",
    "legend.fontsize": 9,
}
_PANELS: Any = [
    ["map", "devices", "latency"],
    ["map", "uav_energy", "device_energy"],
    ["map", "causes", "utilisation"],
]


def overview(report: Report) -> Figure:
    """Latency, failures and utilisation are of all episodes; the rest is of one, with its own layout."""
    recording, scenario, episode, rates = report.recording, report.scenario, report.episode, report.rates
    causes = report.causes_of_all_episodes
    tasks, several = sum(causes.values()), recording.episodes > 1
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(14, 7.8), dpi=110, layout="constrained")
        axes = figure.subplot_mosaic(_PANELS, width_ratios=[2.4, 1, 1])
        figure.suptitle(
            f"Trace {report.name}: "
            f"{causes['succeeded'] / max(tasks, 1):.1%} of {tasks:,} tasks succeeded  |  "
            f"{scenario.devices.count:,} devices, fleet of {scenario.uavs.count}, "
            f"{recording.slots * scenario.slot_s:g} s"
            + (f"  |  episode {episode} of 0 to {recording.episodes - 1}" if several else ""),
            fontsize=14,
            fontfamily=families_for(report.name),
        )
        figure.supxlabel(f"Conditions: {recording.conditions}.", fontsize=10)
        draw_map(axes["map"], recording, episode, rates, report.zones.dead)
        _point_at_the_worst(axes["map"], report)
        _draw_devices(axes["devices"], rates)
        _draw_latency(axes["latency"], recording, ", all episodes" * several)
        _draw_energy(axes["uav_energy"], axes["device_energy"], recording, episode)
        _draw_failures(axes["causes"], causes, " (all episodes)" * several)
        _draw_utilisation(
            axes["utilisation"], report.utilisation_of_all_episodes, " (all episodes)" * several
        )
    return figure


def _point_at_the_worst(axes: Axes, report: Report) -> None:
    if report.worst is None:
        return
    name, at_m = report.device_names[report.worst], report.device_m(-1)[report.worst]
    name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
    east, north = np.where(at_m < np.divide(report.scenario.extent_m, 2), 1, -1)  # Towards the middle.
    label = axes.annotate(
        # The name is last, as one in Arabic or Hebrew would draw a figure that follows to its left.
        f"Worst ({report.rates[report.worst]:.1%}): {name}",
        tuple(at_m + corner_m(report.scenario)),
        (20 * east, 45 * north),
        textcoords="offset points",
        horizontalalignment="left" if east > 0 else "right",
        fontfamily=families_for(name),
        arrowprops={"arrowstyle": "->", "color": RED, "shrinkB": 4, "relpos": (east < 0, north < 0)},
        bbox={"boxstyle": "round", "facecolor": "white", "edgecolor": RED, "alpha": 0.9},
        zorder=5,
    )
    label.set_in_layout(False)


def _draw_devices(axes: Axes, rates: Array) -> None:
    ranked = np.sort(rates[~np.isnan(rates)])
    # Devices with equal rates share a bar, so thousands draw as fast as a few.
    levels, first, counts = np.unique(ranked.round(3), return_index=True, return_counts=True)
    axes.bar(
        first, levels, counts, align="edge", color=success_colours(rates).to_rgba(levels), antialiased=False
    )
    worst = f" ({ranked[0]:.0%})" if len(ranked) else ""
    axes.set(title="Success by device", xlabel=f"Devices, from the worst{worst}", ylim=(0, 1))
    axes.set_xlim(0, max(len(ranked), 1))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    show_percent(axes.yaxis)


def _draw_latency(axes: Axes, recording: Recording, scope: str) -> None:
    latency_ms = 1000 * recording.arrays["latency_s"][recording.arrays["success"]]
    low_ms, high_ms = 1000 * np.array(recording.scenario.tasks.deadline_s)
    axes.set(title=f"Latency{scope}", xlabel="Of successful tasks (ms)", xlim=(0, 1.02 * high_ms))
    axes.axvspan(low_ms, high_ms, color="#eceff3", zorder=0, label="Deadlines")
    if len(latency_ms):
        counts, edges_ms = np.histogram(latency_ms, 40, (0, high_ms))
        axes.stairs(counts / len(latency_ms), edges_ms, fill=True, color=BLUE)
        for percent, line in ((50, "-"), (95, ":")):
            at_ms = float(np.percentile(latency_ms, percent))
            axes.axvline(at_ms, color=INK, linestyle=line, linewidth=1, label=f"p{percent} {at_ms:.1f}")
    show_percent(axes.yaxis)
    axes.legend(loc="best", edgecolor="none", handlelength=1.2)


def _draw_energy(uav_axes: Axes, device_axes: Axes, recording: Recording, episode: int) -> None:
    shown = shown_slots(recording.slots)
    time_s = np.append(0, shown + 1) * recording.scenario.slot_s

    def spent_j(who: str) -> Array:
        """[time, UAV or device]"""
        so_far_j = recording.arrays[f"{who}_energy_j"][episode].cumsum(0, dtype=np.float64)
        return np.pad(so_far_j[shown], ((1, 0), (0, 0)))

    for uav, each_j in enumerate(spent_j("uav").T):
        uav_axes.plot(time_s, each_j / 1000, color=uav_colour(uav), linewidth=1.4)
    devices_j = spent_j("device")
    device_axes.fill_between(
        time_s, devices_j.min(1), devices_j.max(1), color=BLUE, alpha=0.2, linewidth=0, label="Least to most"
    )
    device_axes.plot(time_s, devices_j.mean(1), color=BLUE, label="Mean")
    device_axes.legend(loc="upper left", frameon=False, handlelength=1.2)
    for axes, title in (
        (uav_axes, "Energy per UAV (kJ)"),
        (device_axes, "Energy per device (J)"),
    ):
        axes.set(title=title, xlabel="Time (s)", xlim=(0, time_s[-1]), ylim=(0, None))


def _draw_failures(axes: Axes, causes: Mapping[str, int], scope: str) -> None:
    tasks = sum(causes.values())
    shares = {label: causes[name] / tasks for name, label in FAILURES.items() if causes[name]}
    _draw_shares(axes, dict(sorted(shares.items(), key=lambda item: -item[1])) or {"None": 0}, RED)
    axes.set(title="Why tasks failed", xlabel=f"Share of tasks{scope}")
    axes.set_xlim(0, 1.5 * max(shares.values(), default=0) or 1)


def _draw_utilisation(axes: Axes, used: Mapping[str, float], scope: str) -> None:
    _draw_shares(axes, {RESOURCES[name]: share for name, share in used.items()}, BLUE)
    axes.set(title="Utilisation", xlabel=f"Time at work{scope}", xlim=(0, 1.35), xticks=[0, 0.5, 1])


def _draw_shares(axes: Axes, shares: Mapping[str, float], colour: str) -> None:
    bars = axes.barh(list(shares), list(shares.values()), color=colour)
    axes.bar_label(
        bars,
        [f"{share:.1%}" if not 0 < share < 0.001 else "<0.1%" for share in shares.values()],
        padding=3,
        fontsize=9,
    )
    show_percent(axes.xaxis)
    axes.set_ylim(max(len(shares), 4) - 0.5, -0.5)
    axes.tick_params(axis="y", labelsize=9)
    axes.grid(visible=False, axis="y")
