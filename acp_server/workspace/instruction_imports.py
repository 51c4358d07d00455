"""`@path` in an instruction file, which brings that file in too."""

import os
import re
from collections.abc import AsyncIterator, Container

from acp_server.errors import BatonError
from acp_server.workspace import instructions
from acp_server.workspace.files.holders import Files
from acp_server.workspace.instructions import Guide
from acp_server.workspace.secrets.guard import is_secret

DEEPEST = 5
MOST_IMPORTS = 50  # of one file and those that it imports
_CODE = r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`"
_IMPORT = r"(?<![^\s(*])@((?:\\ |[^\s\0])+)"


def imported_by(guide: Guide, within: str | None) -> tuple[list[Guide], list[str]]:
    """The imported files, each once, and what is wrong with those skipped. An `@word` that names no file is ignored."""
    todo, met, problems = [(guide, 0)], {guide.path}, []
    for importer, depth in todo:
        for path in _named_in(importer) if depth < DEEPEST else ():
            if (real := os.path.realpath(path)) in met:
                continue
            met.add(real)
            try:
                if len(todo) > MOST_IMPORTS:
                    raise BatonError(f"{path} was not read", f"the limit is {MOST_IMPORTS} imports")
                if is_secret(real) and within is None:
                    raise BatonError(f"{path} was not read", "it may hold secrets")
                if found := instructions.read(path, within):
                    todo.append((found, depth + 1))
            except BatonError as error:
                problems.append(str(error))
    return [found for found, _ in todo[1:]], problems[:MOST_IMPORTS]


async def with_imports_below(
    files: Files, root: str, path: str, known: Container[str]
) -> AsyncIterator[Guide]:
    """As `instructions.below`. An import that a draft has changed is left out, as its text on disk is stale."""
    given = {path}
    async for guide in instructions.below(files, root, path, known):
        imports = (one for one in imported_by(guide, root)[0] if not files.is_drafted(one.path))
        for one in (guide, *imports):
            if one.path not in given and one.path not in known:
                given.add(one.path)
                yield one


def _named_in(guide: Guide) -> list[str]:
    if "@" not in guide.text:
        return []
    paths: list[str | None] = []
    for word in re.findall(_IMPORT, re.sub(_CODE, " ", guide.text[: instructions.LONGEST])):
        names = (name.replace("\\ ", " ") for name in (word, word.rstrip(".,;:!?)*'\"").partition("#")[0]))
        meant = (os.path.join(os.path.dirname(guide.path), os.path.expanduser(name)) for name in names)
        paths.append(next(filter(os.path.isfile, meant), None))
    return list(filter(None, paths))
