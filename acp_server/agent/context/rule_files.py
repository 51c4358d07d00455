"""What a project wrote for other agents, which serves in a folder that has no AGENTS.md."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from acp_server.text import shorten
from acp_server.workspace import front_matter, instructions
from acp_server.workspace.instructions import Guide

MOST_FILES = 200  # in one folder and those below it
_DEEPEST = 4
_SINGLE = (
    *(".claude/CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"),
    *(".cursorrules", ".windsurfrules", ".clinerules", ".github/copilot-instructions.md"),
)
# Each folder, how its files' names end, and whether one that names no files always applies.
_FOLDERS = (
    (".claude/rules", ".md", True),
    (".cursor/rules", (".mdc", ".md"), False),
    (".github/instructions", ".instructions.md", False),
)
_EVERY_FILE = ("**", "**/*", "*")


class RuleFile(NamedTuple):
    path: str
    applies_by_default: bool = True


def files_below(folder: str, ending: str | tuple[str, ...]) -> list[str]:
    """Hidden ones are left out. Both depth and breadth are bounded, since a link may lead anywhere."""

    def walk(place: str, depth: int) -> Iterator[os.DirEntry[str]]:
        if depth < _DEEPEST and os.path.isdir(place) and os.access(place, os.R_OK):
            for entry in sorted(os.scandir(place), key=lambda entry: entry.name):
                if not entry.name.startswith("."):
                    yield entry
                    yield from walk(entry.path, depth + 1)

    entries = islice(walk(os.path.normpath(folder), 0), 10 * MOST_FILES)
    return [entry.path for entry in entries if entry.name.lower().endswith(ending)][:MOST_FILES]


def in_folder(folder: str) -> list[RuleFile]:
    if instructions.named(folder, "AGENTS.md"):
        return []
    found = [RuleFile(path) for name in _SINGLE if os.path.isfile(path := os.path.join(folder, name))]
    for name, ending, by_default in _FOLDERS:
        found += (RuleFile(path, by_default) for path in files_below(os.path.join(folder, name), ending))
    return found


def read(rule: RuleFile, within: str) -> Guide | str | None:
    """Its text if it always applies, else a line that says when it does. None if it is used only by hand."""
    if (guide := instructions.read(rule.path, within)) is None:
        return None
    fields, body = front_matter.split(rule.path, guide.text)
    files = (fields.get("globs") or fields.get("applyto") or fields.get("paths") or "").strip("[]")
    always = front_matter.is_true(fields, "alwaysapply") or files.strip("\"'") in _EVERY_FILE
    if always or (rule.applies_by_default and not files):
        return Guide(guide.path, body)
    when = "; ".join(filter(None, (files and f"for {files}", fields.get("description"))))
    return f"- {guide.path}: {shorten(when, 400)}" if when else None
