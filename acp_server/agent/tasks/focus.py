"""Whether this process's window has the focus, where its terminal or editor says so."""

from collections.abc import Collection
from contextlib import suppress

from acp_server.agent.engine import Engine
from acp_server.errors import BatonError
from acp_server.store import focus
from acp_server.store.locks import Lock


class Focus:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.has_it: bool | None = None  # None while the window has not said
        self._marks: dict[str, Lock] = {}

    def report(self, has_it: bool | None, on_show: Collection[str] = ()) -> None:
        """`on_show` are the ids of the sessions that the user can see in the window."""
        self.has_it, wanted = has_it, set(on_show if has_it else ())
        for session in self._marks.keys() - wanted:
            self._marks.pop(session).release()
        for session in wanted - self._marks.keys():
            with suppress(OSError, BatonError):  # at worst, the user is called needlessly
                if lock := focus.mark(self._engine.home, session, self._engine.process):
                    self._marks[session] = lock

    async def close(self) -> None:
        self.report(None)


def focus_of(engine: Engine) -> Focus:
    return engine.resources.get(Focus, lambda: Focus(engine))
