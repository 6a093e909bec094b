"""The keys of devices that move. The models are in `model/motion.py`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from muav_mec.config.schema import ASCENDING, TWO_ENDS, NonNegative, Positive, Section

_Speed = Annotated[float, Field(ge=0, le=1000)]
_Speeds = Annotated[tuple[_Speed, _Speed], TWO_ENDS, ASCENDING]
_KEYS = {"waypoint": {"speed_mps", "pause_s"}, "gauss_markov": {"speed_mps", "memory_s", "spread_mps"}}


class Motion(Section):
    kind: Literal["waypoint", "gauss_markov"]
    speed_mps: _Speeds | None = None  # Of each leg; under gauss_markov, of each mean velocity.
    pause_s: NonNegative | None = None  # At each waypoint.
    memory_s: Positive | None = None  # In which the velocity forgets all but 1/e of a deviation.
    spread_mps: _Speed | None = None  # Of the velocity, along each axis.

    @model_validator(mode="after")
    def _keys_suit_kind(self) -> Self:
        given = {name for name, value in self if value is not None} - {"kind"}
        if foreign := sorted(given - _KEYS[self.kind]):
            raise ValueError(f"kind: {self.kind} has no '{foreign[0]}'; remove it")
        if "speed_mps" in _KEYS[self.kind] - given:
            raise ValueError(f"kind: {self.kind} needs 'speed_mps', written [low, high]")
        return self
