"""The baseline of serving.py: first come, first served on the nearest UAV, with overflow to the server.

It waits for no slot, and its links take no time. It is tuned on a model of itself, and then really run, with
the fleet's workers, HTTP and load generator.
"""

import asyncio
import itertools
import math
import ssl
from collections import deque
from contextlib import AsyncExitStack
from functools import partial
from typing import NamedTuple

from aiohttp import web

from muav_mec.model.luck import episode_seeds
from muav_mec.policy.catalog import load_policy
from muav_mec.serving import keys
from muav_mec.serving.cpu import Cpu
from muav_mec.serving.messages import Refusal
from muav_mec.serving.web import Upload, by_deadline, describe, listening, number
from muav_mec.study.rollout import Rollout

BOUNDS = {
    "tasks": [1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, math.inf],
    "seconds": [0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, math.inf],
}


class Setting(NamedTuple):
    unit: str  # Of the bounds: tasks in the queue, or seconds of work in it.
    uav_bound: float
    server_bound: float
    admits: bool  # Whether it also turns away a task that would end late. That is admission control.


def settings(admits):
    for unit, bounds in BOUNDS.items():
        for pair in itertools.product(bounds, repeat=2):
            yield Setting(unit, *pair, admits)


class Queues:
    """One on each UAV, and last the server's. A task is dropped at its deadline, even while it runs."""

    def __init__(self, scenario, serving, setting):
        self.cpus_hz = [*[scenario.uavs.cpu_hz] * scenario.uavs.count, scenario.server.cpu_hz]
        self._cycles_per_byte, self._setting = 8 * serving.services[0].cycles_per_bit, setting
        self._leaving_s = [deque() for _ in self.cpus_hz]

    def join(self, uav, at_s, body_bytes, due_s):
        """The queue that takes the task, or None, and whether it will be on time."""
        unit, uav_bound, server_bound, admits = self._setting
        for place, bound in ((uav, uav_bound), (-1, server_bound)):
            queue = self._leaving_s[place]
            while queue and queue[0] <= at_s:
                queue.popleft()
            free_s = queue[-1] if queue else at_s
            done_s = free_s + body_bytes * self._cycles_per_byte / self.cpus_hz[place]
            is_full = (len(queue) if unit == "tasks" else free_s - at_s) >= bound
            if not (is_full or (admits and done_s > due_s)):
                queue.append(max(free_s, min(done_s, due_s)))
                return place, done_s <= due_s
        return None, False


def nearest_uavs(scenario, seed):
    """Of each device, once our own policy has placed the fleet."""
    scenario, seeds = scenario.updated({"slots": 500}), episode_seeds(seed, 1)
    rollout, policy = Rollout(scenario, seeds, leases=True), load_policy("heuristic", scenario, seeds)
    while not rollout.done:
        proposal = policy.decide(rollout.state)
        rollout.step(policy.grant(rollout.state, proposal), proposal.bid)
    return rollout.state.gain[0].argmax(0).tolist()


def modelled_success(scenario, serving, nearest, arrivals, setting):
    queues = Queues(scenario, serving, setting)
    joined = (
        queues.join(nearest[device], at_s, size, at_s + due_s) for at_s, device, size, due_s in arrivals
    )
    return sum(on_time for _, on_time in joined) / len(arrivals)


async def serve(scenario, serving, nearest, setting, command):
    """For as long as the load generator's `command` runs."""
    queues, devices = Queues(scenario, serving, setting), keys.read_digests(serving, scenario.devices.count)
    cpus = [Cpu(cpu_hz, serving.workers) for cpu_hz in queues.cpus_hz]

    async def handle(uav, request, came_s):
        if request.path == "/":
            return web.Response()
        service, size = describe(request, serving)
        device = devices[keys.digest(request.headers["Authorization"].split()[1])]
        if uav != nearest[device]:
            url = f"https://{serving.gateways[nearest[device]]}{request.path_qs}"
            raise Refusal(307, "another UAV is nearer", {"Location": url})
        due_s = came_s + number(request, "deadline_s")
        if (place := queues.join(uav, came_s, size, due_s)[0]) is None:
            raise Refusal(503, "the queues are full")
        async with by_deadline(due_s):
            # A CPU takes the earliest deadline first, so one far deadline for all gives the order of arrival.
            results = await cpus[place].compute(service, device, await Upload(request).read(0), came_s + 1000)
        return web.json_response(body=b"[%b]" % results, headers={"Server-Timing": "own;dur=0"})

    async with AsyncExitStack() as stack:
        for cpu in cpus:
            stack.push_async_callback(cpu.close)
            await cpu.start(serving.services)
        for uav, address in enumerate(serving.gateways):
            context = keys.tls(serving, f"uav_{uav}", ssl.Purpose.CLIENT_AUTH)
            await stack.enter_async_context(listening(address, context, partial(handle, uav)))
        await (await asyncio.create_subprocess_exec(*command)).wait()
