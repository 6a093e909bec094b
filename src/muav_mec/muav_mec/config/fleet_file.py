"""The fleet file, of which every computer of a flight has the same copy."""

import math
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from muav_mec.config.airspace import Corners, Polygon, Zones
from muav_mec.config.geodesy import Frame, east_north_m, latitude_longitude_deg
from muav_mec.config.layout import Place
from muav_mec.config.limits import MAX_UAVS
from muav_mec.config.loading import builtin_scenarios, load_with_site
from muav_mec.config.plan_file import airspace_m
from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import Format, Range, Section, read_yaml, validate
from muav_mec.config.serving import Serving
from muav_mec.errors import InputError
from muav_mec.resources import default_policy

_LONGEST_SLOT_S = 0.2
_RETURN_SPACING = 1.2  # In separations with their margins.

_Degrees = Annotated[tuple[tuple[float, float], ...], Field(min_length=3)]  # Latitude, longitude.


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
    pad_altitude_m: float | None = Field(None, ge=-1000, le=1000)  # Above the origin, as surveyed.
    return_altitude_m: float | None = Field(None, gt=0, le=10_000)  # Of the autopilot's own return.
    battery_cells: int | None = Field(None, ge=1, le=32)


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
    landing_interval_s: float = Field(0.0, ge=0, le=120)  # Between autopilots' own returns to close pads.


class FleetFile(Section):
    format: Format = 1
    scenario: str = "paper"
    policy: str = ""
    ros_domain_id: int = Field(0, ge=0, le=232)
    origin: Origin
    fence_m: Polygon | None = None
    fence_deg: _Degrees | None = None
    no_fly_m: Zones = ()
    no_fly_deg: tuple[_Degrees, ...] = ()
    plan: str | None = None  # A QGroundControl file, for its fence and its no-fly zones.
    limits: Limits = Limits()
    uavs: tuple[Member, ...] = Field(min_length=1, max_length=MAX_UAVS)
    serving: Serving | None = None  # None: the tasks are simulated, or come from a node of the user's.

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if (self.fence_m and self.fence_deg) or not (self.fence_m or self.fence_deg or self.plan):
            raise ValueError(
                "give the fence's corners in either fence_m or fence_deg, or a plan that has them"
            )
        if sorted(member.id for member in self.uavs) != list(range(len(self.uavs))):
            raise ValueError(f"uavs: the ids must be 0 to {len(self.uavs) - 1}, each once")
        systems = Counter(member.autopilot.system_id for member in self.uavs if member.autopilot)
        if shared := [system_id for system_id, count in systems.items() if count > 1]:
            raise ValueError(f"uavs: two autopilots have system_id {shared[0]}; give each its own")
        if self.serving and len(self.serving.gateways) != len(self.uavs):
            raise ValueError(f"serving.gateways: give one address for each of the {len(self.uavs)} UAVs")
        return self


class Fleet(NamedTuple):
    """A fleet file, with its paths and its scenario resolved."""

    file: FleetFile
    scenario: Scenario
    policy: str
    autopilots: dict[int, AutopilotLink]
    serving: Serving | None = None

    @property
    def apart_m(self) -> float:
        """The separation between reported positions."""
        return self.scenario.safety.separation_m + 2 * self.file.limits.position_error_m

    def member(self, uav: int) -> Member:
        return next(member for member in self.file.uavs if member.id == uav)

    def return_altitude_m(self, uav: int) -> float:
        """A returning autopilot avoids nobody, so each gets its own altitude, above the band's floor."""
        floor_m = self.scenario.uavs.altitude_m[0] + self.file.limits.position_error_m
        layer = 1 + sum(other < uav for other in self.autopilots)
        return self.member(uav).return_altitude_m or floor_m + layer * _RETURN_SPACING * self.apart_m

    def landing_delay_s(self, uav: int) -> float:
        """How long a returning autopilot waits over its pad, so that those below it land first."""
        lower = sum(self.return_altitude_m(other) < self.return_altitude_m(uav) for other in self.autopilots)
        return lower * self.file.limits.landing_interval_s


def read_fleet_file(path: Path) -> FleetFile:
    return validate(FleetFile, read_yaml(path), str(path))


def portable(path: Path) -> dict[str, Any]:
    """A fleet file's content without `serving`. Its scenario, policy and plan get absolute paths."""
    file, folder = read_fleet_file(path), path.parent.absolute()
    is_path = {
        "scenario": file.scenario not in builtin_scenarios(),
        "policy": "." in file.policy,
        "plan": file.plan,
    }
    content = file.model_dump(exclude_none=True, exclude={"serving"})
    return content | {key: str(folder / content[key]) for key in is_path if is_path[key]}


def load_fleet(path: Path) -> Fleet:
    file = read_fleet_file(path)

    def beside(name: str) -> str:
        return str(path.parent / name)

    scenario = load_with_site(file.scenario, folder=path.parent).scenario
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
    fence_m, no_fly_m = _airspace_m(path, file)
    airspace = {"safety.fence_m": fence_m, "safety.no_fly_m": scenario.safety.no_fly_m + no_fly_m}
    scenario = scenario.updated(_overrides(file) | airspace, str(path))
    fleet = Fleet(file, scenario, policy, autopilots, file.serving and file.serving.beside(path.parent))
    if fleet.serving:
        _check_serving(path, fleet.serving, scenario, policy)
    returns = sorted((fleet.return_altitude_m(uav), uav) for uav in autopilots)
    for (low_m, first), (high_m, second) in pairwise(returns):
        if high_m - low_m < fleet.apart_m:
            raise InputError(
                f"{path}: UAVs {first} and {second} would return at {low_m:g} and {high_m:g} m; "
                f"keep their return_altitude_m {fleet.apart_m:g} m apart"
            )
    return fleet


def load_serving(path: Path) -> tuple[Scenario, Serving]:
    fleet = load_fleet(path)
    if not fleet.serving:
        raise InputError(f"{path}: serving: is missing; add it, with the addresses and the services")
    return fleet.scenario, fleet.serving


def _check_serving(path: Path, serving: Serving, scenario: Scenario, policy: str) -> None:
    if not scenario.tasks_last:
        raise InputError(
            f"{path}: scenario: a real task waits for a slot, so tasks.deadline_s must reach beyond slot_s"
        )
    if scenario.control.coordination != "lease" or policy == "planner":
        raise InputError(f"{path}: serving works by leases; use coordination: lease, and no planner")
    if scenario.tasks.divisible and (whole := [each for each in serving.services if not each.item_bytes]):
        raise InputError(
            f"{path}: {whole[0].name} has no item_bytes, so its tasks cannot be split; "
            "set tasks.divisible: false in the scenario"
        )


def _airspace_m(path: Path, file: FleetFile) -> tuple[Corners, tuple[Corners, ...]]:
    frame = Frame((file.origin.latitude_deg, file.origin.longitude_deg), True, "the origin")
    plan = path.parent / file.plan if file.plan else None
    try:
        other_fence_m, zones_m = airspace_m(frame, file.fence_deg, file.no_fly_deg, plan)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if file.fence_m and other_fence_m:
        raise InputError(f"{path}: fence_m: {plan} has a fence too; remove one of the two")
    if not (fence_m := file.fence_m or other_fence_m):
        raise InputError(
            f"{path}: plan: {plan} has no inclusion fence; draw one, or give fence_m or fence_deg"
        )
    return fence_m, file.no_fly_m + zones_m


def _check_origin(path: Path, origin: Origin, scenario: Scenario) -> None:
    """A site given in degrees fixes where the origin must be."""
    points = scenario.devices.layout.points
    if not (points and points.origin):
        return
    if math.dist(east_north_m(points.origin, origin.latitude_deg, origin.longitude_deg), points.corner_m) > 1:
        latitude_deg, longitude_deg = latitude_longitude_deg(points.origin, *points.corner_m)
        raise InputError(
            f"{path}: origin: is not the south-west corner of the scenario's site; "
            f"write latitude_deg: {latitude_deg:.7f}, longitude_deg: {longitude_deg:.7f}"
        )


def _overrides(file: FleetFile) -> dict[str, Any]:
    limits = file.limits.model_dump(exclude_none=True)
    values = {"uavs.count": len(file.uavs)}
    for section, keys in (
        ("uavs", ("speed_mps", "climb_mps", "acceleration_mps2", "altitude_m")),
        ("safety", ("separation_m", "battery_reserve")),
    ):
        values |= {f"{section}.{key}": limits[key] for key in keys if key in limits}
    return values
