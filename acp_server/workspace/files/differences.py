"""Where a draft differs from the disk, in bulk, for whatever lists or searches the disk itself."""

import os

from msgspec import Struct, field


class Differences(Struct):
    """Paths are absolute."""

    texts: dict[str, str] = field(default_factory=dict)  # of drafted files; empty for one that is not text
    sources: dict[str, str] = field(default_factory=dict)  # where ignored files that commands wrote are kept
    hidden: set[str] = field(default_factory=set)  # what the disk has at or beneath these does not count
    ignored: list[str] = field(default_factory=list)  # left out of `sources`; a folder ends in `/`

    def hides(self, path: str) -> bool:
        while self.hidden and path:
            if path in self.hidden:
                return True
            path = path.rpartition(os.sep)[0]
        return False

    def has(self, path: str) -> bool:
        return path in self.texts or path in self.sources
