"""The owner of what must be ended later, such as jobs, child processes and servers."""

import logging
from collections.abc import Callable
from typing import Protocol, TypeVar

log = logging.getLogger(__name__)


class Resource(Protocol):
    async def close(self) -> None: ...


R = TypeVar("R", bound=Resource)


class Resources:
    """One of each kind, made on first use. A new kind needs only a `close` method: `resources.get(Kind)`."""

    def __init__(self) -> None:
        self._made: dict[type, Resource] = {}

    def get(self, kind: type[R], make: Callable[[], R] | None = None) -> R:
        """`make` is for a kind whose constructor takes arguments."""
        if not isinstance(found := self._made.get(kind), kind):
            found = self._made[kind] = make() if make else kind()
        return found

    async def close(self) -> None:
        """The newest first, since it may use an older one."""
        while self._made:
            kind, resource = self._made.popitem()
            try:
                await resource.close()
            except Exception:  # the others must still end
                log.exception("cannot close %s", kind.__name__)
