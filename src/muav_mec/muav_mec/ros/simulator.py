"""The world: publishes each slot's tasks, channels and batteries, and plays the offers that come back."""

import json
import time
from functools import partial
from pathlib import Path

from muav_mec_msgs import msg

from muav_mec.files import atomic_write, check_writable
from muav_mec.model.luck import episode_seeds
from muav_mec.model.simulator import Simulator
from muav_mec.model.trace import Trace
from muav_mec.ros import convert, topics
from muav_mec.ros.inbox import Inbox
from muav_mec.ros.node import BaseNode
from muav_mec.ros.offers import join
from muav_mec.ros.parameters import SimulatorParameters
from muav_mec.ros.scoreboard import Scoreboard
from muav_mec.ros.signals import StopSignals
from muav_mec.ros.telemetry import Telemetry

_WATCH_S = 0.1
_PROGRESS_S = 5.0


class SimulatorNode(BaseNode[SimulatorParameters]):
    """A slot closes when every UAV has committed or, in real time, when the next one is due.

    Slot 0 waits for every UAV in real time too. That proves each link of the exchange, however long
    discovery takes, before the clock starts.
    """

    def __init__(self) -> None:
        super().__init__("simulator", SimulatorParameters)
        settings = self.settings
        self._scenario = scenario = settings.load_scenario()
        self._world = Simulator(scenario, episode_seeds(settings.seed, 1))
        self._trace = Trace(Path(settings.trace), scenario) if settings.trace else None
        if settings.report:
            check_writable(Path(settings.report))
        self._score = Scoreboard(scenario)
        self._telemetry = Telemetry(self, scenario, settings.snapshot_hz)

        uavs = range(scenario.uavs.count)
        self._tasks = self.announce(msg.DeviceTable, topics.TASKS)
        self._beacons = self.announce(msg.Beacons, topics.BEACONS)
        self._channels = [self.announce(msg.Channel, topics.of_uav(uav, topics.CHANNEL)) for uav in uavs]
        self._energies = [self.announce(msg.Energy, topics.of_uav(uav, topics.ENERGY)) for uav in uavs]
        self._commits = Inbox(scenario, settings.run, uavs, follows=False)
        for uav in uavs:
            self.listen(msg.Offer, topics.of_uav(uav, topics.COMMIT), partial(self._on_commit, uav))

        self._started = self._is_open = False
        self._opened_s = time.monotonic()
        self._metronome = self.every(scenario.slot_s, self._on_beat, running=False)
        self.every(_WATCH_S, self._watch)
        self.every(_PROGRESS_S, self._log_progress)

    def work(self, stop: StopSignals) -> None:
        super().work(stop)
        if self._score.slots:
            self._report()
        if self._trace and self._score.slots:
            self._trace.save()
        self.flush()

    @property
    def _is_paced(self) -> bool:
        return self.settings.pacing == "real_time" and self._world.state.slot > 0

    def _stamp(self) -> msg.SlotStamp:
        return msg.SlotStamp(run=self.settings.run, slot=self._world.state.slot)

    def _open_slot(self) -> None:
        self._is_open, self._opened_s = True, time.monotonic()
        stamp, state = self._stamp(), self._world.state
        self._tasks.publish(convert.to_table(stamp, state, self._scenario.slot_s if self._is_paced else 0.0))
        self._beacons.publish(convert.to_beacons(stamp, state))
        for uav, (channel, energy) in enumerate(zip(self._channels, self._energies, strict=True)):
            channel.publish(convert.to_channel(stamp, state, uav))
            energy.publish(convert.to_energy(stamp, state, uav))
        self._telemetry.slot_opened(state)

    def _close_slot(self) -> None:
        self._is_open = False
        closed_s, missed = time.monotonic(), bool(self._commits.missing)
        stamp, state = self._stamp(), self._world.state
        offers = {uav: convert.from_offer(commit) for uav, commit in self._commits.close().items()}
        outcome = self._world.step(join(self._scenario, state, offers))
        self._score.add(outcome, self._opened_s, closed_s, missed)
        if self._trace:
            self._trace.add(state, outcome)
        self._telemetry.slot_closed(stamp, outcome, self._world.state, self._metrics(stamp))
        self.done = self._world.done

    def _on_commit(self, uav: int, commit: msg.Offer) -> None:
        if not self._commits.put(uav, commit) or self._commits.missing or not self._is_open:
            return
        self._close_slot()
        if self.done:
            return
        if not self._is_paced:
            self._open_slot()
        elif self._metronome.is_canceled():
            self._metronome.reset()

    def _on_beat(self) -> None:
        if self._is_open:
            self._close_slot()
        if not self.done:
            self._open_slot()

    def _watch(self) -> None:
        """Start once the audience is there, and fail rather than wait for ever."""
        if self._started:
            awaited = [] if self._is_paced else self._silent_nodes()
        else:
            unheard = [topic for topic in self.settings.audience.split() if not self.count_subscribers(topic)]
            awaited = [f"a subscriber to {topic}" for topic in unheard]
            if not awaited:
                self._started = True
                self._open_slot()
        if awaited and time.monotonic() - self._opened_s > self.settings.patience_s:
            self.fail(
                f"slot {self._world.state.slot} waited {self.settings.patience_s:g} s for "
                f"{', '.join(awaited)}; on a slow machine, raise patience_s"
            )

    def _silent_nodes(self) -> list[str]:
        """Who holds up the slot. The server waits for all UAVs, so one that is absent silences the rest."""
        missing = self._commits.missing
        absent = [topics.uav_name(uav) for uav in missing if not self._channels[uav].get_subscription_count()]
        return absent or [f"the commit of {topics.uav_name(uav)}, by way of ground_server" for uav in missing]

    def _metrics(self, stamp: msg.SlotStamp) -> msg.Metrics:
        return msg.Metrics(
            stamp=stamp,
            missed_slots=self._score.missed_slots,
            dropped_messages=self._commits.dropped,
            **{name: float(values[0]) for name, values in self._score.tally.per_episode.items()},
        )

    def _log_progress(self) -> None:
        if self._score.slots:
            now = self._metrics(self._stamp())
            self.get_logger().info(
                f"slot {self._score.slots} of {self._scenario.slots}: success {now.success_rate:.3f}, "
                f"Jain {now.jain:.3f}, {now.missed_slots} slots missed"
            )

    def _report(self) -> None:
        figures = self._score.summary() | {"dropped_messages": self._commits.dropped}
        if self.settings.report:
            with atomic_write(Path(self.settings.report)) as stream:
                stream.write(json.dumps(figures).encode())
        else:
            # Printed and not logged, so that no log level hides the result.
            lines = (f"{name} {value:.6g}" for name, value in figures.items() if value is not None)
            print(*lines, sep="\n", flush=True)
