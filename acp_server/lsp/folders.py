"""The editor's workspace folders."""

import os
from pathlib import Path
from urllib.parse import quote

from acp_server.lsp.documents import path_of, uri_of
from acp_server.workspace.roots import is_within, workspace_of


class Folders:
    def __init__(self) -> None:
        self._spelt: dict[str, str] = {}  # by real path, the URI as the editor spells it
        self._workspaces: dict[str, str] = {}

    def add(self, uri: str) -> None:
        if path := path_of(uri):
            real = os.path.realpath(path)
            self._spelt[real], self._workspaces[real] = uri, workspace_of(real)

    def remove(self, uri: str) -> None:
        real = os.path.realpath(path) if (path := path_of(uri)) else ""
        self._spelt.pop(real, None)
        self._workspaces.pop(real, None)

    def cover(self, root: str, workspace: str) -> bool:
        """Whether a session pinned there belongs to this window."""
        return workspace in self._workspaces.values() or is_within(root, self._spelt)

    def around(self, path: str) -> str | None:
        """The innermost folder that holds a file."""
        return max((real for real in self._spelt if is_within(path, [real])), key=len, default=None)

    def root_for(self, path: str) -> str:
        return self.around(path) or workspace_of(os.path.dirname(path))

    def uri_for(self, path: str) -> str:
        """A file's URI, with the editor's own link to the folder and drive letter, or it would see a second file."""
        if not (real := self.around(path)):
            return uri_of(path)
        inside = Path(path).relative_to(real).as_posix()
        return f"{self._spelt[real].removesuffix('/')}/{quote(os.fsencode(inside))}"
