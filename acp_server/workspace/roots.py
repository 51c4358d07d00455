"""Roots, workspaces, and where a path really leads."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress

from acp_server.errors import BatonError
from acp_server.text import well_formed


def real_folder(path: str) -> str:
    if "\0" in path or not os.path.isdir(path):
        reason = "it is not a folder" if os.path.exists(path) else "it does not exist"
        raise BatonError(f"Cannot work in {path}", reason, "name an existing folder", "usage")
    if well_formed(real := os.path.realpath(path)) != real:  # no store, editor or model could name it
        raise BatonError(
            f"Cannot work in {well_formed(real)}", "its path is not valid UTF-8", "rename it", "usage"
        )
    return real


def workspace_of(folder: str) -> str:
    """The git top level above a folder, else its real path. A repository at the home does not count."""
    real = above = os.path.realpath(folder)
    home = os.path.realpath(os.path.expanduser("~"))
    while above != home:
        marker = os.path.join(above, ".git")
        if os.path.isfile(marker) or os.path.exists(os.path.join(marker, "HEAD")):
            return above
        above, below = os.path.dirname(above), above
        if above == below:
            break
    return real


def resolve(cwd: str, path: str, *, follow_last: bool = True) -> str:
    """The real path. Deleting or moving a link acts on the link, so there the last part is not followed."""
    if not path or "\0" in path:
        raise BatonError(f"{path!r} is not a path")
    if sys.platform == "win32":  # Git Bash prints C:\work as /c/work, and the model passes that on
        path = re.sub(r"\A/([A-Za-z])(?:/|\Z)", r"\1:/", path)
    joined = os.path.join(cwd, os.path.expanduser(path))
    folder, name = os.path.split(joined.rstrip(os.sep))
    try:
        if follow_last or name in ("", ".", ".."):
            return _real(joined, cwd)
        return os.path.join(_real(folder, cwd), name)
    except OSError as error:  # a running command replaced a link while it was being followed
        raise BatonError(f"Cannot tell where {path} leads", error.strerror or str(error)) from error


def _real(path: str, cwd: str) -> str:
    real = os.path.realpath(path)
    # Windows' `realpath` gives the letter case that is on disk, and macOS's does not.
    return as_listed(real, cwd) if sys.platform == "darwin" else real


def as_listed(path: str, known: str) -> str:
    """The path with the case and accents that its folders list, so that a file has one name on any file system.

    The folder `known` is left as it is given.
    """
    import unicodedata

    def folded(name: str) -> str:
        return unicodedata.normalize("NFD", name).casefold()

    folder, name = os.path.split(path)
    if not name or is_within(known, [path]):
        return path
    folder = as_listed(folder, known)
    with suppress(OSError):
        if os.path.lexists(path) and name not in (names := os.listdir(folder)):
            name = next((listed for listed in names if folded(listed) == folded(name)), name)
    return os.path.join(folder, name)


def check_links(path: str, *, follow_last: bool = True) -> None:
    """Permission was given for a real path, so refuse it if a link has since been put in its way."""
    if resolve(path, path, follow_last=follow_last) != path:
        raise BatonError(f"a link now leads {path} to another place")


def missing_folders(path: str) -> list[str]:
    """The folders above a path that do not exist, the deepest first."""
    missing: list[str] = []
    folder = os.path.dirname(path)
    while not os.path.lexists(folder) and folder not in missing:  # on Windows, even the drive may be missing
        missing.append(folder)
        folder = os.path.dirname(folder)
    return missing


def check_roots(path: str, roots: Iterable[str]) -> None:
    """Making the folders of `path` must not bring back a root that was renamed or removed, or its parents."""
    missing = missing_folders(path)
    for root in roots:
        if is_within(root, missing):
            advice = "ask the user where it is"
            raise BatonError(f"The folder {root} is gone", "it was renamed or removed", advice)


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(os.path.join(folder, "")) for folder in folders)


def relative(path: str, cwd: str) -> str:
    """A path as short as it can be shown. Within `cwd` it has `/` on Windows too, as bash, git and globs need."""
    inside = path.removeprefix(os.path.join(cwd, ""))
    return "." if path == cwd else well_formed(path if inside == path else inside.replace(os.sep, "/"))


def is_in_git_folder(path: str, root: str) -> bool:
    """Whether a path below `root` is part of a repository's `.git`, its own or a nested one's."""
    return ".git" in relative(path, root).lower().split("/")


def storable(path: str) -> str:
    """A name that is not UTF-8 cannot go in an event, so its odd bytes become private-use characters."""
    return path if path.isascii() else path.translate({0xDC00 + n: 0x10FE00 + n for n in range(128, 256)})


def from_storable(path: str) -> str:
    return path if path.isascii() else path.translate({0x10FE00 + n: 0xDC00 + n for n in range(128, 256)})
