"""The world: publishes each slot's tasks, channels and batteries, and plays the offers that come back."""

import json
import math
import secrets
import time
from collections import deque
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from muav_mec_msgs import msg

from muav_mec.allocation.leases import in_force
from muav_mec.errors import InputError
from muav_mec.files import atomic_write, check_writable
from muav_mec.model.luck import episode_seeds
from muav_mec.model.records import Action, State
from muav_mec.ros.bringup.parameters import SimulatorParameters
from muav_mec.ros.bringup.signals import StopSignals
from muav_mec.ros.nodes.base import KEPT, LOSSY
from muav_mec.ros.nodes.fleet_tracker import FleetTracker
from muav_mec.ros.nodes.joining import in_the_graph_s
from muav_mec.ros.nodes.lifecycle import Health, ManagedNode
from muav_mec.ros.nodes.progress import ProgressLine
from muav_mec.ros.nodes.rolling_window import RollingWindow
from muav_mec.ros.nodes.scoreboard import Scoreboard
from muav_mec.ros.nodes.telemetry import Telemetry
from muav_mec.ros.protocol import convert, topics
from muav_mec.ros.protocol.lease_messages import to_holding
from muav_mec.ros.protocol.offers import join
from muav_mec.ros.protocol.synchroniser import SlotSynchroniser
from muav_mec.ros.protocol.validation import is_valid
from muav_mec.study.rollout import Rollout

_WATCH_S = 0.1
# A slot is repeated after this share of it, but not before the quickest recent exchange would be well over.
_REPEAT_SHARE, _REPEAT_MARGIN, _RECENT_SLOTS = 0.2, 1.5, 25


class SimulatorNode(ManagedNode[SimulatorParameters]):
    """A slot closes when every UAV has committed or, in real time, when the next one is due.

    In a simulation, slot 0 waits for every UAV in real time too. That proves each link of the exchange,
    however long discovery takes, before the clock starts. In the field, UAVs join as they come.
    """

    def __init__(self, name: str = "simulator") -> None:
        super().__init__(name, SimulatorParameters)
        settings, scenario, fleet = self.settings, self.scenario, self.config.fleet
        if fleet and settings.pacing == "lockstep":
            raise InputError("pacing: lockstep is for simulation; an autopilot flies in real time")
        self._rollout = self._new_rollout()
        self._world = self._rollout.simulator
        # In a flight each start is another run, as its slots begin again and no lease may carry over.
        run = settings.run or (1 + secrets.randbits(31) if fleet else 0)
        self._inputs = convert.SlotInputs(run, scenario.uavs.count)
        self._trace = self.config.open_trace(settings.trace)
        if settings.report:
            check_writable(Path(settings.report))
        self._endless = RollingWindow(self._world, settings.window_slots) if self.config.endless else None
        self._tracker = FleetTracker(self._world, fleet.autopilots if fleet else ())
        self._score = Scoreboard(scenario)
        self._telemetry = Telemetry(self, scenario, settings.snapshot_hz, self._tracker)
        self._live = ProgressLine(self, None if self.config.endless else scenario.slots, self._progress)

        uavs = range(scenario.uavs.count)
        self._tasks = self.create_publisher(msg.DeviceTable, topics.TASKS, KEPT)
        self._beacons = self.create_publisher(msg.Beacons, topics.BEACONS, KEPT)
        self._channels = [
            self.create_publisher(msg.Channel, topics.of_uav(uav, topics.CHANNEL), KEPT) for uav in uavs
        ]
        self._energies = [
            self.create_publisher(msg.Energy, topics.of_uav(uav, topics.ENERGY), KEPT) for uav in uavs
        ]
        self._commits = SlotSynchroniser(scenario, run, uavs, follows=False)
        for uav in uavs:
            self.subscribe(msg.Offer, topics.of_uav(uav, topics.COMMIT), partial(self._on_commit, uav))
        for uav in fleet.autopilots if fleet else ():
            self.create_subscription(
                msg.Vehicle, topics.of_uav(uav, topics.VEHICLE), partial(self._on_vehicle, uav), LOSSY
            )

        self._is_open = False
        self._opened_s = time.monotonic()
        self._exchanges_s = deque([scenario.slot_s], _RECENT_SLOTS)
        self._metronome = self.create_steady_timer(scenario.slot_s, self._on_beat, autostart=bool(fleet))
        self._reminder = self.create_steady_timer(scenario.slot_s, self._repeat_slot, autostart=False)
        self.create_steady_timer(_WATCH_S, self._watch)

    @property
    def may_rejoin(self) -> bool:
        return not self._tracker.has_heard_any

    def health(self) -> Health:
        metrics = {name: value for name, value in self._metrics_so_far().items() if value is not None}
        return Health(metrics, tuple(f"{topics.uav_name(uav)} is silent" for uav in self._tracker.silent))

    def spin(self, stop: StopSignals) -> None:
        super().spin(stop)
        self._live.close()
        if self.starts_again:
            return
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

    def _new_rollout(self) -> Rollout:
        # A real vehicle that has landed waits for the operator.
        mission_s = math.inf if self.config.endless and not self.config.fleet else None
        return Rollout(self.scenario, episode_seeds(self.settings.seed, 1), mission_s=mission_s)

    def _stamp(self) -> msg.SlotStamp:
        return msg.SlotStamp(run=self._inputs.stamp.run, slot=self._world.state.slot)

    def _open_slot(self) -> None:
        self._is_open, self._opened_s = True, time.monotonic()
        self._tracker.place_real_uavs()
        state, slot_s = self._world.state, self.scenario.slot_s
        self._inputs.describe(state, slot_s if self._is_paced else 0.0)
        self._tracker.correct(self._inputs.beacons)
        self._publish_slot(range(self.scenario.uavs.count))
        self._telemetry.slot_opened(state)
        # A simulation with no faults loses nothing, and repeats would only slow a slot that is already late.
        if self._is_paced and (self.config.fleet or self.config.faults):
            self._reminder.start(max(_REPEAT_SHARE * slot_s, _REPEAT_MARGIN * min(self._exchanges_s)))

    def _publish_slot(self, uavs: Iterable[int]) -> None:
        self._tasks.publish(self._inputs.table)
        self._beacons.publish(self._inputs.beacons)
        for uav in uavs:
            self._channels[uav].publish(self._inputs.channels[uav])
            self._energies[uav].publish(self._inputs.energies[uav])

    def _repeat_slot(self) -> None:
        """Whichever message was lost, its sender says it again on hearing the slot a second time."""
        if self._is_open and (awaited := self._awaited):
            self._publish_slot(awaited)
        else:
            self._reminder.stop()

    def _close_slot(self) -> None:
        """In lock-step the next slot opens at once, and the UAVs decide while this one is scored."""
        self._is_open, opened_s, closed_s = False, self._opened_s, time.monotonic()
        self._reminder.stop()
        stamp, truth, commits = self._stamp(), self._rollout.truth, self._commits.close()
        self._tracker.confine_real_uavs()
        outcome = self._rollout.step(self._reaching_the_server(join(self.scenario, truth, commits)))
        if self._endless:
            outcome = self._endless.carry_on(truth, outcome)
        self._tracker.note_commits(commits)
        if self.config.fleet:
            self._tracker.note_distances()
        self.done = self._world.done and not self.config.endless
        if not (self.done or self._is_paced):
            self._open_slot()
        self._score.add(truth, outcome, commits, opened_s, closed_s)
        if self._trace:
            self._trace.add(self._with_leases(truth, commits), outcome)
        self._telemetry.slot_closed(stamp, outcome, self._world.state, commits, partial(self._metrics, stamp))

    def _reaching_the_server(self, action: Action) -> Action:
        """A fault that cuts a UAV off from the server also loses the work that it still forwards."""
        for fault in self.fault_injector.active(self._world.state.slot):
            if fault.kind == "lose_server":
                action.server_cpu_hz.fill(0)
            elif fault.kind == "partition":
                action.server_cpu_hz[action.association == fault.uav] = 0
        return action

    def _with_leases(self, state: State, commits: Mapping[int, msg.Offer]) -> State:
        devices = self.scenario.devices.count
        holdings = {
            uav: to_holding(commit.lease_devices, commit.lease_hz, devices)
            for uav, commit in commits.items()
            if commit.lease_hz
        }
        return state.with_leases(*in_force(holdings, state.gain.shape))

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
        if not self._commits.is_complete:
            return
        self._close_slot()
        if self._is_paced and not (self.done or self._metronome.is_running):
            self._metronome.start()

    def _on_beat(self) -> None:
        if self._is_open:
            self._close_slot()
        if self.is_active and not self.done:
            self._open_slot()

    def _watch(self) -> None:
        """Start once the audience is there, and fail rather than wait for ever."""
        self._telemetry.find_subscribers()
        if self._is_paced or self.done:
            return
        if not self.is_active:
            self._opened_s = time.monotonic()
            return
        if self._is_open:
            awaited = self._silent_nodes()
        else:
            audience = map(self.resolve_topic_name, self.settings.audience.split())  # With any remapping.
            unheard = [topic for topic in audience if not self.count_subscribers(topic)]
            awaited = [f"a subscriber to {topic}" for topic in unheard]
            if not awaited and in_the_graph_s() >= self.settings.discovery_s:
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
            **{name: float(values[0]) for name, values in self._score.metrics.per_episode.items()},
        )

    def _progress(self) -> tuple[int, str]:
        now, uavs = self._metrics(self._stamp()), self.scenario.uavs.count
        return self._score.slots, (
            f"success {now.success_rate:.3f}, Jain {now.jain:.3f}, worst device {now.worst_device:.3f}, "
            f"{uavs - len(self._tracker.silent)} of {uavs} UAVs, {now.missed_slots} slots missed"
        )

    def _metrics_so_far(self) -> dict[str, float | None]:
        distances = self._tracker.least if self.config.fleet else {}
        counts = {"dropped_messages": self._commits.dropped}
        if turnaround := self._rollout.turnaround:
            counts["swaps"] = sum(map(len, turnaround.landings_s[0]))
        return self._score.summary() | counts | distances

    def _report(self) -> None:
        metrics, conditions = self._metrics_so_far(), self.scenario.conditions(not self._score.used_leases)
        if self.settings.report:
            with atomic_write(Path(self.settings.report)) as stream:
                stream.write(json.dumps(metrics | {"conditions": conditions}).encode())
        else:
            # Printed and not logged, so that no log level hides the result.
            lines = (f"{name} {value:.6g}" for name, value in metrics.items() if value is not None)
            print(*lines, f"conditions {conditions}", sep="\n", flush=True)
