"""The servers of this process: one for each root, language and view, started at first need and ended when idle."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from acp_server.concurrency import Tasks
from acp_server.errors import BatonError
from acp_server.store import approvals
from acp_server.tools.languages import confinement, table
from acp_server.tools.languages.disk_changes import DiskChanges
from acp_server.tools.languages.project import Project
from acp_server.tools.languages.scratch import ServerScratch
from acp_server.tools.languages.server import RunningServer
from acp_server.tools.languages.server_view import ServerView
from acp_server.tools.languages.table import KnownServer
from acp_server.tools.sandbox import launch
from acp_server.tools.sandbox.guarded_files import GuardedFiles
from acp_server.tools.tool import ToolContext
from acp_server.workspace.draft import overlay
from acp_server.workspace.roots import is_within, workspace_of
from acp_server.workspace.search.listing import Listings

MOST_FAILURES = 3  # in a row; then it is left alone until it has been idle


class _Slot:
    """A server's place in the pool, which outlasts its crashes."""

    def __init__(self, known: KnownServer, root: str, in_view: bool) -> None:
        self.known, self.root, self.in_view = known, root, in_view
        self.lock = asyncio.Lock()
        self.server: RunningServer | None = None
        self.disk: DiskChanges | None = None
        self.scratch: ServerScratch | None = None
        self.mentions: dict[frozenset[str], list[str]] = {}  # of words, on the disk
        self.failures, self.failure = 0, BatonError("")
        self.used = time.monotonic()

    async def ready(self, context: ToolContext) -> RunningServer:
        if self.server and self.server.view and self.server.view.namespace:
            try:
                self.server.view.namespace.refresh()  # or it would miss files that were replaced on the disk
            except BatonError as error:
                self.server.connection.fail("has stopped", error.reason)
        if self.server and self.server.connection.failure:
            self.failures, self.failure = self.failures + 1, self.server.connection.failure
            await self.stop()
        if self.failures >= MOST_FAILURES:
            raise BatonError(self.failure.summary, self.failure.reason, self.failure.next)
        server = self.server or await self._start(context)
        assert self.disk
        if changes := await self.disk.since_last():
            self.mentions.clear()
            server.disk_changed(changes)
        return server

    async def _start(self, context: ToolContext) -> RunningServer:
        known, root = self.known, self.root
        scratch = self.scratch = ServerScratch(context.home)
        self.disk = DiskChanges(known, root, context.shared.get(Listings))
        view = ServerView(context.home, root) if self.in_view else None
        server = self.server = RunningServer(known, root, view)
        try:
            await asyncio.to_thread(scratch.remove_abandoned)
            if view:
                await asyncio.to_thread(view.open)
            await self.disk.since_last()
            guarded = context.shared.get(GuardedFiles)
            argv = await asyncio.to_thread(
                confinement.command_line,
                known,
                root,
                context.home,
                scratch.path,
                guarded,
                view.namespace if view else None,
            )
            await server.connection.start(
                argv, root, confinement.environment_for(known, context.environment, scratch.path)
            )
            await server.initialize()
        except BaseException as error:
            if isinstance(error, BatonError):
                self.failures, self.failure = MOST_FAILURES, error  # it would only fail again
            await self.stop()
            raise
        return server

    async def stop(self) -> None:
        server, disk, scratch = self.server, self.disk, self.scratch
        self.server = self.disk = self.scratch = None
        self.mentions.clear()
        if disk:
            disk.close()
        try:
            if server:
                await server.connection.close()
        finally:
            if server and server.view:
                await asyncio.to_thread(server.view.close)
            if scratch:
                await asyncio.to_thread(scratch.remove)


class Pool:
    def __init__(self) -> None:
        self._slots: dict[tuple[str, str, bool], _Slot] = {}
        self._tasks = Tasks()

    def slot(self, known: KnownServer, root: str, in_view: bool, idle_seconds: float) -> _Slot:
        key = (root, repr(known), in_view)  # changed settings make another server
        if key not in self._slots:
            self._slots[key] = _Slot(known, root, in_view)
            self._tasks.start(self._end_when_idle(key, idle_seconds))
        self._slots[key].used = time.monotonic()
        return self._slots[key]

    async def _end_when_idle(self, key: tuple[str, str, bool], seconds: float) -> None:
        slot = self._slots[key]
        try:
            while (left := slot.used + seconds - time.monotonic()) > 0 or slot.lock.locked():
                await asyncio.sleep(left if left > 0 else seconds)
        finally:
            del self._slots[key]
            await slot.stop()

    async def close(self) -> None:
        await self._tasks.close()


async def _may_run(context: ToolContext, known: KnownServer, root: str) -> bool:
    grant, allowed = confinement.grant_for(known), context.shared.get(confinement.Allowed)
    return (
        (root, grant) in allowed
        or await asyncio.to_thread(launch.available)
        or grant in await context.files.store.read(approvals.granted, workspace_of(root))
    )


async def _needs_view(context: ToolContext, known: KnownServer, root: str, other_files: bool) -> bool:
    """Only work that adds or deletes files gets the server in a view. All else shares the one on the disk."""

    async def differs() -> bool:
        for path in await context.files.unsaved_paths():
            is_drafted = path.endswith(known.extensions) and context.files.is_drafted(path)
            if is_drafted and bool(await context.files.kind(path)) != os.path.lexists(path):
                return True
        return False

    return (
        known.needs_files
        and (other_files or await differs())
        and await asyncio.to_thread(lambda: launch.available() and overlay.is_available(context.home, root))
    )


@asynccontextmanager
async def project_of(context: ToolContext, path: str, *, other_files: bool = False) -> AsyncIterator[Project]:
    """Exclusive use of the server for `path`. If it does not start, the next one for its language is tried.

    `other_files` says that it will be shown files that the disk lacks, or the lack of files that the disk has.
    """
    settings = context.languages
    if (root := next((root for root in context.roots if is_within(path, [root])), None)) is None:
        raise BatonError(f"{path} is outside the workspace, where no language server runs", next="use grep")
    failure = None
    for known in table.installed_for(path, root, settings, context.environment):
        in_view = await _needs_view(context, known, root, other_files)
        slot = context.shared.get(Pool).slot(known, root, in_view, settings.idle_seconds)
        if slot.server is None and not await _may_run(context, known, root):
            raise failure or BatonError(
                f"The language server {known.name} needs the user's permission, as there is no sandbox",
                next="call lookup for references, which asks for it",
            )
        try:
            async with asyncio.timeout(settings.timeout_seconds), slot.lock:
                try:
                    server = await slot.ready(context)
                except BatonError as error:
                    failure = failure or error
                    continue
                await server.loaded()
                yield Project(context, server, slot.mentions)
                slot.failures = 0
                return
        except TimeoutError:  # it is left running, as it may be loading a large project
            raise BatonError(
                f"The language server {known.name} did not answer within {settings.timeout_seconds:g} s",
                next="use grep, or try again later",
            ) from None
        finally:
            slot.used = time.monotonic()
    raise failure or table.no_server(path, settings, context.environment)
