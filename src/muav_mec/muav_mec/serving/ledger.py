"""The broker's books: every open task, each device's limits, and what has come of the tasks."""

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from muav_mec.config.scenario import Scenario
from muav_mec.config.serving import Serving
from muav_mec.serving.messages import ANSWER_S, NOBODY, Decline, Grant, Post, Redirect, Verdict

_ASKED = attrgetter("device", "service", "body_bytes")
_BURST_S = 1.0  # A device may run this far ahead of its rate.
_KEPT_RESULTS = 1000  # For each device. They pile up only while the broker is not active.
_SILENCE_S = 1.0  # A task of which nothing is heard so long after its deadline has failed.


@dataclass(eq=False)
class Task:
    post: Post
    cycles_per_bit: float
    posted_s: float
    end_s: float  # When its work must be done.
    gateway: int  # Where its request waits; NOBODY while it follows a redirect.
    uav: int = NOBODY  # The UAV that has granted it.
    grant: Grant | None = None
    # The granted uplink and backhaul: each one's place among the UAV's links, band and modelled signal.
    links: list[tuple[int, float, float]] = field(default_factory=list)


class Result(NamedTuple):
    success: bool
    latency_s: float
    uav: int
    alpha: float


class Ledger:
    """`tell` takes a verdict to a UAV's gateway. All moments are on one clock, which the caller reads."""

    def __init__(self, scenario: Scenario, serving: Serving, tell: Callable[[int, Verdict], None]) -> None:
        self._scenario, self._serving, self._tell = scenario, serving, tell
        devices, self._services = range(scenario.devices.count), serving.by_name
        self.holders = [NOBODY for _ in devices]
        self.waiting: list[deque[Task]] = [deque() for _ in devices]
        self.results: list[deque[Result]] = [deque(maxlen=_KEPT_RESULTS) for _ in devices]
        self._tasks: dict[str, Task] = {}
        self._open, self._paid_until_s = [0 for _ in devices], [-_BURST_S for _ in devices]

    def post(self, gateway: int, post: Post, now_s: float) -> None:
        if post.redirected:
            task = self._tasks.get(post.task)
            if not (task and task.gateway == NOBODY and _ASKED(task.post) == _ASKED(post)):
                return self._tell(gateway, Decline(task=post.task, reason="no grant came in time"))
            task.gateway = gateway
            return self._route(task)
        cycles_per_bit = self._services[post.service].cycles_per_bit
        if decline := self._charge(post, 8 * post.body_bytes * cycles_per_bit, now_s):
            return self._tell(gateway, decline)
        end_s = now_s + post.deadline_s - ANSWER_S - self._scenario.control.link_delay_s
        self._tasks[post.task] = task = Task(post, cycles_per_bit, now_s, end_s, gateway)
        self._open[post.device] += 1
        self.waiting[post.device].append(task)
        return self._route(task)

    def grant(self, task: Task, uav: int, grant: Grant) -> None:
        """Does nothing if the task has ended meanwhile, or has another UAV's grant."""
        if task in (waiting := self.waiting[task.post.device]):
            waiting.remove(task)
            task.uav, task.grant = uav, grant
            self._route(task)

    def decline(self, task: Task, reason: str, now_s: float) -> None:
        if self.finish(task.post.task, False, now_s) and task.gateway != NOBODY:
            self._tell(task.gateway, Decline(task=task.post.task, reason=reason))

    def finish(self, name: str, success: bool, now_s: float) -> Task | None:
        if task := self._tasks.pop(name, None):
            device, alpha = task.post.device, task.grant.alpha if task.grant else 0.0
            self._open[device] -= 1
            if not task.grant:
                self.waiting[device].remove(task)
            self.results[device].append(Result(success, now_s - task.posted_s, task.uav, alpha))
        return task

    def expire(self, now_s: float, next_slot_s: float) -> None:
        """After a slot's grants, refuse the tasks that cannot wait for the next slot's."""
        for task in list(self._tasks.values()):
            if task.grant:
                if now_s > task.end_s + _SILENCE_S:
                    self.finish(task.post.task, False, now_s)
            elif next_slot_s > min(task.posted_s + max(task.post.wait_s, self._scenario.slot_s), task.end_s):
                self.decline(task, "the fleet has no room for it in time", now_s)

    def lend(self, uav: int, devices: Collection[int]) -> bool:
        """Note the devices that a UAV now holds. Returns whether that is news."""
        before = self.holders
        self.holders = [NOBODY if holder == uav else holder for holder in before]
        for device in devices:
            self.holders[device] = uav
            if before[device] != uav:
                for task in self.waiting[device]:
                    self._route(task)
        return self.holders != before

    def _route(self, task: Task) -> None:
        """A task keeps its place in the queue, and any grant, while its request moves to another UAV."""
        gateway, uav = task.gateway, task.uav if task.grant else self.holders[task.post.device]
        if NOBODY in (gateway, uav):
            return
        if gateway != uav:
            task.gateway = NOBODY
            self._tell(gateway, Redirect(task=task.post.task, uav=uav))
        elif task.grant:
            self._tell(gateway, task.grant)

    def _charge(self, post: Post, cycles: float, now_s: float) -> Decline | None:
        """Count a task against its device's limits, and decline it if the device is past them.

        Both rates share one budget of time. A task costs the least interval between two tasks, or the time
        that its cycles take on the device's share of the CPUs if that is longer.
        """
        scenario, serving, device = self._scenario, self._serving, post.device
        all_hz = scenario.server.cpu_hz + scenario.uavs.count * scenario.uavs.cpu_hz
        if (ahead_s := self._paid_until_s[device] - now_s) > _BURST_S:
            return Decline(task=post.task, reason="this device is past its rate", retry_s=ahead_s - _BURST_S)
        if (count := self._open[device]) >= scenario.tasks.queue:
            return Decline(
                task=post.task, reason=f"this device has {count} tasks open", retry_s=scenario.slot_s
            )
        is_hopeless = cycles > (scenario.uavs.cpu_hz + scenario.server.cpu_hz) * post.deadline_s
        cost_s = max(1 / serving.max_tasks_per_s, scenario.slot_s)
        cost_s = cost_s if is_hopeless else max(cost_s, cycles / (serving.max_cpu_share * all_hz))
        self._paid_until_s[device] = now_s + max(ahead_s, 0.0) + cost_s
        return (
            Decline(task=post.task, reason="no CPU is fast enough for this deadline") if is_hopeless else None
        )
