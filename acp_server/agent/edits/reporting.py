"""Telling the model what became of the changes to files that its calls asked for."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from acp_server.agent.approvals.proposing import refusal
from acp_server.agent.edits import applying
from acp_server.agent.edits.outcome import outcome
from acp_server.agent.edits.summary import size_of, title_of
from acp_server.agent.edits.syntax_notes import syntax_note
from acp_server.agent.edits.users_versions import Difference, differences
from acp_server.agent.session.state import Review
from acp_server.agent.turn.arguments import invocation
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.events import Seen, ToolEnded
from acp_server.messages import ToolCall, ToolResult
from acp_server.plans import Create, Edit, FileItem, Move, file_of
from acp_server.text import digest
from acp_server.tools.write_file import WriteFile
from acp_server.workspace.diff import hunks
from acp_server.workspace.roots import resolve

NO_CHANGE = "Nothing to change: the file already reads so."
_LONGEST_REFORMATTING = 4000


async def report(run: RunContext, review: Review) -> None:
    """End the review's calls, each with exactly what became of its file."""
    by_path: dict[str, list[int]] = {}
    for number, item in enumerate(review.approval.items):
        by_path.setdefault(file_of(item), []).append(number)
    calls = [call for name in review.approval.calls if (call := run.turn.open_calls.get(name))]
    unnamed = [path for path in by_path if not any(path in call.paths for call in calls)]
    texts: dict[str, str] = {}
    ended, told = [], dict[str, str]()
    for call in calls:
        # Some tools name no path, and a link may lead elsewhere than when the call was made.
        named = [path for path in call.paths if path in by_path]
        paths = named or (unnamed[:1] if call.paths else unnamed.copy())
        if not paths:
            ended.append(ToolEnded(ToolResult(call.id, NO_CHANGE)))
            continue
        accounts, known = [], []
        for path in paths:
            if path in told:
                accounts.append(told[path].partition("\n")[0])
                continue
            told[path], seen = await _file_report(run, review, by_path[path], call, texts)
            accounts.append(told[path])
            known += [seen] if seen else []
        unnamed.sort(key=lambda path: path in told)  # so that the next such call gets another
        numbers = [number for path in paths for number in by_path[path]]
        own = [item for n in numbers if isinstance(item := review.approval.items[n], FileItem)]
        is_one_file, failed = len(paths) == 1, all(_why_not_applied(review, number) for number in numbers)
        edit = outcome(review, numbers, title_of(own, run.state.cwd), size_of(own) if is_one_file else "")
        result = ToolResult(call.id, "\n".join(accounts), failed)
        ended.append(ToolEnded(result, tuple(known), edit if is_one_file else replace(edit, hunks=())))
    await run.session.append(*ended, texts=texts)


async def _file_report(
    run: RunContext, review: Review, numbers: list[int], call: ToolCall, texts: dict[str, str]
) -> tuple[str, Seen | None]:
    reasons = {number: _why_not_applied(review, number) for number in numbers}
    # A patch may edit a file and then move it.
    moves = {n: reasons.pop(n) for n in numbers[1:] if isinstance(review.approval.items[n], Move)}
    account = "\n".join(_account(review, part, run.state.cwd) for part in (reasons, moves) if part)
    edited = await differences(run, review, numbers)
    account += "".join(f"\n{one.account}" for one in edited)
    if seen := await _now_seen(run, review, numbers[0], call, texts, edited):
        account += _reformatting(review, numbers, shown=seen.whole and not any(reasons.values()))
        account += await _unread_changes(run, review, numbers, seen.path, texts[seen.digest])
        account += await syntax_note(run.session, review, numbers[0])
    return account, seen


def _why_not_applied(review: Review, number: int) -> str:
    """Why an item was not applied; empty if it was."""
    finished = review.results.get(number)
    if finished is None:
        return f"NOT applied, {refusal(review, number)}"
    if finished.result == "unknown":
        return f"may or may not be applied: {finished.detail}"
    return "" if finished.result == "done" else f"NOT applied ({finished.result}): {finished.detail}"


def _account(review: Review, reasons: dict[int, str], cwd: str) -> str:
    own = [item for number in reasons if isinstance(item := review.approval.items[number], FileItem)]
    title = title_of(own, cwd)
    if len(set(reasons.values())) == 1:
        if reason := next(iter(reasons.values())):
            return f"{title}: {reason}"
        drafted = " to the draft" if all(review.decisions[number].drafted for number in reasons) else ""
        return f"{title}: applied{drafted}" + (f" ({size})" if (size := size_of(own)) else "")
    rows = [f"{title}: only partly applied. Read the file again before you edit it."]
    for number, edit in applying.edits_of(review, reasons).items():
        rows.append(f"Hunk at line {edit.hunk.start + 1}: {reasons[number] or 'applied'}")
        if reasons[number]:  # only the model's own lines, as the old ones may be secret
            rows += (f"  +{line.rstrip()[:200]}" for line in edit.hunk.new[:10])
    return "\n".join(rows)


def _reformatting(review: Review, numbers: list[int], *, shown: bool) -> str:
    """The lines are not `shown` where the model has not read them all, as they may be secret."""
    writes = dict.fromkeys(begun for number, begun in review.begun.items() if number in numbers)
    if not (changes := [hunk for begun in writes for hunk in begun.reformatted]):
        return ""
    diff = "".join(map(hunks.unified, changes))
    if shown and len(diff) <= _LONGEST_REFORMATTING:
        return f"\nThe editor then reformatted the file:\n{diff.rstrip()}"
    return "\nThe editor then reformatted the file. Read it again before you edit it."


async def _unread_changes(run: RunContext, review: Review, numbers: list[int], path: str, known: str) -> str:
    """Tell of changes that the model has not read, or it would think that the file holds only what it wrote."""
    if any(review.decisions[number].drafted for number in numbers):
        entry = await run.draft.record.get(path)
        written = entry.new.text if entry and entry.new else None
    else:
        landings = run.state.landings.get(path)
        is_known = not landings or landings[-1].after == digest(known)
        written = await run.session.text(landings[-1].after) if landings and not is_known else None
    if written is None or not (others := hunks.diff(written, known)):
        return ""
    lines = ", ".join(str(hunk.start + 1) for hunk in others[:10]) + (", …" if others[10:] else "")
    return f"\nThe file also has changes that you have not read, left as they are (at line {lines})."


def _writes_whole(run: RunContext, call: ToolCall, path: str) -> bool:
    with suppress(BatonError):
        writes = (part.arguments for part in invocation(run, call).parts)
        return any(
            isinstance(one, WriteFile) and not one.append and resolve(run.state.cwd, one.path) == path
            for one in writes
        )
    return False


async def _now_seen(
    run: RunContext,
    review: Review,
    number: int,
    call: ToolCall,
    texts: dict[str, str],
    edited: Sequence[Difference],
) -> Seen | None:
    """The file as the model now knows it: with its own edits, but not what the user has typed since it read it."""
    item = review.approval.items[number]
    if isinstance(item, Create) and not _why_not_applied(review, number):
        formatting = review.begun[number].reformatted if number in review.begun else ()
        text, whole = hunks.apply(hunks.with_lf(item.text), formatting), True
    elif isinstance(item, Edit) and (done := list(applying.landed(review, item.path).values())):
        base, known = await run.session.text(done[0].base), run.state.seen.get(item.path)
        text, _ = applying.after_landed(review, item.path, base)
        whole = known.whole if known else _writes_whole(run, call, item.path)
        if known and known.digest != done[0].base:
            carried, conflicts = hunks.carry_over(base, text, await run.session.text(known.digest))
            text, whole = (text, False) if conflicts else (carried, whole)
    else:
        return None
    for one in (one for one in edited if one.complete):
        text, _ = hunks.carry_over(one.proposed, one.written, text)
    texts[name := digest(text)] = text
    return Seen(item.path, name, whole)
