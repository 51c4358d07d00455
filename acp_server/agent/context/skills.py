"""Skills and the user's own slash commands: Markdown files with optional front matter."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from acp_server.agent.context.rule_files import files_below
from acp_server.errors import BatonError
from acp_server.text import shorten, well_formed
from acp_server.workspace import front_matter, instructions

MOST_SKILLS = 200
_AGENTS = (".baton", ".agents", ".claude", ".cursor", ".opencode")
_SKILL_FOLDERS = tuple(f"{agent}/skills" for agent in (*_AGENTS, ".codex", ".github"))
_COMMAND_FOLDERS = (*(f"{agent}/commands" for agent in _AGENTS), ".opencode/command", ".github/prompts")
_PLACEHOLDER = r"\$ARGUMENTS(?:\[(\d)\])?|\$(\d)(?!\w|[.,]\d)"


class MarkdownFile(NamedTuple):
    name: str
    description: str
    path: str
    body: str
    hint: str = ""
    by_hand: bool = False  # the model is not told of it


def _page(name: str, path: str, within: str | None) -> MarkdownFile:
    if any(well_formed(one) != one for one in (path, os.path.realpath(path))):  # the model could not name it
        raise BatonError(f"{path} was passed over", "its path is not valid UTF-8", "rename it")
    guide = instructions.read(path, within)
    if guide is None:
        raise BatonError(f"{path} was passed over", "it is empty")
    fields, body = front_matter.split(path, guide.text)
    description = fields.get("description") or body.strip().partition("\n")[0].lstrip("# ")
    hint, by_hand = fields.get("argument-hint", ""), front_matter.is_true(fields, "disable-model-invocation")
    return MarkdownFile(name.lower(), shorten(description, 1024), guide.path, body.strip(), hint, by_hand)


def _folders(own: Path, root: str, workspace: str, names: tuple[str, ...]) -> list[tuple[str, str | None]]:
    """The folders to search, in order.

    The user's own come first, so a cloned repository cannot replace them; then the nearest to the root.
    """
    folders = instructions.folders_down(workspace or root, root) or [root]
    places = [(os.path.join(folder, name), folders[0]) for folder in reversed(folders) for name in names]
    return [
        (place, within)
        for place, within in ((str(own), None), *places)
        if os.path.isdir(place) and os.access(place, os.R_OK)
    ]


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


def discover(home: Path, root: str, workspace: str = "") -> tuple[dict[str, MarkdownFile], list[str]]:
    """The skills by name, and what was wrong with those passed over."""
    return _pages(
        (name, path, within)
        for folder, within in _folders(home / "skills", root, workspace, _SKILL_FOLDERS)
        for name in sorted(os.listdir(folder))[:MOST_SKILLS]
        if (path := instructions.named(os.path.join(folder, name), "SKILL.md"))
    )


def user_commands(home: Path, root: str, workspace: str = "") -> tuple[dict[str, MarkdownFile], list[str]]:
    """`git/commit.md` is `/git:commit`."""
    return _pages(
        (os.path.relpath(path, folder)[:-3].removesuffix(".prompt").replace(os.sep, ":"), path, within)
        for folder, within in _folders(home / "commands", root, workspace, _COMMAND_FOLDERS)
        for path in files_below(folder, ".md")
    )


def expanded(page: MarkdownFile, argument: str) -> str:
    """The prompt that `/name argument` stands for."""
    words = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', argument)]
    first = 0 if re.search(r"\$0(?!\w|[.,]\d)", page.body) else 1  # agents differ in where they start
    unused = set(range(len(words)))

    def filled(found: re.Match[str]) -> str:
        if not (found[1] or found[2]):
            unused.clear()
            return argument
        position = int(found[1]) if found[1] else int(found[2]) - first
        if position >= len(words) or (found[2] and not page.hint):  # it may be a price, or part of a script
            return found[0]
        unused.discard(position)
        return str(words[position])

    source = f"(From {page.path})\n" if page.path.lower().endswith("skill.md") else ""
    body = source + re.sub(_PLACEHOLDER, filled, page.body)
    return f"{body}\n\n{argument}" if unused else body


def listing(skills: dict[str, MarkdownFile]) -> str:
    """The list of skills for the system prompt. The model reads a skill's text when it needs it."""
    rows = [f"- {one.name}: {one.description} ({one.path})" for one in skills.values() if not one.by_hand]
    return "\n".join(["Skills. When one fits the task, read its file and follow it:", *rows]) if rows else ""
