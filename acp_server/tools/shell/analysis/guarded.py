"""Whether a command visibly reaches for something guarded. What it hides is for the sandbox to stop."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import islice

from acp_server.text import shorten
from acp_server.tools.shell.analysis.parser import Parsed
from acp_server.tools.shell.analysis.paths import MAX_PATH, candidate_paths, folders, located, names_secret
from acp_server.tools.shell.analysis.wrappers import Words, program
from acp_server.workspace.roots import is_within
from acp_server.workspace.secrets.guard import runs_by_itself

MAX_MATCHES = 200  # files looked at for one wildcard

_OWN_COMMANDS = ("approvals", "grants", "trust", "setup")
_INTERPRETERS = re.compile(r"(?:python|node|perl|ruby|php|lua)[\d.]*|deno|bun|[gm]?awk|sqlite3")
_CONFIG_READS = re.compile(r"--get.*|--list|-l|get|list")


def touches_guarded(parsed: Parsed, cwd: str, home: str, logs: str = "") -> str:
    """Why the command touches something guarded, or nothing. `logs` is a folder in the home that it may read."""
    places = folders(parsed.commands, cwd)
    if parsed.unchecked or not places:
        return "it is too long or too tangled to check"
    for words in parsed.commands:
        if reason := _changes_rules(words):
            return reason
    home = os.path.realpath(home)
    own = [cwd] if cwd != home and is_within(cwd, [home]) else []  # a chat's scratch root lies in the home
    own += [logs] if logs else []
    named = [*parsed.mentions, *(word for words in parsed.commands for word in _arguments(words))]
    for word in dict.fromkeys(path for whole in named for path in candidate_paths(whole)):
        with_variable = (
            re.sub(r"\$\{?(BATON_HOME|HOME|PWD)\b\}?", r"\1", word, count=1) if word[0] == "$" else ""
        )
        start, slash, rest = with_variable.partition("/")
        known = {"BATON_HOME": home, "HOME": "~", "PWD": "."}.get(start)
        for place in places:
            paths = [*located(known + slash + rest if known else word, place)]
            paths += [] if parsed.plain else _matches(paths[0])
            if any(is_within(path, [home]) and not is_within(path, own) for path in paths):
                return "it reaches into Baton's home"
            if names_secret(word, paths):
                return f"{shorten(word, 60)} may hold secrets"
            if any(map(runs_by_itself, paths)):
                return f"{shorten(word, 60)} can make things run"
    return ""


def _changes_rules(words: Words) -> str:
    if program(words) == "baton" or any(
        word.startswith("acp_server") for word in words[1:3] if "-m" in words
    ):
        for word in words:
            if word in _OWN_COMMANDS:
                return f"it runs `baton {word}`"
    if words[:2] == ("git", "config") and len(words) > 3 and not any(map(_CONFIG_READS.fullmatch, words)):
        return "it changes git's settings, which can make things run"
    return ""


def _arguments(words: Words) -> Iterator[str]:
    """The arguments, without those that name a path only to exclude it."""
    padded = ("", *words, "")
    for at, word in enumerate(words[1:], 2):
        option = word if word.startswith("--") else padded[at - 1] if "=" not in padded[at - 1] else ""
        negated = padded[at - 2] in ("!", "-not") or padded[at + 1] == "-prune"
        if option.partition("=")[0] in ("--exclude", "--exclude-dir", "--ignore") or (
            option in ("-path", "-name") and negated
        ):
            continue
        yield word
        if _INTERPRETERS.fullmatch(program(words)):
            yield from re.findall(r"""(?<=['"])[^'"\s]+(?=['"])""", word)


def _matches(pattern: str) -> list[str]:
    """What a wildcard in the last part of a path stands for."""
    folder, name = os.path.split(pattern)
    if len(name) > MAX_PATH or not re.search(r"[*?\[]", name):
        return []
    try:
        names = os.listdir(folder)
    except (OSError, ValueError):
        return []
    found = (entry for entry in names if (name[0] == "." or entry[0] != ".") and fnmatch(entry, name))
    return [os.path.join(folder, entry) for entry in islice(found, MAX_MATCHES)]
