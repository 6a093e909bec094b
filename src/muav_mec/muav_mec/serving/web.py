"""What the gateways, the server and the broker share of HTTP."""

import asyncio
import errno
import logging
import math
import os
import socket
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from aiohttp import ClientWebSocketResponse, web
from aiohttp.http import HttpProcessingError

from muav_mec.config.serving import Service, Serving, host_and_port
from muav_mec.errors import InputError
from muav_mec.serving.messages import Refusal

# It is also given the moment from which the request's deadline counts.
Handler = Callable[[web.BaseRequest, float], Awaitable[web.StreamResponse]]

HEARTBEAT_S = 2.0  # Of the link between a gateway and the broker.
KEEP_ALIVE_S = 10.0
HANDSHAKE_S = 3.0
FIRST_REQUEST_S = 4.0  # From a connection's start to the end of its first headers.
_LINGER_S = 1.0  # A refused body is drained for so long, as closing on it would destroy the refusal too.

_log = logging.getLogger(__name__)
# A malformed request is answered with 400, and is no news to whoever runs the fleet.
_log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


class ForeignAddressError(InputError):
    """The address is not this computer's, or not yet."""


@dataclass
class _Newcomer:
    timer: asyncio.TimerHandle
    accepted_s: float
    handshake_s: float = 0.0


class _Server(web.Server):
    """It closes a connection that makes no request, and turns a `Refusal` into its answer."""

    def __init__(self, handler: Handler) -> None:
        super().__init__(
            self._answer, handler_cancellation=True, keepalive_timeout=KEEP_ALIVE_S, lingering_time=_LINGER_S,
            auto_decompress=False, access_log=None, logger=_log,
        )  # fmt: skip
        self._handler = handler
        self._unheard: dict[web.RequestHandler, _Newcomer] = {}

    def __call__(self) -> web.RequestHandler:
        connection = super().__call__()
        timer = asyncio.get_running_loop().call_later(FIRST_REQUEST_S, self._give_up, connection)
        self._unheard[connection] = _Newcomer(timer, time.monotonic())
        return connection

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        if newcomer := self._unheard.get(handler):
            newcomer.handshake_s = time.monotonic() - newcomer.accepted_s

    def _give_up(self, connection: web.RequestHandler) -> None:
        del self._unheard[connection]
        connection.force_close()

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        came_s = time.monotonic()
        if newcomer := self._unheard.pop(request.protocol, None):
            newcomer.timer.cancel()
            came_s -= newcomer.handshake_s  # The sender's deadline has been running meanwhile.
        try:
            return await self._handler(request, came_s)
        except Refusal as refusal:
            response = web.Response(status=refusal.status, text=f"{refusal}\n", headers=refusal.headers)
            response.force_close()
            return response


@asynccontextmanager
async def listening(address: str, context: ssl.SSLContext, handler: Handler) -> AsyncIterator[None]:
    """Serve HTTPS on that address alone."""
    loop, server = asyncio.get_running_loop(), _Server(handler)
    try:
        listener = await loop.create_server(
            server, *host_and_port(address), ssl=context, ssl_handshake_timeout=HANDSHAKE_S,
            ssl_shutdown_timeout=_LINGER_S,
        )  # fmt: skip
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        kind = InputError if error.errno in (errno.EADDRINUSE, errno.EACCES) else ForeignAddressError
        raise kind(f"serving: this computer cannot listen on {address}: {cause}") from None
    for each in listener.sockets:  # Else a peer that never reads its answer would keep its connection.
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, round(1000 * KEEP_ALIVE_S))
    try:
        yield
    finally:
        listener.close()
        server.pre_shutdown()
        await server.shutdown(0.01)


def describe(request: web.BaseRequest, serving: Serving) -> tuple[Service, int]:
    """The service that a request asks for and the size of its body, from its headers alone."""
    services, size = serving.by_name, request.content_length
    if not (service := services.get(request.path[1:])):
        raise Refusal(HTTPStatus.NOT_FOUND, f"no such service; post to /{', /'.join(services)}")
    if request.method != "POST":
        raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "send a task with POST", {"Allow": "POST"})
    if size is None:
        raise Refusal(HTTPStatus.LENGTH_REQUIRED, "a grant needs the body's size; give Content-Length")
    if size > serving.max_body_bytes:
        raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"the limit is {serving.max_body_bytes} bytes")
    if request.headers.get("Content-Encoding", "identity") != "identity":
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send the body as it is, with no Content-Encoding")
    if not size:
        raise Refusal(HTTPStatus.BAD_REQUEST, "the body is empty")
    if size % (service.item_bytes or 1):
        raise Refusal(HTTPStatus.BAD_REQUEST, f"the body must be whole items of {service.item_bytes} bytes")
    return service, size


def number(request: web.BaseRequest, name: str, default: float | None = None) -> float:
    """A number from the query, which must be finite and not negative."""
    try:
        value = float(request.query.get(name, "" if default is None else default))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise Refusal(HTTPStatus.BAD_REQUEST, f"give {name} in the query, as in ?{name}=0.5")
    return value


class Upload:
    """A request's body. One that comes faster than its grant allows is held until its time."""

    def __init__(self, request: web.BaseRequest) -> None:
        self._request, self.body = request, bytearray()
        self._started_s = time.monotonic()
        self._ended_s: float | None = None

    @property
    def taken_s(self) -> float:
        """What the link took, or has taken so far."""
        return (self._ended_s or time.monotonic()) - self._started_s

    async def read(self, granted_s: float) -> bytes:
        request = self._request
        if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        async for part in request.content.iter_any():
            self.body += part
        self._ended_s = time.monotonic()
        await asyncio.sleep(granted_s - self.taken_s)
        return bytes(self.body)


@asynccontextmanager
async def by_deadline(deadline_s: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout_at(deadline_s):
            yield
    except TimeoutError:
        raise Refusal(HTTPStatus.GATEWAY_TIMEOUT, "its deadline has come") from None


async def send_all(outbox: asyncio.Queue[Any], link: ClientWebSocketResponse | web.WebSocketResponse) -> None:
    """Send the outbox's messages in order, until the link is lost."""
    with suppress(ConnectionError):
        while True:
            await link.send_str((await outbox.get()).model_dump_json())
