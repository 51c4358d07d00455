"""A server's own overlay on its root, in which files can come and go before they do on the disk.

It holds names alone. A new file is empty there, since the server is sent its text as an open document.
"""

import os
import stat
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from acp_server.store.locks import Lock
from acp_server.tools.languages.disk_changes import CHANGED, CREATED, DELETED
from acp_server.workspace.draft import layer
from acp_server.workspace.draft.folder import Folder, parents
from acp_server.workspace.draft.namespace import Namespace
from acp_server.workspace.files.contents import Content

_OWNER = "language servers"  # of the layers, in place of a session
_EMPTY_FILE = Content(b"", stat.S_IFREG | 0o644)


def differences(texts: Mapping[str, str | None]) -> dict[str, bool]:
    """Whether each file should be there, for those of which the disk says otherwise."""
    return {
        path: text is not None
        for path, text in texts.items()
        if (os.path.isfile(path) if text is None else not os.path.lexists(path))
    }


class ServerView:
    def __init__(self, home: Path, root: str) -> None:
        self._home, self._root = home, root
        self.namespace: Namespace | None = None
        self.is_whole = True  # else some folder could not be changed, such as another user's
        self._lock: Lock | None = None
        self._upper = ""
        self._files: dict[str, bool] = {}
        self._folders: set[str] = set()  # that the upper layer may have
        self._mounting = threading.Lock()  # a thread goes on when the task that waits for it is cancelled

    def open(self) -> None:
        """This blocks, as `close` does."""
        with self._mounting:
            layer.remove(self._home, _OWNER)  # what a killed process left
            own, self._lock = layer.take(self._home, _OWNER, self._root)
            Folder(str(own.folder), ours=True).remove("upper")  # in case its process was killed just now
            own.prepare(self._root)
            self._upper = str(own.upper)
            self.namespace = Namespace([self._root, self._upper, str(own.work)], self._lock.descriptor)

    def close(self) -> None:
        with self._mounting:
            if self.namespace:
                self.namespace.close()
            if self._lock:
                self._lock.release()
            self.namespace = self._lock = None
            layer.remove(self._home, _OWNER)

    def show(self, texts: Mapping[str, str | None]) -> dict[str, int]:
        """Have these files be there or not, and all others as on the disk. Returns what to tell the server."""
        assert self.namespace
        wanted, before = differences(texts), self._files
        if wanted == before:
            return {}
        # Removing through the mount would hide the disk's file too.
        upper, changes = Folder(self._upper, ours=True), {}
        for path, was_there in before.items() - wanted.items():
            upper.remove(self._name(path))
            changes[path] = (CHANGED if was_there else CREATED) if os.path.exists(path) else DELETED
        for name in sorted(self._folders, reverse=True):
            if not os.path.isdir(path := os.path.join(self._root, name)) and upper.remove_if_empty(name):
                self._folders.remove(name)
                changes[path] = DELETED
        self.namespace.refresh()
        mounted, self._files = Folder(self.namespace.path(self._root), ours=False), wanted
        for path, is_there in wanted.items() - before.items():
            name = self._name(path)
            self._folders.update(parents(name))
            new = [folder for folder in parents(name) if mounted.status(folder) is None]
            changes |= {os.path.join(self._root, folder): CREATED for folder in new}
            changes[path] = CREATED if is_there else DELETED
            try:
                if is_there:
                    mounted.write(name, _EMPTY_FILE)
                else:
                    mounted.remove(name)
            except OSError:
                self.is_whole = False
        return changes

    def touch_folders(self) -> None:
        """ty lists a folder again only if its time has changed, and a folder of the upper layer hides the disk's."""
        now = time.time_ns()
        for name in ("", *self._folders):
            with suppress(OSError):
                os.utime(os.path.join(self._upper, name), ns=(now, now))

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self._root)
