"""The site from above: devices by their success, all tracks, the server, the fence and no-fly zones."""

from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon, Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from shapely.affinity import translate
from shapely.plotting import patch_from_polygon

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.plots import places
from muav_mec.plots.colours import INK, MUTED, NO_FLY, ZONES, uav_colour
from muav_mec.plots.report import shown_slots
from muav_mec.study.trace import Recording

# Viridis without its yellow end, which is lost on a light ground.
_SUCCESS = ListedColormap(colormaps["viridis"](np.linspace(0, 0.8, 256))).with_extremes(bad="#d0d4d9")
_MOST_NUMBERED = 12
_MOST_TRACK_POINTS = 100_000  # Of all devices together.
_DEAD_STYLE: Any = {"facecolor": ZONES["dead"].colour, "alpha": 0.45, "linewidth": 0}
_NO_FLY_STYLE: Any = {"facecolor": "#f6dcdc", "edgecolor": NO_FLY, "hatch": "//", "linewidth": 0.8}


def success_colours(rates: Array) -> ScalarMappable:
    """The scale starts just under the worst device's rate, so that small differences show."""
    lowest = np.floor(10 * np.nanmin(rates, initial=0.8)) / 10
    return ScalarMappable(Normalize(lowest, 1), _SUCCESS)


def show_percent(axis: Axis) -> None:
    """At round steps only: a tick at 2.5% would be labelled 2%."""
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def _draw_airspace(axes: Axes, scenario: Scenario, corner_m: Array) -> None:
    fence_m = scenario.fence_m + corner_m
    axes.add_patch(Polygon(fence_m, facecolor="#f4f6f8", edgecolor=MUTED, linestyle="--", zorder=0))
    area = Rectangle(tuple(corner_m), *scenario.extent_m, transform=axes.transData)
    for zone_m in scenario.safety.no_fly_m:
        # Unlike `add_patch`, this does not widen the map for a zone that reaches far beyond the area.
        axes.add_artist(Polygon(zone_m + corner_m, zorder=0.5, **_NO_FLY_STYLE)).set_clip_path(area)


def _draw_devices(axes: Axes, recording: Recording, episode: int, corner_m: Array, colours: Array) -> None:
    """A device that moves is shown where it ends, as the UAVs are, with its track behind it."""
    devices_m = recording.arrays["device_position_m"][episode] + corner_m
    if recording.scenario.devices.motion:
        shown = shown_slots(recording.slots, _MOST_TRACK_POINTS // len(devices_m))
        tracks_m = recording.arrays["device_track_m"][episode, shown].swapaxes(0, 1) + corner_m
        axes.add_collection(
            LineCollection(list(tracks_m), colors=colours, linewidths=0.7, alpha=0.4, zorder=0.8)
        )
        devices_m = tracks_m[:, -1]
    size = np.clip(9000 / len(devices_m), 6, 70)
    axes.scatter(devices_m[:, 0], devices_m[:, 1], size, colours, edgecolors="white", linewidths=0.5)


def draw_map(axes: Axes, recording: Recording, episode: int, rates: Array, dead_m: Any) -> None:
    """`rates` [device] is NaN for a device that had no task. `dead_m` is the shape of the dead spots."""
    scenario, arrays = recording.scenario, recording.arrays
    corner_m = places.corner_m(scenario)
    server_m, colours = scenario.server.position_m + corner_m, success_colours(rates)
    _draw_airspace(axes, scenario, corner_m)
    if dead_m.area:
        axes.add_patch(patch_from_polygon(translate(dead_m, *corner_m), zorder=0.3, **_DEAD_STYLE))
    _draw_devices(axes, recording, episode, corner_m, colours.to_rgba(rates))
    tracks_m = arrays["uav_position_m"][episode, shown_slots(recording.slots), :, :2] + corner_m
    for uav, track_m in enumerate(tracks_m.swapaxes(0, 1)):
        colour = uav_colour(uav)
        axes.plot(*track_m.T, color=colour, linewidth=1.8)
        axes.plot(*track_m[0], "o", color=colour, markerfacecolor="white", markersize=6)
        axes.plot(*track_m[-1], "^", color=colour, markeredgecolor="white", markersize=12, zorder=4)
        if scenario.uavs.count <= _MOST_NUMBERED:
            axes.annotate(
                str(uav), track_m[-1], (7, 5), textcoords="offset points", color=colour, fontweight="bold",
                path_effects=[withStroke(linewidth=3, foreground="white")],  # Readable over devices.
            )  # fmt: skip
    axes.plot(*server_m, "s", color=INK, markeredgecolor="white", markersize=10, zorder=3)

    def key(label: str, marker: str, face: str = INK, line: Literal["", "--"] = "") -> Line2D:
        return Line2D([], [], color=INK, label=label, marker=marker, markerfacecolor=face, linestyle=line)

    keys: list[Artist] = [
        key("UAV's start", "o", "white"),
        key("UAV's end", "^"),
        key("Server", "s"),
        key("Fence", "", line="--"),
    ]
    if scenario.devices.motion:
        ink = _SUCCESS(0.6)
        keys.append(Line2D([], [], color=ink, linewidth=0.7, marker="o", label="Device's track and end"))
    if scenario.safety.no_fly_m:
        keys.append(Patch(label="No-fly zone", **_NO_FLY_STYLE))
    if dead_m.area:
        keys.append(Patch(label=ZONES["dead"].label, **_DEAD_STYLE))
    columns = 4 if len(keys) == 4 else 3
    axes.legend(
        handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, frameon=False, borderaxespad=0
    )
    east, north = "East (m)", "North (m)"
    if origin := places.origin_of(scenario):
        east = f"East of longitude {origin.longitude_deg:.5f}° (m)"
        north = f"North of latitude {origin.latitude_deg:.5f}° (m)"
    axes.set(title="Flights", xlabel=east, ylabel=north)
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.02)
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.grid(visible=False)
    bar = axes.figure.colorbar(
        colours, ax=axes, location="bottom", label="Device's success rate", shrink=0.6, aspect=40, pad=0.01
    )
    show_percent(bar.ax.xaxis)
