"""The scenario file: every quantity of the model, with its unit, default and limits.

Upper limits on physical values keep every product in the physics inside float32.
"""

import itertools
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationInfo, field_validator, model_validator

from muav_mec.config.airframe import Airframe
from muav_mec.config.airspace import Corners, Safety
from muav_mec.config.channel import PathLoss
from muav_mec.config.faults import Fault
from muav_mec.config.layout import MAX_DEVICES, Layout
from muav_mec.config.limits import MAX_DEADLINE_SLOTS, MAX_SLOTS, MAX_UAVS, overlong
from muav_mec.config.motion import Motion
from muav_mec.config.schema import (
    Hertz,
    Metres,
    NonNegative,
    Positive,
    Range,
    Section,
    dotted_overrides,
    known_format,
    put,
    validate,
)

# Where format 1, which has the paper's assumptions, differs from the defaults below.
FORMAT_1_DEFAULTS = {
    "decision_delay_s": 0.0,
    "control.coordination": "exchange",
    "control.link_delay_s": 0.0,
    "radio.estimate_error_db": 0.0,
    "server.position_m": [500.0, 500.0],
}

_Side = Annotated[float, Field(ge=1, le=1e6, allow_inf_nan=False)]
_Capacitance = Annotated[float, Field(ge=0, le=1e-15)]
_ErrorDb = Annotated[float, Field(ge=0, le=20)]


def _one_side_or_two(value: Any) -> Any:
    # Left to the union, an error would be reported once for each of its members.
    kind: Any = tuple[_Side, _Side] if isinstance(value, list | tuple) else _Side
    return TypeAdapter(kind).validate_python(value)


def _sides(area_m: float | tuple[float, float]) -> tuple[float, float]:
    return area_m if isinstance(area_m, tuple) else (area_m, area_m)


def _with_default(data: Any, dotted: str, value: Any) -> Any:
    """A copy of plain data that has the key. What is not a mapping is left for validation to refuse."""
    if not isinstance(data, dict):
        return data
    key, _, rest = dotted.partition(".")
    return data | {key: _with_default(data.get(key, {}), rest, value) if rest else data.get(key, value)}


class Control(Section):
    coordination: Literal["lease", "exchange"] = Field(
        "lease", description="lease: each UAV decides alone; exchange: it asks the server in every slot"
    )
    link_delay_s: NonNegative = Field(
        0.005, description="One way between a UAV and the ground, for messages and forwarded work"
    )


class Devices(Section):
    count: int = Field(20, ge=1, le=MAX_DEVICES, description=f"At most {MAX_DEVICES:,}")
    layout: Layout = Field(
        Layout(), description="uniform, clusters (with clusters, spread_m) or file (with path)"
    )
    motion: Motion | None = Field(
        None, description="null, or as in {kind: waypoint, speed_mps: [4, 10]}; also gauss_markov and file"
    )
    power_w: Range = Field((0.01, 0.1), description="Limits of a served device's transmit power")
    battery_j: Positive = Field(10.0, description="Each device's energy at the start")
    cpu_hz: float = Field(0.0, ge=0, le=1e14, description="With which a device can compute its own tasks")
    capacitance: _Capacitance = Field(1e-28, description="As uavs.capacitance")


class Bursts(Section):
    """The means of the exponential times for which a device sends, and is silent."""

    on_s: Positive
    off_s: Positive


class Tasks(Section):
    bits: Range = Field((20e3, 100e3), description="A task's size, drawn uniformly")
    cycles_per_bit: Range = Field((80.0, 260.0), description="CPU cycles for each bit, drawn uniformly")
    deadline_s: Range = Field(
        (0.020, 0.040), description=f"Drawn uniformly; 0.02 is 20 ms; at most {MAX_DEADLINE_SLOTS} slots"
    )
    arrival_probability: float = Field(1.0, gt=0, le=1, description="Of a task, for each device in each slot")
    bursts: Bursts | None = Field(
        None, description="null, or {on_s: 2, off_s: 4}: mean times of sending and of silence"
    )
    queue: int = Field(8, ge=1, le=MAX_DEADLINE_SLOTS, description="Tasks that can wait on each device")
    divisible: bool = Field(True, description="With false, a task runs whole in one place")

    @property
    def sending_share(self) -> float:
        """Of the time, in the long run."""
        return self.bursts.on_s / (self.bursts.on_s + self.bursts.off_s) if self.bursts else 1.0


class Uavs(Section):
    count: int = Field(3, ge=1, le=MAX_UAVS, description=f"At most {MAX_UAVS}")
    max_devices: int = Field(10, ge=1, le=MAX_DEVICES, description="Tasks in progress on one UAV")
    altitude_m: Range = Field((50.0, 120.0), description="Lowest and highest altitude")
    speed_mps: float = Field(20.0, ge=0, le=1000, description="Highest horizontal speed")
    climb_mps: float = Field(5.0, ge=0, le=1000, description="Highest vertical speed")
    acceleration_mps2: Positive | None = Field(
        None, description="Highest acceleration; with null, a UAV takes any velocity at once"
    )
    cpu_hz: Hertz = Field(5e9, description="Of each UAV")
    capacitance: _Capacitance = Field(1e-28, description="A cycle at f hertz costs capacitance * f^2 joules")
    power_w: Positive = Field(1.0, description="Highest transmit power on the backhaul")
    battery_j: Positive = Field(200e3, description="Each UAV's energy at the start")
    swap_s: NonNegative = Field(60.0, description="In a mission: on the ground for a fresh battery")
    charge_s: NonNegative = Field(3600.0, description="In a mission: until a used pack can fly again")
    airframe: Airframe = Airframe()
    start_m: tuple[tuple[Metres, Metres, Metres], ...] | None = Field(
        None, description="[[x, y, altitude], ...], one for each UAV or one for all; null draws them"
    )


class Server(Section):
    position_m: tuple[Metres, Metres] = Field(
        (500.0, 500.0), description="[x, y]; if left out, the middle of the area (in format 1, [500, 500])"
    )
    cpu_hz: Hertz = Field(20e9, description="Shared by all forwarded tasks")


class Radio(Section):
    uplink_hz: Hertz = Field(6.5e6, description="Shared by all devices")
    backhaul_hz: Hertz = Field(6.5e6, description="Shared by all UAVs")
    backhaul_sharing: Literal["shared", "per_task"] = Field(
        "shared", description="shared, or per_task as in the paper"
    )
    noise_dbm_per_hz: float = Field(-174.0, ge=-220, le=-50, description="Noise density")
    rician_db: float = Field(10.0, ge=-100, le=200, description="Rician factor: direct over scattered power")
    estimate_error_db: _ErrorDb = Field(
        1.0, description="Standard deviation of the error in every gain that the fleet measures"
    )
    assumed_error_db: _ErrorDb | None = Field(
        None, description="The error that the allocation plans for; null is estimate_error_db"
    )
    path_loss: PathLoss = PathLoss()

    @property
    def noise_w_per_hz(self) -> float:
        return float(10 ** ((self.noise_dbm_per_hz - 30) / 10))


class Reward(Section):
    """The weights of the paper's reward, which is reported and not trained on."""

    latency: NonNegative = Field(1.0, description="Weight in the paper's reward, which is only reported")
    fairness: NonNegative = Field(10.0, description="Weight of Jain's index")
    out_of_area: NonNegative = Field(5.0, description="Penalty for each UAV held at the edge")


class Scenario(Section):
    format: Annotated[int, known_format(1, 2)] = Field(
        2, description="2 defaults to field conditions, 1 to the paper's assumptions"
    )
    area_m: Annotated[float | tuple[float, float], BeforeValidator(_one_side_or_two)] = Field(
        1000.0, description="Side of a square, or [east, north]"
    )
    slots: int = Field(500, ge=1, le=MAX_SLOTS, description=f"In an episode; at most {MAX_SLOTS:,}")
    slot_s: float = Field(0.04, ge=1e-4, le=1e6, description="Length of a slot")
    decision_delay_s: NonNegative = Field(
        0.002, description="Computing time of a decision; added to every latency"
    )
    control: Control = Control()
    devices: Devices = Devices()
    tasks: Tasks = Tasks()
    uavs: Uavs = Uavs()
    server: Server = Field(Server(), validate_default=True)
    radio: Radio = Radio()
    reward: Reward = Reward()
    safety: Safety = Safety()
    faults: tuple[Fault, ...] = Field(
        (), max_length=1000, description="Only `sim` plays them, as in [{kind: lose_uav, uav: 0, from_s: 5}]"
    )

    @property
    def extent_m(self) -> tuple[float, float]:
        """The area's sides, east and north."""
        return _sides(self.area_m)

    @property
    def fence_m(self) -> Corners:
        east_m, north_m = self.extent_m
        return self.safety.fence_m or ((0, 0), (east_m, 0), (east_m, north_m), (0, north_m))

    @property
    def task_slot_s(self) -> float:
        """A slot's length for tasks and queues. In a `StretchedScenario` the UAVs fly for longer in one."""
        return self.slot_s

    @property
    def tasks_last(self) -> bool:
        """Whether a task can outlive its slot, so that there are queues and reservations."""
        return self.tasks.deadline_s[1] > self.task_slot_s

    @property
    def exchange_delay_s(self) -> float:
        """The time to decide, to send a proposal to the ground and to get the grant back."""
        return self.decision_delay_s + 2 * self.control.link_delay_s

    @property
    def delay_s(self) -> float:
        """How long a task waits before its upload starts, under the scenario's coordination."""
        return self.exchange_delay_s if self.control.coordination == "exchange" else self.decision_delay_s

    @property
    def has_field_conditions(self) -> bool:
        return bool(self.exchange_delay_s or self.radio.estimate_error_db)

    def conditions(self, central: bool = False) -> str:
        """One line on the conditions of a result. A central policy always works by the exchange."""
        radio = self.radio
        backhaul = f"{radio.backhaul_sharing.replace('_', '-')} backhaul"
        leases = self.control.coordination == "lease" and not central
        assumed = ""
        if radio.assumed_error_db not in (None, radio.estimate_error_db):
            assumed = f" ({radio.assumed_error_db:g} dB assumed)"
        if not self.has_field_conditions:
            line = f"the paper's assumptions: no delay, exact channel{assumed}, {backhaul}"
            return f"{line}, with leases" if leases else line
        return (
            f"field: {'leases' if leases else 'exchange'}, {1000 * self.decision_delay_s:g} ms to decide, "
            f"{1000 * self.control.link_delay_s:g} ms ground link, "
            f"{radio.estimate_error_db:g} dB channel error{assumed}, {backhaul}"
        )

    @model_validator(mode="before")
    @classmethod
    def _apply_format_1_defaults(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("format") in (1, "1"):
            for dotted, value in FORMAT_1_DEFAULTS.items():
                data = _with_default(data, dotted, value)
        return data

    @field_validator("server")
    @classmethod
    def _centre_the_server(cls, server: Server, info: ValidationInfo) -> Server:
        if "position_m" in server.model_fields_set or "area_m" not in info.data:
            return server
        east_m, north_m = _sides(info.data["area_m"])
        return server.model_copy(update={"position_m": (east_m / 2, north_m / 2)})

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        deadline_s = self.tasks.deadline_s[1]
        if deadline_s > (longest_s := MAX_DEADLINE_SLOTS * self.slot_s):
            raise ValueError(f"tasks.deadline_s: {overlong(deadline_s, longest_s)}")
        if self.decision_delay_s >= deadline_s:
            raise ValueError(
                f"decision_delay_s: {self.decision_delay_s:g} s leaves no task any time; "
                f"keep it below the longest deadline, {deadline_s:g} s"
            )
        if self.delay_s >= deadline_s:
            raise ValueError(
                f"control.link_delay_s: an exchange takes {self.delay_s:g} s, which leaves no task any time; "
                f"keep decision_delay_s + 2 * link_delay_s below the longest deadline, {deadline_s:g} s"
            )
        low_m, high_m = self.uavs.altitude_m
        if low_m < 1:
            raise ValueError("uavs.altitude_m: path loss is defined from 1 m up; raise the low end")
        start_m, (east_m, north_m) = self.uavs.start_m, self.extent_m
        if start_m is not None and len(start_m) not in (1, self.uavs.count):
            raise ValueError(
                f"uavs.start_m: {len(start_m)} positions for {self.uavs.count} UAVs; "
                "give one for each, or one for all"
            )
        for index, (x, y, z) in enumerate(start_m or ()):
            if not (0 <= x <= east_m and 0 <= y <= north_m):
                raise ValueError(
                    f"uavs.start_m[{index}]: keep x within [0, {east_m:g}] and y within [0, {north_m:g}]"
                )
            if not low_m <= z <= high_m:
                raise ValueError(f"uavs.start_m[{index}]: keep the altitude within [{low_m:g}, {high_m:g}]")
        return self

    @model_validator(mode="after")
    def _check_fence_and_faults(self) -> Self:
        from muav_mec.config.geofence import check_airspace  # At the top, every kernel would depend on it.

        check_airspace(self)
        for index, fault in enumerate(self.faults):
            if fault.uav is not None and fault.uav >= self.uavs.count:
                raise ValueError(
                    f"faults[{index}].uav: there is no such UAV; give 0 to {self.uavs.count - 1}"
                )
        return self

    def updated(self, values: Mapping[str, Any], source: str = "scenario") -> "Scenario":
        """A validated copy with other values under dotted keys, such as `{"uavs.count": 5}`."""
        data = self.model_dump()
        for dotted, value in dotted_overrides(values.items()):
            put(data, dotted, value, source)
        return validate(Scenario, data, source)

    def with_fleet(self, uavs: int, source: str = "scenario") -> "Scenario":
        """A copy with so many UAVs. They take the start positions in turn, and spread around a shared one."""
        start_m = self.uavs.start_m
        if start_m and len(start_m) > 1:
            start_m = tuple(itertools.islice(itertools.cycle(start_m), uavs))
        return self.updated({"uavs.count": uavs, "uavs.start_m": start_m}, source)
