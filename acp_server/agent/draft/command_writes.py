"""Taking what commands wrote in the overlay into the draft."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress

from acp_server import events as ev
from acp_server.agent.draft.record import DraftedPath, Record, Update
from acp_server.agent.edits.known_text import seen_after_command
from acp_server.agent.session.session import Session
from acp_server.errors import BatonError
from acp_server.text import plural
from acp_server.workspace.draft.overlay import Written
from acp_server.workspace.files import contents
from acp_server.workspace.files.contents import Content
from acp_server.workspace.files.merge import merge
from acp_server.workspace.roots import relative
from acp_server.workspace.secrets.guard import is_secret

MOST_FILES = 10_000  # in one draft


async def take_in(
    session: Session, record: Record, shown: Mapping[str, Content | None], written: Written, update: Update
) -> None:
    for what in written.lost:
        update.lost(f"The draft could not keep {what}.")
    update.warnings += (
        f"The draft installed packages that your folder lacks: {w}." for w in written.packages
    )
    room, left_out = MOST_FILES - len(session.state.draft.files), 0
    seen: list[ev.Seen] = []
    for path, content in written.changes.items():
        name, entry = relative(path, record.root), update.paths.get(path) or await record.get(path)
        try:
            before = shown[path] if path in shown else _saved_before(path, written.since_ns)
        except (BatonError, OSError) as error:
            update.lost(f"The draft dropped a command's change to {name}: {error}.")
            continue
        if before is None and content and content.kind == stat.S_IFDIR:
            continue  # a new folder comes with the files in it
        if before and content and _was_only_rewritten(before, content):
            content = content.with_mode(before.mode)
        if entry is None and not DraftedPath(before, content).changes_nothing and (room := room - 1) < 0:
            left_out += 1
            continue
        entry = entry or DraftedPath(before, before)
        merged, outcome = merge(before, content, entry.new)
        update.paths[path] = entry._replace(new=merged)
        if outcome == "conflict":
            update.lost(f"The draft dropped a command's change to {name}: that part was changed meanwhile.")
        if (
            (known := session.state.seen.get(path))
            and content
            and content.text is not None
            and not is_secret(path)
        ):
            old = before.text if before else None
            seen.append(
                await seen_after_command(session, known, old, content.text, update.texts, isolated=True)
            )
    if left_out:
        update.lost(f"The draft could not keep {plural(left_out, 'file')}: it holds at most {MOST_FILES:,}.")
    if seen:
        followed = tuple(landing for own in session.state.landings.values() for landing in own)
        update.events.append(ev.LandingsChecked(followed, tuple(seen)))


def _was_only_rewritten(before: Content, after: Content) -> bool:
    """Programs such as `git apply` make a file anew, with the umask's mode. Nobody meant to change that."""
    same_type = before.kind == after.kind == stat.S_IFREG and not (before.mode ^ after.mode) & stat.S_IXUSR
    return same_type and before.data != after.data and after.permissions in (0o644, 0o664, 0o755, 0o775)


def _saved_before(path: str, since_ns: int) -> Content | None:
    """The file that a command started from. If it was saved meanwhile, that version is not to be had."""
    if os.path.realpath(folder := os.path.dirname(path)) != folder:
        return None  # the command replaced a link with a folder
    content = contents.on_disk(path)
    with suppress(FileNotFoundError, NotADirectoryError):
        if content and content.kind != stat.S_IFDIR and os.lstat(path).st_ctime_ns >= since_ns:
            raise BatonError("the file was saved while the command ran, and that text stays")
    return content
