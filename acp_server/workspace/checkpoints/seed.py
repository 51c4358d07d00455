"""Saves a root's first checkpoint from copying what the user's repository already holds.

Its objects are hard-linked, so checkpoints outlive even `rm -rf .git`. One stands in for a file only if
the file's own bytes have its hash, so no conversion by git can come between.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from acp_server.workspace.checkpoints.git import Git


def link_objects(git: Git, hashes: Collection[str]) -> set[str]:
    """Hard-link these objects from the user's repository. Returns the hashes that the private git directory now has."""
    wanted = [name for name in hashes if len(name) == 40]  # not of a SHA-256 repository
    # Git's objects are read-only, and Windows removes no link to such a file.
    if os.name == "nt" or not wanted or not os.path.exists(os.path.join(git.root, ".git")):
        return set()
    place = os.fsdecode(git.ask_project("rev-parse", "--git-path", "objects")).removesuffix("\n")
    theirs, ours = Path(git.root, place), git.folder / "objects"
    packs = [f"pack/{file.name}" for kind in ("pack", "idx") for file in theirs.glob(f"pack/pack-*.{kind}")]
    for name in (*packs, *(f"{name[:2]}/{name[2:]}" for name in wanted)):
        with suppress(OSError):  # it is in a pack, or on another file system
            if (theirs / name).exists():
                (ours / name).parent.mkdir(exist_ok=True)
                os.link(theirs / name, ours / name)
    feed = "".join(f"{name}\n" for name in wanted).encode()
    found = git.run("cat-file", "--buffer", "--batch-check=%(objectname)", feed=feed)
    return set(found.decode().splitlines()).intersection(wanted)
