"""The short list of commands that run unasked, because they can only read what the model may read anyway."""

import asyncio
import os
import re
from collections.abc import Mapping, Sequence

from acp_server.tools.shell.analysis import git
from acp_server.tools.shell.analysis.parser import Parsed
from acp_server.tools.shell.analysis.paths import folders, stays_inside
from acp_server.tools.shell.analysis.wrappers import Words, program
from acp_server.workspace.programs import without_credentials
from acp_server.workspace.roots import is_within

Environment = Mapping[str, str]  # the one that the command will run in

QUIET_ENV: dict[str, str] = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",
    "GIT_OPTIONAL_LOCKS": "0",  # or `git status` rewrites the index
    "GIT_TERMINAL_PROMPT": "0",
    "BASH_ENV": "",  # a file that bash would run first
    "CDPATH": "",  # or `cd name` could go anywhere
}

# What each further word must look like. `head`, `tail` and `wc` get no files, so they only trim a pipe.
_ARGUMENTS = {
    "ls": r"-[1aAdFghilnopRrSstU]+|--(?:all|almost-all|color(?:=\w+)?|group-directories-first)|[^-].*",
    "pwd": r"-[LP]",
    "cd": r"(?!.*\.\.)[^-].*",
    "head": r"-[nc]?\d+",
    "tail": r"-[nc]?\+?\d+",
    "wc": r"-[lwcm]+",
}


def is_listed(words: Words) -> bool:
    """Whether the command is on the read-only list, judged by its words alone."""
    name, rest = words[0], words[1:]
    if name == "git":
        return git.is_listed(rest)
    if name in ("head", "tail") and rest[:1] in (("-n",), ("-c",)):
        rest = ("".join(rest[:2]), *rest[2:])
    if name not in _ARGUMENTS or (name == "cd" and len(rest) != 1):
        return False
    return all(re.fullmatch(_ARGUMENTS[name], word) for word in rest)


async def is_read_only(parsed: Parsed, cwd: str, roots: Sequence[str], env: Environment = os.environ) -> bool:
    if not (parsed.plain and all(map(is_listed, parsed.outer)) and stays_inside(parsed.outer, cwd, roots)):
        return False
    if any(words[0] == "git" for words in parsed.outer):
        return await asyncio.to_thread(only_read, parsed.outer, parsed, cwd, roots, env)
    return only_read(parsed.outer, parsed, cwd, roots, env)


def only_read(
    listed: Sequence[Words], line: Parsed, cwd: str, roots: Sequence[str], env: Environment
) -> bool:
    """Whether these listed commands of `line` are what they seem, here. For git, this asks git."""
    roots = [os.path.realpath(root) for root in roots]
    return all(
        not _shadowed(words[0], place, roots, env)
        and (words[0] != "git" or git.only_reads(words[1:], place, roots, _git_environment(env)))
        for words in dict.fromkeys(listed)
        for place in _places(line, cwd)
    )


def git_stays_covered(line: Parsed, cwd: str, roots: Sequence[str], env: Environment, *, vet: bool) -> bool:
    """Whether a grant or role still covers the line's git commands.

    With `vet`, the repository's settings are not trusted.
    """
    cwd, roots = os.path.realpath(cwd), [os.path.realpath(root) for root in roots]
    return all(
        not _shadowed("git", place, roots, env)
        and git.may_be_covered(words[1:], place, cwd, roots, _git_environment(env), vet=vet)
        for words in dict.fromkeys(line.outer)
        if program(words) == "git"
        for place in _places(line, cwd)
    )


def only_commits(line: Parsed, cwd: str, roots: Sequence[str], env: Environment) -> bool:
    """Whether, reading aside, it only adds and commits, and none of the project's files can make git run more."""
    writes = {words[:2] for words in line.outer if not is_listed(words)}
    if not line.plain or not writes or not writes <= {("git", "add"), ("git", "commit")}:
        return False
    roots = [os.path.realpath(root) for root in roots]
    return stays_inside(line.commands, cwd, roots) and all(
        not _shadowed("git", place, roots, env) and git.runs_nothing(place, _git_environment(env))
        for place in _places(line, cwd)
    )


def _places(line: Parsed, cwd: str) -> list[str]:
    return [os.path.realpath(place) for place in folders(line.outer, cwd) if os.path.isdir(place)]


def _git_environment(env: Environment) -> dict[str, str]:
    return without_credentials(env) | QUIET_ENV


def _shadowed(name: str, cwd: str, roots: Sequence[str], env: Environment) -> bool:
    """Whether PATH finds the project's own program of this name, say in node_modules/.bin."""
    for folder in os.get_exec_path(env):
        if os.path.exists(os.path.join(cwd, folder, name)):
            return is_within(os.path.realpath(os.path.join(cwd, folder)), roots)
    return False
