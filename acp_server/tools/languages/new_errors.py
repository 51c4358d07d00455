"""The errors that a change causes, in its own files and in those that use them."""

import os
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from acp_server.diagnostics import Change, Diagnostic, Findings, added
from acp_server.text import shorten
from acp_server.tools.languages import symbols, wire
from acp_server.tools.languages.pool import project_of
from acp_server.tools.languages.project import Project, whole_words
from acp_server.tools.languages.server_view import differences
from acp_server.tools.tool import ToolContext
from acp_server.workspace.diff import hunks

MOST_USERS = 60  # files checked besides the changed ones
_MOST_NAMES = 100
_STANDS_FOR_FOLDER = ("__init__", "index", "mod", "lib")

Texts = Mapping[str, str | None]  # None where there is no such file


async def check(context: ToolContext, change: Change) -> Findings:
    """Find the errors that a change adds, for one server's files.

    The server is shown the texts before and after, whatever is on disk.
    """
    before, after = change.before, change.after
    absent = {path for path in after if not os.path.exists(path)}  # now, as they may land during the check
    async with project_of(context, next(iter(after)), other_files=_has_other_files(change)) as project:
        project.assume(change.drafted)
        await project.read_unsaved()
        await project.show((), before)
        users = await _users(project, before, after)
        old = await _errors(project, users[:MOST_USERS], before)
        new = await _errors(project, users[:MOST_USERS], after)
    old = _without_false_alarms(project, old, before, absent)
    new = _without_false_alarms(project, new, after, absent)
    gone = added(new, old)
    caused = added([_carried(one, change) for one in gone], added(old, new))
    fixed = [one for one in gone if added(new, [_carried(one, change)])]
    return Findings(caused, fixed, len(users[MOST_USERS:]))


def _has_other_files(change: Change) -> bool:
    """Whether it matters which files there are. A new file alone is not worth starting a second server for."""
    differing = differences({**change.drafted, **change.after})
    return bool(differing) and (len({*change.drafted, *change.after}) > 1 or not all(differing.values()))


def _carried(error: Diagnostic, change: Change) -> Diagnostic:
    """An old error stays old when its file moves, or a symbol that it names is renamed."""
    renames = change.renames

    def renamed(text: str) -> str:
        return whole_words(renames).sub(lambda match: renames[match[0]], text) if renames else text

    path = change.moves.get(error.path, error.path)
    return replace(error, path=path, message=renamed(error.message), source=renamed(error.source))


def _module(path: str) -> str:
    stem = os.path.splitext(os.path.basename(path))[0]
    return os.path.basename(os.path.dirname(path)) if stem in _STANDS_FOR_FOLDER else stem


async def _users(project: Project, before: Texts, after: Texts) -> list[str]:
    """Files that name a changed definition or module, the likeliest to break first."""
    names: set[str] = set()
    for path, text in before.items():
        if text and project.serves(path):
            changes = hunks.diff(text, after[path] or "")
            for symbol in await symbols.symbols_of(project, path):
                if any(
                    hunk.start <= symbol.last + 1 and symbol.first < max(hunk.end, hunk.start + 1)
                    for hunk in changes
                ):
                    names.add(symbol.names[-1])
    modules = {_module(path) for path, text in before.items() if text}
    naming = set(await project.mentioning(sorted(names)[:_MOST_NAMES]))
    importing = set(await project.mentioning(modules))
    folders = {os.path.dirname(path) for path in before}

    def rank(path: str) -> tuple[bool, bool, bool, str]:
        near = path in importing or os.path.dirname(path) in folders
        return not (near and path in naming), path not in importing, not near, path

    return sorted((naming | importing) - before.keys(), key=rank)


async def _errors(project: Project, users: list[str], changed: Texts) -> list[Diagnostic]:
    await project.show(users, changed)
    texts = {path: project.texts.get(path) for path in users} | dict(changed)
    paths = [path for path, text in texts.items() if text is not None and project.serves(path)]
    errors, mask = [], project.context.secrets.mask
    for path, found in (await project.server.diagnostics(paths)).items():
        lines = wire.split_lines(texts[path] or "") if found else []
        for one in found:
            if one.severity in (1, None):
                line, message = one.range.start.line, shorten(mask(one.summary), 500)
                source = "".join(lines[line : line + 1]).strip()
                errors.append(Diagnostic(path, line, message, source, str(one.code or "")))
    return errors


def _without_false_alarms(
    project: Project, errors: Iterable[Diagnostic], changed: Texts, absent: set[str]
) -> list[Diagnostic]:
    """Some servers cannot import a file that they are shown but that is not on the disk."""
    if project.server.has_view:
        return list(errors)
    texts = {**project.texts, **changed}
    unwritten = [
        _module(path)
        for path, text in texts.items()
        if text is not None and (path in absent or not os.path.exists(path))
    ]
    codes, names_one = project.server.known.missing_module, whole_words(unwritten).search
    return [one for one in errors if not (unwritten and one.code in codes and names_one(one.source))]
