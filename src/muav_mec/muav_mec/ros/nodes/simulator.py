"""The world: publishes each slot's tasks, channels and batteries, and plays the offers that come back."""

import json
import time
from collections import deque
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from muav_mec_msgs import msg

from muav_mec.errors import InputError
from muav_mec.files import atomic_write, check_writable
from muav_mec.model.luck import episode_seeds
from muav_mec.model.simulator import Simulator
from muav_mec.ros.bringup.parameters import SimulatorParameters
from muav_mec.ros.bringup.signals import StopSignals
from muav_mec.ros.nodes.base import LOSSY
from muav_mec.ros.nodes.fleet_tracker import FleetTracker
from muav_mec.ros.nodes.lifecycle import Health, ManagedNode
from muav_mec.ros.nodes.progress import ProgressLine
from muav_mec.ros.nodes.rolling_window import RollingWindow
from muav_mec.ros.nodes.scoreboard import Scoreboard
from muav_mec.ros.nodes.telemetry import Telemetry
from muav_mec.ros.protocol import convert, topics
from muav_mec.ros.protocol.offers import join
from muav_mec.ros.protocol.synchroniser import SlotSynchroniser
from muav_mec.ros.protocol.validation import is_valid

_WATCH_S = 0.1
# A slot is repeated after this share of it, but not before the quickest recent exchange would be well over.
_REPEAT_SHARE, _REPEAT_MARGIN, _RECENT_SLOTS = 0.2, 1.5, 25


class SimulatorNode(ManagedNode[SimulatorParameters]):
    """A slot closes when every UAV has committed or, in real time, when the next one is due.

    In a simulation, slot 0 waits for every UAV in real time too. That proves each link of the exchange,
    however long discovery takes, before the clock starts. In the field, UAVs join as they come.
    """

    def __init__(self) -> None:
        super().__init__("simulator", SimulatorParameters)
        settings, scenario, fleet = self.settings, self.scenario, self.config.fleet
        if fleet and settings.pacing == "lockstep":
            raise InputError("pacing: lockstep is for simulation; an autopilot flies in real time")
        self._world = Simulator(scenario, episode_seeds(settings.seed, 1))
        self._trace = self.config.open_trace(settings.trace)
        if settings.report:
            check_writable(Path(settings.report))
        self._endless = RollingWindow(self._world, settings.window_slots) if self.config.endless else None
        self._tracker = FleetTracker(self._world, fleet.autopilots if fleet else ())
        self._score = Scoreboard(scenario)
        self._telemetry = Telemetry(self, scenario, settings.snapshot_hz, self._tracker)
        self._live = ProgressLine(self, None if self.config.endless else scenario.slots, self._progress)

        uavs = range(scenario.uavs.count)
        self._tasks = self.announce(msg.DeviceTable, topics.TASKS)
        self._beacons = self.announce(msg.Beacons, topics.BEACONS)
        self._channels = [self.announce(msg.Channel, topics.of_uav(uav, topics.CHANNEL)) for uav in uavs]
        self._energies = [self.announce(msg.Energy, topics.of_uav(uav, topics.ENERGY)) for uav in uavs]
        self._commits = SlotSynchroniser(scenario, settings.run, uavs, follows=False)
        for uav in uavs:
            self.take(msg.Offer, topics.of_uav(uav, topics.COMMIT), partial(self._on_commit, uav))
        for uav in fleet.autopilots if fleet else ():
            self.listen(
                msg.Vehicle, topics.of_uav(uav, topics.VEHICLE), partial(self._on_vehicle, uav), LOSSY
            )

        self._is_open = False
        self._opened_s = time.monotonic()
        self._exchanges_s = deque([scenario.slot_s], _RECENT_SLOTS)
        self._metronome = self.every(scenario.slot_s, self._on_beat, running=bool(fleet))
        self._reminder = self.every(scenario.slot_s, self._repeat_slot, running=False)
        self.every(_WATCH_S, self._watch)

    def health(self) -> Health:
        figures = {name: value for name, value in self._figures().items() if value is not None}
        return Health(figures, tuple(f"{topics.uav_name(uav)} is silent" for uav in self._tracker.silent))

    def work(self, stop: StopSignals) -> None:
        super().work(stop)
        self._live.close()
        if self._score.slots:
            self._report()
        if self._trace and self._score.slots:
            self._trace.save()
        self.flush()

    @property
    def _is_paced(self) -> bool:
        return self.settings.pacing == "real_time" and bool(self._world.state.slot or self.config.fleet)

    @property
    def _awaited(self) -> list[int]:
        return [uav for uav in self._commits.missing if uav not in self._tracker.silent]

    def _stamp(self) -> msg.SlotStamp:
        return msg.SlotStamp(run=self.settings.run, slot=self._world.state.slot)

    def _open_slot(self) -> None:
        self._is_open, self._opened_s = True, time.monotonic()
        self._tracker.place_real_uavs()
        stamp, state, slot_s = self._stamp(), self._world.state, self.scenario.slot_s
        self._table = convert.to_table(stamp, state, slot_s if self._is_paced else 0.0)
        self._fleet = self._tracker.beacons(stamp)
        self._publish_slot(range(self.scenario.uavs.count))
        self._telemetry.slot_opened(state)
        # A simulation with no faults loses nothing, and repeats would only slow a slot that is already late.
        if self._is_paced and (self.config.fleet or self.config.faults):
            self._reminder.start(max(_REPEAT_SHARE * slot_s, _REPEAT_MARGIN * min(self._exchanges_s)))

    def _publish_slot(self, uavs: Iterable[int]) -> None:
        self._tasks.publish(self._table)
        self._beacons.publish(self._fleet)
        for uav in uavs:
            self._channels[uav].publish(convert.to_channel(self._table.stamp, self._world.state, uav))
            self._energies[uav].publish(convert.to_energy(self._table.stamp, self._world.state, uav))

    def _repeat_slot(self) -> None:
        """Whichever message was lost, its sender says it again on hearing the slot a second time."""
        if self._is_open and (awaited := self._awaited):
            self._publish_slot(awaited)
        else:
            self._reminder.stop()

    def _close_slot(self) -> None:
        self._is_open, closed_s = False, time.monotonic()
        self._reminder.stop()
        stamp, state, commits = self._stamp(), self._world.state, self._commits.close()
        offers = {uav: convert.from_offer(commit) for uav, commit in commits.items()}
        self._tracker.confine_real_uavs()
        outcome = self._world.step(join(self.scenario, state, offers))
        if self._endless:
            outcome = self._endless.carry_on(state, outcome)
        self._tracker.note_commits(commits)
        self._score.add(outcome, commits, self._opened_s, closed_s)
        if self._trace:
            self._trace.add(state, outcome)
        self._telemetry.slot_closed(stamp, outcome, self._world.state, partial(self._metrics, stamp))
        self.done = self._world.done and not self.config.endless

    def _on_vehicle(self, uav: int, report: msg.Vehicle) -> None:
        if is_valid(report, self.scenario):
            self._tracker.note_report(uav, report)
        else:
            self._commits.dropped += 1

    def _on_commit(self, uav: int, commit: msg.Offer) -> None:
        if not (self._commits.put(uav, commit) and self._is_open):
            return
        if self._is_paced and not commit.alone and not self._awaited:
            self._exchanges_s.append(time.monotonic() - self._opened_s)
        if self._commits.missing:
            return
        self._close_slot()
        if self.done:
            return
        if not self._is_paced:
            self._open_slot()
        elif not self._metronome.is_running:
            self._metronome.start()

    def _on_beat(self) -> None:
        if self._is_open:
            self._close_slot()
        if self.is_active and not self.done:
            self._open_slot()

    def _watch(self) -> None:
        """Start once the audience is there, and fail rather than wait for ever."""
        if self._is_paced or self.done:
            return
        if not self.is_active:
            self._opened_s = time.monotonic()
            return
        if self._is_open:
            awaited = self._silent_nodes()
        else:
            unheard = [topic for topic in self.settings.audience.split() if not self.count_subscribers(topic)]
            awaited = [f"a subscriber to {topic}" for topic in unheard]
            if not awaited:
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

    def _progress(self) -> tuple[int, str]:
        now, uavs = self._metrics(self._stamp()), self.scenario.uavs.count
        return self._score.slots, (
            f"success {now.success_rate:.3f}, Jain {now.jain:.3f}, worst device {now.worst_device:.3f}, "
            f"{uavs - len(self._tracker.silent)} of {uavs} UAVs, {now.missed_slots} slots missed"
        )

    def _figures(self) -> dict[str, float | None]:
        return self._score.summary() | {"dropped_messages": self._commits.dropped}

    def _report(self) -> None:
        figures = self._figures()
        if self.settings.report:
            with atomic_write(Path(self.settings.report)) as stream:
                stream.write(json.dumps(figures).encode())
        else:
            # Printed and not logged, so that no log level hides the result.
            lines = (f"{name} {value:.6g}" for name, value in figures.items() if value is not None)
            print(*lines, sep="\n", flush=True)
