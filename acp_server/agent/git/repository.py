"""Git as the user would run it, with their settings. Only for commands that they typed."""

import asyncio
import os
import stat
import subprocess
from collections.abc import Mapping
from typing import NamedTuple, Self

from acp_server.errors import BatonError
from acp_server.workspace import programs
from acp_server.workspace.files.contents import Content

_PATIENCE = 120  # seconds
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Blob(NamedTuple):
    mode: int
    id: str


class Repository(NamedTuple):
    """Names are relative to `top`, with forward slashes."""

    program: str
    top: str
    environment: Mapping[str, str]

    @classmethod
    async def around(cls, root: str, environment: Mapping[str, str]) -> Self:
        if (program := programs.find("git", [root])) is None:
            raise BatonError("Cannot find git", "it is not on PATH", "install it")
        own = {name: value for name, value in environment.items() if name not in _REDIRECTING}
        top = await cls(program, root, own).line("rev-parse", "--show-toplevel")
        return cls(program, os.path.realpath(top), own)

    def with_index(self, path: str) -> Self:
        return self._replace(environment={**self.environment, "GIT_INDEX_FILE": path})

    async def run(self, *words: str, feed: bytes = b"", fine: tuple[int, ...] = (0,)) -> bytes:
        try:
            done = await asyncio.to_thread(
                subprocess.run,
                [self.program, *words],
                input=feed,
                capture_output=True,
                cwd=self.top,
                env=self.environment,
                timeout=_PATIENCE,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise BatonError(f"git {words[0]} failed", str(error), "see `git status`") from error
        if done.returncode not in fine:
            reason = done.stderr.decode(errors="replace").strip()
            raise BatonError(f"git {words[0]} failed", reason, "see `git status`")
        return done.stdout

    async def line(self, *words: str, feed: bytes = b"", fine: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(await self.run(*words, feed=feed, fine=fine)).removesuffix("\n")

    async def names(self, *words: str, feed: bytes = b"", fine: tuple[int, ...] = (0,)) -> list[str]:
        """Run a git command that is given `-z`, and return the names that it prints."""
        return os.fsdecode(await self.run(*words, feed=feed, fine=fine)).split("\0")[:-1]

    async def commit_id(self, name: str) -> str:
        """The commit that a name stands for; empty if there is none, as for HEAD before the first commit."""
        return await self.line(
            "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}", fine=(0, 1)
        )

    async def git_path(self, name: str) -> str:
        return os.path.join(self.top, await self.line("rev-parse", "--git-path", name))

    async def tree(self, commit: str) -> dict[str, Blob]:
        rows = (row.split("\t", 1) for row in await self.names("ls-tree", "-rz", commit)) if commit else ()
        return {name: Blob(int(about.split()[0], 8), about.split()[2]) for about, name in rows}

    async def staged(self) -> dict[str, Blob]:
        rows = (row.split("\t", 1) for row in await self.names("ls-files", "-sz"))
        return {name: Blob(int(about.split()[0], 8), about.split()[1]) for about, name in rows}

    async def content(self, name: str, blob: Blob | None) -> Content | None:
        """A blob's content as a checkout would write it."""
        if blob is None:
            return None
        how = ("blob",) if stat.S_ISLNK(blob.mode) else ("--filters", f"--path={name}")
        return Content(await self.run("cat-file", *how, blob.id), blob.mode)

    async def stage(self, changes: Mapping[str, Content | None]) -> None:
        """Stage these changes in one write to the index."""
        rows = []
        for name, content in changes.items():
            data = b"" if content is None else content.data or (content.text or "").encode()
            how = "--no-filters" if content is None or content.kind == stat.S_IFLNK else f"--path={name}"
            blob = await self.line("hash-object", *(["-w"] if content else []), how, "--stdin", feed=data)
            rows.append(f"{mode_in_git(content) if content else 0:o} {blob}\t{name}\0")
        await self.run("update-index", "-z", "--index-info", feed=os.fsencode("".join(rows)))


def mode_in_git(content: Content) -> int:
    if content.kind == stat.S_IFLNK:
        return stat.S_IFLNK
    return stat.S_IFREG | (0o755 if content.permissions & stat.S_IXUSR else 0o644)
