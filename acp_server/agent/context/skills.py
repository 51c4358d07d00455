"""Skills and the user's own slash commands: Markdown files with optional YAML front matter."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from acp_server.errors import BatonError
from acp_server.text import shorten, well_formed
from acp_server.workspace import instructions

MOST_SKILLS = 200
LONGEST_FRONT_MATTER = 16_000  # characters; YAML is slow to read
_PROJECT_FOLDERS = (".baton", ".agents", ".claude")
_FRONT_MATTER = r"(?s)\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)"


class MarkdownFile(NamedTuple):
    name: str
    description: str
    path: str
    body: str
    hint: str = ""


def _page(name: str, path: str, within: str | None) -> MarkdownFile:
    if any(well_formed(one) != one for one in (path, os.path.realpath(path))):  # the model could not name it
        raise BatonError(f"{path} was passed over", "its path is not valid UTF-8", "rename it")
    guide = instructions.read(path, within)
    if guide is None:
        raise BatonError(f"{path} was passed over", "it is empty")
    fields, body = {}, guide.text.replace("\r", "\n")
    if found := re.match(_FRONT_MATTER, body):
        import yaml

        if found.end() > LONGEST_FRONT_MATTER:
            reason = f"its front matter is over {LONGEST_FRONT_MATTER:,} characters"
            raise BatonError(f"{path} was passed over", reason)
        try:
            # The base loader reads every value as text, so `description: no` stays a word.
            front = yaml.load(found[1] or "{}", yaml.BaseLoader) or {}
            fields = {str(key).lower(): value for key, value in front.items() if isinstance(value, str)}
            # YAML reads an emoji that is escaped as in JSON as its two halves, which UTF-8 cannot hold.
            fields = {
                k: v.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for k, v in fields.items()
            }
        except (yaml.YAMLError, AttributeError, RecursionError, ValueError) as error:
            reason = f"its front matter is not a YAML mapping ({shorten(str(error), 200)})"
            raise BatonError(f"{path} was passed over", reason) from error
        body = body[found.end() :]
    description = fields.get("description") or body.strip().partition("\n")[0].lstrip("# ")
    return MarkdownFile(
        name.lower(), shorten(description, 1024), guide.path, body.strip(), fields.get("argument-hint", "")
    )


def _entries(home: Path, root: str, kind: str) -> Iterator[tuple[os.DirEntry[str], str | None]]:
    """The user's own come first, so a cloned repository cannot replace them."""
    places = [
        (str(home / kind), None),
        *((os.path.join(root, folder, kind), root) for folder in _PROJECT_FOLDERS),
    ]
    for folder, within in places:
        if os.path.isdir(folder) and os.access(folder, os.R_OK):
            for entry in sorted(os.scandir(folder), key=lambda entry: entry.name)[:MOST_SKILLS]:
                yield entry, within


def _pages(files: Iterator[tuple[str, str, str | None]]) -> tuple[dict[str, MarkdownFile], list[str]]:
    pages: dict[str, MarkdownFile] = {}
    problems = []
    for name, path, within in files:
        try:
            page = _page(name.replace(" ", "-"), path, within)
            pages.setdefault(page.name, page)
        except BatonError as error:
            problems.append(well_formed(str(error)))
    return pages, problems


def discover(home: Path, root: str) -> tuple[dict[str, MarkdownFile], list[str]]:
    """The skills by name, and what was wrong with those passed over."""
    found = (
        (entry, instructions.named(entry.path, "SKILL.md"), within)
        for entry, within in _entries(home, root, "skills")
    )
    return _pages((entry.name, path, within) for entry, path, within in found if path)


def user_commands(home: Path, root: str) -> tuple[dict[str, MarkdownFile], list[str]]:
    found = _entries(home, root, "commands")
    return _pages(
        (entry.name[:-3], entry.path, within) for entry, within in found if entry.name.lower().endswith(".md")
    )


def listing(skills: dict[str, MarkdownFile]) -> str:
    """Only names go in the system prompt; the model reads a skill when it needs it."""
    rows = [f"- {skill.name}: {skill.description} ({skill.path})" for skill in skills.values()]
    return "\n".join(["Skills. When one fits the task, read its file and follow it:", *rows]) if rows else ""
