"""Which folders a set of changes cannot remove or replace."""

import os
from collections.abc import Container, Iterator, Mapping

from acp_server.workspace.files.contents import Content, is_folder


def in_use(
    now: Mapping[str, Content | None], wanted: Mapping[str, Content | None], moved: Container[str] = ()
) -> Iterator[tuple[str, list[str]]]:
    """Each folder that would go although it holds something that stays or comes, with those paths.

    The deepest is first. Put a folder back in `wanted` before taking the next, and its parents are in use too.
    """
    going = [path for path in now if is_folder(now[path]) and not is_folder(wanted[path])]
    coming = [path for path in now if wanted[path] and not now[path]] if going else []
    for folder in sorted(going, key=len, reverse=True):
        names = os.listdir(folder) if os.path.isdir(folder) else []
        inside = (os.path.join(folder, name) for name in names)
        held = [path for path in inside if wanted.get(path, True) and path not in moved]
        if wanted[folder] is None:
            held += (path for path in coming if path.startswith(folder + os.sep))
        if held:
            yield folder, held
