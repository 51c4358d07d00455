"""Git as the user would run it, with their settings. Only for commands that they typed."""

import asyncio
import os
import stat
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from acp_server.errors import BatonError
from acp_server.workspace import programs
from acp_server.workspace.files.contents import Content, on_disk

_TIMEOUT_SECONDS = 120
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

    def path_of(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.top, name))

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
                timeout=_TIMEOUT_SECONDS,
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

    async def contents(self, tree: Mapping[str, Blob], names: Iterable[str]) -> dict[str, Content]:
        """Those of these names that are in the tree, as a checkout would write them."""
        blobs = {name: tree[name] for name in names if name in tree}
        files = {name: blob for name, blob in blobs.items() if stat.S_ISREG(blob.mode)}
        found = {
            name: Content(await self.run("cat-file", "blob", blob.id), blob.mode)
            for name, blob in blobs.items()
            if name not in files
        }
        if files:
            # `cat-file --batch --filters` would announce each size as it was before the filters.
            with tempfile.TemporaryDirectory(prefix="baton-checkout-") as folder:
                private, out = self.with_index(os.path.join(folder, "index")), Path(folder, "files")
                await private.stage(files)
                await private.run("checkout-index", "--all", "--force", f"--prefix={out}/")
                found |= {name: Content((out / name).read_bytes(), blob.mode) for name, blob in files.items()}
        return found

    async def stored(self, contents: Mapping[str, Content | None]) -> dict[str, Blob | None]:
        """Write these contents as blobs, as `git add` would."""
        # One process can hash all that are also on disk. Each other needs its own, to be told its name.
        saved = [name for name, one in contents.items() if self._is_saved(name, one)]
        feed = os.fsencode("".join(f"{name}\n" for name in saved))
        hashed = (await self.line("hash-object", "-w", "--stdin-paths", feed=feed)).split() if saved else []
        ids = {
            name: one for name, one in zip(saved, hashed, strict=True) if self._is_saved(name, contents[name])
        }
        blobs: dict[str, Blob | None] = dict.fromkeys(contents)
        for name, content in contents.items():
            if content is not None:
                blobs[name] = Blob(mode_in_git(content), ids.get(name) or await self._hashed(name, content))
        return blobs

    def _is_saved(self, name: str, content: Content | None) -> bool:
        needs_quotes = not name.isprintable() or name.startswith('"')
        if content is None or content.kind != stat.S_IFREG or needs_quotes:
            return False
        there = on_disk(self.path_of(name))
        return there is not None and there.kind == stat.S_IFREG and there.data == content.data

    async def _hashed(self, name: str, content: Content) -> str:
        how = "--no-filters" if content.kind == stat.S_IFLNK else f"--path={name}"
        data = content.data or (content.text or "").encode()
        return await self.line("hash-object", "-w", how, "--stdin", feed=data)

    async def stage(self, blobs: Mapping[str, Blob | None]) -> None:
        """Stage these in one write to the index. None removes a name."""
        if gone := [name for name, blob in blobs.items() if blob is None]:
            nothing = Blob(0, await self.line("hash-object", "--stdin"))  # mode 0 removes, whatever the id
            blobs = {**blobs, **dict.fromkeys(gone, nothing)}
        rows = (f"{blob.mode:o} {blob.id}\t{name}\0" for name, blob in blobs.items() if blob)
        await self.run("update-index", "-z", "--index-info", feed=os.fsencode("".join(rows)))


def mode_in_git(content: Content) -> int:
    if content.kind == stat.S_IFLNK:
        return stat.S_IFLNK
    return stat.S_IFREG | (0o755 if content.permissions & stat.S_IXUSR else 0o644)
