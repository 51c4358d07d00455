"""Keeping a draft on top of what the user saves, types, pulls or checks out. Where both changed, theirs wins."""

import os
import stat
from collections.abc import Sequence

from acp_server.agent.draft.record import DraftedPath, Record, Update
from acp_server.errors import BatonError
from acp_server.text import fenced
from acp_server.workspace.diff import hunks
from acp_server.workspace.files import contents
from acp_server.workspace.files.contents import Content
from acp_server.workspace.files.holders import Files
from acp_server.workspace.files.merge import merge
from acp_server.workspace.roots import check_links, relative

_LONGEST_SHOWN = 3000  # characters of what was dropped, for the model


async def users_content(files: Files, path: str) -> Content | None:
    """With unsaved text as the bytes that saving it would write."""
    content = await contents.present(files, path)
    if content is None or content.data is not None:
        return content
    assert content.text is not None
    saved = contents.on_disk(path)
    as_saved = saved and saved.with_text(content.text)
    return (
        as_saved if as_saved and as_saved.data is not None else Content(content.text.encode(), content.mode)
    )


async def rebase(record: Record, files: Files, paths: Sequence[str], update: Update) -> None:
    for path in paths:
        if (entry := update.paths.get(path) or await record.get(path)) is None:
            continue
        name = relative(path, record.root)
        try:
            now = await users_content(files, path) if _is_reachable(record, path) else None
        except (BatonError, OSError) as error:
            update.paths[path] = DraftedPath(None, None)
            update.lost(f"The draft lost its change to {name}: {error}")
            continue
        if now != entry.base:
            merged, outcome = merge(entry.base, entry.new, now)
            update.paths[path] = DraftedPath(now, merged, entry.unread)
            if outcome == "conflict":
                update.lost(
                    f"You and the draft changed the same part of {name}. Your text stays; the draft's is dropped.",
                    f"The user changed the same part of {name} as you. Their text stays.{_dropped(entry, now)}",
                )


def _is_reachable(record: Record, path: str) -> bool:
    """False beneath a link that the draft replaces. Any other link in the way could lead out of the root."""
    if any(record.stored(folder) and os.path.islink(folder) for folder in _folders_above(record, path)):
        return False
    check_links(path, follow_last=False)
    return True


def _dropped(entry: DraftedPath, now: Content | None) -> str:
    base, new, theirs = (content and content.text for content in (entry.base, entry.new, now))
    if not isinstance(base, str) or not isinstance(new, str) or not isinstance(theirs, str):
        return ""
    ours = hunks.diff(base, new)
    lost = (hunk for hunk, moved in zip(ours, hunks.rebase(ours, base, theirs), strict=True) if not moved)
    added = "".join(f"+{line}" for hunk in lost for line in hunk.new)  # the old lines may be secret
    return " Read it again." + (f" Yours was:\n{fenced(added[:_LONGEST_SHOWN], 'diff')}" if added else "")


async def mend_folders(record: Record, update: Update) -> None:
    """A folder stays while anything is left in it, and nothing can lie beneath a file or a link."""

    async def drafted(path: str) -> DraftedPath | None:
        entry = update.paths.get(path) or await record.get(path)
        return None if entry is None or entry.changes_nothing else entry

    paths = sorted({*record.paths(), *update.paths}, key=len, reverse=True)
    filled: set[str] = set()
    for path in paths:
        if (entry := await drafted(path)) is None:
            continue
        if _is_folder(entry.base) and not _is_folder(entry.new):
            inside = [await drafted(os.path.join(path, name)) for name in _names_in(path)]
            if not all(one and one.new is None for one in inside) or (entry.new is None and path in filled):
                update.paths[path] = DraftedPath(entry.base, entry.base)
                if entry.new:
                    update.lost(
                        f"The folder {relative(path, record.root)} is in use, so the draft cannot replace it."
                    )
        elif entry.new:
            filled.update(_folders_above(record, path))
    blocked = set()
    for folder in filled:
        if entry := await drafted(folder):
            blocked |= {folder} if entry.new and not _is_folder(entry.new) else set()
        elif os.path.lexists(folder) and not os.path.isdir(folder):
            blocked.add(folder)
    for path in paths if blocked else ():
        if (
            (entry := await drafted(path))
            and entry.new
            and blocked.intersection(_folders_above(record, path))
        ):
            update.paths[path] = DraftedPath(None, None)
            update.lost(f"The draft lost {relative(path, record.root)}: a file has taken its folder's place.")


def _is_folder(content: Content | None) -> bool:
    return content is not None and content.kind == stat.S_IFDIR


def _names_in(folder: str) -> list[str]:
    return os.listdir(folder) if os.path.isdir(folder) else []


def _folders_above(record: Record, path: str) -> list[str]:
    folders = []
    while record.covers(path := os.path.dirname(path)):
        folders.append(path)
    return folders
