"""The gateway's life, from taking its home's lock to a clean stop."""

import asyncio
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from acp_server.agent.door import handoffs, mailbox, providers, task_host
from acp_server.agent.door.core import Engine
from acp_server.concurrency import Tasks
from acp_server.errors import BatonError
from acp_server.gateway import accounts, connection, control, handoff
from acp_server.gateway.hub import Hub
from acp_server.gateway.platforms import Misconfigured
from acp_server.gateway.socket_server import listening, variables_of
from acp_server.resident import address, workers

log = logging.getLogger(__name__)
_LAST_POSTS_SECONDS = 2
_IDLE_CHECK_SECONDS = 0.25
_OPEN_FILES = 4096  # a turn holds three, and macOS allows 256 unless asked


async def run(home: Path, tell: Callable[[str | BatonError], None]) -> None:
    """Run until a signal. A token that is refused at the start ends the gateway with that error."""
    stop: asyncio.Future[BatonError | None] = asyncio.get_running_loop().create_future()
    ever_connected: set[str] = set()

    def end(problem: BatonError | None = None) -> None:
        if not stop.done():
            stop.set_result(problem)

    def on_change(hub: Hub) -> None:
        if isinstance(hub.problem, Misconfigured) and hub.name not in ever_connected:
            end(hub.problem)
        elif stop.done():
            return
        elif hub.problem:
            log.warning("%s", hub.problem)
            tell(hub.problem)
        else:
            ever_connected.add(hub.name)
            tell(f"{hub.name}: connected")

    _prepare_process(end)
    with control.claim(home):
        async with Engine(home) as engine:
            hubs = {
                account.platform: Hub(engine, account, on_change) for account in accounts.configured(engine)
            }
            await _warm_up(engine)
            tasks, host = Tasks(), task_host.become_host(engine)
            try:
                async with listening(
                    engine, home, lambda: [_state(hub, stop.done()) for hub in hubs.values()]
                ):
                    tell(f"Listening at {address.socket_path(home)}")
                    tasks.start(handoff.take_handoffs(engine, hubs))
                    for hub in hubs.values():
                        tasks.start(connection.stay_connected(hub))
                        tasks.start(connection.keep_relaying(hub))
                    problem = await stop
                await host.close()
                await _wind_down(engine, hubs.values())
            finally:
                await tasks.close()
    if problem:
        raise problem


async def run_worker(home: Path) -> None:
    """A gateway for background tasks alone, until a signal or until it has been idle for a while."""
    stop = asyncio.Event()
    _prepare_process(stop.set)
    async with Engine(home) as engine:
        folder = workers.folder_for(home, address.fingerprint(variables_of(engine)))
        host, idle_seconds = task_host.become_host(engine), engine.settings().tasks.idle_seconds
        with control.claim(folder):
            await _warm_up(engine)
            async with listening(engine, folder, list) as clients:
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # which tells its starter that it listens
                busy_at = time.monotonic()
                while not stop.is_set():
                    with suppress(TimeoutError):
                        await asyncio.wait_for(stop.wait(), _IDLE_CHECK_SECONDS)
                    if not (host.is_idle and clients.is_empty):
                        busy_at = time.monotonic()
                    elif time.monotonic() - busy_at > idle_seconds:
                        break
            await host.close()


def _prepare_process(end: Callable[[], None]) -> None:
    if sys.platform != "win32":
        import resource

        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                asyncio.get_running_loop().add_signal_handler(number, end)
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (hard if 0 <= hard < _OPEN_FILES else _OPEN_FILES, hard)
            )


async def _warm_up(engine: Engine) -> None:
    await handoffs.waiting(engine)  # a store that cannot be used ends the start, not each turn
    providers.warm_up(engine)


async def _wind_down(engine: Engine, hubs: Collection[Hub]) -> None:
    """Send what can be sent in a moment. The rest is kept for the next start."""
    await asyncio.gather(*(hub.close() for hub in hubs))
    with suppress(TimeoutError):
        async with asyncio.timeout(_LAST_POSTS_SECONDS):
            for hub in hubs:
                while hub.connected and await mailbox.chats_due(engine, hub.name):
                    await asyncio.sleep(0.02)


def _state(hub: Hub, ending: bool) -> address.PlatformState:
    """A failure that ends the gateway is told by its exit, or `start` would report it as started."""
    problem = hub.problem or BatonError("")
    return address.PlatformState(
        name=hub.name,
        state="connected" if hub.connected else "failed" if hub.problem and not ending else "connecting",
        summary=problem.summary,
        reason=problem.reason,
        next=problem.next,
    )
