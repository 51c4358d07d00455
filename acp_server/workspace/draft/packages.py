"""Packages that commands installed in a draft's ignored folders, which accepting the draft does not bring along."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from acp_server.text import well_formed
from acp_server.workspace.draft.folder import is_whiteout, parent
from acp_server.workspace.draft.mount import Mount

_MOST_NAMED = 5


def installed(mount: Mount, ignored: Iterable[str], told: Collection[str]) -> tuple[set[str], list[str]]:
    """The folders of those that the root lacks, and a phrase for each place that has some."""
    folders, by_place = set(), defaultdict(list)
    for place, package, folder in (found for top in sorted(ignored) for found in _packages(mount, top)):
        if (
            folder not in told
            and not mount.root.status(folder)
            and not is_whiteout(mount.upper.status(folder))
        ):
            folders.add(folder)
            by_place[place].append(package)
    return folders, [well_formed(_phrase(place, sorted(names))) for place, names in by_place.items()]


def _packages(mount: Mount, top: str) -> Iterator[tuple[str, str, str]]:
    last, names = top.rpartition("/")[2], mount.upper.names
    if last == "node_modules":
        for name in names(top):
            scoped = (
                [f"{name}/{inner}" for inner in names(f"{top}/{name}")] if name.startswith("@") else [name]
            )
            yield from ((top, one, f"{top}/{one}") for one in scoped if not one.startswith("."))
    elif last != "__pycache__":
        environment = parent(top) if last == "lib" else top  # one that ignores its own contents is entered
        for python in names(f"{environment}/lib") if environment else ():
            for name in names(site := f"{environment}/lib/{python}/site-packages"):
                if name.endswith(".dist-info"):
                    yield environment, name.partition("-")[0], f"{site}/{name}"


def _phrase(place: str, names: list[str]) -> str:
    if len(names) == 1 and place.endswith("node_modules"):
        return f"{place}/{names[0]}"
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return f"{place}: {', '.join(names[:_MOST_NAMED])}{more}"
