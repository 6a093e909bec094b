"""What stored files say of a run. A policy is passed around, so it gives away no site and no folder."""

import re
import shlex
from typing import Any

from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import peek, put, take
from muav_mec.config.site import PLACES

_DRAWN_MOTIONS = (None, "waypoint", "gauss_markov")
_PLACE_WORDS = "|".join(place.rpartition(".")[2] for place in PLACES)
_TELLING = re.compile(rf"[/\\]|\b(path|points|tracks?|origin|crs|plan)\b|no_fly|_deg\b|{_PLACE_WORDS}")


def is_telling(text: str) -> bool:
    """Whether a scenario's key or value may name a file or a place."""
    return bool(_TELLING.search(text))


def public_command(command: str) -> str:
    """A `--set` that names a file or a place keeps only its key."""
    if "--set" not in command:
        return command
    words = shlex.split(command)
    for index, word in enumerate(words[1:]):
        if words[index] == "--set" and is_telling(word):
            words[index + 1] = f"{word.partition('=')[0]}=..."
    return shlex.join(words)


def public_scenario(scenario: Scenario) -> Scenario:
    """A site keeps its size and its devices' workloads, by which a policy knows what it was trained on."""
    data: dict[str, Any] = scenario.model_dump()
    points, tracked = (
        peek(data, "devices.layout.points"),
        peek(data, "devices.motion.kind") not in _DRAWN_MOTIONS,
    )
    if not (points or tracked):
        return scenario
    for place in PLACES:
        take(data, f"{place}_m")
    data["safety"] = {
        key: value for key, value in data["safety"].items() if not isinstance(value, tuple)
    }  # Zones.
    if tracked:
        take(data, "devices.motion")
    if points:
        kept = {key: values for key, values in points.items() if key.endswith(("_part", "_factor"))}
        put(data, "devices.layout.points", kept | {"position_m": [(0, 0)] * len(points["position_m"])}, "")
    return Scenario.model_validate(data)
