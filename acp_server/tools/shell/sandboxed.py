"""A command made ready to run in its session's sandbox, on the root or on a draft."""

import asyncio
import shutil
from collections.abc import Awaitable
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.events import Notice
from acp_server.text import printable, shorten
from acp_server.tools.sandbox import launch
from acp_server.tools.sandbox.guarded_files import GuardedFiles
from acp_server.tools.sandbox.loopback import Loopback
from acp_server.tools.shell import committed_secrets
from acp_server.tools.shell.children import shell_argv
from acp_server.tools.tool import ToolContext
from acp_server.workspace.programs import without_credentials
from acp_server.workspace.roots import relative
from acp_server.workspace.secrets.masking import Secrets

if TYPE_CHECKING:
    from acp_server.workspace.draft.overlay import Overlay

T = TypeVar("T")
SPARED_BYTES = 1 << 30  # of a disk; or half of what was free, if that is less
_DISK_SECONDS = 0.1


class Sandboxed(NamedTuple):
    argv: list[str]
    environment: dict[str, str]
    secrets: Secrets
    closed: list[str]  # the paths that are hidden or frozen
    self_running: set[str]  # what ran by itself in the roots before
    disks: tuple[str, ...]  # a folder on each that it can write to


async def prepare(context: ToolContext, command: str, cwd: str, *, network: bool) -> Sandboxed:
    guarded, loopback = context.shared.get(GuardedFiles), context.resources.get(Loopback)
    overlay, scratch = context.overlay, launch.scratch_for(context.scratch)
    environment = without_credentials(context.environment)  # nobody is asked, and `env` would print them

    def in_thread() -> Sandboxed:
        namespace = overlay.mount.namespace if overlay else None if network else loopback.namespace()
        place = launch.Sharing(namespace, overlay.mount.view if overlay else None, network)
        roots = [overlay.root] if overlay else context.roots
        box = launch.Sandbox(guarded, roots, context.roots, context.home, scratch, context.scratch, place)
        secrets = context.secrets
        if committed_secrets.may_print_history(command):
            listing = replace(box, place=place._replace(network=False)).wrap(
                committed_secrets.LISTING, context.cwd
            )
            secrets = committed_secrets.with_committed(secrets, listing, environment)
        return Sandboxed(
            box.wrap(shell_argv(command), cwd),
            environment,
            secrets,
            [path for path, access in box.layout.rules if access != "write"],
            set() if overlay else guarded.self_running(context.roots),
            (str(scratch), *([str(context.home)] if overlay else context.roots)),
        )

    return await asyncio.to_thread(in_thread)


async def watched(overlay: "Overlay | None", sandboxed: Sandboxed, running: Awaitable[T]) -> T:
    """Stops the command before it fills a disk."""
    task = asyncio.ensure_future(running)
    with overlay.in_use() if overlay else nullcontext():
        try:
            floors = {disk: min(SPARED_BYTES, _free(disk) // 2) for disk in sandboxed.disks}
            while not (await asyncio.wait([task], timeout=_DISK_SECONDS))[0]:
                for disk in (disk for disk, floor in floors.items() if 0 <= _free(disk) < floor):
                    reason = f"the disk of {disk} was filling up, with {_free(disk) >> 20:,} MB left"
                    raise BatonError(
                        "The command was stopped", reason, "remove what it wrote, and write less"
                    )
            return task.result()
        finally:
            if task.cancel():
                await asyncio.wait([task])


def _free(folder: str) -> int:
    with suppress(OSError):
        return shutil.disk_usage(folder).free
    return -1


async def planted(context: ToolContext, sandboxed: Sandboxed) -> tuple[Notice, ...]:
    """Self-running files, such as hooks, that the command created.

    A sandbox can protect only paths that exist. In a draft they are reviewed anyway.
    """
    if context.overlay:
        return ()
    now = await asyncio.to_thread(context.shared.get(GuardedFiles).self_running, context.roots)
    if not (new := now - sandboxed.self_running):
        return ()
    names = printable(shorten(", ".join(relative(path, context.cwd) for path in sorted(new)), 400))
    return (
        Notice(f"That command made {names}, which can run things outside the sandbox. Check it.", "warning"),
    )
