"""A private view of a root, in which commands see a draft and whatever they write stays."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from acp_server.workspace.files.contents import Content


class Written(NamedTuple):
    changes: dict[str, Content | None]
    since_ns: int
    lost: list[str]
    packages: list[str]


def is_available(home: Path, root: str) -> bool:
    return False


def remove(home: Path, session: str) -> None:
    """Deletes what a session's commands left."""


class Overlay:
    def __init__(self, home: Path, session: str, root: str) -> None:
        self.root, self.is_open = root, False

    async def show(self, contents: Mapping[str, Content | None]) -> None:
        raise NotImplementedError

    async def written(self) -> Written:
        raise NotImplementedError

    def source(self, path: str) -> str:
        return path

    async def close(self) -> None:
        self.is_open = False
