"""A gateway's two links to the ground: to the broker for verdicts, and to the server for forwarded work."""

import asyncio
import logging
import ssl
import time
from http import HTTPStatus

import aiohttp

from muav_mec.config.serving import Service, Serving
from muav_mec.serving import keys
from muav_mec.serving.messages import (
    TO_GATEWAY,
    Decline,
    Holders,
    Post,
    Refusal,
    ServerState,
    ToBroker,
    Verdict,
)
from muav_mec.serving.server import KEPT_HEADER
from muav_mec.serving.web import HEARTBEAT_S, KEEP_ALIVE_S, send_all

_RETRY_S = 0.25
_PATIENCE = aiohttp.ClientTimeout(total=HEARTBEAT_S)
_LOST = (aiohttp.ClientError, OSError)
NO_BROKER = "this UAV has no link to the broker"

_log = logging.getLogger(__name__)


class Backhaul:
    def __init__(self, serving: Serving, uav: int) -> None:
        context = keys.tls(serving, f"uav_{uav}", ssl.Purpose.SERVER_AUTH)
        connector = aiohttp.TCPConnector(ssl=context, limit=0, keepalive_timeout=KEEP_ALIVE_S / 2)
        self._serving, self._session = serving, aiohttp.ClientSession(connector=connector)
        self._outbox: asyncio.Queue[ToBroker] | None = None  # None with no link.
        self._verdicts: dict[str, asyncio.Future[Verdict]] = {}
        self._has_server, self._free_s = False, 0.0
        self.holders: tuple[int, ...] = ()
        self._tasks: list[asyncio.Task[None]] = []

    def connect(self) -> None:
        self._tasks = [asyncio.create_task(each) for each in (self._keep_broker(), self._watch_server())]

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._session.close()

    def tell(self, message: ToBroker) -> None:
        if self._outbox:
            self._outbox.put_nowait(message)

    async def ask(self, post: Post) -> Verdict:
        if not self._outbox:
            return Decline(task=post.task, reason=NO_BROKER)
        if post.task in self._verdicts:
            return Decline(task=post.task, reason="this task is here already")
        self._verdicts[post.task] = verdict = asyncio.Future[Verdict]()
        try:
            self.tell(post)
            return await verdict
        finally:
            del self._verdicts[post.task]

    async def forward(
        self, service: Service, device: int, body: bytes, bps: float, deadline_s: float
    ) -> tuple[bytes, float]:
        """The results, and the time that the link took. Bodies share the granted rate, one after another."""
        sent_s = time.monotonic()
        free_s = max(self._free_s, sent_s) + 8 * len(body) / max(bps, 1.0)
        if free_s > deadline_s:
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "the link to the server cannot carry it in time")
        self._free_s = free_s
        query = {"device": device, "deadline_s": deadline_s - sent_s, "granted_s": free_s - sent_s}
        url = f"https://{self._serving.server}/{service.name}"
        try:
            async with self._session.post(
                url, params=query, data=body, server_hostname=keys.GROUND_NAME
            ) as answer:
                content = await answer.read()
        except _LOST:
            self._note_server(False)
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "the server does not answer") from None
        if answer.status != HTTPStatus.OK:
            raise Refusal(answer.status, f"on the server, {content.decode().strip()}")
        return content, time.monotonic() - sent_s - float(answer.headers[KEPT_HEADER])

    def _note_server(self, is_reachable: bool) -> None:
        if is_reachable != self._has_server:
            if not is_reachable:
                _log.warning("the server does not answer, so nothing is forwarded")
            self._has_server = is_reachable
            self.tell(ServerState(is_reachable=is_reachable))

    async def _watch_server(self) -> None:
        url = f"https://{self._serving.server}/"
        while True:
            try:
                async with self._session.get(url, server_hostname=keys.GROUND_NAME, timeout=_PATIENCE):
                    self._note_server(True)
            except _LOST:
                self._note_server(False)
            await asyncio.sleep(2 * _RETRY_S)

    async def _keep_broker(self) -> None:
        url, trouble = f"https://{self._serving.broker}/", ""
        while True:
            try:
                async with asyncio.timeout(HEARTBEAT_S):
                    link = await self._session.ws_connect(
                        url, heartbeat=HEARTBEAT_S, server_hostname=keys.GROUND_NAME
                    )
            except _LOST as error:
                # A broker that has not started yet is usual; one with other keys is not.
                if isinstance(error, aiohttp.ClientSSLError) and trouble != str(error):
                    _log.warning("%s; has the ground other keys?", trouble := str(error))
            else:
                async with link:
                    await self._converse(link)
                _log.warning("lost the broker, so tasks are refused until it is back")
            await asyncio.sleep(_RETRY_S)

    async def _converse(self, link: aiohttp.ClientWebSocketResponse) -> None:
        self._outbox = outbox = asyncio.Queue[ToBroker]()
        self.tell(ServerState(is_reachable=self._has_server))
        sending = asyncio.create_task(send_all(outbox, link))
        try:
            async for frame in link:
                if frame.type != aiohttp.WSMsgType.TEXT:
                    break
                if isinstance(message := TO_GATEWAY.validate_json(frame.data), Holders):
                    self.holders = message.uavs
                else:
                    self._settle(message)
        except ValueError as error:
            _log.warning("the broker has another release: %.200r", str(error))
        finally:
            sending.cancel()
            self._outbox, self.holders = None, ()
            for task in self._verdicts:
                self._settle(Decline(task=task, reason=NO_BROKER))

    def _settle(self, verdict: Verdict) -> None:
        if (awaited := self._verdicts.get(verdict.task)) and not awaited.done():
            awaited.set_result(verdict)
