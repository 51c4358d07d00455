"""What the user is looking at, as attachments for the model. A secret file is named and never sent."""

import heapq
import os

from acp_server.agent.door import files
from acp_server.agent.door.core import Engine
from acp_server.errors import BatonError
from acp_server.lsp.documents import path_of
from acp_server.lsp.messages import EditorContext
from acp_server.lsp.problems import problem_line
from acp_server.messages import Attachment
from acp_server.text import plural
from acp_server.workspace.secrets.guard import is_private

LONGEST_ATTACHMENT, LONGEST_CONTEXT = 100_000, 400_000  # characters
MOST_NAMED = 50  # open files, attached files, selections and diagnostics, each
MOST_LISTED = 1000  # files of an attached folder
_WITHHELD = "(Not attached, as this file may hold secrets.)"


async def attachments(context: EditorContext, engine: Engine) -> list[Attachment]:
    found: list[Attachment] = []
    room = LONGEST_CONTEXT

    def attach(name: str, text: str) -> None:
        nonlocal room
        kept = text[: min(LONGEST_ATTACHMENT, room)]
        room -= len(kept)
        rest = f"\n(Cut here; read the file for its other {len(text) - len(kept):,} characters.)"
        found.append(Attachment(name, text if kept == text else kept + rest))

    for selection in context.selections[:MOST_NAMED]:
        path = path_of(selection.uri)
        name = f"{_named(selection.uri)}#L{selection.start_line + 1}-{selection.end_line + 1}"
        attach(name, _WITHHELD if path and is_private(path, str(engine.home)) else selection.text)
    for uri in list(dict.fromkeys(context.files))[:MOST_NAMED]:
        if path := path_of(uri):
            attach(
                _named(uri), _WITHHELD if is_private(path, str(engine.home)) else await _text(engine, path)
            )
    problems = [
        problem_line(path, problem)
        for problem in context.diagnostics[:MOST_NAMED]
        if (path := path_of(problem.uri)) and not is_private(path, str(engine.home))
    ]
    if problems:
        attach("editor:diagnostics", "".join(problems).rstrip())
    active = path_of(context.active_file or "")
    others = [path for uri in context.open_files[:MOST_NAMED] if (path := path_of(uri)) and path != active]
    if rows := ([f"Active: {active}"] if active else []) + [f"Open: {path}" for path in others]:
        attach("editor:open-files", "\n".join(rows))
    return found


def _named(uri: str) -> str:
    path = path_of(uri)
    return f"file:///{path.replace(os.sep, '/').removeprefix('/')}" if path else uri


async def _text(engine: Engine, path: str) -> str:
    try:
        if os.path.isdir(path):
            return await _listing(engine, os.path.realpath(path))
        text = await files.read(engine, os.path.realpath(path))
    except BatonError as error:
        return f"(Not attached: {error.summary}.)"
    return "(Not attached: there is no such file.)" if text is None else text


async def _listing(engine: Engine, folder: str) -> str:
    names = await files.names(engine, folder)
    listed = sorted(heapq.nsmallest(MOST_LISTED, names, key=lambda name: (name.count("/"), name)))
    rest = f" Only the {MOST_LISTED:,} nearest its top are listed; use glob for the rest."
    about = f"(A folder of {plural(len(names), 'file')}.{rest if len(names) > MOST_LISTED else ''})"
    return "\n".join([about, *listed])
