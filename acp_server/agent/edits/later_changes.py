"""Telling the model what became of its edits after they landed: undone, redone or rewritten."""

import asyncio
from collections.abc import Collection, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.events import Event, Landing, LandingsChecked, Noted, Seen
from acp_server.plans import Hunk
from acp_server.text import Texts, digest
from acp_server.tools.access import need_to_read
from acp_server.workspace.diff import hunks
from acp_server.workspace.diff.overlap import changes_to_edits
from acp_server.workspace.files.holders import Snapshot
from acp_server.workspace.roots import relative

# Every turn and command reads the files that are followed, so older ones are let go once they are saved.
FOLLOWED_FILES, FOLLOWED_WRITES = 16, 32
_SHOWN_LINES, _SHOWN_WIDTH = 80, 400


class FollowUp(Struct):
    """What has become of earlier edits, gathered so that it is stored as one event."""

    run: RunContext
    landings: dict[str, list[Landing]] = field(default_factory=dict)  # of the files where they changed
    seen: dict[str, Seen] = field(default_factory=dict)
    texts: Texts = field(default_factory=Texts)
    notes: list[str] = field(default_factory=list)

    async def text(self, name: str) -> str:
        return self.texts[name] if name in self.texts else await self.run.session.text(name)

    async def store(self) -> None:
        if self.landings or self.seen:
            kept = (one for own in (self.run.state.landings | self.landings).values() for one in own)
            events: list[Event] = [LandingsChecked(tuple(kept), tuple(self.seen.values()))]
            await self.run.session.append(*events, *map(Noted, self.notes), texts=self.texts)


async def edits_in(run: RunContext, landings: Sequence[Landing]) -> list[tuple[str, str]]:
    """The texts before and after each write, the latest first."""
    text = run.session.text
    return [(await text(one.before) if one.before else "", await text(one.after)) for one in landings[::-1]]


async def is_unsaved(run: RunContext, landings: Sequence[Landing], snapshot: Snapshot) -> bool:
    """Whether buffer and disk differ over one of these edits, whichever of the two has it."""
    text, saved = snapshot.text, snapshot.saved_text
    if snapshot.note and landings[-1].in_buffer:  # the editor's text is not to be had; this was its last
        text = await run.session.text(landings[-1].last_known)
    if saved is None or saved == text:
        return saved is None
    return bool(changes_to_edits(await edits_in(run, landings), text, hunks.diff(text, saved)))


async def tell_of_changes(run: RunContext, paths: Collection[str], *, let_go: bool = False) -> None:
    """Tell the model what happened to its edits.

    Not while a call is open, as that call was written without knowing this.
    """
    update, followed = FollowUp(run), [path for path in run.state.landings if path in paths]
    old = followed[:-FOLLOWED_FILES] if let_go else []

    async def look(path: str) -> None:
        try:
            snapshot = await run.files.read(path)
        except (BatonError, OSError):
            return
        landings = run.state.landings[path]
        if snapshot is None:
            update.notes.append(f"{relative(path, run.state.cwd)}, which you edited, no longer exists.")
            kept = []
        else:
            kept = await _caught_up(update, landings, None if snapshot.note else snapshot.text)
            surplus = path in old or (let_go and len(kept) > FOLLOWED_WRITES)
            if surplus and not await is_unsaved(run, landings, snapshot):
                kept = [] if path in old else kept[-FOLLOWED_WRITES:]
        if kept != landings:
            update.landings[path] = kept

    await asyncio.gather(*map(look, followed))
    await update.store()


async def _caught_up(update: FollowUp, landings: list[Landing], now: str | None) -> list[Landing]:
    """What others did lies between each write and the next, and between the last and now."""
    path, kept = landings[0].path, list(landings)
    ends = [*(one.before for one in landings[1:]), landings[-1].last_known if now is None else digest(now)]
    for number, (landing, end) in enumerate(zip(landings, ends, strict=True)):
        if landing.last_known == end:
            continue
        if now is not None and number == len(landings) - 1:
            update.texts.keep(now)
        kept[number] = replace(landing, checked=end)
        before, after = await update.text(landing.last_known), await update.text(end)
        edits = await edits_in(update.run, landings[: number + 1])
        changes = hunks.diff(before, after)
        if not (ours := changes_to_edits(edits, before, changes)):
            continue
        made = {_lines(hunk) for edit in edits for hunk in hunks.diff(*edit)}
        account, complete = describe(update.run, path, changes, {one: _verb(one, made) for one in ours})
        name = relative(path, update.run.state.cwd)
        update.notes.append(f"After your edit to {name} landed, the user changed it.\n{account}")
        if complete and (seen := update.seen.get(path) or update.run.state.seen.get(path)):
            known, _ = hunks.carry_over(before, hunks.apply(before, ours), await update.text(seen.digest))
            update.seen[path] = replace(seen, digest=update.texts.keep(known))
    return kept


def _lines(hunk: Hunk) -> tuple[str, str]:
    """Old and new, each sorted, since a block among repeated lines may be cut at another of its lines."""
    return "".join(sorted(hunk.old)), "".join(sorted(hunk.new))


def _verb(change: Hunk, made: set[tuple[str, str]]) -> str:
    old, new = _lines(change)
    undone, put_back = (new, old) in made, (old, new) in made
    if undone == put_back:  # both, once /undo has written the hunk's reverse
        return "Changed"
    return "Your hunk was undone" if undone else "Your hunk was put back"


def describe(run: RunContext, path: str, changes: Sequence[Hunk], verbs: dict[Hunk, str]) -> tuple[str, bool]:
    """Describe the `changes` that have an entry in `verbs`. Also returns whether all of their text is shown."""
    may_read = need_to_read(run.context(""), "read_file", path) is None
    rows, shift = [], 0
    for change in changes:
        if verb := verbs.get(change):
            rows.append(f"{verb} at line {change.start + shift + 1}")
            if may_read:
                rows += (f"-{line}".removesuffix("\n") for line in change.old)
                rows += (f"+{line}".removesuffix("\n") for line in change.new)
        shift += len(change.new) - len(change.old)
    shown = [row[:_SHOWN_WIDTH] for row in rows[:_SHOWN_LINES]]
    complete = may_read and shown == rows
    return "\n".join(shown if complete else [*shown, "Read the file for the rest."]), complete
