"""Telling the model what a search left out, so that it never takes silence for absence."""

from collections.abc import Callable, Iterable

from acp_server.text import shorten
from acp_server.workspace.roots import relative
from acp_server.workspace.search.listing import Listing

_MOST_NAMES = 4  # for each reason


class Skipped:
    def __init__(self, listing: Listing, in_glob: Callable[[str], object], cwd: str) -> None:
        self._listing, self._in_glob, self._cwd = listing, in_glob, cwd
        self._reasons: list[str] = []
        self.add("ignored (set include_ignored)", listing.ignored)
        self._name("links not followed (give one as path)", listing.unfollowed)

    def add(self, reason: str, names: Iterable[str]) -> None:
        """Any folder might hold a file that the glob matches."""
        self._name(reason, (name for name in names if name.endswith("/") or self._in_glob(name)))

    def _name(self, reason: str, names: Iterable[str]) -> None:
        ordered = sorted(set(names), key=lambda name: (name.rstrip("/").count("/"), name))
        shown = [self._shown(name) for name in ordered[:_MOST_NAMES]]
        if more := len(ordered) - len(shown):
            shown.append(f"{more:,} more")
        if shown:
            self._reasons.append(f"{reason}: {', '.join(shown)}")

    def _shown(self, name: str) -> str:
        path = shorten(relative(self._listing.path(name), self._cwd), 200)
        return f"{path}/" if name.endswith("/") else path

    def note(self) -> str:
        return f"\n[Skipped {'; '.join(self._reasons)}]" if self._reasons else ""
