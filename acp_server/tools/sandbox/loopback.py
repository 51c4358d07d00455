"""The private loopback on which a session's sandboxed commands reach each other."""

import sys
import threading
from contextlib import suppress

from acp_server.errors import BatonError
from acp_server.workspace.draft.namespace import Namespace, system_program


class Loopback:
    """Made on first use. A draft has one of its own, in its overlay's namespace."""

    def __init__(self) -> None:
        self._namespace: Namespace | None = None
        self._is_possible = sys.platform == "linux"
        self._lock = threading.Lock()

    def namespace(self) -> Namespace | None:
        """None where only bubblewrap may make one, as under Ubuntu's AppArmor. Each command then has its own."""
        with self._lock:
            if self._is_possible and not (self._namespace and self._namespace.is_alive):
                self._end()
                with suppress(BatonError, OSError):
                    system_program("nsenter")
                    self._namespace = Namespace()
                self._is_possible = self._namespace is not None
            return self._namespace

    async def close(self) -> None:
        with self._lock:
            self._is_possible = False
            self._end()

    def _end(self) -> None:
        if self._namespace:
            self._namespace.close()
        self._namespace = None
