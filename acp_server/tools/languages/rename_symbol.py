"""Renaming a symbol wherever it is used, as one plan of ordinary edits."""

import re
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from acp_server.errors import BatonError
from acp_server.text import plural
from acp_server.tools.access import is_outside, is_private, need_to_read
from acp_server.tools.change_set import ChangeSet, NeedsEarlierChange
from acp_server.tools.languages.lookup import load_client
from acp_server.tools.tool import Tool, describe
from acp_server.workspace.roots import relative

if TYPE_CHECKING:
    from acp_server.tools.languages.project import Project
    from acp_server.tools.languages.symbols import Found, Site
    from acp_server.tools.languages.wire import TextEdit

MOST_LEFT_ROWS = 20
_LIBRARY_FOLDERS = frozenset(("node_modules", "site-packages"))


class RenameSymbol(Struct):
    """Rename a symbol that occurs in path, in all files."""

    path: str
    symbol: str
    to: str
    line: Annotated[int, Meta(ge=0)] = 0


async def _plan(changes: ChangeSet, arguments: RenameSymbol) -> None:
    context, path = changes.context, changes.locate(arguments.path)
    if changes.others or any(change.text != change.base for change in changes.files.values()):
        raise NeedsEarlierChange  # the server must see the earlier changes first
    if need_to_read(context, "rename_symbol", arguments.path):
        raise BatonError(f"{path} is guarded or outside the workspace", next="use edit_file")
    if not re.fullmatch(r"(?!\d)[\w$#]+", arguments.to):
        raise BatonError(f"{arguments.to!r} is not a plain name", next="give the new name alone")
    await load_client()
    from acp_server.tools.languages import symbols, wire
    from acp_server.tools.languages.pool import project_of

    async with project_of(context, path) as project:
        found = await symbols.find(project, path, arguments.symbol, arguments.line)
        doubt = await symbols.open_users(project, found.name)
        edits = await _edits(project, _start(project, found), arguments.to)
        if not edits:
            raise BatonError(
                f"{project.server.known.name} cannot rename {found.name} there", next="use edit_file"
            )
        old = await _texts(project, list(edits))
        new = {one: wire.apply_edits(old[one], edits[one]) for one in edits}
        left = await _left(project, found.name, new)
    for one in sorted(new):
        change = await changes.open(one)
        change.base, change.text = old[one], new[one]
    changes.renames[found.name] = arguments.to
    _say_what_is_left(changes, found.name, doubt, left)


def _start(project: "Project", found: "Found") -> "Site":
    """Where to start the rename: at the definition, since at a use some servers only give the import an alias."""
    from acp_server.tools.languages.symbols import occurrences

    for place in found.definitions:
        text = project.texts.get(place.path) if project.serves(place.path) else None
        if text and any(position == place.position for position, _ in occurrences(text, found.name)):
            return place
    return found.place


async def _edits(project: "Project", place: "Site", to: str) -> dict[str, list["TextEdit"]]:
    from acp_server.tools.languages import wire

    edit = await project.request("textDocument/rename", wire.at(*place) | {"newName": to}, wire.WorkspaceEdit)
    by_uri = list((edit.changes or {}).items()) if edit and not edit.document_changes else []
    for change in (edit and edit.document_changes) or ():
        if change.text_document is None:
            raise BatonError(
                "That rename would move files, so nothing changed", next="use move_file and edit_file"
            )
        by_uri.append((change.text_document.uri, change.edits))
    edits: dict[str, list[TextEdit]] = {}
    for uri, own in by_uri:
        if own:
            edits.setdefault(wire.path_of(uri), []).extend(own)
    return edits


async def _texts(project: "Project", paths: list[str]) -> dict[str, str]:
    """The texts that the edits are for. If one file cannot be changed, none is."""
    context, shown = project.context, set(project.texts)
    await project.read(paths)
    texts = {}
    for path in paths:
        if is_outside(context, path):
            reason = "is outside the workspace"
        elif is_private(context, path):
            reason = "may hold secrets"
        elif _LIBRARY_FOLDERS.intersection(relative(path, context.cwd).split("/")):
            reason = "belongs to a library"
        elif (text := project.texts.get(path)) is None:
            reason = "is gone, too large or not text"
        elif path not in shown and project.is_unsaved(path):
            reason = "has unsaved changes that the server has not seen"
        else:
            texts[path] = text
            continue
        name = project.server.known.name
        raise BatonError(
            f"Nothing was renamed: {name} would change {relative(path, context.cwd)}, which {reason}"
        )
    return texts


async def _left(project: "Project", name: str, new: dict[str, str]) -> list[str]:
    """Where the old name would remain, in files of any kind. Servers do not look into strings or settings."""
    from acp_server.tools.languages.symbols import MOST_OPENED, occurrences

    paths = {*await project.search([name]), *await project.context.files.unsaved_paths(), *project.texts}
    ordered = sorted(paths, key=lambda path: (not project.serves(path), path in new, path))
    await project.read(ordered[: 2 * MOST_OPENED])
    project.texts |= new
    return [
        project.row(path, line)
        for path in ordered
        for line in dict.fromkeys(at.line for at, _ in occurrences(project.texts.get(path) or "", name))
    ]


def _say_what_is_left(changes: ChangeSet, name: str, doubt: str, left: list[str]) -> None:
    if doubt:
        changes.warnings.append(f"The rename of {name} may be incomplete: {doubt}.")
        changes.notes.append(changes.warnings[-1])
    if left:
        changes.warnings.append(f"The rename leaves the word {name} on {plural(len(left), 'line')}.")
        rows = left[:MOST_LEFT_ROWS] + (
            [f"[{len(left) - MOST_LEFT_ROWS} more]"] if left[MOST_LEFT_ROWS:] else []
        )
        advice = "These are other symbols, comments, strings, or uses that the server missed:"
        changes.notes.append("\n".join([f"{changes.warnings[-1]} {advice}", *rows]))


TOOL = Tool(
    describe("rename_symbol", RenameSymbol),
    RenameSymbol,
    "edit",
    title=lambda arguments: f"Rename {arguments.symbol} to {arguments.to}",
    plan=_plan,
)
