"""Background commands that run in a sandbox without approval. They are paused while a file tool works.

Otherwise one could swap a folder for a link between the check of a path and its use, and so have Baton read or
write outside the sandbox for it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from acp_server.tools.shell.children import Children


class UnaskedJobs:
    """Such jobs of all sessions in this process, since sessions can share a root."""

    def __init__(self) -> None:
        self._children: Children | None = None
        self._pauses = 0
        self._stopped: set[int] = set()

    def children(self) -> "Children":
        from acp_server.tools.shell.children import Children

        self._children = self._children or Children()
        return self._children

    @contextmanager
    def paused(self) -> Iterator[bool]:
        """Pause the jobs. Yields whether there were any, in which case paths must be checked again."""
        if self._children:
            self._stopped |= self._children.stop()
        self._pauses += 1
        try:
            yield self._children is not None
        finally:
            self._pauses -= 1
            if self._children and not self._pauses:
                self._children.resume(self._stopped)
                self._stopped = set()

    async def close(self) -> None:
        if self._children:
            await self._children.close()
