"""Keeping a draft on top of what the user saves, types, pulls or checks out. Where both changed, theirs wins."""

import os
from collections.abc import Container, Sequence

from acp_server.agent.draft.record import DraftedPath, Record, Update
from acp_server.errors import BatonError
from acp_server.text import fenced
from acp_server.workspace.diff import hunks
from acp_server.workspace.files import contents
from acp_server.workspace.files.contents import Content, is_folder, reads_the_same
from acp_server.workspace.files.folders import in_use
from acp_server.workspace.files.holders import Files
from acp_server.workspace.files.merge import merge
from acp_server.workspace.roots import check_links, relative
from acp_server.workspace.secrets.guard import is_secret

_LONGEST_SHOWN = 3000  # characters of what was dropped, for the model
_MOST_SET_ASIDE = 5  # for one path


async def users_content(files: Files, path: str) -> Content | None:
    """What the user has at the path. Unsaved text is given as the bytes that saving it would write."""
    content = await contents.present(files, path)
    if content is None or content.data is not None:
        return content
    assert content.text is not None
    saved = contents.on_disk(path)
    as_saved = saved and saved.with_text(content.text)
    return (
        as_saved if as_saved and as_saved.data is not None else Content(content.text.encode(), content.mode)
    )


async def rebase(
    record: Record, files: Files, paths: Sequence[str], update: Update, only_saved: Container[str] = ()
) -> None:
    """Move the draft onto the user's present files. A change that conflicts is set aside until its file is as it was,
    since a checkout or a stash may be brief.

    No editor need be asked about the paths in `only_saved`.
    """
    record.check_root()
    for path in paths:
        entry = update.paths.get(path) or await record.get(path)
        aside = update.aside[path] if path in update.aside else await record.set_aside(path)
        if entry is None and not aside:
            continue
        name = relative(path, record.root)
        try:
            now = None
            if _is_reachable(record, path):
                now = contents.on_disk(path) if path in only_saved else await users_content(files, path)
        except (BatonError, OSError) as error:
            if entry and not entry.changes_nothing:
                update.paths[path], update.aside[path] = DraftedPath(None, None), [*aside, entry]
                said = f"The draft's change to {name} is set aside: {error}"
                update.news.append((said, said))
            continue
        entry = entry or DraftedPath(now, now)
        if now != entry.base:
            merged, outcome = merge(entry.base, entry.new, now)
            update.paths[path] = DraftedPath(now, merged, entry.unread)
            if outcome == "conflict":
                lost, lines = _giving_way(entry, now)
                aside = update.aside[path] = [*aside, lost][-_MOST_SET_ASIDE:]
                update.news.append(_conflict(name, "" if is_secret(path) else lines))
            entry = update.paths[path]
        if back := [one for one in aside if reads_the_same(one.base, now)]:
            for one in reversed(back):
                new = merge(one.base, one.new, entry.new).content
                entry = DraftedPath(now, new, entry.unread or one.unread)
            update.paths[path], update.aside[path] = entry, [one for one in aside if one not in back]
            said = f"{name} is as it was, so the draft's change to it is back."
            update.news.append((said, f"{said} Read it again."))
    record.check_root()


def _is_reachable(record: Record, path: str) -> bool:
    """False beneath a link that the draft replaces. Any other link in the way could lead out of the root."""
    if any(record.stored(folder) and os.path.islink(folder) for folder in _folders_above(record, path)):
        return False
    check_links(path, follow_last=False)
    return True


def _giving_way(entry: DraftedPath, now: Content | None) -> tuple[DraftedPath, str]:
    """The part of a change that conflicts, and the lines that it added."""
    base, new, theirs = (content and content.text for content in (entry.base, entry.new, now))
    if not (entry.base and isinstance(base, str) and isinstance(new, str) and isinstance(theirs, str)):
        return entry, ""
    lost = [hunk for hunk, moved in hunks.merge(base, new, theirs) if not moved]
    added = "".join(f"+{line}" for hunk in lost for line in hunk.new)  # the old lines may be secret
    return entry._replace(new=entry.base.with_text(hunks.apply(base, lost))), added


def _conflict(name: str, lines: str) -> tuple[str, str]:
    yours = f" Yours was:\n{fenced(lines[:_LONGEST_SHOWN], 'diff')}" if lines else ""
    return (
        f"You and the draft changed the same part of {name}. Your text stays. "
        "The draft's is set aside, and comes back if the file returns to what it was.",
        f"The user changed the same part of {name} as you. Their text stays. Read it again.{yours}",
    )


async def mend_folders(record: Record, update: Update) -> None:
    """Make the draft's tree consistent: a folder stays while it holds anything, and nothing lies beneath a file or
    link.
    """

    entries = {
        path: entry
        for path in {*record.paths(), *update.paths}
        if (entry := update.paths.get(path) or await record.get(path)) and not entry.changes_nothing
    }
    wanted = {path: entry.new for path, entry in entries.items()}
    for folder, _ in in_use({path: entry.base for path, entry in entries.items()}, wanted):
        entry = entries.pop(folder)
        wanted[folder], update.paths[folder] = entry.base, DraftedPath(entry.base, entry.base)
        if entry.new:
            update.lost(
                f"The folder {relative(folder, record.root)} is in use, so the draft cannot replace it."
            )

    def is_blocked(folder: str) -> bool:
        if entry := entries.get(folder):
            return bool(entry.new) and not is_folder(entry.new)
        return os.path.lexists(folder) and not os.path.isdir(folder)

    filled = sorted(path for path, entry in entries.items() if entry.new)
    blocked = set(filter(is_blocked, {folder for path in filled for folder in _folders_above(record, path)}))
    for path in filled if blocked else ():
        if blocked.intersection(_folders_above(record, path)):
            update.paths[path] = DraftedPath(None, None)
            update.lost(f"The draft lost {relative(path, record.root)}: a file has taken its folder's place.")


def _folders_above(record: Record, path: str) -> list[str]:
    folders = []
    while record.covers(path := os.path.dirname(path)):
        folders.append(path)
    return folders
