"""Carrying out accepted changes to files. Only the holder of the turn lock does, so each lands once."""

import stat
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from acp_server.agent.approvals.proposing import CONFLICT
from acp_server.agent.edits import whole_files
from acp_server.agent.edits.written import record_written
from acp_server.agent.session.state import Review
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.events import Begun, Finished, Landing
from acp_server.plans import Create, Edit, FileItem, Hunk, Move, Result, Stored, Undo, is_conflict, paths_of
from acp_server.text import as_string, digest
from acp_server.tools.shell.unasked_jobs import UnaskedJobs
from acp_server.workspace.diff import hunks, reformatting
from acp_server.workspace.files import disk
from acp_server.workspace.files.editor_buffers import Unanswered
from acp_server.workspace.files.holders import Snapshot
from acp_server.workspace.roots import check_links, check_roots

ATTEMPTS = 8  # a write is refused when the user types between our reading and writing


def edits_of(review: Review, numbers: Iterable[int]) -> dict[int, Edit]:
    return {number: item for number in numbers if isinstance(item := review.approval.items[number], Edit)}


def landed(review: Review, path: str) -> dict[int, Edit]:
    return edits_of(review, sorted(review.landed.get(path, ())))


def place(review: Review, numbers: Sequence[int], base: str, text: str) -> dict[int, Hunk | None]:
    """Where hunks of one file stand in its present text; None marks a conflict.

    Hunks that already landed are known exactly, so only the user's changes are left for the diff to find.
    """
    known, moved = after_landed(review, edits_of(review, numbers)[numbers[0]].path, base, numbers)
    rebased = iter(hunks.rebase(filter(None, moved), known, text))
    placed = {number: hunk and next(rebased) for number, hunk in zip(numbers, moved, strict=True)}
    return placed | {number: None for number in numbers if is_conflict(review.approval.items[number])}


def after_landed(
    review: Review, path: str, base: str, numbers: Sequence[int] = ()
) -> tuple[str, list[Hunk | None]]:
    """`base` with the hunks that landed and the editor's formatting of them, and where others stand in it."""
    done = review.landed.get(path, [])
    standing: dict[int, Hunk | None] = {
        n: edit.hunk for n, edit in edits_of(review, (*done, *numbers)).items()
    }
    text, written = base, list[int]()
    for number in done:
        written.append(number)
        begun = review.begun.get(number)
        formatting = begun.reformatted if begun and number == begun.items[-1] else ()
        if formatting or number == done[-1]:
            ours = [hunk for n in sorted(written) if (hunk := standing[n])]
            others = {n: hunk for n, hunk in standing.items() if hunk and (n not in written or n in numbers)}
            text, moved = hunks.apply(text, ours), hunks.move_past(others.values(), ours)
            if formatting:
                moved = reformatting.move_through(moved, text, formatting)
                text = hunks.apply(text, formatting)
            standing, written = dict.fromkeys(standing) | dict(zip(others, moved, strict=True)), []
    return text, [standing[number] for number in numbers]


async def apply_accepted(run: RunContext, review: Review) -> None:
    while review.changes_files and (todo := review.unfinished):
        await run.checkpointer.close()
        todo = [n for n in todo if n in review.begun] or todo  # what a dead process began is settled first
        groups: dict[tuple[str, bool] | int, list[int]] = {}  # the hunks of a file land together
        for number in todo:
            item = review.approval.items[number]
            decision = review.decisions[number]
            key = (item.path, decision.drafted) if isinstance(item, Edit) and not decision.version else number
            groups.setdefault(key, []).append(number)
        for group in groups.values():
            with run.engine.resources.get(UnaskedJobs).paused():
                await _land_group(run, review, group)


async def _land_group(run: RunContext, review: Review, group: list[int]) -> None:
    first = review.approval.items[group[0]]
    assert isinstance(first, FileItem)
    version = review.decisions[group[0]].version
    try:
        if review.approval.id in run.session.unopened:  # it would write masks in their place
            raise BatonError("the secrets in this change cannot be opened, as the home's seal.key was lost")
        check_roots(first.to if isinstance(first, Move) else first.path, run.files.roots)
        _check_links(first)
        if group[0] in review.begun:
            disk.clear_temporaries(first.path)
        if review.decisions[group[0]].drafted:
            from acp_server.agent.draft import edits

            await edits.apply(run, review, group)
        elif isinstance(first, Edit) or (isinstance(first, Create) and version and version.before):
            await _land_hunks(run, review, group, first)
        else:
            if isinstance(first, Create) and version:
                text = await run.session.text(version.after)
                first = replace(first, text=hunks.with_line_ends_of(first.text, text))
            await _finish(run, review, group, *await whole_files.land(run, review, group[0], first))
    except (BatonError, OSError) as error:
        await _finish(run, review, group, "failed", str(error))


def _check_links(item: FileItem) -> None:
    for path in paths_of(item):
        check_links(path, follow_last=isinstance(item, Edit | Create))


async def _finish(
    run: RunContext, review: Review, numbers: Iterable[int], result: Result, detail: str = ""
) -> None:
    if left := tuple(number for number in numbers if number not in review.results):
        await run.session.append(Finished(review.approval.id, left, result, detail))


async def _land_hunks(run: RunContext, review: Review, numbers: list[int], first: Edit | Create) -> None:
    """Write one file's hunks, rebased on its present text.

    `first` is a `Create` only where the user chose to put a new file over one that was made meanwhile.
    """
    path, version = first.path, review.decisions[numbers[0]].version
    base = await run.session.text(first.base) if isinstance(first, Edit) else ""
    begun = review.begun.get(numbers[0])  # by a process that died, if there is one
    # An earlier write may have landed, so a changed file is not ours to rebase on.
    in_doubt = begun is not None
    for _ in range(ATTEMPTS):
        snapshot = await run.files.read_to_write(path, review.decisions[numbers[0]].process)
        if snapshot is None:
            return await _finish(run, review, numbers, "conflict", "the file is gone")
        before = digest(snapshot.text)
        if begun and begun.landing:
            if before == begun.landing.after:
                return await _finish(run, review, begun.items, "done")
            if in_doubt and before != begun.landing.before:
                return await _finish(run, review, begun.items, "unknown", "Baton stopped while writing it")
        placed: dict[int, list[Hunk | None]]
        if version:
            seen, wanted = await run.session.text(version.before), await run.session.text(version.after)
            placed = {numbers[0]: hunks.rebase(hunks.diff(seen, wanted), seen, snapshot.text)}
        else:
            placed = {n: [hunk] for n, hunk in place(review, numbers, base, snapshot.text).items()}
        await _finish(run, review, (n for n, own in placed.items() if not all(own)), "conflict", CONFLICT)
        if not (numbers := [number for number, own in placed.items() if all(own)]):
            return None
        clean = tuple(hunk for number in numbers for hunk in placed[number] if hunk)
        text = hunks.apply(snapshot.text, clean)
        old, exact = _exact_bytes(snapshot)
        landing = Landing(path, before, digest(text), snapshot.holder is not None, old=old)
        begun = Begun(review.approval.id, tuple(numbers), landing)
        await run.session.append(begun, texts={before: snapshot.text, landing.after: text} | exact)
        try:
            if await run.files.write(snapshot, clean):
                # An undo gives back the exact text, so an editor's formatting is taken back too.
                if isinstance(review.approval.purpose, Undo):
                    await run.files.revert_formatting(snapshot, text)
                known = _as_proposed(review, numbers, base, first)
                return await record_written(run, review, begun, snapshot, text, known)
        except Unanswered:
            in_doubt = True
    raise BatonError("the editor refused the edit, or the file kept changing")


def _as_proposed(review: Review, numbers: Sequence[int], base: str, first: Edit | Create) -> str:
    """The file once these items have landed, without anything of the user's."""
    if isinstance(first, Create):
        return hunks.with_lf(first.text)
    known, own = after_landed(review, first.path, base, numbers)
    return hunks.apply(known, filter(None, own))


def _exact_bytes(snapshot: Snapshot) -> tuple[Stored | None, dict[str, str]]:
    """Keep the bytes of a file with mixed line ends, since its text does not say how a replaced line ended."""
    file = snapshot.on_disk
    if file is None or snapshot.unsaved or not hunks.has_mixed_line_ends(file.text):
        return None, {}
    data = file.encode(file.text)
    return Stored(digest(data), stat.S_IFREG), {digest(data): as_string(data)}
