"""The trace file: all that happened, so that anyone can recompute a run with NumPy alone."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import check_format, validate
from muav_mec.errors import InputError
from muav_mec.files import atomic_write, check_writable, protect_foreign_file
from muav_mec.model import records
from muav_mec.model.arrays import Array
from muav_mec.model.records import BACKHAUL, RESOURCES, SERVER_CPU, UNSERVED, UPLINK, Outcome, State

TRACE_FORMAT = 1
MAX_TRACE_BYTES = 2_000_000_000

_FROM_OUTCOME = ("latency_s", "success", "device_energy_j", "uav_energy_j", "reward", "violations")
_LEASED = {"lease_uplink_hz": UPLINK, "lease_backhaul_hz": BACKHAUL, "lease_server_cpu_hz": SERVER_CPU}
_NOT_STORED = (
    "slot", "success_rate", "arrived", "device_velocity_mps", "arriving", "queue", "held", "lease_hz",
)  # fmt: skip
_HELD = (
    "held_uplink_hz", "held_backhaul_hz", "held_server_cpu_hz", "held_uav_cpu_hz", "held_tasks",
    "backhaul_busy_s",
)  # fmt: skip
_PER_UAV = ("backhaul_gain", "uav_battery_j", "uav_power_w", "backhaul_hz", "uav_energy_j")
_VECTORS = ("uav_position_m", "uav_velocity_mps", "velocity_mps")
_PER_DEVICE = (
    "bits", "cycles_per_bit", "deadline_s", "device_battery_j", "association", "device_power_w", "uplink_hz",
    "alpha", "uav_cpu_hz", "server_cpu_hz", "latency_s", "success", "device_energy_j",
)  # fmt: skip

# A trace may lack these.
LATER_PER_UAV = ("delay_s", *_LEASED, *_HELD)
_LATER_PER_DEVICE = ("lease_holder", "local", "wanted")
_LASTING_PER_DEVICE = ("waited_slots", "queue_full", "uplink_slots", "cpu_slots")
_KINDS = dict.fromkeys(("association", "lease_holder", "waited_slots"), "i") | dict.fromkeys(
    ("success", "local", "wanted", "queue_full"), "b"
)


class Recording(NamedTuple):
    """A trace as read back."""

    scenario: Scenario
    arrays: dict[str, Array]
    episodes: int
    slots: int  # Fewer than the scenario's if the run was cut short.
    conditions: str


class Trace:
    """Collects slots in memory and writes them at the end. A bad destination is refused at the start."""

    def __init__(self, path: Path | None, scenario: Scenario, episodes: int = 1) -> None:
        """With no `path`, it is only for `recording`."""
        if path:
            check_writable(path, ".npz")
            protect_foreign_file(path, "a trace", _is_trace)
        devices, uavs = scenario.devices.count, scenario.uavs.count
        size = episodes * scenario.slots * (4 * uavs * devices + 110 * devices + 164 * uavs)
        if size > MAX_TRACE_BYTES:
            raise InputError(
                f"{path or '--why'}: the trace would take {size / 1e9:.1f} GB, over the limit of "
                f"{MAX_TRACE_BYTES / 1e9:g} GB; trace fewer episodes or slots"
            )
        self._path, self._scenario = path, scenario
        self._shape = (episodes, scenario.slots)
        self._device_position_m = np.zeros((episodes, devices, 2), np.float32)
        self._arrays: dict[str, Array] = {}
        self._slots = 0

    def add(self, state: State, outcome: Outcome, episodes: slice = slice(None)) -> None:
        """Record one slot, given the true state at its start."""
        fields = state._asdict() | outcome.action._asdict()
        fields |= {name: getattr(outcome, name) for name in _FROM_OUTCOME}
        for name in _NOT_STORED:
            del fields[name]
        lease_hz = state.lease_hz
        if not state.lease_holder.size:
            fields["lease_holder"] = np.full(state.bits.shape, UNSERVED)
            lease_hz = np.zeros((*state.backhaul_gain.shape, len(RESOURCES)))
        fields |= {name: lease_hz[..., resource] for name, resource in _LEASED.items()}
        fields |= {name: fields[name] > 0 for name in ("local", "wanted")}
        if state.queue.size:
            fields |= self._books(state)
        position_m = fields.pop("device_position_m")
        if not state.slot:
            self._device_position_m[episodes] = position_m
        if self._scenario.devices.motion:
            fields["device_track_m"] = position_m
        for name, values in fields.items():
            if name not in self._arrays:
                self._arrays[name] = np.zeros(self._shape + values.shape[1:], values.dtype)
            self._arrays[name][episodes, state.slot] = values
        if state.queue.size:
            self._settle_earlier_tasks(state.slot, fields["waited_slots"], episodes)
        self._slots = state.slot + 1

    def _books(self, state: State) -> dict[str, Array]:
        waited_slots = np.rint(state.queue[..., records.WAITED_S] / self._scenario.task_slot_s)
        return (
            dict(zip(("bits", "cycles_per_bit", "deadline_s"), state.new_tasks(), strict=True))
            | dict(zip(_HELD, np.moveaxis(state.held, -1, 0), strict=True))
            | {
                "waited_slots": np.where(state.bits > 0, waited_slots, -1).astype(np.int16),
                "queued": state.queue[..., records.QUEUED].astype(np.int16),
                "queue_full": state.queue[..., records.OVERFLOWED] > 0,
            }
        )

    def _settle_earlier_tasks(self, slot: int, waited_slots: Array, episodes: slice) -> None:
        """A task's result belongs in the slot in which it arrived."""
        episode, device = (waited_slots > 0).nonzero()
        for name, unserved in (("latency_s", np.inf), ("success", False)):
            values = self._arrays[name][episodes]
            values[episode, slot - waited_slots[episode, device].astype(int), device] = values[
                episode, slot, device
            ]
            values[episode, slot, device] = unserved

    def recording(self) -> Recording:
        """The slots recorded so far."""
        return _recording(self._scenario, self._played())

    def save(self) -> None:
        """Write the slots recorded so far."""
        assert self._path
        with atomic_write(self._path) as stream:
            np.savez(stream, format=TRACE_FORMAT, scenario=self._scenario.model_dump_json(), **self._played())

    def _played(self) -> dict[str, Any]:
        by_slot = {name: values[:, : self._slots] for name, values in self._arrays.items()}
        return {"device_position_m": self._device_position_m} | by_slot


def _recording(scenario: Scenario, arrays: dict[str, Array]) -> Recording:
    used_leases = "lease_holder" in arrays and (arrays["lease_holder"] != UNSERVED).any()
    episodes, slots, _ = arrays["success"].shape
    return Recording(scenario, arrays, episodes, slots, scenario.conditions(central=not used_leases))


def _is_trace(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return {"format.npy", "scenario.npy", "device_position_m.npy"} <= set(archive.namelist())


def load_trace(path: Path) -> Recording:
    foreign = InputError(
        f"{path}: corrupt, or not a trace; make one with `evaluate --trace` or `sim --trace`"
    )
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as stored:
            check_format(int(stored["format"]), [TRACE_FORMAT], f"{path}: trace")
            # Twice the limit leaves room for headers, and for arrays that others have added.
            if sum(entry.file_size for entry in zipfile.ZipFile(stream).infolist()) > 2 * MAX_TRACE_BYTES:
                raise InputError(f"{path}: larger than the limit of {MAX_TRACE_BYTES / 1e9:g} GB for a trace")
            scenario = validate(Scenario, json.loads(str(stored["scenario"])), f"{path}: scenario")
            episodes, slots, _ = stored["success"].shape
            devices, uavs = scenario.devices.count, scenario.uavs.count
            shapes = (
                {"device_position_m": (episodes, devices, 2), "gain": (episodes, slots, uavs, devices)}
                | dict.fromkeys(_PER_DEVICE, (episodes, slots, devices))
                | dict.fromkeys(_PER_UAV, (episodes, slots, uavs))
                | dict.fromkeys(_VECTORS, (episodes, slots, uavs, 3))
            )
            if scenario.devices.motion:
                shapes["device_track_m"] = (episodes, slots, devices, 2)
            later = dict.fromkeys(LATER_PER_UAV, (episodes, slots, uavs))
            later |= dict.fromkeys(_LATER_PER_DEVICE, (episodes, slots, devices))
            shapes |= {name: shape for name, shape in later.items() if name in stored}
            if "waited_slots" in stored:
                shapes |= dict.fromkeys(_LASTING_PER_DEVICE, (episodes, slots, devices))
            arrays = {name: stored[name] for name in shapes}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise foreign from None
    for name, values in arrays.items():
        if values.shape != shapes[name] or not values.size or values.dtype.kind != _KINDS.get(name, "f"):
            raise foreign
    highest = {"association": uavs - 1, "lease_holder": uavs - 1, "waited_slots": np.arange(slots)[:, None]}
    if any((arrays[name] > most).any() for name, most in highest.items() if name in arrays):
        raise foreign
    return _recording(scenario, arrays)
