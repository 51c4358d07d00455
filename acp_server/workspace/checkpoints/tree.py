"""What a checkpoint is: the listing of a root, whose entries name files' bytes and other listings by hash."""

import hashlib
import json
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from acp_server.store.objects import Damaged, Objects


class TreeEntry(NamedTuple):
    mode: int  # as in `st_mode`
    content: str = ""  # the hash of a file's bytes, a link's target or a folder's listing
    size: int = 0
    stamp: str = ""  # differs after a write
    ctime: int = 0  # 0 if it was so recent that another write might not have moved it
    why: str = ""  # its content is not kept

    @property
    def has_listing(self) -> bool:
        return stat.S_ISDIR(self.mode) and not self.why


Listing = dict[str, TreeEntry]


class TreeDifference(NamedTuple):
    path: str  # from the root, with forward slashes
    before: TreeEntry | None
    after: TreeEntry | None

    @property
    def why(self) -> str:
        """Empty if both sides are kept."""
        return next((entry.why for entry in (self.before, self.after) if entry and entry.why), "")


def hash_of(data: bytes) -> str:
    """As git names a blob, so that the objects of the user's repository can stand in for ours."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def save(objects: Objects, listing: Listing) -> str:
    data = json.dumps(listing, sort_keys=True, separators=(",", ":")).encode()
    objects.put(name := hash_of(data), data)
    return name


def load(objects: Objects, name: str) -> Listing:
    if (data := objects.get(name)) is None:
        raise Damaged("That checkpoint is damaged", f"the listing {name} is missing")
    return {child: TreeEntry(*fields) for child, fields in json.loads(data).items()}


def compare(objects: Objects, before: str, after: str, prefix: str = "") -> Iterator[TreeDifference]:
    """The differences between two listings, by name, each folder before its contents. An empty hash means no folder."""
    old, new = (load(objects, name) if name else {} for name in (before, after))
    for name in sorted(old.keys() | new.keys()):
        was, now = old.get(name), new.get(name)
        difference = TreeDifference(prefix + name, was, now)
        if difference.why:
            if not (was and now and (was.mode, was.stamp) == (now.mode, now.stamp)):
                yield difference
            continue
        if _essence(was) != _essence(now):
            yield difference
        inner_before, inner_after = (e.content if e and e.has_listing else "" for e in (was, now))
        if inner_before != inner_after:
            yield from compare(objects, inner_before, inner_after, f"{prefix}{name}/")


def _essence(entry: TreeEntry | None) -> tuple[int, str] | None:
    return entry and (entry.mode, "" if entry.has_listing else entry.content)


def reachable(objects: Objects, checkpoints: Iterable[str]) -> set[str]:
    listings, files, waiting = set[str](), set[str](), set(checkpoints)
    while waiting:
        listings.add(name := waiting.pop())
        for entry in load(objects, name).values():
            if not entry.has_listing:
                files.add(entry.content)
            elif entry.content not in listings:
                waiting.add(entry.content)
    return listings | files
