"""The code actions that start work: fix a diagnostic, explain a selection, carry out a comment. All pure."""

import re
from collections.abc import Iterator
from typing import Literal

from attrs import frozen
from lsprotocol import types

from acp_server.lsp.display import SOURCE
from acp_server.lsp.documents import Document
from acp_server.lsp.messages import EditorContext, FileProblem, Line, LspModel, Selection
from acp_server.text import printable, shorten

START = "baton.start"
MOST_FIXES = 3
_AROUND = 20  # lines that the model is shown on each side
_LONGEST_LINE = 2000
_COMMENT = re.compile(r"(?:#|//|--|;|%|/\*|\(\*|^\s*[*\"'])\s*baton:\s*(\S.*)", re.IGNORECASE)


@frozen
class Start(LspModel):
    """The one argument of `baton.start`. `text` is the diagnostic's message, the selection or the comment."""

    task: Literal["fix", "explain", "comment"]
    uri: str
    first: Line
    last: Line
    text: str


def instruction(line: str) -> str:
    found = _COMMENT.search(line[:_LONGEST_LINE])
    return found[1].strip().removesuffix("*/").removesuffix("-->").removesuffix("*)").strip() if found else ""


def offers(
    document: Document, params: types.CodeActionParams, last: int
) -> Iterator[tuple[str, types.Command]]:
    """The actions to offer here, each with its code action kind."""

    def command(title: str, start: Start) -> types.Command:
        return types.Command(printable(shorten(title, 100)), START, arguments=[start])

    uri, first = document.uri, params.range.start.line
    if first < len(document.lines) and (wish := instruction(document.lines[first])):
        yield (
            "quickfix",
            command(f"Baton: do “{shorten(wish, 70)}”", Start("comment", uri, first, first, wish)),
        )
    for problem in [one for one in params.context.diagnostics if one.source != SOURCE][:MOST_FIXES]:
        start = Start("fix", uri, problem.range.start.line, problem.range.end.line, problem.message)
        yield "quickfix", command(f"Baton: fix “{shorten(problem.message, 70)}”", start)
    # In Helix the bare cursor is a selection of one character.
    if last > first or len(document.between(params.range).strip()) > 1:
        part = document.between(params.range) if last == first else ""
        yield "refactor", command("Baton: explain the selection", Start("explain", uri, first, last, part))


def request_for(start: Start, document: Document, name: str) -> tuple[str, EditorContext]:
    """The prompt, and what goes with it."""

    def lines(first: int, last: int) -> Selection:
        first, last = max(first, 0), min(last, max(len(document.lines) - 1, 0))
        return Selection(document.uri, first, last, "".join(document.lines[first : last + 1]))

    where = f"{name}:{start.first + 1}"
    around = (lines(start.first - _AROUND, start.last + _AROUND),)
    if start.task == "fix":
        problem = FileProblem(start.first, start.text, uri=document.uri)
        prompt = f"Fix this problem at {where}: {shorten(start.text, 200)}"
        return prompt, EditorContext(selections=around, diagnostics=(problem,))
    if start.task == "comment":
        prompt = (
            f"{start.text}\n\n(This is the `baton:` comment at {where}. Remove it as part of your change.)"
        )
        return prompt, EditorContext(selections=around)
    subject = f"`{shorten(start.text, 200)}`" if start.text else "the selected code"
    return f"Explain {subject} at {where}. Change nothing.", EditorContext(
        selections=(lines(start.first, start.last),)
    )
