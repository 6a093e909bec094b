"""The ground server's workers. Only a UAV of the fleet can connect."""

import ssl
import time
from contextlib import AsyncExitStack

from aiohttp import web

from muav_mec.config.scenario import Scenario
from muav_mec.config.serving import Serving
from muav_mec.serving import keys
from muav_mec.serving.cpu import Cpu
from muav_mec.serving.web import Upload, by_deadline, describe, listening, number

KEPT_HEADER = "Kept-Seconds"  # From the body's last byte to the answer. The rest of the time is the link's.


async def start_server(stack: AsyncExitStack, scenario: Scenario, serving: Serving) -> None:
    context = keys.tls(serving, keys.GROUND, ssl.Purpose.CLIENT_AUTH)
    cpu = Cpu(scenario.server.cpu_hz, serving.server_workers or serving.workers)

    async def handle(request: web.BaseRequest, came_s: float) -> web.Response:
        if request.path == "/":
            return web.Response()
        (service, _), upload = describe(request, serving), Upload(request)
        deadline_s = came_s + number(request, "deadline_s")
        async with by_deadline(deadline_s):
            body = await upload.read(number(request, "granted_s"))
            results = await cpu.compute(service, int(number(request, "device")), body, deadline_s)
        return web.Response(
            body=results, headers={KEPT_HEADER: f"{time.monotonic() - came_s - upload.taken_s}"}
        )

    stack.push_async_callback(cpu.close)
    await cpu.start(serving.services)
    await stack.enter_async_context(listening(serving.server, context, handle))
