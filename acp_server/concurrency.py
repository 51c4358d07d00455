"""Small asyncio tools: an owner of background tasks, and a signal that many can wait for."""

import asyncio
import logging
from collections.abc import Awaitable, Collection, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")
log = logging.getLogger(__name__)


class Tasks:
    """Starts background tasks, logs their failures and cancels them at the end."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T], *, logged: bool = True) -> asyncio.Task[T]:
        """Pass `logged=False` where the caller awaits the task and deals with its failure."""
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        if logged:
            task.add_done_callback(_log_failure)
        return task

    @property
    def is_empty(self) -> bool:
        return not self._running

    async def close(self) -> None:
        while self._running:
            await cancel_all(self._running)


async def cancel_all(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancel the tasks, in order, and wait until all have ended."""
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks)


def _log_failure(task: asyncio.Task[Any]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log.error("%s failed", task.get_coro(), exc_info=error)


class Signal:
    def __init__(self) -> None:
        self._waiting: set[asyncio.Future[None]] = set()
        self.count = 0

    def fire(self) -> None:
        self.count += 1
        for future in self._waiting:
            _wake(future)

    async def wait(self, seconds: float | None = None, since: int | None = None) -> None:
        """Wait for the next `fire`. Returns at once if `count` has moved on from `since`."""
        if since is not None and since != self.count:
            return
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        timer = None if seconds is None else loop.call_later(seconds, _wake, future)
        self._waiting.add(future)
        try:
            await future
        finally:
            self._waiting.discard(future)
            if timer:
                timer.cancel()


def _wake(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


async def uninterrupted(work: Awaitable[T], *, then_cancel: bool = True) -> T:
    """Finish `work` even if cancelled meanwhile; the cancellation is raised afterwards."""
    task = asyncio.ensure_future(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    result = task.result()
    if cancelled and then_cancel:
        raise cancelled
    return result
