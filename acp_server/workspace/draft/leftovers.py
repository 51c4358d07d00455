"""The ignored files that commands left in an upper layer."""

import os
from collections.abc import Collection

from acp_server.workspace.draft.folder import Folder, child, is_file, is_folder, is_whiteout, parents
from acp_server.workspace.draft.mount import is_opaque
from acp_server.workspace.files.differences import Differences


def add_to(
    found: Differences, root: str, layer: str, tops: Collection[str], start: str, include_ignored: bool
) -> None:
    """Add the leftovers at or beneath `start`.

    Names are relative to the root, and `tops` are the outermost ignored ones.
    """
    upper = Folder(layer, ours=True)
    if any(name in tops for name in (start, *parents(start))):
        names = [start]
        for folder in parents(start):
            if (status := upper.status(folder)) and (not is_folder(status) or is_opaque(upper, folder)):
                found.hidden.add(os.path.join(root, start))
    else:
        names = [top for top in tops if not start or start in parents(top)]
    todo = [(name, status) for name in names if (status := upper.status(name))]
    for name, status in todo:
        path = os.path.join(root, name)
        if not is_folder(status) or is_opaque(upper, name):
            found.hidden.add(path)
        if names != [start] and not include_ignored:
            found.ignored += [] if is_whiteout(status) else [f"{path}/" if is_folder(status) else path]
        elif is_folder(status):
            todo += ((child(name, last), one) for last, one in upper.listing(name).items())
        elif is_file(status):
            found.sources[path] = os.path.join(layer, name)


def drop_outdated(root: str, layer: str, tops: Collection[str]) -> None:
    """Remove the leftovers that would hide what the user has written since, or a whole folder of theirs."""
    upper, users = Folder(layer, ours=True), Folder(root, ours=False)
    todo = [(name, status) for name in tops if (status := upper.status(name))]
    for name, status in todo:
        if (theirs := users.status(name)) is None:
            continue
        if is_folder(status) and is_folder(theirs) and not is_opaque(upper, name):
            todo += ((child(name, last), one) for last, one in upper.listing(name).items())
        elif theirs.st_ctime_ns > status.st_ctime_ns or (is_whiteout(status) and name in tops):
            upper.remove(name)
