"""The colours that the picture, the page and the map files share."""

from typing import NamedTuple

INK, MUTED, NO_FLY = "#22272e", "#8a919a", "#c86a6a"
BLUE, RED = "#3b6ea5", "#c8553d"
_UAVS = ("#d55e00", "#0072b2", "#cc3399", "#7a4b00", "#5e3cc4", "#e69f00", "#333333", "#b2182b")


class Zone(NamedTuple):
    label: str
    colour: str


ZONES = {
    "good": Zone("Good coverage", "#bfe3cb"),
    "weak": Zone("Weak coverage", "#f1ead3"),
    "dead": Zone("Dead spot", "#9a9fab"),
}


class Grade(NamedTuple):
    least_rate: float
    label: str
    colour: str


# From blue to red, which the colour-blind can tell apart.
GRADES = (
    Grade(0.95, "95% or more", "#2c7bb6"),
    Grade(0.85, "85 to 95%", "#abd9e9"),
    Grade(0.70, "70 to 85%", "#fee090"),
    Grade(0.50, "50 to 70%", "#f98e52"),
    Grade(0.00, "Under 50%", "#c2161b"),
)
NO_TASK = Grade(-1, "No task", "#ffffff")


def grade_of(rate: float | None) -> Grade:
    return next((grade for grade in GRADES if rate is not None and rate >= grade.least_rate), NO_TASK)


def uav_colour(uav: int) -> str:
    return _UAVS[uav % len(_UAVS)]
