"""The broker's end of the gateways' links. It has a thread of its own, so no link holds up a slot."""

import asyncio
import logging
import ssl
import threading
import time
from contextlib import AsyncExitStack
from http import HTTPStatus

from aiohttp import WSMsgType, web

from muav_mec.config.scenario import Scenario
from muav_mec.config.serving import Serving
from muav_mec.model.luck import Seeds
from muav_mec.serving import keys
from muav_mec.serving.messages import TO_BROKER, Done, Holders, Post, Refusal, ToBroker, ToGateway
from muav_mec.serving.web import HEARTBEAT_S, listening, send_all
from muav_mec.serving.world import LiveRollout

_log = logging.getLogger(__name__)


class Hub:
    """Hold `lock` to use `rollout`."""

    def __init__(self, scenario: Scenario, serving: Serving, seeds: Seeds) -> None:
        self._scenario, self._serving = scenario, serving
        self.rollout = LiveRollout(scenario, serving, seeds, self._tell, offline=False)
        self.lock = threading.RLock()
        self._outboxes: dict[int, asyncio.Queue[ToGateway]] = {}
        self._loop, self._stack = asyncio.new_event_loop(), AsyncExitStack()
        context = keys.tls(serving, keys.GROUND, ssl.Purpose.CLIENT_AUTH)
        listener = listening(serving.broker, context, self._converse)
        self._loop.run_until_complete(self._stack.enter_async_context(listener))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._stack.aclose(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def is_linked(self, uav: int) -> bool:
        return uav in self._outboxes

    def lend(self, uav: int, devices: list[int]) -> None:
        if self.rollout.ledger.lend(uav, devices):
            for each in list(self._outboxes):
                self._tell(each, Holders(uavs=tuple(self.rollout.ledger.holders)))

    def _tell(self, uav: int, message: ToGateway) -> None:
        if outbox := self._outboxes.get(uav):
            self._loop.call_soon_threadsafe(outbox.put_nowait, message)

    async def _converse(self, request: web.BaseRequest, _: float) -> web.StreamResponse:
        uav, link = self._uav_of(request), web.WebSocketResponse(heartbeat=HEARTBEAT_S, compress=False)
        await link.prepare(request)
        with self.lock:
            self._outboxes[uav] = outbox = asyncio.Queue[ToGateway]()
            self._tell(uav, Holders(uavs=tuple(self.rollout.ledger.holders)))
        sending = asyncio.create_task(send_all(outbox, link))
        try:
            async for frame in link:
                if frame.type != WSMsgType.TEXT or self._outboxes.get(uav) is not outbox:
                    break
                with self.lock:
                    self._take(uav, TO_BROKER.validate_json(frame.data))
        except ValueError as error:
            _log.warning("broker: UAV %d has another fleet file or release: %.200r", uav, str(error))
        finally:
            sending.cancel()
            with self.lock:
                if self._outboxes.get(uav) is outbox:  # Else it has connected again.
                    del self._outboxes[uav]
                    self.lend(uav, [])
        return link

    def _uav_of(self, request: web.BaseRequest) -> int:
        """By its certificate."""
        (((_, name),),) = request.get_extra_info("peercert")["subject"]
        names = [f"uav_{uav}" for uav in range(self._scenario.uavs.count)]
        if name not in names:
            raise Refusal(HTTPStatus.FORBIDDEN, "this certificate is not of a UAV in the fleet file")
        return names.index(name)

    def _take(self, uav: int, message: ToBroker) -> None:
        if isinstance(message, Post):
            if not (
                message.service in self._serving.by_name
                and 0 <= message.device < self._scenario.devices.count
            ):
                raise ValueError(f"there is no device {message.device} or service {message.service}")
            self.rollout.ledger.post(uav, message, time.monotonic())
        elif isinstance(message, Done):
            self.rollout.world.finish(message, time.monotonic())
        else:
            self.rollout.world.has_server[uav] = message.is_reachable
