"""What a command line is for. A guess from its programs' names, so no permission may rest on it."""

import re

from acp_server.tools.shell.analysis import git
from acp_server.tools.shell.analysis.parser import parse
from acp_server.tools.shell.analysis.wrappers import Words, program

_SHOWING = re.compile(
    "cat|head|tail|nl|sed|awk|cut|tr|sort|uniq|wc|od|xxd|ls|tree|find|stat|file|du|pwd|cd|echo|printf|which|"
    "grep|rg|xargs|true"
)
_ARRANGING = ("mv", "cp", "rm", "mkdir", "rmdir", "touch", "ln", "chmod", "tee", "git", "sleep", "kill")


def _shows(words: Words) -> bool:
    if program(words) == "git":
        return git.is_listed(words[1:]) or words[1:2] == ("grep",) or words[1:3] == ("stash", "list")
    return bool(_SHOWING.fullmatch(program(words)))


def _asserts(words: Words) -> bool:
    """Whether it is run for its exit code, as `grep -q` and `git diff --check` are."""
    return program(words) in ("grep", "rg", "git") and not {"-q", "--check"}.isdisjoint(words)


def only_shows_files(command: str) -> bool:
    return all(map(_shows, parse(command).commands))


def checks_nothing(command: str) -> bool:
    """Whether it only shows, moves or commits files, so that its exit code says nothing of the code."""
    commands = parse(command).commands
    return all((_shows(words) or program(words) in _ARRANGING) and not _asserts(words) for words in commands)
