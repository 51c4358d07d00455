"""A light ACP client for timing `baton acp`. It gives one answer to whatever is asked."""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from acp_server.acp.json_lines import LARGEST_MESSAGE, LinePeer
from tests.support.model import ScriptedModel
from tests.support.world import BATON, World

Figures = dict[str, float]


def ms_since(start: float) -> float:
    return (time.perf_counter() - start) * 1000


class Agent:
    def __init__(self, process: asyncio.subprocess.Process, started: float) -> None:
        assert process.stdout and process.stdin
        self.pid, self.started = process.pid, started
        self.peer = LinePeer(process.stdout, process.stdin.transport)
        self.texts: asyncio.Queue[tuple[float, str]] = asyncio.Queue()
        self.on_question: Callable[[], object] = lambda: None
        self.option = "accept"

    async def handle(self, method: str, params: Any) -> Any:
        if method == "session/request_permission":
            self.on_question()
            return {"outcome": {"outcome": "selected", "optionId": self.option}}
        if params.get("update", {}).get("sessionUpdate") == "agent_message_chunk":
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

    def cpu_seconds(self) -> float:
        return (
            sum(
                int(task.read_text().split()[0])
                for task in Path(f"/proc/{self.pid}/task").glob("*/schedstat")
            )
            / 1e9
        )


@asynccontextmanager
async def agent(world: World, home: Path | None = None) -> AsyncIterator[Agent]:
    started, pipe = time.perf_counter(), asyncio.subprocess.PIPE
    environment = world.environment({"BATON_HOME": home or world.home})
    process = await asyncio.create_subprocess_exec(
        BATON, "acp", stdin=pipe, stdout=pipe, env=environment, cwd=world.user, limit=LARGEST_MESSAGE
    )
    made = Agent(process, started)
    listening = asyncio.create_task(made.peer.serve(made.handle))
    try:
        await made.peer.request("initialize", {"protocolVersion": 1})
        yield made
    finally:
        assert process.stdin
        process.stdin.close()
        await listening
        await process.wait()


def in_fresh_worlds(*parts: Callable[[World], Awaitable[Figures]]) -> Figures:
    figures: Figures = {}
    for part in parts:
        with tempfile.TemporaryDirectory() as folder, ScriptedModel(check=False) as model:
            world = World(folder, model)
            world.configure("[providers.openai]\ncontext_window = 10000000\n")
            figures |= asyncio.run(part(world))  # type: ignore[arg-type]
    return figures
