"""Reading the checkpoints of the first release: git commits whose message lists what was left out."""

import json
import os
import stat
from pathlib import PurePosixPath

from acp_server.workspace.checkpoints.git import Git, split
from acp_server.workspace.checkpoints.tree import TreeDifference, TreeEntry

_NOT_KEPT = TreeEntry(0, why="it is ignored, secret or too large")


def compare(git: Git, before: str, after: str) -> list[TreeDifference]:
    commits = git.read([before, after])
    old, new = (set(json.loads(commits[name].partition(b"\n\n")[2])) for name in (before, after))
    fields = split(git.run("diff-tree", "-r", "-z", "--no-renames", before, after))
    rows = {path: header[1:].split() for header, path in zip(fields[::2], fields[1::2], strict=True)}
    hashes = [name for row in rows.values() for name in row[2:4] if name.strip("0")]
    sizes = git.sizes(hashes)

    def entry(path: str, mode: str, name: str, left_out: set[str]) -> TreeEntry | None:
        if name in sizes:
            return TreeEntry(_full_mode(os.path.join(git.root, path), int(mode, 8)), name, sizes[name])
        return None if left_out.isdisjoint([path, *map(str, PurePosixPath(path).parents)]) else _NOT_KEPT

    found = {
        path: TreeDifference(path, _NOT_KEPT if path in old else None, _NOT_KEPT if path in new else None)
        for path in old ^ new
        if not path.endswith(("__pycache__", "_cache"))
    }
    for path, (was, now, old_name, new_name, _) in rows.items():
        found[path] = TreeDifference(path, entry(path, was, old_name, old), entry(path, now, new_name, new))
    return [found[path] for path in sorted(found)]


def _full_mode(path: str, git_mode: int) -> int:
    """Git knows only whether a file could be run. The rest is as it is now, or else for the owner alone."""
    if stat.S_ISLNK(git_mode):
        return stat.S_IFLNK | 0o777
    mode = (
        os.lstat(path).st_mode if os.path.isfile(path) and not os.path.islink(path) else stat.S_IFREG | 0o600
    )
    return mode | stat.S_IXUSR if git_mode & stat.S_IXUSR else mode & ~0o111
