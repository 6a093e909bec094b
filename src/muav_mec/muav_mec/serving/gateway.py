"""Where devices reach a UAV. It asks the broker about each task, and carries out the grant."""

import asyncio
import itertools
import logging
import math
import re
import secrets
import ssl
import time
from collections import Counter
from contextlib import AsyncExitStack
from http import HTTPStatus
from urllib.parse import urlencode

from aiohttp import web

from muav_mec.config.scenario import Scenario
from muav_mec.config.serving import Service, Serving
from muav_mec.serving import keys
from muav_mec.serving.backhaul import NO_BROKER, Backhaul
from muav_mec.serving.cpu import Cpu
from muav_mec.serving.messages import (
    ANSWER_S,
    NOBODY,
    WAIT_SHARE,
    Decline,
    Done,
    Grant,
    Post,
    Redirect,
    Refusal,
)
from muav_mec.serving.web import ForeignAddressError, Upload, by_deadline, describe, listening, number

_VERDICT_SLOTS = 3  # This long after a task's wait has ended, the broker's own refusal is overdue.
_TASK_ID = re.compile(r"[0-9a-f]{16}")
_RETRY_S = 0.5

_log = logging.getLogger(__name__)


async def start_gateway(stack: AsyncExitStack, scenario: Scenario, serving: Serving, uav: int) -> None:
    context = keys.tls(serving, f"uav_{uav}", ssl.Purpose.CLIENT_AUTH)
    devices = keys.read_digests(serving, scenario.devices.count)
    cpu = Cpu(scenario.uavs.cpu_hz, serving.workers)
    stack.push_async_callback(cpu.close)
    await cpu.start(serving.services)
    backhaul = Backhaul(serving, uav)
    stack.push_async_callback(backhaul.close)
    gateway = Gateway(scenario, serving, devices, cpu, backhaul)
    for attempt in itertools.count():
        try:
            await stack.enter_async_context(listening(serving.gateways[uav], context, gateway.handle))
            break
        except ForeignAddressError as error:  # At boot, a drone's network may come up after its programs.
            if not attempt:
                _log.warning("%s; waits for the network", error)
            await asyncio.sleep(_RETRY_S)
    backhaul.connect()  # Not before now: a UAV with this link is lent devices.


class Gateway:
    def __init__(
        self, scenario: Scenario, serving: Serving, devices: dict[str, int], cpu: Cpu, backhaul: Backhaul
    ) -> None:
        self._scenario, self._serving, self._devices = scenario, serving, devices
        self._cpu, self._backhaul = cpu, backhaul
        # The broker enforces each device's limits. These copies keep a flood of requests off the link to it.
        self._open, self._barred_s = Counter[int](), dict[int, float]()

    async def handle(self, request: web.BaseRequest, came_s: float) -> web.Response:
        device = self._device(request)
        if request.path == "/" and request.method == "GET":
            return self._status(device)
        service, size = describe(request, self._serving)
        deadline_s = min(number(request, "deadline_s"), self._scenario.tasks.deadline_s[1])
        if not _TASK_ID.fullmatch(task := request.query.get("task", secrets.token_hex(8))):
            raise Refusal(HTTPStatus.BAD_REQUEST, "only a redirect gives task; leave it out")
        post = Post(
            task=task, device=device, service=service.name, body_bytes=size, deadline_s=deadline_s,
            wait_s=number(request, "wait_s", WAIT_SHARE * deadline_s), redirected="task" in request.query,
        )  # fmt: skip
        if (barred_s := self._barred_s.get(device, 0.0) - came_s) > 0:
            raise _too_many("this device is past its rate", barred_s)
        if self._open[device] >= self._scenario.tasks.queue:
            raise _too_many(f"this device has {self._open[device]} tasks open", deadline_s)
        self._open[device] += 1
        try:
            return await self._serve(request, service, post, came_s)
        finally:
            self._open[device] -= 1

    def _device(self, request: web.BaseRequest) -> int:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or (device := self._devices.get(keys.digest(token.strip()))) is None:
            reason = "give this device's token, as in Authorization: Bearer TOKEN"
            raise Refusal(HTTPStatus.UNAUTHORIZED, reason, {"WWW-Authenticate": "Bearer"})
        return device

    def _status(self, device: int) -> web.Response:
        holders = self._backhaul.holders
        if device >= len(holders) or holders[device] == NOBODY:
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "no UAV holds this device's lease")
        services = {service.name: {"item_bytes": service.item_bytes} for service in self._serving.services}
        gateway = self._serving.gateways[holders[device]]
        response = web.json_response({"device": device, "gateway": gateway, "services": services})
        response.force_close()  # No limit counts these, so they must not pile up connections.
        return response

    async def _serve(
        self, request: web.BaseRequest, service: Service, post: Post, came_s: float
    ) -> web.Response:
        end_s, verdict = came_s + post.deadline_s - ANSWER_S, None
        upload, backhaul_bps, success = None, None, False
        try:
            try:
                overdue_s = came_s + post.wait_s + _VERDICT_SLOTS * self._scenario.slot_s
                async with asyncio.timeout_at(min(overdue_s, end_s)):
                    verdict = await self._backhaul.ask(post)
            except TimeoutError:
                raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "no grant came in time") from None
            if not isinstance(verdict, Grant):
                raise self._sent_away(verdict, post, time.monotonic() - came_s)
            waited_s, upload = time.monotonic() - came_s, Upload(request)
            uplink_s = 8 * post.body_bytes / max(verdict.uplink_bps, 1.0)
            async with by_deadline(end_s):
                body = await upload.read(uplink_s)
                results, work_s, backhaul_bps = await self._compute(
                    service, post.device, body, verdict, end_s
                )
            success = True
            timing = f"wait;dur={1000 * waited_s:.2f}, own;dur={1000 * (uplink_s + work_s):.2f}"
            return web.Response(
                body=b"[%b]\n" % results, content_type="application/json", headers={"Server-Timing": timing}
            )
        finally:
            if not isinstance(verdict, Redirect | Decline):
                uplink_bps = self._throughput_bps(len(upload.body), upload.taken_s) if upload else None
                self._backhaul.tell(
                    Done(task=post.task, success=success, uplink_bps=uplink_bps, backhaul_bps=backhaul_bps)
                )

    def _sent_away(self, verdict: Redirect | Decline, post: Post, waited_s: float) -> Refusal:
        if isinstance(verdict, Redirect):
            left = {
                name: f"{max(getattr(post, name) - waited_s, 0):.4f}" for name in ("deadline_s", "wait_s")
            }
            query = urlencode(left | {"task": post.task})
            url = f"https://{self._serving.gateways[verdict.uav]}/{post.service}?{query}"
            reason = f"UAV {verdict.uav} holds this device's lease"
            return Refusal(HTTPStatus.TEMPORARY_REDIRECT, reason, {"Location": url})
        if verdict.retry_s:
            self._barred_s[post.device] = time.monotonic() + verdict.retry_s
            return _too_many(verdict.reason, verdict.retry_s)
        # Other UAVs may still have their link, so the device is told to try one of them.
        headers = {"Broker-Link": "down"} if verdict.reason == NO_BROKER else {}
        return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, verdict.reason, headers)

    async def _compute(
        self, service: Service, device: int, body: bytes, grant: Grant, end_s: float
    ) -> tuple[bytes, float, float | None]:
        """The results, the time that they would take with the CPUs to themselves, and the backhaul's rate."""
        scenario, item_bytes = self._scenario, service.item_bytes or len(body)
        cut = round(grant.alpha * len(body) / item_bytes) * item_bytes
        kept, forwarded, cycles_per_byte = body[:cut], body[cut:], 8 * service.cycles_per_bit
        work_s = len(kept) * cycles_per_byte / scenario.uavs.cpu_hz
        if not forwarded:
            return await self._cpu.compute(service, device, kept, end_s), work_s, None
        try:
            async with asyncio.TaskGroup() as group:
                back_by_s = end_s - scenario.control.link_delay_s
                there = group.create_task(
                    self._backhaul.forward(service, device, forwarded, grant.backhaul_bps, back_by_s)
                )
                here = [await self._cpu.compute(service, device, kept, end_s)] if kept else []
        except* Refusal as refusals:
            raise refusals.exceptions[0] from None
        results, link_s = there.result()
        away_s = len(forwarded) * (8 / grant.backhaul_bps + cycles_per_byte / scenario.server.cpu_hz)
        return b",".join([*here, results]), max(work_s, away_s), self._throughput_bps(len(forwarded), link_s)

    def _throughput_bps(self, body_bytes: int, taken_s: float) -> float | None:
        """A round trip or a late process would make a short transfer seem slow, so some time is forgiven."""
        sending_s = taken_s - self._scenario.exchange_delay_s - self._scenario.slot_s / 4
        return 8 * body_bytes / max(sending_s, 1e-6) if body_bytes or sending_s > 0 else None


def _too_many(reason: str, retry_s: float) -> Refusal:
    return Refusal(HTTPStatus.TOO_MANY_REQUESTS, reason, {"Retry-After": str(math.ceil(retry_s))})
