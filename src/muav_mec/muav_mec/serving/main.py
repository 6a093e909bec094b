"""The process of a UAV's gateway or of the server: `python -m muav_mec.serving.main FLEET uav_K|server`."""

import asyncio
import gc
import logging
import os
import resource
import signal
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from muav_mec.config.fleet_file import load_serving
from muav_mec.errors import InputError
from muav_mec.serving.gateway import start_gateway
from muav_mec.serving.server import start_server

_NICENESS = 5  # The control loop and the autopilot's link come first.


async def _run(fleet: Path, name: str) -> None:
    (scenario, serving), task = load_serving(fleet), asyncio.current_task()
    assert task
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    async with AsyncExitStack() as stack:
        if name == "server":
            await start_server(stack, scenario, serving)
        else:
            await start_gateway(stack, scenario, serving, int(name.removeprefix("uav_")))
        gc.freeze()  # A full collection would else walk all that was imported, while tasks wait.
        await asyncio.Event().wait()


def main(fleet: str, name: str) -> int:
    title = name if name == "server" else f"{name}'s gateway"
    logging.basicConfig(format=f"{title}: %(message)s")
    os.nice(_NICENESS)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # Each connection takes one.
    try:
        with suppress(asyncio.CancelledError):
            asyncio.run(_run(Path(fleet), name))
    except InputError as error:
        print(f"{title}: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
