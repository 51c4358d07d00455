"""A file's marks as diagnostics, hovers, code lenses and inlay hints. All pure."""

from collections.abc import Sequence

from lsprotocol import types

from acp_server.lsp.annotations import FileAnnotations
from acp_server.lsp.documents import bare, width
from acp_server.lsp.marks import Mark, Waiting, span
from acp_server.lsp.messages import AnswerArguments, HunksParams, HunkView
from acp_server.plans import Hunk
from acp_server.text import fenced, printable, shorten
from acp_server.workspace.diff.hunks import unified

SOURCE, ANSWER = "baton", "baton.answer"
_LONGEST_HOVER, _LONGEST_NOTE = 100_000, 300
_CONFLICT = "you changed these lines, so your text stays"


def answer_command(title: str, waiting: Waiting, option: str, items: Sequence[int]) -> types.Command:
    """It names its items, so it can never answer more than was on offer."""
    return types.Command(title, ANSWER, arguments=[AnswerArguments(waiting.id, option, tuple(items))])


def size(hunk: Hunk) -> str:
    return f"+{len(hunk.new)} -{len(hunk.old)}"


def gist(hunk: Hunk) -> str:
    first = next((line for line in hunk.new or hunk.old if not line.isspace()), "(blank)")
    more = " …" if len(hunk.new or hunk.old) > 1 else ""
    verb = "remove" if not hunk.new else "insert" if not hunk.old else "→"
    return f"{verb} {printable(shorten(first, 60))}{more}"


def marks_on(sheet: FileAnnotations, first: int, last: int) -> list[Mark]:
    spans = ((mark, *span(mark.hunk, len(sheet.lines))) for mark in sheet.marks)
    return [mark for mark, start, end in spans if start <= last and first <= end]


def _end_of(sheet: FileAnnotations, line: int, encoding: str) -> types.Position:
    return types.Position(line, width(sheet.lines[line], encoding) if line < len(sheet.lines) else 0)


def _range(sheet: FileAnnotations, hunk: Hunk, encoding: str) -> types.Range:
    first, last = span(hunk, len(sheet.lines))
    return types.Range(types.Position(first, 0), _end_of(sheet, last, encoding))


def diagnostic(sheet: FileAnnotations, mark: Mark, encoding: str) -> types.Diagnostic:
    what = f"Conflict: {_CONFLICT}" if mark.conflict else f"Proposed ({size(mark.hunk)}): {gist(mark.hunk)}"
    return types.Diagnostic(
        range=_range(sheet, mark.hunk, encoding),
        message=f"{what}  [{mark.waiting.title}]",
        severity=types.DiagnosticSeverity.Information,
        source=SOURCE,
    )


def diagnostics(sheet: FileAnnotations, encoding: str) -> list[types.Diagnostic]:
    found = [diagnostic(sheet, mark, encoding) for mark in sheet.marks]
    if note := sheet.note:
        message = f"{note.title} (hover to read): {printable(shorten(note.markdown, _LONGEST_NOTE))}"
        place = _range(sheet, Hunk(note.line, (), ()), encoding)
        found.append(types.Diagnostic(place, message, types.DiagnosticSeverity.Hint, source=SOURCE))
    return found


def hunks(sheet: FileAnnotations) -> HunksParams:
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
        )
        for waiting, number, hunk, conflict in sheet.marks
    )
    return HunksParams(sheet.uri, sheet.version, tuple(views))


def note_is_on(sheet: FileAnnotations, first: int, last: int) -> bool:
    return bool(sheet.note and first <= min(sheet.note.line, max(len(sheet.lines) - 1, 0)) <= last)


def hover(sheet: FileAnnotations, line: int, markdown: bool) -> types.Hover | None:
    parts = []
    for waiting, _, hunk, conflict in marks_on(sheet, line, line):
        approval = waiting.review.approval
        rows = [f"Proposed by “{waiting.title}” ({waiting.session.id})"]
        rows += [f"Conflict: {_CONFLICT}"] * conflict
        rows += [f"Risk {approval.risk}: {approval.summary}"] * (approval.risk != "low")
        text = _cut(printable("\n".join([*rows, unified(hunk)])))
        parts.append(fenced(text, "diff") if markdown else text)
    if sheet.note and note_is_on(sheet, line, line):
        parts.append(_cut(sheet.note.markdown))
    kind = types.MarkupKind.Markdown if markdown else types.MarkupKind.PlainText
    return types.Hover(types.MarkupContent(kind, "\n\n".join(parts))) if parts else None


def _cut(text: str) -> str:
    rest = len(text) - _LONGEST_HOVER
    return f"{text[:_LONGEST_HOVER]}\n… and {rest:,} more characters" if rest > 0 else text


def lenses(sheet: FileAnnotations) -> list[types.CodeLens]:
    found = []
    for waiting, number, hunk, conflict in sheet.marks:
        start = types.Position(span(hunk, len(sheet.lines))[0], 0)
        accept = [] if conflict else [(f"Accept hunk ({size(hunk)})", "accept")]
        for title, option in (*accept, ("Reject hunk (conflict)" if conflict else "Reject hunk", "reject")):
            found.append(
                types.CodeLens(types.Range(start, start), answer_command(title, waiting, option, [number]))
            )
    return found


def hints(sheet: FileAnnotations, first: int, last: int, encoding: str) -> list[types.InlayHint]:
    return [
        types.InlayHint(
            position=_end_of(sheet, span(mark.hunk, len(sheet.lines))[0], encoding),
            label="baton: conflict" if mark.conflict else f"baton: {gist(mark.hunk)}",
            padding_left=True,
        )
        for mark in marks_on(sheet, first, last)
    ]
