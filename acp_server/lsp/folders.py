"""The editor's workspace folders."""

import os

from acp_server.lsp.documents import path_of, uri_of
from acp_server.workspace.roots import is_within, workspace_of


class Folders:
    def __init__(self) -> None:
        self._spelt: dict[str, str] = {}  # by real path, as the editor spells it
        self._workspaces: dict[str, str] = {}

    def add(self, uri: str) -> None:
        if path := path_of(uri):
            real = os.path.realpath(path)
            self._spelt[real], self._workspaces[real] = path, workspace_of(real)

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
        """A file's URI, through the link by which the editor opened the folder, or it would see a second file."""
        real = self.around(path)
        return uri_of(os.path.join(self._spelt[real], os.path.relpath(path, real)) if real else path)
