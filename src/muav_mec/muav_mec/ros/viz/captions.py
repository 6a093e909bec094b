"""The words around the map: the score and the alarms above it, and the key below."""

import textwrap
from collections.abc import Sequence

import numpy as np
from muav_mec_msgs import msg

from muav_mec.ros.viz.labels import LETTER_WIDTH
from muav_mec.ros.viz.layout import TEXT_WIDTH, Layout
from muav_mec.ros.viz.marker_builder import Colour, MarkerBuilder
from muav_mec.ros.viz.palette import AMBER, GREY, RED, WHITE, ramp
from muav_mec.ros.viz.trouble import Trouble

_ALARM_LINES, _ALARM_HEIGHT = 3, 3.6


def draw_score(builder: MarkerBuilder, layout: Layout, metrics: msg.Metrics, slots: int | None) -> None:
    score = (
        f"success {metrics.success_rate:.1%}    fairness {metrics.jain:.3f}    "
        f"worst device {metrics.worst_device:.0%}"
    )
    progress = (
        f"slot {metrics.stamp.slot + 1}{f' of {slots}' if slots else ''}, {metrics.missed_slots} missed"
    )
    builder.text("score", score, layout.in_heading(19.5), 4.6 * layout.unit_m, WHITE)
    builder.text("score", progress, layout.in_heading(14.5), 3.2 * layout.unit_m, GREY)


def draw_alarms(builder: MarkerBuilder, layout: Layout, troubles: Sequence[Trouble]) -> None:
    lines = [(each.line, RED if each.is_grave else AMBER) for each in troubles]
    if len(lines) > _ALARM_LINES:
        lines[_ALARM_LINES - 1 :] = [
            (f"and {len(lines) - _ALARM_LINES + 1} more", lines[_ALARM_LINES - 1][1])
        ]
    lines += [("", RED)] * (_ALARM_LINES - len(lines))
    letters = int(1.3 * TEXT_WIDTH / (LETTER_WIDTH * _ALARM_HEIGHT))
    for row, (words, colour) in enumerate(lines):
        short = textwrap.shorten(words, letters, placeholder=" ...")
        builder.text("alarms", short, layout.in_heading(10 - 4 * row), _ALARM_HEIGHT * layout.unit_m, colour)


def draw_legend(builder: MarkerBuilder, layout: Layout, uav_colour: Colour, has_leases: bool) -> None:
    at, unit_m, shares = layout.in_legend, layout.unit_m, np.linspace(0, 1, 5)
    builder.dots("legend", [at(-44 + 14 * share, -5) for share in shares], 1.7 * unit_m, ramp(shares))
    builder.text("legend", "success, 0 to 100%", at(-37, -9), 1.9 * unit_m, GREY)
    samples = [("in time", uav_colour, 2, 0.3), ("late", RED, 2, 0.3), ("backhaul", WHITE, 8, 0.3)]
    samples += [("lease" * has_leases, (*uav_colour, 0.3), 2 * has_leases, 2.0)]
    for right, (words, colour, ends, width) in zip((-12, 5, 22, 39), samples, strict=True):
        builder.lines(
            "legend", np.linspace(at(right - 4, -5), at(right + 4, -5), ends), width * unit_m, colour
        )
        builder.text("legend", words, at(right, -9), 1.9 * unit_m, GREY)
