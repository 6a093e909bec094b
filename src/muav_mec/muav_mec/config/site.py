"""The keys of a scenario whose devices come from files. `site_values.py` turns them into the model's."""

from typing import Annotated, Any, Literal

from pydantic import Field

from muav_mec.config.geodesy import MAX_REACH_M
from muav_mec.config.schema import NonNegative, Section

PLACES = ("server.position", "uavs.start", "safety.fence", "safety.no_fly")  # Keys with _m, or with _deg.
FILES = ("devices.layout", "devices.motion")
PATHS = (*(f"{key}.path" for key in FILES), "safety.plan")
IN_DEGREES = (*(f"{place}_deg" for place in PLACES), "safety.plan")
SITE_KEYS = ("area_m", "devices.count", "devices.layout", *(f"{place}_m" for place in PLACES), *IN_DEGREES)

_Pair = tuple[float, float]
_Starts = Annotated[tuple[tuple[float, float, float], ...], Field(min_length=1)]
_Fence = Annotated[tuple[_Pair, ...], Field(min_length=3)]


class MapFile(Section):
    """The keys that say how to read a file."""

    kind: Literal["file"]
    path: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    crs: str | None = Field(None, min_length=1, max_length=10_000, coerce_numbers_to_str=True)
    decimal: Literal[".", ","] | None = None
    encoding: str | None = Field(None, pattern=r"^[\w-]+$")
    sheet: str | None = Field(None, coerce_numbers_to_str=True)
    margin_m: float = Field(50.0, ge=1, le=MAX_REACH_M)  # Of the area, around all points.


class FileMotion(MapFile):
    start_s: NonNegative | None = None  # When an episode starts, after the file's first fix.


class _Devices(Section):
    count: int | None = None
    layout: MapFile | None = None
    motion: FileMotion | None = None


class _Server(Section):
    position_m: _Pair | None = None
    position_deg: _Pair | None = Field(None, description="[lat, lon]")


class _Uavs(Section):
    start_m: _Starts | None = None
    start_deg: _Starts | None = Field(
        None, description="[[lat, lon, altitude_m], ...], one for each UAV or one for all; null draws them"
    )


class _Safety(Section):
    fence_m: _Fence | None = None
    fence_deg: _Fence | None = Field(
        None, description="Corners [[lat, lon], ...] of the fence; null is the area's edge"
    )
    no_fly_m: tuple[_Fence, ...] | None = None
    no_fly_deg: tuple[_Fence, ...] | None = Field(
        None, description="Polygons [[[lat, lon], ...], ...] that no UAV enters"
    )
    plan: str | None = Field(
        None,
        min_length=1,
        pattern=r"^[^\x00]*$",
        description="A QGroundControl .plan file, for its fence and its no-fly zones",
    )


class Site(Section):
    """The `SITE_KEYS` of a scenario file whose layout or motion is a file."""

    area_m: Any = None
    devices: _Devices
    server: _Server = _Server()
    uavs: _Uavs = _Uavs()
    safety: _Safety = _Safety()

    def value(self, dotted: str) -> Any:
        section, key = dotted.split(".")
        return getattr(getattr(self, section), key)
