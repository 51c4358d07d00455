"""An editor that opened a folder through a link knows its buffers by that path, and not by the real one."""

import os
from collections.abc import Iterable

from acp_server.acp.connection import Json
from acp_server.workspace.roots import is_within


class PathAliases:
    def __init__(self, folders: Iterable[str]) -> None:
        named = {os.path.realpath(folder): os.path.normpath(folder) for folder in folders}
        self._links = {real: name for real, name in named.items() if real != name}

    def path(self, real: str) -> str:
        for folder, name in self._links.items():
            if is_within(real, [folder]):
                return name + real.removeprefix(folder)
        return real

    def call(self, call: Json) -> Json:
        """A tool call, or any other update, with the paths of its diffs and locations as the editor knows them."""
        if not self._links or "toolCallId" not in call:
            return call
        return call | {
            key: [part | {"path": self.path(part["path"])} if "path" in part else part for part in call[key]]
            for key in ("content", "locations")
            if key in call
        }
