"""What results call each device, and which of them did worst."""

import re

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array

# What a terminal would obey, what XML forbids, and what would turn round the text that follows a name.
_NO_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u2028-\u202e\u2066-\u2069]+")


def printable(text: str) -> str:
    return _NO_TEXT.sub(" ", text).strip()


def device_names(scenario: Scenario) -> list[str]:
    """As in the site's file, so they may repeat. A device that has none is called by its index."""
    points = scenario.devices.layout.points
    given = points.name if points and points.name else ("",)
    return [
        printable(given[device % len(given)]) or f"device {device}"
        for device in range(scenario.devices.count)
    ]


def success_rates(successes: Array, tasks: Array) -> Array:
    """NaN where no task arrived."""
    return np.where(tasks > 0, successes / np.maximum(tasks, 1), np.nan)


def worst_device(successes: Array, tasks: Array) -> int | None:
    """The first with the lowest success rate, of the devices that had a task."""
    return int(np.nanargmin(success_rates(successes, tasks))) if tasks.any() else None


def worst_device_name(scenario: Scenario, successes: Array, tasks: Array) -> str | None:
    """Only on a site, as a drawn layout differs from episode to episode."""
    worst = worst_device(successes, tasks) if scenario.devices.layout.points else None
    return None if worst is None else device_names(scenario)[worst]
