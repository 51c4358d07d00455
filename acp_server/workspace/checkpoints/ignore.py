"""What checkpoints leave out by name: secrets, and what git ignores and does not track."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from acp_server.workspace.checkpoints.git import Git, joined, split
from acp_server.workspace.secrets.guard import is_secret, may_be_guarded

_ALWAYS_IGNORED = (b"node_modules/", b".venv/")


def secrets_among(paths: Sequence[str]) -> set[str]:
    whole = cache(lambda folder: is_secret(f"{folder}/-"))
    parts = ((path, *path.rpartition("/")) for path in paths)
    return {
        path for path, folder, _, name in parts if whole(folder) or (may_be_guarded(name) and is_secret(path))
    }


class Tracked:
    """What the repositories at, above and below a root have in their indexes."""

    def __init__(self) -> None:
        self.hashes: dict[str, str] = {}  # by path from the root; empty for a folder
        self._indexes: dict[str, tuple[str, object]] = {}  # by folder: the index and its stamp

    def add_repository(self, git: Git, folder: str) -> None:
        where = ("-C", os.path.join(git.root, folder))
        index = os.fsdecode(git.ask_project(*where, "rev-parse", "--git-path", "index")).removesuffix("\n")
        index = os.path.join(git.root, folder, index or ".git/index")
        if self._indexes.get(folder) == (now := (index, _stamp(index))):
            return
        self._indexes[folder] = now
        for line in split(git.ask_project(*where, "ls-files", "-z", "--stage")):
            about, _, path = line.partition("\t")
            path = f"{folder}/{path}" if folder else path
            self.hashes[path] = about.split()[1]
            while (path := path.rpartition("/")[0]) and path not in self.hashes:
                self.hashes[path] = ""

    def knows(self, folder: str) -> bool:
        return folder in self._indexes

    def refresh(self, git: Git) -> bool:
        """Whether an index had changed."""
        stale = [folder for folder, (index, stamp) in self._indexes.items() if _stamp(index) != stamp]
        for folder in stale:
            self.add_repository(git, folder)
        return bool(stale)


def _stamp(path: str) -> object:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


class IgnoreRules:
    """Remembers what git ignored, and by which rules: without a watcher, each checkpoint meets it all again."""

    def __init__(self) -> None:
        self._ignored: dict[str, tuple[bool, bytes]] = {}

    def ignored_among(self, git: Git, is_folder: Mapping[str, bool]) -> set[str]:
        if not is_folder:
            return set()
        outer = b"\n".join(outer_rules(Path(git.root)))

        @cache
        def rules_in(folder: str) -> bytes:
            """A digest of all that apply there."""
            own, above = b"", rules_in(folder.rpartition("/")[0]) if folder else outer
            with suppress(OSError):
                file = Path(git.root, folder, ".gitignore")
                own = file.read_bytes() if file.is_file() else b""
            return hashlib.sha256(b"%b\0%b" % (above, own)).digest()

        cases = {path: (kind, rules_in(path.rpartition("/")[0])) for path, kind in is_folder.items()}
        if unknown := [path for path, case in cases.items() if self._ignored.get(path) != case]:
            (git.folder / "info/exclude").write_bytes(outer)
            # The dot keeps a name that starts with a colon from being read as an option of the path.
            feed = joined(f"./{path}" for path in unknown)
            found = git.run("check-ignore", "--no-index", "-z", "--stdin", feed=feed, fine=(0, 1))
            self._ignored |= {path[2:]: cases[path[2:]] for path in split(found)}
        return {path for path, case in cases.items() if self._ignored.get(path) == case}


def outer_rules(root: Path) -> Iterator[bytes]:
    """The rules that git would find outside the root's own ignore files."""
    yield from _ALWAYS_IGNORED
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    above = [folder for folder in reversed(root.parents) if folder.is_relative_to(top)]
    files = [(top, top / ".git/info/exclude"), *((folder, folder / ".gitignore") for folder in above)]
    for folder, file in files if top != Path.home() else ():
        way = b"" if folder == root else os.fsencode(root.relative_to(folder).as_posix()) + b"/"
        with suppress(OSError):
            for rule in file.read_bytes().splitlines() if file.is_file() else ():
                sign, pattern = b"!" if rule.startswith(b"!") else b"", rule.removeprefix(b"!")
                if b"/" not in pattern.removeprefix(b"**/").rstrip(b"/ ") or pattern.startswith(b"**/"):
                    yield rule
                elif (pattern := pattern.removeprefix(b"/")).startswith(way):
                    yield sign + b"/" + pattern.removeprefix(way)
