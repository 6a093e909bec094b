"""Where the devices are, and how each differs from the scenario's common values."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from muav_mec.config.schema import Metres, NonNegative, Section

MAX_DEVICES = 5_000
MAX_NAME_LENGTH = 200

_Fraction = Annotated[float, Field(ge=0, le=1)]
_Parts = tuple[tuple[_Fraction, _Fraction], ...]
_Names = tuple[Annotated[str, Field(max_length=MAX_NAME_LENGTH)], ...]
_Factors = tuple[Annotated[float, Field(ge=0)], ...]


class Place(Section):
    latitude_deg: float = Field(ge=-90, le=90)
    longitude_deg: float = Field(ge=-180, le=180)


class Points(Section):
    """A site's file as a scenario keeps it, so that a checkpoint or a trace opens without the file.

    Values are relative to the scenario's. So `tasks.deadline_s` still holds the longest deadline, and
    scaling `devices.battery_j`, as training does, scales every battery. Device i is point i modulo the
    number of points, so that `devices.count` can be varied too.
    """

    position_m: tuple[tuple[Metres, Metres], ...] = Field(min_length=1, max_length=MAX_DEVICES)
    corner_m: tuple[float, float] = (0.0, 0.0)  # The area's south-west corner in the site's own metres.
    origin: Place | None = None  # Of those metres, for a site given in degrees.
    name: _Names | None = None  # As the file has them: any text, perhaps empty or repeated.
    # Each device's range, as two fractions of the way through the range under `tasks`.
    bits_part: _Parts | None = None
    cycles_per_bit_part: _Parts | None = None
    deadline_s_part: _Parts | None = None
    battery_j_factor: _Factors | None = None
    arrival_probability_factor: _Factors | None = None

    @model_validator(mode="after")
    def _one_for_each(self) -> Self:
        for name, values in self:
            per_point = name.endswith(("name", "_part", "_factor")) and values is not None
            if per_point and len(values) != len(self.position_m):
                raise ValueError(f"'{name}' needs one entry for each position")
        return self


class Layout(Section):
    kind: Literal["uniform", "clusters", "file", "points"] = "uniform"  # Loading turns a file into points.
    clusters: int | None = Field(None, ge=1, le=MAX_DEVICES)
    spread_m: NonNegative | None = None
    points: Points | None = None

    @model_validator(mode="after")
    def _keys_suit_kind(self) -> Self:
        given = [self.clusters is not None, self.spread_m is not None]
        if self.kind == "file":
            raise ValueError("kind: file is read on loading; give it in a scenario file or with --set")
        if self.kind == "clusters" and not all(given):
            raise ValueError("kind: clusters needs both 'clusters' and 'spread_m'")
        if self.kind != "clusters" and any(given):
            raise ValueError("'clusters' and 'spread_m' need kind: clusters")
        if (self.kind == "points") != (self.points is not None):
            raise ValueError("'points' and kind: points go together; for your own positions use kind: file")
        return self
