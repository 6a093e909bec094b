"""The CPU of a UAV or of the server: workers that together never run faster than the scenario's `cpu_hz`.

The grants of one CPU fit side by side, so they also fit one after another, the earliest deadline first. That
order gives each task its cycles in time, and what is idle to whoever can use it.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from muav_mec.config.serving import Service
from muav_mec.errors import InputError
from muav_mec.serving.messages import Refusal
from muav_mec.serving.worker import ServiceError, Worker

_TURN_S = 0.02  # A task runs in pieces of about this length, so that a more urgent one can come between.
_HANG_S = 0.25  # A piece hangs if it is this much overdue, and its task's deadline has passed.
_RETRY_S = 1.0

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Job:
    service: Service
    device: int
    deadline_s: float  # On the monotonic clock, as are all moments here.
    ready_s: float
    s_per_byte: float
    pieces: deque[bytes]  # Those that have not started.
    results: list[asyncio.Future[bytes | Refusal]]
    ends_s: float = 0.0  # Of its latest piece, at the paced speed.
    started: int = 0

    @property
    def left_s(self) -> float:
        return sum(map(len, self.pieces)) * self.s_per_byte


class Cpu:
    """A service has one worker more than a device may occupy, so one device's hang stops no other."""

    def __init__(self, cpu_hz: float, workers: int) -> None:
        self._cpu_hz, self._workers = cpu_hz, workers
        self._jobs: list[_Job] = []
        self._idle: dict[str, list[Worker]] = {}
        self._users: dict[Worker, tuple[str, int]] = {}  # The service and the device of each busy one.
        self._free_s, self._timer = 0.0, asyncio.get_running_loop().call_soon(lambda: None)
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self, services: Iterable[Service]) -> None:
        for service in services:
            self._idle[service.name] = []
            for _ in range(self._workers + 1):
                self._spawn(self._keep(service, await Worker.start(service)))

    async def close(self) -> None:
        self._timer.cancel()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def compute(self, service: Service, device: int, body: bytes, deadline_s: float) -> bytes:
        """The items' results between commas. Work that would be late, or make other work late, is refused."""
        s_per_byte, item_bytes = 8 * service.cycles_per_bit / self._cpu_hz, service.item_bytes or len(body)
        size = item_bytes * max(int(_TURN_S / (s_per_byte * item_bytes)), 1)
        pieces = deque(body[start : start + size] for start in range(0, len(body), size))
        results = [asyncio.Future[bytes | Refusal]() for _ in pieces]
        job = _Job(service, device, deadline_s, time.monotonic(), s_per_byte, pieces, results)
        if not self._fits(job):
            raise _too_slow()
        self._jobs.append(job)
        try:
            self._hand_out()
            parts = []
            for result in results:
                if isinstance(part := await result, Refusal):
                    raise part
                parts.append(part)
        finally:
            self._jobs.remove(job)
        await asyncio.sleep(job.ends_s - time.monotonic())
        return b",".join(parts)

    def _fits(self, new: _Job) -> bool:
        end_s = max(self._free_s, new.ready_s)
        for job in sorted([*self._jobs, new], key=lambda job: job.deadline_s):
            left_s = job.left_s
            end_s += left_s
            if left_s and end_s > job.deadline_s >= new.deadline_s:
                return False
        return True

    def _may_start(self, job: _Job) -> bool:
        occupied = sum(user == (job.service.name, job.device) for user in self._users.values())
        return bool(job.pieces and self._idle[job.service.name]) and occupied < self._workers

    def _hand_out(self) -> None:
        self._timer.cancel()
        while job := min(filter(self._may_start, self._jobs), key=lambda job: job.deadline_s, default=None):
            if (now_s := time.monotonic()) < self._free_s:
                self._timer = asyncio.get_running_loop().call_at(self._free_s, self._hand_out)
                return
            # Timers fire late, so a piece starts when the last one should have ended.
            start_s = max(self._free_s, job.ready_s, now_s - _TURN_S)
            # Once the CPU has fallen behind, a task that is lost anyway would make the next one late too.
            if max(start_s + job.left_s, now_s) > job.deadline_s:
                job.pieces.clear()
                _settle(job.results[job.started], _too_slow())
                continue
            worker, piece = self._idle[job.service.name].pop(), job.pieces.popleft()
            self._free_s = job.ends_s = start_s + len(piece) * job.s_per_byte
            self._users[worker] = job.service.name, job.device
            self._spawn(self._run(worker, job, piece, job.results[job.started]))
            job.started += 1

    async def _run(
        self, worker: Worker, job: _Job, piece: bytes, result: asyncio.Future[bytes | Refusal]
    ) -> None:
        name, failed = job.service.name, HTTPStatus.INTERNAL_SERVER_ERROR
        answer: bytes | Refusal
        try:
            async with asyncio.timeout_at(max(job.deadline_s, job.ends_s + _HANG_S)):
                try:
                    answer = await worker.compute(piece)
                except ServiceError as error:
                    _log.warning("%s failed for device %d: %.200r", name, job.device, str(error))
                    answer = Refusal(failed, f"the service raised {str(error).partition(':')[0]}")
            if worker.process.returncode is None:  # Else it was killed just after its answer.
                del self._users[worker]
                self._idle[name].append(worker)
        except (TimeoutError, EOFError):
            worker.kill()
            answer = Refusal(failed, "the service hung, or its worker ended")
        if isinstance(answer, Refusal):
            job.pieces.clear()
        _settle(result, answer)
        self._hand_out()

    async def _keep(self, service: Service, worker: Worker) -> None:
        """Replace a worker whenever it ends. Until then it counts against the device that it last served."""
        idle = self._idle[service.name]
        try:
            while True:
                idle.append(worker)
                self._hand_out()
                await worker.process.wait()
                _log.warning("a worker of %s hung or ended; another starts", service.name)
                if worker in idle:
                    idle.remove(worker)
                ended, worker = worker, await _restarted(service)
                self._users.pop(ended, None)
        finally:
            await worker.end()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)


def _too_slow() -> Refusal:
    return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "the CPU cannot finish it in time")


def _settle(result: asyncio.Future[bytes | Refusal], answer: bytes | Refusal) -> None:
    if not result.done():  # Else its request has gone.
        result.set_result(answer)


async def _restarted(service: Service) -> Worker:
    while True:
        try:
            return await Worker.start(service)
        except InputError as error:
            _log.warning("%s", error)
            await asyncio.sleep(_RETRY_S)
