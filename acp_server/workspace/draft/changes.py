"""What commands changed in an overlay since Baton last looked, within the limits of a draft."""

import os
import stat
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping

from acp_server.text import plural, well_formed
from acp_server.workspace.draft.folder import is_file, is_folder, is_whiteout, parent, parents
from acp_server.workspace.draft.mount import Known, Mount, Scan, is_settled, stamp
from acp_server.workspace.files.contents import Content
from acp_server.workspace.files.disk import LARGEST_FILE

MOST_FILES, MOST_BYTES = 10_000, 512 << 20  # at once
_MOST_NAMED = 10
_UNKEPT = Content(None, 0)  # equal to nothing that could be shown

_Touched = dict[str, os.stat_result | None]  # None where it is gone


def collect(mount: Mount, scan: Scan) -> tuple[dict[str, Content | None], list[str]]:
    """What commands changed, by name, and a description of each thing that was left out."""
    now, touched = time.time_ns(), _touched(mount, scan)
    lost, changes = _leave_out_excess(mount, touched), dict[str, Content | None]()
    befores = {name: _before(mount, name) for name in touched}
    for name, status in sorted(touched.items()):
        before, content = befores[name], mount.upper.read(name) if status else None
        if content and content.data is None:  # it has grown, or become something else, since the scan
            continue
        mount.known[name] = Known(content, stamp(status), is_settled(status, now))
        if content != before:
            changes[name] = content
            if before is None and is_folder(status):
                mount.new_folders.add(name)
    mount.new_folders -= {folder for name, one in changes.items() if one for folder in parents(name)}
    more = [f"{len(lost) - _MOST_NAMED:,} more such things"] if len(lost) > _MOST_NAMED else []
    return changes, [*map(well_formed, lost[:_MOST_NAMED]), *more]


def _before(mount: Mount, name: str) -> Content | None:
    if name in mount.known:
        return mount.known[name].content
    above = (mount.known[folder].content for folder in parents(name) if folder in mount.known)
    if any(one is None or one.kind in (stat.S_IFREG, stat.S_IFLNK) for one in above):
        return None
    try:
        return mount.root.read(name)
    except PermissionError:
        return _UNKEPT


def _touched(mount: Mount, scan: Scan) -> _Touched:
    touched: _Touched = {}
    for name, status in scan.entries.items():
        known = mount.known.get(name)
        if known and known.stamp == stamp(status) and (known.settled or not is_file(status)):
            continue
        if name in scan.ignored:  # an ignored folder, entered only for a given file
            continue
        touched[name] = None if is_whiteout(status) else status
        was_folder = not known or (known.content and known.content.kind == stat.S_IFDIR)
        if was_folder and not is_folder(status) and is_folder(mount.root.status(name)):
            touched |= dict.fromkeys(mount.beneath_in_root(name))
    for name, known in list(mount.known.items()):
        if known.content and name not in scan.entries:
            if mount.upper.status(name):  # it is ignored now
                del mount.known[name]
            else:
                touched[name] = None
    return touched


def _leave_out_excess(mount: Mount, touched: _Touched) -> list[str]:
    """Drop changes until the rest fit the limits.

    The largest groups go first, so that a flood of generated files does not push out real work.
    """
    lost = []

    def leave_out(names: Iterable[str], phrase: str) -> None:
        lost.append(phrase)
        for name in names:
            mount.known[name] = Known(_UNKEPT, stamp(touched.pop(name)), settled=True)

    for name, status in list(touched.items()):
        if status and stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            leave_out([name], f"{name} (a socket, pipe or device)")
        elif status and status.st_size > LARGEST_FILE:
            leave_out([name], f"{name} ({_size(status.st_size)}; the limit is {_size(LARGEST_FILE)})")
    sizes = {name: status.st_size if status and is_file(status) else 0 for name, status in touched.items()}
    count, total = len(sizes), sum(sizes.values())
    if count <= MOST_FILES and total <= MOST_BYTES:
        return lost
    groups = [
        (key, names, sum(sizes[name] for name in names)) for key, names in _grouped(mount, touched).items()
    ]
    groups.sort(key=lambda group: max(len(group[1]) / MOST_FILES, group[2] / MOST_BYTES))
    limits = f"the limit is {MOST_FILES:,} files or {_size(MOST_BYTES)} at once"
    while count > MOST_FILES or total > MOST_BYTES:
        (folder, kind), names, size = groups.pop()
        files = plural(sum(not is_folder(touched[name]) for name in names), f"{kind} file")
        leave_out(names, f"{files} in {folder or '.'}/ ({_size(size)}; {limits})")
        count, total = count - len(names), total - size
    return lost


def _grouped(mount: Mount, touched: Mapping[str, os.stat_result | None]) -> dict[tuple[str, str], list[str]]:
    """Group files by kind of change, and by the outermost folder that was wholly added or removed, else their own."""

    def kind_of(name: str) -> str:
        if touched[name] is None:
            return "deleted"
        return "changed" if name in mount.known or mount.root.status(name) else "new"

    kinds = {name: kind_of(name) for name in touched}
    groups = defaultdict(list)
    for name, kind in kinds.items():
        whole = [folder for folder in parents(name) if kind != "changed" and kinds.get(folder) == kind]
        groups[whole[-1] if whole else name if is_folder(touched[name]) else parent(name), kind].append(name)
    tops = {key for key in groups if kinds.get(key[0]) == key[1] == "deleted"}
    for folder, kind in tops:  # a deleted folder goes with what was in it
        groups[parent(folder), kind].remove(folder)
        groups[folder, kind].append(folder)
    return groups


def _size(count: int) -> str:
    return f"{count / 2**30:.3g} GB" if count >= 1000 << 20 else f"{count / 2**20:.0f} MB"
