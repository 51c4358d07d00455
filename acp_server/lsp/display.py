"""A file's marks as diagnostics, hovers, code lenses and inlay hints. All pure."""

from collections.abc import Sequence

from lsprotocol import types

from acp_server.agent.door.approvals import Sides
from acp_server.agent.door.views.approval import card_of, item_warnings
from acp_server.agent.door.views.hunks import edits_of, sides_in
from acp_server.lsp.annotations import FileAnnotations
from acp_server.lsp.documents import bare, width
from acp_server.lsp.marks import Mark, Waiting, span
from acp_server.lsp.messages import AnswerArguments, HunksParams, HunkView
from acp_server.plans import Hunk, file_of
from acp_server.text import BOM, fenced, printable, shorten
from acp_server.workspace.diff.hunks import unified, with_lf

SOURCE, ANSWER, ON_ITEM = "baton", "baton.answer", "baton.onItem"
_LONGEST_HOVER, _LONGEST_NOTE = 100_000, 300
_CONFLICT = "you changed these lines, so your text stays"


def answer_command(title: str, waiting: Waiting, option: str, items: Sequence[int]) -> types.Command:
    """The command lists the items by number, so it can never answer more than the user was shown."""
    return types.Command(title, ANSWER, arguments=[AnswerArguments(waiting.id, option, tuple(items))])


def verbs(waiting: Waiting) -> tuple[tuple[str, str], ...]:
    """The labels of the answers, each with its option."""
    yes, no = ("Keep", "Revert") if waiting.review.approval.is_walk else ("Accept", "Reject")
    return (yes, "accept"), (no, "reject")


def shown(mark: Mark) -> Hunk:
    """A change that is applied reads as Baton made it, and not as its undo."""
    hunk = mark.hunk
    return Hunk(hunk.start, hunk.new, hunk.old) if mark.waiting.review.approval.is_walk else hunk


def sides_of(file: FileAnnotations, mark: Mark) -> Sides:
    review = mark.waiting.review
    base = mark.waiting.bases[edits_of(review, [mark.number])[mark.number].path]
    return sides_in(review, mark.number, base, with_lf("".join(file.lines)).removeprefix(BOM))


def size(hunk: Hunk) -> str:
    return f"+{len(hunk.new)} -{len(hunk.old)}"


def gist(hunk: Hunk) -> str:
    first = next((line for line in hunk.new or hunk.old if not line.isspace()), "(blank)")
    more = " …" if len(hunk.new or hunk.old) > 1 else ""
    verb = "remove" if not hunk.new else "insert" if not hunk.old else "→"
    return f"{verb} {printable(shorten(first, 60))}{more}"


def marks_on(file: FileAnnotations, first: int, last: int) -> list[Mark]:
    spans = ((mark, *span(mark.hunk, len(file.lines))) for mark in file.marks)
    return [mark for mark, start, end in spans if start <= last and first <= end]


def _end_of(file: FileAnnotations, line: int, encoding: str) -> types.Position:
    return types.Position(line, width(file.lines[line], encoding) if line < len(file.lines) else 0)


def _range(file: FileAnnotations, hunk: Hunk, encoding: str) -> types.Range:
    first, last = span(hunk, len(file.lines))
    return types.Range(types.Position(first, 0), _end_of(file, last, encoding))


def diagnostic(file: FileAnnotations, mark: Mark, encoding: str) -> types.Diagnostic:
    state, hunk = "Applied" if mark.waiting.review.approval.is_walk else "Proposed", shown(mark)
    what = f"Conflict: {_CONFLICT}" if mark.conflict else f"{state} ({size(hunk)}): {gist(hunk)}"
    for warning in item_warnings(mark.waiting.review.approval, mark.number)[:1]:
        what += f"  ⚠ {printable(warning)}"
    return types.Diagnostic(
        range=_range(file, mark.hunk, encoding),
        message=f"{what}  [{mark.waiting.title}]",
        severity=types.DiagnosticSeverity.Information,
        source=SOURCE,
    )


def diagnostics(file: FileAnnotations, encoding: str) -> list[types.Diagnostic]:
    found = [diagnostic(file, mark, encoding) for mark in file.marks]
    for line, finding in file.findings:
        level = (
            types.DiagnosticSeverity.Error
            if finding.severity == "error"
            else types.DiagnosticSeverity.Warning
        )
        place = _range(file, Hunk(line, (), ()), encoding)
        found.append(types.Diagnostic(place, f"Review: {printable(finding.message)}", level, source=SOURCE))
    if note := file.note:
        message = f"{note.title} (hover to read): {printable(shorten(note.markdown, _LONGEST_NOTE))}"
        place = _range(file, Hunk(note.line, (), ()), encoding)
        found.append(types.Diagnostic(place, message, types.DiagnosticSeverity.Hint, source=SOURCE))
    return found


def hunks(file: FileAnnotations) -> HunksParams:
    views = (
        HunkView(
            waiting.id,
            number,
            waiting.session.id,
            waiting.title,
            hunk.start,
            tuple(map(bare, hunk.old)),
            tuple(map(bare, hunk.new)),
            conflict,
            waiting.review.approval.is_walk,
        )
        for waiting, number, hunk, conflict in file.marks
    )
    return HunksParams(file.uri, file.version, tuple(views))


def note_is_on(file: FileAnnotations, first: int, last: int) -> bool:
    return bool(file.note and first <= min(file.note.line, max(len(file.lines) - 1, 0)) <= last)


def hover(file: FileAnnotations, line: int, markdown: bool) -> types.Hover | None:
    parts = []
    for mark in marks_on(file, line, line):
        waiting, number, _, conflict = mark
        approval = waiting.review.approval
        typed = {file_of(approval.items[number]): with_lf("".join(file.lines)).removeprefix(BOM)}
        card = card_of(approval, buffers=typed)
        state = "Drafted" if card.is_draft else "Applied" if card.is_applied else "Proposed"
        rows = [f"{state} by “{waiting.title}” ({waiting.session.id})"]
        if conflict:
            rows.append(f"Conflict: {_CONFLICT}")
        if card.is_draft:
            rows += card.notes
        elif card.risk != "low":
            rows.append(f"Risk {card.risk}: " + "\n".join(card.notes))
        rows += (f"⚠ {warning}" for warning in (*approval.warnings, *item_warnings(approval, number)))
        text = _cut(
            printable("\n".join([*rows, sides_of(file, mark).to_edit if conflict else unified(shown(mark))]))
        )
        parts.append(fenced(text, "diff") if markdown else text)
    if file.note and note_is_on(file, line, line):
        parts.append(_cut(file.note.markdown))
    kind = types.MarkupKind.Markdown if markdown else types.MarkupKind.PlainText
    return types.Hover(types.MarkupContent(kind, "\n\n".join(parts))) if parts else None


def _cut(text: str) -> str:
    rest = len(text) - _LONGEST_HOVER
    return f"{text[:_LONGEST_HOVER]}\n… and {rest:,} more characters" if rest > 0 else text


def lenses(file: FileAnnotations) -> list[types.CodeLens]:
    found = []
    for mark in file.marks:
        waiting, number, hunk, conflict = mark
        (yes, _), (no, _) = verbs(waiting)
        start = types.Position(span(hunk, len(file.lines))[0], 0)
        accept = [] if conflict else [(f"{yes} hunk ({size(shown(mark))})", "accept")]
        for title, option in (*accept, (f"{no} hunk (conflict)" if conflict else f"{no} hunk", "reject")):
            found.append(
                types.CodeLens(types.Range(start, start), answer_command(title, waiting, option, [number]))
            )
    return found


def hints(file: FileAnnotations, first: int, last: int, encoding: str) -> list[types.InlayHint]:
    return [
        types.InlayHint(
            position=_end_of(file, span(mark.hunk, len(file.lines))[0], encoding),
            label="baton: conflict" if mark.conflict else f"baton: {gist(shown(mark))}",
            padding_left=True,
        )
        for mark in marks_on(file, first, last)
    ]
