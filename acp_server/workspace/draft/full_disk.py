"""Making room when a command has filled the disk, which the upper layer shares with the store."""

import shutil
from collections import Counter

from acp_server.text import well_formed
from acp_server.workspace.draft.folder import child, is_file, is_folder, parents
from acp_server.workspace.draft.mount import Mount, stamp

LEAST_FREE = 1 << 20


def make_room(mount: Mount, upper: str) -> list[str]:
    """Remove the largest of what commands wrote, as nothing could be stored otherwise. Returns phrases for that."""
    if shutil.disk_usage(upper).free >= LEAST_FREE:
        return []
    lost = []
    for name in _largest_first(mount):
        if mount.upper.status(name) and shutil.disk_usage(upper).free < LEAST_FREE:
            mount.upper.remove(name)
            for gone in [one for one in mount.known if name == one or name in parents(one)]:
                del mount.known[gone]  # else it would pass for a deletion
            mount.namespace.refresh()
            lost.append(f"{well_formed(name)} (the disk is full)")
    return lost


def _largest_first(mount: Mount) -> list[str]:
    """Files, and then folders from the innermost, that are worth removing and hold nothing of the draft's."""
    files, folders, held, todo = Counter[str](), Counter[str](), set[str](), [""]
    for folder in todo:
        for last, status in mount.upper.listing(folder).items():
            name = child(folder, last)
            if is_folder(status):
                todo.append(name)
            elif (known := mount.known.get(name)) and known.stamp == stamp(status):
                held.update(parents(name))
            elif is_file(status):
                files[name] = status.st_size
                folders.update(dict.fromkeys(parents(name), status.st_size))
    large = [name for name, size in folders.items() if size >= LEAST_FREE and name not in held]
    large.sort(key=lambda name: (-name.count("/"), -folders[name]))
    return [*(name for name, size in files.most_common() if size >= LEAST_FREE), *large]
