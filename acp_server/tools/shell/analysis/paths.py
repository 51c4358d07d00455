"""The paths that a command's words may name."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from acp_server.tools.shell.analysis.wrappers import Words
from acp_server.workspace.roots import is_within
from acp_server.workspace.secrets.guard import is_secret, runs_by_itself

MAX_PATH = 4096  # a longer one is not resolved
MAX_FOLDERS = 16  # that the `cd`s of one line may lead to


def folders(commands: Iterable[Words], cwd: str) -> list[str]:
    """Every folder that the line may run in, since any `cd` may fail or be skipped. Empty if there are too many."""
    found = [cwd]
    for words in commands:
        if words[0] in ("cd", "pushd") and len(words) > 1:
            found = list(dict.fromkeys(found + [located(words[-1], folder)[0] for folder in found]))
            if len(found) > MAX_FOLDERS:
                return []
    return found


def candidate_paths(word: str) -> Iterator[str]:
    """The paths that a word could name in any program: itself, and x in `--out=x`, `-ox`, `@x`, `HEAD:x`, `x,y`."""
    found = [word, word.partition("=")[2], *re.split("[=:,@]", word)]
    if cluster := re.match("-[a-zA-Z0-9]{1,16}", word):
        found += [word[cut:] for cut in range(2, cluster.end() + 1)]
    return (path for path in dict.fromkeys(found) if path and "\0" not in path)


def located(path: str, folder: str) -> tuple[str, str]:
    """The path as it was written, and with links resolved."""
    try:
        path = os.path.join(folder, os.path.expanduser(path))
        if len(path) <= MAX_PATH:
            return os.path.normpath(path), os.path.realpath(path)
    except (OSError, ValueError):  # no file can have this name
        pass
    return (os.path.normpath(os.path.join(folder, path)),) * 2


def names_secret(word: str, paths: Sequence[str]) -> bool:
    # `process.env` and `item.key` are far more often code than files.
    code = re.fullmatch(r"[^/.][^/]*\.(env|key)", word) and not any(map(os.path.lexists, paths))
    return not code and any(map(is_secret, paths))


def stays_inside(commands: Sequence[Words], cwd: str, roots: Sequence[str]) -> bool:
    """Whether no argument points outside the roots, or names a secret or a file that runs by itself."""
    roots = [os.path.realpath(root) for root in roots]
    places = folders(commands, cwd)
    if not places or not all(is_within(os.path.realpath(place), roots) for place in places):
        return False
    for word in {path for words in commands for whole in words[1:] for path in candidate_paths(whole)}:
        for place in places:
            if "/" in word and len(place) + len(word) >= MAX_PATH:
                return False
            paths = located(word, place)
            outside = word != "/dev/null" and not is_within(paths[1], roots)
            if outside or names_secret(word, paths) or any(map(runs_by_itself, paths)):
                return False
    return True
