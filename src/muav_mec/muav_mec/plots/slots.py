"""An episode of a trace, slot by slot: the task that each device offered, and how long its stages took."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.channel import rate_bps, signal_hz
from muav_mec.model.latency import Stages, stages
from muav_mec.model.parameters import parameters
from muav_mec.model.records import UNSERVED
from muav_mec.model.reservations import slots_for
from muav_mec.study.trace import LATER_PER_UAV, Recording

_STRETCH_CELLS = 100_000  # Slots times devices. Hours at once would take gigabytes.


class Slots:
    """Arrays are [slot, device] or [slot, uav]. `bits`, `cycles` and `left_s` are of the task on offer."""

    def __init__(self, scenario: Scenario, stored: dict[str, Array], own: slice) -> None:
        """Only the slots in `own` count. Those around it are there for tasks that cross its ends."""
        self.scenario, self.p, self.own = scenario, parameters(scenario), own
        self.lasting = "waited_slots" in stored
        # What a trace lacks if no task lasted, or if an earlier release wrote it.
        per_uav, no_task = np.zeros(stored["backhaul_hz"].shape), np.zeros(stored["bits"].shape, int)
        self._arrays = dict.fromkeys(LATER_PER_UAV, per_uav) | {
            "delay_s": per_uav + self.p.delay_s,
            "waited_slots": no_task,
            "lease_holder": no_task + UNSERVED,
            "local": no_task != 0,
            "wanted": no_task == 0,
            **stored,
        }
        self.served, self.uav = self["association"] >= 0, self["association"].clip(0)
        self.number = np.arange(len(no_task))[:, None]
        waited = self["waited_slots"].clip(0)
        self.arrival = (self.number - waited).clip(0)
        self.bits = self.offered("bits") * (self["waited_slots"] >= 0)
        self.cycles_per_bit = self.offered("cycles_per_bit")
        self.cycles = self.bits * self.cycles_per_bit
        self.left_s = self.offered("deadline_s") - waited * self.scenario.slot_s

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def offered(self, name: str) -> Array:
        return np.take_along_axis(self[name], self.arrival, 0).astype(np.float64)

    def of_uav(self, per_uav: Array, uav: Array | None = None) -> Array:
        """For each device, the value of its UAV."""
        return np.take_along_axis(per_uav, self.uav if uav is None else uav, 1)

    def by_uav(self, per_task: Array | float) -> Array:
        """Sums over the tasks that each UAV was granted."""
        totals = np.zeros(self["backhaul_hz"].shape)
        np.add.at(totals, (self.number, self.uav), self.served * per_task)
        return totals

    def gain(self, uav: Array) -> Array:
        return np.take_along_axis(self["gain"], uav[:, None], 1)[:, 0].astype(np.float64)

    @cached_property
    def forwarded_bits(self) -> Array:
        return self.by_uav((1 - self["alpha"]) * self.bits)

    @cached_property
    def backhaul_bps(self) -> Array:
        signal = signal_hz(self.p, self["uav_power_w"], self["backhaul_gain"])
        return np.asarray(rate_bps(signal, self["backhaul_hz"]))

    @cached_property
    def delay_s(self) -> Array:
        return self.of_uav(self["delay_s"])

    @cached_property
    def stages(self) -> Stages:
        """Of the tasks that were served."""
        uplink_bps = rate_bps(
            signal_hz(self.p, self["device_power_w"], self.gain(self.uav)), self["uplink_hz"]
        )
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            return stages(
                self.p, self.bits, self.cycles_per_bit, self["alpha"], uplink_bps, self["uav_cpu_hz"],
                self.of_uav(self.forwarded_bits), self.of_uav(self.backhaul_bps), self["server_cpu_hz"],
                self.of_uav(self["backhaul_busy_s"]) - self.delay_s,
            )  # fmt: skip

    def allowed_s(self, reservation: str) -> Array:
        """From the slot's start to the deadline, or to the end of "uplink_slots" or "cpu_slots"."""
        if not self.lasting:
            return np.asarray(self.left_s)
        return np.asarray(np.minimum(self.left_s, self[reservation] * self.scenario.slot_s))


def stretches(recording: Recording, episode: int) -> Iterator[Slots]:
    """An episode in parts, whose own slots together are all of it."""
    scenario = recording.scenario
    stored = {name: values[episode] for name, values in recording.arrays.items()}
    fixed = {"device_position_m": stored.pop("device_position_m")}
    margin = slots_for(parameters(scenario), scenario.tasks.deadline_s[1]) + 1
    length = max(_STRETCH_CELLS // scenario.devices.count, 8 * margin)
    power_w = np.zeros(scenario.devices.count, np.float32)
    for start in range(0, recording.slots, length):
        first = max(start - margin, 0)
        part = {name: values[first : start + length + margin] for name, values in stored.items()}
        part["latest_power_w"] = latest_w = _latest_power_w(part, power_w)
        power_w = latest_w[min(start + length - margin - first, len(latest_w)) - 1]
        yield Slots(scenario, part | fixed, slice(start - first, start - first + length))


def _latest_power_w(part: dict[str, Array], earlier_w: Array) -> Array:
    """That of each device's last grant, and 0 before its first."""
    served = part["association"] >= 0
    latest = np.maximum.accumulate(np.arange(1, len(served) + 1)[:, None] * served)
    return np.take_along_axis(np.vstack([earlier_w, part["device_power_w"]]), latest, 0)
