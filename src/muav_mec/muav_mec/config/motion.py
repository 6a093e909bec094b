"""The keys of devices that move. The models are in `model/motion.py`."""

import itertools
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from muav_mec.config.schema import ASCENDING, TWO_ENDS, Metres, NonNegative, Positive, Section

MAX_FIXES = 200_000  # In all tracks together.
MAX_TRACK_S = 1e7  # Nearly four months.

_Speed = Annotated[float, Field(ge=0, le=1000)]
_Speeds = Annotated[tuple[_Speed, _Speed], TWO_ENDS, ASCENDING]
_Fix = tuple[Annotated[float, Field(ge=-MAX_TRACK_S, le=MAX_TRACK_S)], Metres, Metres]
_KEYS = {
    "waypoint": {"speed_mps", "pause_s"},
    "gauss_markov": {"speed_mps", "memory_s", "spread_mps"},
    "tracks": {"tracks"},
}


class Motion(Section):
    kind: Literal["waypoint", "gauss_markov", "file", "tracks"]  # Loading turns a file into tracks.
    speed_mps: _Speeds | None = None  # Of each leg; under gauss_markov, of each mean velocity.
    pause_s: NonNegative | None = None  # At each waypoint.
    memory_s: Positive | None = None  # In which the velocity forgets all but 1/e of a deviation.
    spread_mps: _Speed | None = None  # Of the velocity, along each axis.
    # Each device's fixes as (time_s, x_m, y_m); none for one that stays. Device i takes track i modulo their
    # number, as with a layout's points.
    tracks: tuple[tuple[_Fix, ...], ...] | None = None

    @model_validator(mode="after")
    def _keys_suit_kind(self) -> Self:
        if self.kind == "file":
            raise ValueError("kind: file needs 'path', and is read from a scenario file or --set")
        given = {name for name, value in self if value is not None} - {"kind"}
        if foreign := sorted(given - _KEYS[self.kind]):
            raise ValueError(f"kind: {self.kind} has no '{foreign[0]}'; remove it")
        if "speed_mps" in _KEYS[self.kind] - given:
            raise ValueError(f"kind: {self.kind} needs 'speed_mps', written [low, high]")
        if self.kind == "tracks" and not 0 < sum(map(len, self.tracks or ())) <= MAX_FIXES:
            raise ValueError(f"kind: tracks needs 1 to {MAX_FIXES:,} fixes; for your own use kind: file")
        for index, track in enumerate(self.tracks or ()):
            if any(fix[0] >= later[0] for fix, later in itertools.pairwise(track)):
                raise ValueError(f"tracks[{index}]: give the fixes in the order of time, each once")
        return self
