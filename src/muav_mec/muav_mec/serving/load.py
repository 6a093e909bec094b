"""The testbed's devices, in a process of their own: `python -m muav_mec.serving.load FLEET PLAN RECORDS`."""

import asyncio
import gc
import json
import random
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp

from muav_mec.config.fleet_file import load_serving
from muav_mec.config.serving import Serving
from muav_mec.serving import keys, services
from muav_mec.serving.client import Device, NotServedError

_READY_S, _POLL_S = 120.0, 0.25
_SETTLING_S = 1.0  # For the UAVs that joined last to be lent their part.


class Arrival(NamedTuple):
    at_s: float  # From the start of the load.
    device: int
    body_bytes: int
    deadline_s: float


class Record(NamedTuple):
    """What a device saw of one task."""

    sent_s: float  # On the monotonic clock.
    status: int  # 0 with no answer.
    latency_s: float
    own_s: float  # Its transfer at the granted rates and its computing on idle CPUs, if it has a result.
    is_right: bool  # Whether the result is that of calling the service directly.

    def succeeds(self, task: Arrival) -> bool:
        return self.status == 200 and self.is_right and self.latency_s <= task.deadline_s


class Load:
    """Tasks for the fleet's first service, made of its sample's items."""

    def __init__(self, serving: Serving, results: Sequence[Any], out: Path) -> None:
        """`results` has the right one for each of those items, and is empty if there is no load."""
        self._serving, self._service, self._results, self._out = serving, serving.services[0], results, out
        self._items = services.sample_items(self._service, serving.max_body_bytes) if results else []
        self.records: dict[int, Record] = {}

    def save(self) -> None:
        self._out.write_text(json.dumps(self.records))

    async def play(self, arrivals: Sequence[Arrival], seconds: float) -> None:
        serving = self._serving
        async with AsyncExitStack() as stack:
            authority, tokens = str(Path(serving.keys, keys.AUTHORITY)), keys.read_tokens(serving)
            devices = [
                await stack.enter_async_context(Device(serving.gateways, each, authority)) for each in tokens
            ]
            await self._await_fleet(devices[0])
            self.save()  # That the file exists tells `Experiment` that the load has started.
            print("testbed: the fleet is serving", file=sys.stderr)
            if not arrivals:
                print(f"export UAV={serving.gateways[0]} TOKEN={tokens[0]} CA={authority}", file=sys.stderr)
            gc.freeze()
            start_s = time.monotonic()
            async with asyncio.TaskGroup() as group:
                for index, arrival in enumerate(arrivals):
                    await asyncio.sleep(start_s + arrival.at_s - time.monotonic())
                    group.create_task(self._post(devices[arrival.device], index, arrival))
                await asyncio.sleep(start_s + seconds - time.monotonic())

    async def _await_fleet(self, device: Device) -> None:
        async with asyncio.timeout(_READY_S):
            for gateway in self._serving.gateways:
                while not await _is_ready(device, gateway):
                    await asyncio.sleep(_POLL_S)
        await asyncio.sleep(_SETTLING_S)

    async def _post(self, device: Device, index: int, arrival: Arrival) -> None:
        count = arrival.body_bytes // len(self._items[0])
        picks = random.Random(index).choices(range(len(self._items)), k=count)
        body, sent_s = b"".join(self._items[pick] for pick in picks), time.monotonic()
        try:
            results, headers = await device.post(self._service.name, body, arrival.deadline_s)
        except NotServedError as error:
            self.records[index] = Record(sent_s, error.status, time.monotonic() - sent_s, 0.0, True)
        else:
            own_s = float(headers["Server-Timing"].rpartition("=")[2]) / 1000
            is_right = results == [self._results[pick] for pick in picks]
            self.records[index] = Record(sent_s, 200, time.monotonic() - sent_s, own_s, is_right)


async def _is_ready(device: Device, gateway: str) -> bool:
    with suppress(aiohttp.ClientError):
        async with device.session.get(f"https://{gateway}/") as answer:
            return answer.ok
    return False


async def _main(fleet: Path, plan: Path, out: Path) -> int:
    content = json.loads(plan.read_text())
    load = Load(load_serving(fleet)[1], content["results"], out)
    playing = asyncio.create_task(
        load.play(list(map(Arrival._make, content["arrivals"])), content["seconds"])
    )
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, playing.cancel)
    try:
        with suppress(asyncio.CancelledError):
            await playing
    except TimeoutError:
        print(f"load: the fleet was not serving after {_READY_S:g} s", file=sys.stderr)
        return 1
    load.save()
    return 0


if __name__ == "__main__":
    sys.exit(asyncio.run(_main(*map(Path, sys.argv[1:]))))
