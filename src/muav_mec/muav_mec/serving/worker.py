"""A process that computes one service, so that a service which hangs or crashes takes nothing with it."""

import asyncio
import os
import struct
import sys
from contextlib import suppress
from typing import Self

from muav_mec.config.serving import Service
from muav_mec.errors import InputError
from muav_mec.serving import services

_HEADER = struct.Struct("<?I")  # Whether all went well, and the bytes that follow.
# It dies with its parent even while it hangs, and yields the CPU to the control loop and to its parent.
_COMMAND = ("setpriv", "--pdeathsig", "KILL", "nice", "-n", "5", sys.executable, "-P", "-m")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class ServiceError(Exception):
    """The service raised. Its worker can go on."""


class Worker:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process = process

    @classmethod
    async def start(cls, service: Service) -> Self:
        words = (*_COMMAND, "muav_mec.serving.worker", service.model_dump_json())
        pipe, environment = asyncio.subprocess.PIPE, os.environ | _ONE_THREAD
        worker = cls(await asyncio.create_subprocess_exec(*words, stdin=pipe, stdout=pipe, env=environment))
        try:
            await worker._answer()
        except BaseException as error:
            await worker.end()
            if isinstance(error, ServiceError | EOFError):
                cause = error if isinstance(error, ServiceError) else "its worker ended while loading it"
                raise InputError(f"service {service.name}: {cause}") from None
            raise
        return worker

    async def compute(self, body: bytes) -> bytes:
        """Raises `EOFError` if the process has ended."""
        assert self.process.stdin
        self.process.stdin.write(_frame(True, body))
        return await self._answer()

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self.process.kill()

    async def end(self) -> None:
        self.kill()
        await self.process.wait()

    async def _answer(self) -> bytes:
        assert self.process.stdout
        is_good, size = _HEADER.unpack(await self.process.stdout.readexactly(_HEADER.size))
        content = await self.process.stdout.readexactly(size)
        if not is_good:
            raise ServiceError(content.decode())
        return content


def _frame(is_good: bool, content: bytes) -> bytes:
    return _HEADER.pack(is_good, len(content)) + content


def _serve(service: Service) -> None:
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # What a service prints must not get among its answers.

        def answer(is_good: bool, content: bytes) -> None:
            answers.write(_frame(is_good, content))
            answers.flush()

        try:
            function = services.load(service)
        except InputError as error:
            answer(False, str(error).encode(errors="replace"))
            return
        answer(True, b"")
        while header := sys.stdin.buffer.read(_HEADER.size):
            body = sys.stdin.buffer.read(_HEADER.unpack(header)[1])
            try:
                answer(True, services.compute(function, service, body))
            except Exception as error:
                answer(False, f"{type(error).__name__}: {error}".encode(errors="replace"))


if __name__ == "__main__":
    _serve(Service.model_validate_json(sys.argv[1]))
