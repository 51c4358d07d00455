"""A light ACP client for timing `baton acp` and other agents. It gives one answer to whatever is asked."""

import asyncio
import os
import signal
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from acp_server.acp.json_lines import LARGEST_MESSAGE, LinePeer
from tests.support.model import ScriptedModel
from tests.support.world import BATON, World

Figures = dict[str, float]
_LEAVING_SECONDS = 2  # not every agent leaves when its input ends


def rounded(figure: float) -> str:
    return f"{figure:,.{0 if abs(figure) >= 20 else 1 if abs(figure) >= 1 else 2}f}"


def ms_since(start: float) -> float:
    return (time.perf_counter() - start) * 1000


def cpu_seconds(pid: int) -> float:
    """Of all its threads, those that have ended too. Linux only."""
    return time.clock_gettime((~pid << 3) | 2)  # the id that clock_getcpuclockid(3) gives


class Agent:
    def __init__(self, process: asyncio.subprocess.Process, started: float) -> None:
        assert process.stdout and process.stdin
        self.pid, self.started = process.pid, started
        self.peer = LinePeer(process.stdout, process.stdin.transport)
        self.texts: asyncio.Queue[tuple[float, str]] = asyncio.Queue()
        self.on_question: Callable[[], object] = lambda: None
        self.option = ""  # the id of the answer; without one, whichever allows it once

    async def handle(self, method: str, params: Any) -> Any:
        if method == "session/request_permission":
            self.on_question()
            allowing = (one["optionId"] for one in params["options"] if one["kind"] == "allow_once")
            return {"outcome": {"outcome": "selected", "optionId": self.option or next(allowing)}}
        if (params or {}).get("update", {}).get("sessionUpdate") == "agent_message_chunk":
            self.texts.put_nowait((time.perf_counter(), params["update"]["content"]["text"]))
        return None

    async def open(self, root: Path, session: str = "", how: str = "load") -> str:
        place = {"cwd": str(root), "mcpServers": []}
        if not session:
            return str((await self.peer.request("session/new", place))["sessionId"])
        await self.peer.request(f"session/{how}", place | {"sessionId": session})
        return session

    async def prompt(self, session: str, text: str = "Go on.") -> float:
        """How long the turn took, in ms."""
        start = time.perf_counter()
        await self.peer.request(
            "session/prompt", {"sessionId": session, "prompt": [{"type": "text", "text": text}]}
        )
        return ms_since(start)

    def memory_mb(self, field: str = "VmRSS") -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024

    def family_memory_mb(self) -> float:
        """The proportional set size of the agent and every process beneath it."""
        waiting, kilobytes = [str(self.pid)], 0
        while waiting:
            folder = Path("/proc", waiting.pop())
            with suppress(OSError, IndexError):  # it has just ended
                kilobytes += int((folder / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
                waiting += (
                    pid for task in folder.glob("task/*/children") for pid in task.read_text().split()
                )
        return kilobytes / 1024

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.pid)


@asynccontextmanager
async def started(
    command: Sequence[str | Path], environment: Mapping[str, str], cwd: Path, stderr: int | None = None
) -> AsyncIterator[Agent]:
    start, pipe = time.perf_counter(), asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command,
        stdin=pipe,
        stdout=pipe,
        stderr=stderr,
        env=environment,
        cwd=cwd,
        limit=LARGEST_MESSAGE,
        start_new_session=True,
    )
    made = Agent(process, start)

    async def listen() -> None:
        await made.peer.serve(made.handle)
        await made.peer.close()  # or a request to an agent that died would wait for ever

    listening = asyncio.create_task(listen())
    try:
        await made.peer.request("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
        yield made
    finally:
        assert process.stdin
        process.stdin.close()
        await asyncio.wait([listening], timeout=_LEAVING_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        listening.cancel()
        await process.wait()


def agent(world: World, home: Path | None = None) -> AbstractAsyncContextManager[Agent]:
    return started([BATON, "acp"], world.environment({"BATON_HOME": home or world.home}), world.user)


def in_fresh_worlds(*parts: Callable[[World], Awaitable[Figures]]) -> Figures:
    figures: Figures = {}
    for part in parts:
        with tempfile.TemporaryDirectory() as folder, ScriptedModel(check=False) as model:
            world = World(folder, model)
            world.configure("[providers.openai]\ncontext_window = 10000000\n")
            figures |= asyncio.run(part(world))  # type: ignore[arg-type]
    return figures
