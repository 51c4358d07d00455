"""Which files a search of a folder covers, and which it skips.

ripgrep silently leaves out links and ignored files, even tracked ones. A listing finds what it left out.
"""

import asyncio
import os
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy

from acp_server.text import well_formed
from acp_server.workspace import programs
from acp_server.workspace.files.differences import Differences
from acp_server.workspace.roots import is_within
from acp_server.workspace.search.ripgrep import LONGEST_SEARCH_SECONDS, Ripgrep
from acp_server.workspace.secrets import guard

MOST_LINKED_FILES = 50_000
MOST_LINKED_FOLDERS = 100
_KEPT_LISTINGS = 16
_IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")


class Listing:
    """Paths are relative to the folder. Those of skipped folders end in `/`."""

    def __init__(self, folder: str, walked: list[str]) -> None:
        self.folder = folder
        self.walked = set(walked)  # what ripgrep finds by itself
        self.tracked: list[str] = []  # in git, although an ignore file names them
        self.linked: dict[str, str] = {}  # the real paths of files behind links
        self.ignored: list[str] = []
        self.unfollowed: list[str] = []  # links that lead out of the roots, or to too much
        self.maybe_secret: list[str] = []
        self.stamps: dict[str, int | None] = {}  # when each path that it depends on had last changed

    def files(self) -> Iterator[str]:
        yield from self.walked
        yield from self.tracked
        yield from self.linked

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.folder, name))

    def real_path(self, name: str) -> str:
        return self.linked.get(name) or self.path(name)

    def seen_with(self, own: Differences) -> "Listing":
        """A copy, with a draft's own files in place of those on disk."""
        if not (own.hidden or own.ignored):
            return self
        inside, seen = os.path.join(self.folder, ""), copy(self)

        def names(paths: Iterable[str]) -> set[str]:
            return {path.removeprefix(inside).replace(os.sep, "/") for path in paths}

        added, hidden = names([*own.texts, *own.sources]), names(own.hidden)
        folders = tuple(
            f"{name}/" for name in hidden if name not in self.walked and os.path.isdir(self.path(name))
        )

        def kept(some: Iterable[str]) -> list[str]:
            if own.hides(self.folder):
                return []
            return [name for name in some if name not in hidden and not name.startswith(folders)]

        seen.walked, seen.tracked = {*kept(self.walked), *added}, kept(self.tracked)
        seen.linked = {name: self.linked[name] for name in kept(self.linked)}
        seen.ignored, seen.unfollowed = [*kept(self.ignored), *names(own.ignored)], kept(self.unfollowed)
        seen.maybe_secret = [
            *kept(self.maybe_secret),
            *(name for name in added if guard.is_secret(inside + name)),
        ]
        return seen

    def depends_on(self, path: str) -> None:
        self.stamps[path] = _changed_at(path)

    def is_current(self, began: int) -> bool:
        """A change within one tick of the file system's clock may have come after the listing began."""
        for path, stamp in self.stamps.items():
            tick = 20_000_000 if stamp and stamp % 10**9 else 2 * 10**9
            if _changed_at(path) != stamp or (stamp or 0) > began - tick:
                return False
        return True


class Listings:
    """The latest listings, each kept until a folder, an ignore file or git's index changes."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, tuple[str, ...], bool], tuple[Listing, int]] = {}

    async def of(self, ripgrep: Ripgrep) -> Listing:
        key = (ripgrep.folder, tuple(ripgrep.roots), ripgrep.include_ignored)
        if key in self._kept:
            listing, began = self._kept[key]
            if await asyncio.to_thread(listing.is_current, began):
                return listing
        began = time.time_ns()
        listing = await _list(ripgrep, (), {})
        self._kept.pop(key, None)
        self._kept[key] = listing, began
        if len(self._kept) > _KEPT_LISTINGS:
            del self._kept[next(iter(self._kept))]
        return listing

    async def suggest(self, folder: str, typed: str, own: Differences, limit: int = 50) -> list[str]:
        """For `@file` mentions: paths that hold the typed letters in order, the likeliest first."""
        import heapq
        import re

        typed = typed.lower()[:200]
        holds = re.compile("".join(f"[^{re.escape(letter)}]*+{re.escape(letter)}" for letter in typed)).match

        def rank(path: str) -> tuple[bool, bool, bool, int, str]:
            lower = path.lower()
            name = lower.rpartition("/")[2]
            return not name.startswith(typed), typed not in name, typed not in lower, len(path), path

        listing = (await self.of(Ripgrep(folder, [folder]))).seen_with(own)
        matching = (well_formed(path) for path in listing.files() if holds(path.lower()))
        return await asyncio.to_thread(heapq.nsmallest, limit, matching, key=rank)  # typing must not stall

    async def close(self) -> None:
        self._kept.clear()


def _changed_at(path: str) -> int | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return max(status.st_mtime_ns, status.st_ctime_ns)


async def _list(ripgrep: Ripgrep, through: tuple[str, ...], behind_links: dict[str, Listing]) -> Listing:
    """`through` is the folders of the links that led here. ripgrep's own --follow would leave the roots."""
    listing = Listing(ripgrep.folder, await ripgrep.paths(["--files"]))
    for link, real in await asyncio.to_thread(_look_around, listing, ripgrep):
        route = (*through, os.path.dirname(listing.path(link)))
        if any(is_within(folder, [real]) for folder in route):  # a loop
            if not any(is_within(real, [folder]) for folder in (listing.folder, *through)):
                listing.unfollowed.append(link)
        elif len(listing.linked) > MOST_LINKED_FILES or len(behind_links) > MOST_LINKED_FOLDERS:
            listing.unfollowed.append(link)
        else:
            behind = behind_links[real] = behind_links.get(real) or await _list(
                ripgrep.at(real), route, behind_links
            )
            listing.linked |= {f"{link}/{name}": behind.real_path(name) for name in behind.files()}
            listing.ignored += (f"{link}/{name}" for name in behind.ignored)
            listing.unfollowed += (f"{link}/{name}" for name in behind.unfollowed)
            listing.maybe_secret += (f"{link}/{name}" for name in behind.maybe_secret)
            listing.stamps |= behind.stamps
    return listing


def _look_around(listing: Listing, ripgrep: Ripgrep) -> list[tuple[str, str]]:
    """Fill in what ripgrep left out. Returns the links to folders within the roots, and where each leads."""
    repositories, links = _scan(listing)
    if ripgrep.repository:
        repositories.add("")
        above = listing.folder
        while above != ripgrep.repository and is_within(above, [ripgrep.repository]):
            above = os.path.dirname(above)
            for name in _IGNORE_FILES:
                listing.depends_on(os.path.join(above, name))
    if not ripgrep.include_ignored:
        links = _ask_git(listing, ripgrep, repositories, links)
    listing.ignored = list(set(listing.ignored).difference(listing.tracked))
    to_folders = []
    for link in sorted(links):
        if not is_within(real := os.path.realpath(listing.path(link)), (*ripgrep.roots, listing.folder)):
            listing.unfollowed.append(link)
            continue
        listing.depends_on(listing.path(link))  # any link on the way may be changed to lead elsewhere
        if os.path.isfile(real):
            listing.linked[link] = real
        elif os.path.isdir(real):
            to_folders.append((link, real))
    named = (name for name in listing.files() if guard.may_be_guarded(name.rpartition("/")[2]))
    listing.maybe_secret += {*named, *listing.linked}
    return to_folders


def _entries(listing: Listing, folder: str) -> list[os.DirEntry[str]]:
    listing.depends_on(path := listing.path(folder))
    try:
        with os.scandir(path) as entries:
            return list(entries)
    except OSError:
        return []


def _scan(listing: Listing) -> tuple[set[str], set[str]]:
    """Note what lies beside ripgrep's files. Returns the nested repositories and the links."""
    folders = {""}
    for folder in {name[: name.rfind("/") + 1] for name in listing.walked}:
        while folder not in folders:
            folders.add(folder)
            folder = folder[: folder.rfind("/", 0, -1) + 1]
    repositories, links = set(), set()
    for folder in folders:
        if folder and guard.is_secret(listing.path(f"{folder}file")):
            listing.maybe_secret.append(folder)
        for entry in _entries(listing, folder):
            name = folder + entry.name
            if entry.name in _IGNORE_FILES:
                listing.depends_on(entry.path)
            if name in listing.walked or f"{name}/" in folders:
                continue
            if entry.name == ".git":
                repositories.add(folder)
            elif entry.is_symlink():
                links.add(name)
            elif entry.is_file():
                listing.ignored.append(name)
            elif entry.is_dir():
                links.update(_links_in_unwalked(listing, f"{name}/"))
    return repositories, links


def _links_in_unwalked(listing: Listing, top: str) -> list[str]:
    """ripgrep found no file here. The first file shows that it is ignored, not just empty or full of links."""
    links, folders = [], [top]
    for folder in folders:
        for entry in _entries(listing, folder):
            if entry.is_symlink():
                links.append(folder + entry.name)
            elif entry.is_dir():
                folders.append(f"{folder}{entry.name}/")
            else:
                listing.ignored.append(top)
                return links
    return links


def _ask_git(listing: Listing, ripgrep: Ripgrep, repositories: set[str], links: set[str]) -> set[str]:
    """Add tracked files that ripgrep passed over. Returns the links that are tracked or not ignored."""
    todo = sorted(repositories)
    for top in todo:
        folder = listing.path(top)
        own_files = _git(ripgrep, folder, "rev-parse", "--git-path", "index", "--git-path", "info/exclude")
        for path in own_files.splitlines():
            listing.depends_on(os.path.join(folder, path))
        for name in dict.fromkeys(_git(ripgrep, folder, "ls-files", "-z").split("\0")[:-1]):
            if (name := top + name) in listing.walked:
                continue
            path = listing.path(name)
            listing.depends_on(os.path.dirname(path))
            if os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
                continue  # a link has taken its folder's place, and could lead anywhere
            if os.path.islink(path):
                links.add(name)
            elif os.path.isfile(path):
                listing.tracked.append(name)
            elif os.path.exists(os.path.join(path, ".git")) and f"{name}/" not in todo:
                todo.append(f"{name}/")
    listing.tracked = sorted(set(listing.tracked))
    unasked = set(links)
    for top in sorted(todo, reverse=True):  # each link is for the innermost repository to judge
        if own := {link for link in unasked if link.startswith(top)}:
            unasked -= own
            feed = "".join(f"./{link.removeprefix(top)}\0" for link in own)
            answer = _git(ripgrep, listing.path(top), "check-ignore", "-z", "--stdin", feed=feed)
            ignored = {top + name.removeprefix("./") for name in answer.split("\0")[:-1]}
            known = tuple(name for name in listing.ignored if name.endswith("/"))
            listing.ignored += (name for name in ignored if not name.startswith(known))
            links -= ignored
    return links


def _git(ripgrep: Ripgrep, folder: str, *words: str, feed: str = "") -> str:
    """Run git; the result is empty if it fails. The repository's settings cannot make it run a program or fetch."""
    inherited = programs.without_credentials(os.environ)
    env = {name: value for name, value in inherited.items() if not name.startswith("GIT_")}
    env |= {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
    if program := programs.find("git", ripgrep.roots):
        with suppress(OSError, subprocess.TimeoutExpired):
            done = subprocess.run(
                [program, "-c", "core.fsmonitor=", *words],
                cwd=folder,
                env=env,
                input=os.fsencode(feed),
                capture_output=True,
                timeout=LONGEST_SEARCH_SECONDS,
            )
            return os.fsdecode(done.stdout)
    return ""
