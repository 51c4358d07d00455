"""Making an overlay's view the root, plus given contents, plus the ignored files that commands left.

Changes go through the mount, so that running commands notice them. Only what no mount offers, letting the root's
file show again, is done in the upper layer itself, and the mount is refreshed after that.
"""

import os
import stat
import time
from collections.abc import Collection, Mapping
from contextlib import suppress

from acp_server.workspace.draft.folder import is_file, is_folder, is_whiteout, parents
from acp_server.workspace.draft.mount import Known, Mount, Scan, is_settled, stamp
from acp_server.workspace.files.contents import Content

_MOST_PASSES = 5  # one change can uncover another, as when a folder or an ignore file comes back
_MOST_COPIES = 1_000


def show(
    mount: Mount, contents: Mapping[str, Content | None], earlier: Collection[str], *, in_use: bool
) -> tuple[Scan, set[str]]:
    """`earlier` was given before. Also returns the names that count as given from now on."""
    showing = _Showing(mount, contents, in_use)
    given = {*earlier, *contents}
    for name in mount.held_open_and_stale() - contents.keys() if in_use else ():
        if not showing.copy_from_root(name, None):
            mount.view.remove(name)
        given.add(name)
    for number in range(_MOST_PASSES):
        scan = mount.scan(given)
        if not showing.go_through(scan, is_first=number == 0):
            break
        mount.namespace.refresh()
    for name in mount.known.keys() - scan.entries.keys() - contents.keys():
        del mount.known[name]
    return scan, {*contents, *(given & scan.excepted)}


class _Showing:
    def __init__(self, mount: Mount, contents: Mapping[str, Content | None], in_use: bool) -> None:
        self._mount, self._in_use = mount, in_use
        self._needed = {folder for name, content in contents.items() if content for folder in parents(name)}
        self._wanted = {
            name: content and self._complete(name, content)
            for name, content in sorted(contents.items())
            if name not in self._needed or (content and content.kind == stat.S_IFDIR)
        }

    def _complete(self, name: str, content: Content) -> Content:
        if content.data is None:
            saved = self._mount.root.read(name)
            data = saved.with_text(content.text or "").data if saved else None
            content = Content((content.text or "").encode() if data is None else data, content.mode)
        if content.kind == stat.S_IFLNK:
            return content.with_mode(stat.S_IFLNK)
        if content.permissions:
            return content
        if (status := self._mount.root.status(name)) and stat.S_IFMT(status.st_mode) == content.kind:
            return content.with_mode(status.st_mode)
        return content.with_mode(content.kind | (0o755 if content.kind == stat.S_IFDIR else 0o644))

    def go_through(self, scan: Scan, *, is_first: bool) -> bool:
        """Make one pass over the view. Returns whether anything had to change."""
        changed, copies = False, 0
        for name, status in reversed(scan.entries.items()):
            if name in self._wanted or self._is_unread(name, status, is_first):
                continue
            if is_folder(status):
                changed |= self._release_folder(name, status, scan)
            elif copies < _MOST_COPIES and self._keeps_copy(name, status, scan):
                copies += 1
                before = self._mount.known.get(name)
                if not self.copy_from_root(name, status):
                    self._drop(name)
                now = self._mount.known.get(name)
                changed |= not before or not now or before.content != now.content
            else:
                self._drop(name)
                changed = True
        if changed:
            self._mount.namespace.refresh()
        for name, content in self._wanted.items():
            changed |= self._put(name, content, scan.entries.get(name), is_first)
        return changed

    def _is_unread(self, name: str, status: os.stat_result | None, is_first: bool) -> bool:
        """Whether a running command has just written it. It then stays, to be reported next time."""
        if not self._in_use or (is_whiteout(status) and not is_first):
            return False
        if is_folder(status) and (not is_first or name in self._needed or self._mount.root.status(name)):
            return False
        known = self._mount.known.get(name)
        return known is None or known.stamp != stamp(status)

    def _put(self, name: str, content: Content | None, status: os.stat_result | None, is_first: bool) -> bool:
        mount, known = self._mount, self._mount.known.get(name)
        is_as_left = bool(content and known and known.stamp == stamp(status))
        if known and known.content == content and (is_as_left or self._is_unread(name, status, is_first)):
            return False
        if content is None:
            if changed := mount.view.status(name) is not None:
                mount.view.remove(name)
            mount.known[name] = Known(None)
            return changed
        # One that is right already keeps its time, so that build tools need not start again.
        if changed := mount.upper.read(name) != content:
            mount.view.write(name, content)
        mount.known[name] = Known(content, stamp(mount.upper.status(name)))
        return changed

    def _keeps_copy(self, name: str, status: os.stat_result, scan: Scan) -> bool:
        """A running command may hold on to the file. And a build cache would miss a return to an older one."""
        if not is_file(status) or not (real := self._mount.root.status(name)) or not is_file(real):
            return False
        goes_back = bool(scan.ignored) and real.st_mtime_ns < status.st_mtime_ns and name not in scan.excepted
        return self._in_use or goes_back

    def copy_from_root(self, name: str, status: os.stat_result | None) -> bool:
        mount, now = self._mount, time.time_ns()
        real, known = mount.root.status(name), mount.known.get(name)
        if known and real and (known.stamp, known.copy_of) == (stamp(status), stamp(real)):
            return True
        content = None
        with suppress(PermissionError):
            content = mount.root.read(name)
        if content is None or content.data is None:
            return False
        if mount.upper.read(name) != content:
            mount.view.write(name, content)
        copy_of = stamp(real) if is_settled(real, now) else ()
        mount.known[name] = Known(content, stamp(mount.upper.status(name)), copy_of=copy_of)
        return True

    def _release_folder(self, name: str, status: os.stat_result, scan: Scan) -> bool:
        mount, real = self._mount, self._mount.root.status(name)
        mount.known[name] = Known(Content(b"", status.st_mode), stamp(status))
        if real and is_folder(real):
            mount.new_folders.discard(name)
            if changed := real.st_mode != status.st_mode and name not in scan.excepted:
                mount.view.write(name, Content(b"", real.st_mode))
            return changed
        if name in self._needed or (real is None and (name in mount.new_folders or mount.upper.names(name))):
            return False
        self._drop(name)
        return True

    def _drop(self, name: str) -> None:
        if not is_whiteout(self._mount.upper.status(name)):
            self._mount.view.remove(name)
        self._mount.upper.remove(name)
        self._mount.known.pop(name, None)
