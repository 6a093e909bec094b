"""The simulator's books with real tasks in them: reservations, the UAVs' places and the links' gains."""

import math
from collections.abc import Callable

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.config.serving import Serving
from muav_mec.model.channel import rate_bps, signal_hz
from muav_mec.model.luck import Seeds
from muav_mec.model.parameters import parameters
from muav_mec.model.queues import Queues
from muav_mec.model.records import QUEUED, UNSERVED, WAITED_S, Action, Outcome, State
from muav_mec.model.simulator import Simulator
from muav_mec.model.slot import jain_index
from muav_mec.serving.ledger import Ledger, Result, Task
from muav_mec.serving.messages import Done, Grant, Verdict
from muav_mec.study.rollout import Rollout

_STEADY = {"radio.rician_db": 200.0, "radio.estimate_error_db": 0.0}  # A real link brings its own fading.
_SERVER = -1  # Among a UAV's links, after the devices.
_WEIGHT = 0.5  # Of a link's new measurement, against the earlier ones.
_MEMORY_S = 20.0  # The time constant with which a measured gain returns to the model's.
_DEAD = math.log(1e-9)  # The least that a link's gain can be, relative to the model's.
_NO_RESULT = Result(False, math.inf, UNSERVED, 0.0)


class _FirstTasks(Queues):
    """The ledger has the real queues, so these get each device's first task anew in each slot."""

    def begin_slot(self, state: State) -> State:
        self._books.length.fill(0)
        return super().begin_slot(state)


class LiveWorld(Simulator):
    """Call `show` before a slot's decisions, `grant` with each, and `step` with them all."""

    def __init__(self, scenario: Scenario, seeds: Seeds, ledger: Ledger) -> None:
        uavs, devices = scenario.uavs.count, scenario.devices.count
        self._log_loss = np.zeros((uavs, devices + 1))  # The log of measured gain over modelled gain.
        self.has_server = np.ones(uavs, bool)
        super().__init__(scenario.updated(_STEADY), seeds)
        self._queues, self._reservations, self._ledger = None, _FirstTasks(scenario, 1), ledger
        self._full_j = self.state.device_battery_j.copy()
        self._successes = np.zeros((1, devices), np.float32)
        self._results: dict[int, Result] = {}
        self.shown: dict[int, Task] = {}
        self.modelled: Outcome | None = None  # What the model expects of the last slot's grants.

    def show(self, now_s: float) -> None:
        state, ledger = self.state, self._ledger
        self.shown = {device: waiting[0] for device, waiting in enumerate(ledger.waiting) if waiting}
        bits = np.zeros_like(state.bits)
        cycles_per_bit, deadline_s = state.cycles_per_bit.copy(), state.deadline_s.copy()
        for device, task in self.shown.items():
            bits[0, device], cycles_per_bit[0, device] = 8 * task.post.body_bytes, task.cycles_per_bit
            deadline_s[0, device] = max(task.end_s - now_s, 1e-6)
        state = state._replace(bits=bits, cycles_per_bit=cycles_per_bit, deadline_s=deadline_s)
        # Only a real device knows its battery, so the model's must never run out.
        state = self._reservations.begin_slot(state._replace(device_battery_j=self._full_j.copy()))
        for device, task in self.shown.items():
            state.queue[0, device, QUEUED] = len(ledger.waiting[device])
            state.queue[0, device, WAITED_S] = max(now_s - task.posted_s, 0.0)
        # A task counts once it has ended, one in a slot for each device, as the messages have room for.
        self._results = {device: ended.popleft() for device, ended in enumerate(ledger.results) if ended}
        state.arriving[0, :, 0] = [device in self._results for device in range(bits.shape[1])]
        self._log_loss *= math.exp(-self.scenario.slot_s / _MEMORY_S)
        self._measure(state)

    def grant(
        self, uav: int, device: int, alpha: float, uplink: tuple[float, float], backhaul: tuple[float, float]
    ) -> None:
        """Each link is given as its power and its band."""
        if not (task := self.shown.get(device)) or task.grant:
            return
        gains = self.state.gain[0, uav, device], self.state.backhaul_gain[0, uav]
        p, rates_bps = parameters(self.scenario), []
        for link, gain, (power_w, band_hz) in zip((device, _SERVER), gains, (uplink, backhaul), strict=True):
            signal = float(signal_hz(p, power_w, float(gain)))
            rates_bps.append(float(rate_bps(signal, band_hz)))
            task.links.append((link, band_hz, signal / math.exp(self._log_loss[uav, link])))
        grant = Grant(task=task.post.task, alpha=alpha, uplink_bps=rates_bps[0], backhaul_bps=rates_bps[1])
        self._ledger.grant(task, uav, grant)

    def finish(self, done: Done, now_s: float) -> None:
        """A link that was slower than the model gets the gain for which Shannon's formula gives its rate."""
        if not (task := self._ledger.finish(done.task, done.success, now_s)):
            return
        for (link, band_hz, signal), bps in zip(
            task.links, (done.uplink_bps, done.backhaul_bps), strict=False
        ):
            if bps is not None and band_hz * signal > 0:
                snr = math.expm1(min(bps / band_hz * math.log(2), math.log1p(signal / band_hz)))
                log_loss = max(math.log(snr * band_hz / signal + 1e-30), _DEAD)
                self._log_loss[task.uav, link] += _WEIGHT * (log_loss - self._log_loss[task.uav, link])

    def step(self, action: Action) -> Outcome:
        """The outcome tells of the tasks that have really ended. Energy and reward stay the model's."""
        state = self.state
        self.modelled = outcome = super().step(action)
        self._reservations.end_slot(state, outcome)
        results = [self._results.get(device, _NO_RESULT) for device in range(state.bits.shape[1])]
        success, latency_s, association, alpha = (
            np.array([column], kind)
            for column, kind in zip(
                zip(*results, strict=True), (bool, np.float32, np.int64, np.float32), strict=True
            )
        )
        latency_s[association == UNSERVED] = np.inf
        self._successes += success
        rate = self._successes / outcome.arrived.clip(1, None)
        self.state = self.state._replace(success_rate=rate)
        return outcome._replace(
            action=outcome.action._replace(association=association, alpha=alpha),
            success=success,
            latency_s=latency_s,
            success_rate=rate,
            jain=np.array([jain_index(rate[0], outcome.arrived[0])], np.float32),
        )

    def _measure(self, state: State) -> None:
        super()._measure(state)
        factor = np.exp(self._log_loss)
        factor[~self.has_server, _SERVER] = math.exp(2 * _DEAD)  # Zero would mark a UAV as out of service.
        self.state.gain[0] *= factor[:, :_SERVER]
        self.state.backhaul_gain[0] *= factor[:, _SERVER]


class LiveRollout(Rollout):
    def __init__(
        self,
        scenario: Scenario,
        serving: Serving,
        seeds: Seeds,
        tell: Callable[[int, Verdict], None],
        offline: bool,
    ) -> None:
        """Offline, the leases and the safety filter run here. Otherwise the nodes run them."""
        super().__init__(scenario, seeds, leases=offline, safety=offline)
        self.ledger = Ledger(scenario, serving, tell)
        self.simulator = self.world = LiveWorld(scenario, seeds, self.ledger)

    def show(self, now_s: float) -> None:
        self.world.show(now_s)
        self._begin_slot()
