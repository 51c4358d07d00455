"""The embedded model, served by a child process: it can neither write to our stdout nor crash us."""

import asyncio
import os
import re
import secrets
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from acp_server.concurrency import Tasks
from acp_server.errors import BatonError
from acp_server.messages import ModelRef
from acp_server.models.embedded.weights import find_weights
from acp_server.models.endpoints import Endpoint
from acp_server.models.providers import assumed_window, secret_variables
from acp_server.settings import Settings
from acp_server.text import printable, shorten


class Embedded:
    """Serves one model at a time, since each takes gigabytes."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._tasks = Tasks()
        self._serving: tuple[ModelRef, int] | None = None
        self._running: asyncio.Task[None] | None = None
        self._ready: asyncio.Future[Endpoint | BatonError]

    async def serve(self, settings: Settings, model: ModelRef) -> Endpoint:
        wanted = (model, assumed_window(settings, model))
        async with self._lock:
            if wanted != self._serving or self._running is None or self._running.done():
                path = await asyncio.to_thread(find_weights, model.name)
                await self._tasks.close()
                self._serving, self._ready = wanted, asyncio.get_running_loop().create_future()
                self._running = self._tasks.start(_run(settings, model, path, self._ready))
            # A cancelled prompt leaves the model loading for the next one.
            outcome = await asyncio.shield(self._ready)
        if isinstance(outcome, BatonError):
            raise outcome
        return outcome

    async def close(self) -> None:
        await self._tasks.close()


async def _run(
    settings: Settings, model: ModelRef, path: Path, ready: asyncio.Future[Endpoint | BatonError]
) -> None:
    key, hidden, stderr_tail = secrets.token_urlsafe(32), secret_variables(settings), bytearray()
    try:
        # -P keeps the script's folder, and so its neighbours' names, off the import path.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", Path(__file__).with_name("server.py")),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env={name: value for name, value in os.environ.items() if name not in hidden},
            start_new_session=True,  # Ctrl-C cancels a turn, not the model
        )
        assert process.stdin and process.stdout and process.stderr
        listening = asyncio.create_task(_keep_tail(process.stderr, stderr_tail))
        try:
            options = {"path": str(path), "key": key, "window": assumed_window(settings, model)}
            process.stdin.write(msgspec.json.encode(options) + b"\n")
            if address := (await process.stdout.readline()).decode().strip():
                ready.set_result(Endpoint(model.provider, "local", f"{address}/v1", key, "Baton"))
            await process.wait()
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            process.stdin.close()
            await asyncio.gather(process.wait(), listening)
    finally:
        if not ready.done():
            advice = "check the file, or lower `providers.local.context_window` if memory is short"
            # llama.cpp begins each line with a time, a level and a function.
            lines = re.sub(
                r"(?m)^[\d.]+ [A-Z] (\w+ +)?\S+: ", "", stderr_tail.decode(errors="replace")
            ).splitlines()
            reason = shorten(printable("; ".join(lines[-6:])), 600)
            ready.set_result(BatonError(f"Cannot load the model {path}", reason, advice))


async def _keep_tail(stream: asyncio.StreamReader, tail: bytearray) -> None:
    while data := await stream.read(2**16):
        tail[:] = (tail + data)[-4096:]
