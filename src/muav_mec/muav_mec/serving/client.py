"""A device's side. It needs only aiohttp, so this file can be copied to a device."""

import asyncio
import ssl
import time
from collections.abc import Mapping, Sequence
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

import aiohttp


class NotServedError(Exception):
    """There is no result, so the device should compute the task itself. `status` is 0 if no UAV answered."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Device:
    """An async context. It stays with the UAV that it was last sent to, and tries another if that fails."""

    def __init__(self, gateways: Sequence[str], token: str, authority: str) -> None:
        """`gateways` are HOST:PORT, and `authority` is the fleet's ca.pem."""
        self._gateways, self._gateway = list(gateways), gateways[0]
        connector = aiohttp.TCPConnector(
            ssl=ssl.create_default_context(cafile=authority), keepalive_timeout=8
        )
        self.session = aiohttp.ClientSession(
            connector=connector, headers={"Authorization": f"Bearer {token}"}
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.session.close()

    async def offload(self, service: str, body: bytes, deadline_s: float) -> Any:
        """The result of each item in the body, within so many seconds."""
        return (await self.post(service, body, deadline_s))[0]

    async def post(self, service: str, body: bytes, deadline_s: float) -> tuple[Any, Mapping[str, str]]:
        """As `offload`, but it also returns the answer's headers."""
        end_s, query, gateway = time.monotonic() + deadline_s, dict[str, str](), self._gateway
        untried = [each for each in self._gateways if each != gateway]
        try:
            async with asyncio.timeout_at(end_s):
                while True:
                    query["deadline_s"] = f"{max(end_s - time.monotonic(), 0):.4f}"
                    try:
                        # aiohttp would follow a redirect without the token.
                        async with self.session.post(
                            f"https://{gateway}/{service}", params=query, data=body, expect100=True,
                            allow_redirects=False,
                        ) as answer:  # fmt: skip
                            if answer.status == 200:
                                return await answer.json(), answer.headers
                            if answer.status == 307:
                                url = urlsplit(answer.headers["Location"])
                                gateway, query = url.netloc, dict(parse_qsl(url.query))
                            elif answer.headers.get("Broker-Link") == "down" and untried:
                                gateway, query = untried.pop(0), {}
                            else:
                                raise NotServedError(answer.status, (await answer.text()).strip())
                    except aiohttp.ClientError as error:
                        if not untried:
                            raise NotServedError(0, str(error)) from None
                        gateway, query = untried.pop(0), {}
                    self._gateway = gateway
        except TimeoutError:
            self._gateway = untried[0] if untried else gateway  # A UAV out of range says nothing at all.
            raise NotServedError(0, "no answer came by the deadline") from None
