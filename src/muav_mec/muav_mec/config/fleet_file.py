"""The fleet file, of which every computer of a flight has the same copy."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from muav_mec.config.airspace import Corners, Polygon
from muav_mec.config.geodesy import Frame, Place, east_north_m
from muav_mec.config.limits import MAX_UAVS
from muav_mec.config.loading import builtin_scenarios, load_with_site
from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import Format, Range, Section, read_yaml, validate
from muav_mec.errors import InputError
from muav_mec.resources import default_policy

_LONGEST_SLOT_S = 0.2


def _link(address: str) -> str:
    # pymavlink would also take the name of a log to replay, or of a program to run.
    found = re.fullmatch(r"(udpin|udpout|tcp):[\w.-]+:(?P<port>\d{1,5})|/dev/[\w./-]+,\d{3,8}", address)
    if not found or int(found["port"] or 0) > 65535:
        raise ValueError("write /dev/NAME,BAUD or udpin:HOST:PORT, udpout:HOST:PORT or tcp:HOST:PORT")
    return address


class AutopilotLink(Section):
    kind: Literal["ardupilot", "px4"]
    link: Annotated[str, AfterValidator(_link)]
    system_id: int = Field(ge=1, le=254)
    signing_key_file: str | None = None


class Member(Section):
    id: int = Field(ge=0, lt=MAX_UAVS)
    autopilot: AutopilotLink | None = None  # None: the simulator flies this UAV.


class Origin(Place):
    """The south-west corner of the scenario's area."""

    altitude_m: float = Field(ge=-500, le=9000)  # Of the ground, above sea level.


class Limits(Section):
    """The defaults are within those of both autopilots."""

    speed_mps: float = Field(10.0, gt=0, le=50)
    climb_mps: float = Field(1.5, gt=0, le=20)
    acceleration_mps2: float = Field(2.0, gt=0, le=20)
    altitude_m: Range | None = None  # None, here and below: the scenario's.
    separation_m: float | None = Field(None, gt=0)
    battery_reserve: float = Field(0.25, ge=0, lt=1)
    position_error_m: float = Field(2.0, ge=0, le=100)
    setpoint_timeout_s: float = Field(1.0, ge=0.1, le=5)  # After which the autopilot stops by itself.


class FleetFile(Section):
    format: Format = 1
    scenario: str = "paper"
    policy: str = ""
    ros_domain_id: int = Field(0, ge=0, le=232)
    origin: Origin
    fence_m: Polygon | None = None
    fence_deg: tuple[tuple[float, float], ...] | None = Field(None, min_length=3)  # Latitude, longitude.
    limits: Limits = Limits()
    uavs: tuple[Member, ...] = Field(min_length=1, max_length=MAX_UAVS)

    def corners_m(self) -> Corners:
        """The fence in metres east and north of the origin, whichever key gives it."""
        if self.fence_m is not None:
            return self.fence_m
        frame = Frame((self.origin.latitude_deg, self.origin.longitude_deg), True, "the origin")
        corners_deg = np.array(self.fence_deg)
        if fault := frame.outlier(corners_deg):
            raise ValueError("fence_deg[{}]: {}".format(*fault))
        return tuple(map(tuple, frame.to_metres(corners_deg).tolist()))

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if (self.fence_m is None) == (self.fence_deg is None):
            raise ValueError("give the fence's corners in either fence_m or fence_deg")
        self.corners_m()  # Raises if a corner is far from the origin.
        if sorted(member.id for member in self.uavs) != list(range(len(self.uavs))):
            raise ValueError(f"uavs: the ids must be 0 to {len(self.uavs) - 1}, each once")
        systems = Counter(member.autopilot.system_id for member in self.uavs if member.autopilot)
        if shared := [system_id for system_id, count in systems.items() if count > 1]:
            raise ValueError(f"uavs: two autopilots have system_id {shared[0]}; give each its own")
        return self


class Fleet(NamedTuple):
    """A fleet file, with its paths and its scenario resolved."""

    file: FleetFile
    scenario: Scenario
    policy: str
    autopilots: dict[int, AutopilotLink]


def read_fleet_file(path: Path) -> FleetFile:
    return validate(FleetFile, read_yaml(path), str(path))


def load_fleet(path: Path) -> Fleet:
    file = read_fleet_file(path)

    def beside(name: str) -> str:
        return str(path.parent / name)

    source = file.scenario if file.scenario in builtin_scenarios() else beside(file.scenario)
    scenario = load_with_site(source).scenario
    autopilots = {member.id: member.autopilot for member in file.uavs if member.autopilot}
    for uav, autopilot in autopilots.items():
        if autopilot.signing_key_file:
            autopilots[uav] = autopilot.model_copy(
                update={"signing_key_file": beside(autopilot.signing_key_file)}
            )
    if autopilots and scenario.slot_s > _LONGEST_SLOT_S:
        raise InputError(f"{path}: scenario: an autopilot needs slot_s of at most {_LONGEST_SLOT_S:g} s")
    _check_origin(path, file.origin, scenario)
    policy = beside(file.policy) if "." in file.policy else file.policy or default_policy(file.scenario)
    return Fleet(file, scenario.updated(_overrides(file), str(path)), policy, autopilots)


def _check_origin(path: Path, origin: Origin, scenario: Scenario) -> None:
    """A site given in degrees fixes where the origin must be."""
    points = scenario.devices.layout.points
    if not (points and points.origin):
        return
    if math.dist(east_north_m(points.origin, origin.latitude_deg, origin.longitude_deg), points.corner_m) > 1:
        import pymap3d

        site = (points.origin.latitude_deg, points.origin.longitude_deg, 0)
        latitude_deg, longitude_deg, _ = pymap3d.enu2geodetic(*points.corner_m, 0, *site)
        raise InputError(
            f"{path}: origin: is not the south-west corner of the scenario's site; "
            f"write latitude_deg: {latitude_deg:.7f}, longitude_deg: {longitude_deg:.7f}"
        )


def _overrides(file: FleetFile) -> dict[str, Any]:
    limits = file.limits.model_dump(exclude_none=True)
    values = {"uavs.count": len(file.uavs), "safety.fence_m": file.corners_m()}
    for section, keys in (
        ("uavs", ("speed_mps", "climb_mps", "acceleration_mps2", "altitude_m")),
        ("safety", ("separation_m", "battery_reserve")),
    ):
        values |= {f"{section}.{key}": limits[key] for key in keys if key in limits}
    return values
