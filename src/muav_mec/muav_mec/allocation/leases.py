"""The lease protocol: the ground server lends devices, spectrum and CPU, and each UAV decides alone.

Nothing is ever lent twice, whatever is lost, delayed or restarted. That rests on three rules:

- A report says all that its UAV holds, and the UAV then takes only leases that answer that very report.
  So the server knows a bound on what it holds: the report, and the server's own answers to it.
- A report names the server that may answer it. A restarted server has another name, and first says only that.
- A UAV that the beacons mark silent holds nothing, and takes no answer to an earlier report.

Offline runs and the nodes use the same classes. Arrays have a batch axis, and slots are the same for all.
"""

import math
from typing import NamedTuple

import numpy as np

from muav_mec.allocation.fixed_shares import divide_devices, whole_budget_hz
from muav_mec.allocation.lease_planning import plan_leases
from muav_mec.allocation.load import Load, LoadEstimator, blank_load
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, Bools2, Doubles2, Floats2
from muav_mec.model.records import BACKHAUL, RESOURCES, SERVER_CPU, UNSERVED, UPLINK, State

NO_SERVER = 0
_BANDS = [UPLINK, BACKHAUL]
_RENEWAL_S = 0.4
_PATIENCE_LAGS = 3
_MISSED_RENEWALS = 3  # After so many, a UAV takes the server for lost, and the server plans without the UAV.


class Holding(NamedTuple):
    devices: Bools2  # [batch, device]
    budget_hz: Doubles2  # [batch, RESOURCES]


class Report(NamedTuple):
    slot: int
    server: int  # The only one whose answer counts.
    holding: Holding  # From this slot on.
    silent: tuple[bool, ...]  # Of each UAV, in this slot's beacons.
    load: Load


class Lease(NamedTuple):
    server: int
    number: int  # Counts up. With 0 the server only says its name, and the holding means nothing.
    report_slot: int  # Of the report that it answers.
    first_slot: int
    holding: Holding


class Timing(NamedTuple):
    """In slots."""

    lag: int  # From a report to the first slot of its answer.
    period: int  # From one renewal to the next.
    timeout: int


def timing(scenario: Scenario) -> Timing:
    lag = max(1, math.ceil(scenario.exchange_delay_s / scenario.slot_s))
    period = max(round(_RENEWAL_S / scenario.slot_s), 4 * lag)
    return Timing(lag, period, _MISSED_RENEWALS * period + lag)


def held_by(state: State, uav: int) -> Doubles2 | None:
    return state.held[:, uav] if state.held.size else None


def nothing(batch: int, devices: int) -> Holding:
    return Holding(np.zeros((batch, devices), bool), np.zeros((batch, len(RESOURCES))))


class LeaseHolder:
    """One UAV's side. It reports once in each period, and again to confirm what the answer took away."""

    def __init__(self, scenario: Scenario, uav: int, batch: int) -> None:
        self._scenario, self._uav, self._timing = scenario, uav, timing(scenario)
        self.holding = self._nothing = nothing(batch, scenario.devices.count)
        self._server, self._number = NO_SERVER, 0
        self._slot = self._heard_slot = self._period = -1
        self._report: tuple[int, int] | None = None  # The slot of the latest, and the server that it named.
        self._pending: Lease | None = None
        self._unconfirmed = self._confirms = False

    @property
    def has_server(self) -> bool:
        return self._slot - self._heard_slot <= self._timing.timeout

    @property
    def awaits_answer(self) -> bool:
        return self._report is not None and self._report[0] == self._slot and self._pending is None

    @property
    def answer_overdue(self) -> bool:
        """Whether to send the latest report again in this slot."""
        waited = self._slot - self._report[0] if self._report and self._number < 0 else 0
        return waited > 0 and waited % (_PATIENCE_LAGS * self._timing.lag) == 0

    def begin_slot(self, slot: int, silent: bool, first_holder: Array | None = None) -> None:
        """At slot 0, `first_holder` is the fleet's `divide_devices`."""
        if self._slot < 0:
            self._heard_slot = slot
        self._slot = slot
        if silent:
            self.holding, self._pending, self._report = self._nothing, None, None
        elif first_holder is not None:
            part_hz = whole_budget_hz(self._scenario) / self._scenario.uavs.count
            self.holding = Holding(first_holder == self._uav, np.tile(part_hz, (len(first_holder), 1)))
        elif self._pending and slot >= self._pending.first_slot:
            lease, self._pending = self._pending, None
            if lease.number:
                self.holding, self._confirms, self._unconfirmed = lease.holding, self._unconfirmed, False
            else:
                self._server, self._period = lease.server, -1

    @property
    def report_due(self) -> bool:
        return self._confirms or self._slot // self._timing.period > self._period

    def report(self, silent: tuple[bool, ...], load: Load, held: Doubles2 | None = None) -> Report:
        """`held` [batch, HELD] is what its earlier tasks hold. That band stays its own until they end."""
        period = self._slot // self._timing.period
        self._unconfirmed, self._confirms, self._period = period > self._period, False, period
        self._report, self._pending, self._number = (self._slot, self._server), None, -1
        budget_hz = self.holding.budget_hz
        if held is not None:
            budget_hz = budget_hz.copy()
            budget_hz[:, _BANDS] = np.maximum(budget_hz[:, _BANDS], held[:, _BANDS])
        return Report(self._slot, self._server, Holding(self.holding.devices, budget_hz), silent, load)

    def receive(self, lease: Lease) -> None:
        self._heard_slot = self._slot
        if not (self._report and self._report[0] == lease.report_slot and lease.number > self._number):
            return
        if lease.server == self._report[1] or not lease.number:
            self._pending, self._number = lease, lease.number

    def usable(self) -> Holding:
        """Without the server, a UAV keeps its lease and forwards nothing."""
        if self.has_server:
            return self.holding
        budget_hz = self.holding.budget_hz.copy()
        budget_hz[:, [BACKHAUL, SERVER_CPU]] = 0
        return Holding(self.holding.devices, budget_hz)


class LeaseServer:
    """The ground server's side. `name` must differ from that of every server before it in the run."""

    def __init__(self, scenario: Scenario, batch: int, name: int) -> None:
        self._scenario, self._name, self._timing = scenario, name, timing(scenario)
        uavs, devices = scenario.uavs.count, scenario.devices.count
        self._number, self._slot, self._planned = 0, -1, (-1, [-1])
        self._known_slot = [-1] * uavs  # Of the newest report of each UAV, or beacon that marked it silent.
        self._silent = [False] * uavs
        self._strangers: dict[int, int] = {}  # The slots of reports that named another server.
        self._load = blank_load(batch, uavs, devices)
        # A bound on what each UAV holds, and what it is meant to hold.
        self._devices = np.zeros((batch, uavs, devices), bool)
        self._budget_hz = np.zeros((batch, uavs, len(RESOURCES)))
        self._target_holder, self._target_hz = np.full((batch, devices), UNSERVED), self._budget_hz.copy()

    def receive(self, uav: int, report: Report) -> None:
        if report.server != self._name:
            self._strangers[uav] = report.slot
            return
        self._slot = max(self._slot, report.slot)
        for other, silent in enumerate(report.silent):
            if report.slot > self._known_slot[other] and (silent or other == uav):
                self._known_slot[other], self._silent[other] = report.slot, silent
                self._devices[:, other], self._budget_hz[:, other] = (False, 0) if silent else report.holding
                if not silent:
                    for whole, part in zip(self._load, report.load, strict=True):
                        whole[:, uav] = part[:, 0]

    def began_again(self, uav: int, report: Report) -> bool:
        """Whether the UAV's slots have gone back, so that a new server must take over."""
        return report.server == NO_SERVER and report.slot < self._known_slot[uav]

    @property
    def unreachable(self) -> list[int]:
        """The UAVs that are not silent, and have not reported lately. What they hold stays theirs."""
        oldest = max(self._slot - self._timing.timeout, 0)
        return [uav for uav, slot in enumerate(self._known_slot) if slot < oldest and not self._silent[uav]]

    def lend(self) -> dict[int, Lease]:
        """The leases to send now, by UAV."""
        lag, (batch, _, devices) = self._timing.lag, self._devices.shape
        leases = {
            uav: Lease(self._name, 0, slot, slot + lag, nothing(batch, devices))
            for uav, slot in self._strangers.items()
        }
        self._strangers = {}
        unreachable = self.unreachable
        active = [uav for uav, silent in enumerate(self._silent) if not (silent or uav in unreachable)]
        if min(self._known_slot) < 0 or not active:
            return leases
        self._plan(active, unreachable)
        granted_devices, granted_hz = self._grant()
        self._number += 1
        for uav in active:
            holding = Holding(granted_devices[:, uav], granted_hz[:, uav])
            leases.setdefault(
                uav, Lease(self._name, self._number, self._known_slot[uav], self._slot + lag, holding)
            )
        return leases

    def _plan(self, active: list[int], unreachable: list[int]) -> None:
        if self._planned == (planned := (self._slot // self._timing.period, active)):
            return
        self._planned = planned
        free_hz = whole_budget_hz(self._scenario) - self._budget_hz[:, unreachable].sum(1)
        free_devices = self._devices[:, unreachable].sum(1) == 0
        self._target_holder, self._target_hz = plan_leases(
            self._scenario, self._load, self._slot, active, free_devices, free_hz.clip(0), self._target_holder
        )

    def _grant(self) -> tuple[Array, Array]:
        """As much of each target as the UAV holds already, or as nobody can be holding."""
        wanted = self._target_holder[:, None] == np.arange(self._devices.shape[1])[:, None]
        devices = wanted & (self._devices | ~self._devices.any(1, keepdims=True))
        lacking_hz = (self._target_hz - self._budget_hz).clip(0)
        free_hz = (whole_budget_hz(self._scenario) - self._budget_hz.sum(1, keepdims=True)).clip(0)
        added_hz = lacking_hz * (free_hz / (lacking_hz.sum(1, keepdims=True) + 1e-9)).clip(None, 1)
        self._devices |= devices
        self._budget_hz += added_hz
        return devices, np.minimum(self._target_hz, self._budget_hz)


class FleetLeases:
    """Every UAV and the server in one process, on links that lose nothing."""

    def __init__(self, scenario: Scenario, batch: int) -> None:
        uavs = scenario.uavs.count
        self._holders = [LeaseHolder(scenario, uav, batch) for uav in range(uavs)]
        self._server, self._estimator = (
            LeaseServer(scenario, batch, 1),
            LoadEstimator(scenario, batch, 0, uavs),
        )
        self._holdings: list[Holding] = []

    def begin_slot(self, state: State) -> State:
        """The state with the leases that are in force in its slot."""
        first_holder = None if state.slot else divide_devices(state)
        for holder in self._holders:
            holder.begin_slot(state.slot, False, first_holder)
        if not self._holdings or self._holdings[0] is not self._holders[0].holding:  # All change together.
            self._holdings = [holder.holding for holder in self._holders]
            self._in_force = in_force(dict(enumerate(self._holdings)), state.gain.shape)
        return state.with_leases(*self._in_force)

    def end_slot(self, state: State, bid: Floats2) -> None:
        self._estimator.add(state, bid)
        if self._holders[0].report_due:
            nobody = (False,) * len(self._holders)
            for uav, holder in enumerate(self._holders):
                load = self._estimator.load.of_uav(uav)
                self._server.receive(uav, holder.report(nobody, load, held_by(state, uav)))
            for uav, lease in self._server.lend().items():
                self._holders[uav].receive(lease)


def in_force(holdings: dict[int, Holding], shape: tuple[int, ...]) -> tuple[Array, Array]:
    """A state's `lease_holder` and `lease_hz`, for this [batch, uav, device] shape."""
    batch, uavs, devices = shape
    holder, budget_hz = np.full((batch, devices), UNSERVED), np.zeros((batch, uavs, len(RESOURCES)))
    for uav, holding in holdings.items():
        holder[holding.devices], budget_hz[:, uav] = uav, holding.budget_hz
    return holder, budget_hz
