"""Answers to the editor's questions about a place in a document."""

from collections.abc import Iterator

from lsprotocol import types

from acp_server.lsp import answer_actions, commands, display, start_actions
from acp_server.lsp.annotations import FileAnnotations
from acp_server.lsp.commands import ActionTarget
from acp_server.lsp.documents import real_path_of
from acp_server.lsp.window import Window
from acp_server.text import printable, shorten

KINDS = (types.CodeActionKind.QuickFix, types.CodeActionKind.Refactor)


def _path(window: Window, uri: str) -> str:
    document = window.documents.by_uri.get(uri)
    return document.path if document else real_path_of(uri) or ""


def _annotations(window: Window, uri: str) -> FileAnnotations:
    return window.annotations.files.get(_path(window, uri)) or FileAnnotations(uri, None, ())


def code_actions(window: Window, params: types.CodeActionParams) -> list[types.CodeAction | types.Command]:
    uri, start, end = params.text_document.uri, params.range.start, params.range.end
    # A selection of whole lines ends at the start of the next line.
    last = end.line - (end.character == 0 and end.line > start.line)
    offers = [("quickfix", command) for command in _answers(window, uri, start.line, last)]
    if (document := window.documents.by_uri.get(uri)) and not window.client.options.panel:
        offers += start_actions.offers(document, params, last)
    # Editors ask for `source.*` actions on save. We offer none, so saving never answers an approval.
    only = params.context.only
    offers = [(kind, command) for kind, command in offers if not only or kind in only or "" in only]
    if not window.client.capability("text_document.code_action.code_action_literal_support"):
        return [command for _, command in offers]
    return [types.CodeAction(command.title, kind=kind, command=command) for kind, command in offers]


def _answers(window: Window, uri: str, first: int, last: int) -> Iterator[types.Command]:
    def command(title: str, name: str, about: str = "") -> types.Command:
        return types.Command(
            printable(shorten(title, 100)), name, arguments=[ActionTarget(uri, first, about)]
        )

    file = _annotations(window, uri)
    yield from answer_actions.on_hunks(file, _path(window, uri), first, last)
    here = {mark.waiting for mark in display.marks_on(file, first, last)}
    for waiting in window.annotations.waiting.values():
        if numbers := answer_actions.placeless(waiting, window.documents):
            yield from answer_actions.anywhere(waiting, numbers)
        if numbers or (waiting.review.approval.is_draft and waiting in here):
            yield command(f"Baton: show in full: {waiting.review.approval.title}", commands.SHOW, waiting.id)
    if file.note and display.note_is_on(file, first, last):
        if window.client.capability("window.show_document.support"):
            yield command("Baton: open this note", commands.OPEN_NOTE)
        yield command("Baton: dismiss this note", commands.DISMISS_NOTE)
    for name, job in window.turns.running.items():
        yield command(f"Baton: stop “{job.title}”", commands.STOP, name)


def hover(window: Window, params: types.HoverParams) -> types.Hover | None:
    markdown = types.MarkupKind.Markdown in (
        window.client.capability("text_document.hover.content_format") or ()
    )
    return display.hover(_annotations(window, params.text_document.uri), params.position.line, markdown)


def code_lenses(window: Window, params: types.CodeLensParams) -> list[types.CodeLens]:
    return display.lenses(_annotations(window, params.text_document.uri))


def inlay_hints(window: Window, params: types.InlayHintParams) -> list[types.InlayHint]:
    file, span = _annotations(window, params.text_document.uri), params.range
    return display.hints(file, span.start.line, span.end.line, window.client.encoding)
