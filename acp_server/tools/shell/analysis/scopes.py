"""How much one "always" covers. Only vetted programs get a prefix; any other gets its exact words."""

import re
import shlex
from collections.abc import Iterator, Sequence

from acp_server.tools.shell.analysis.wrappers import Words, program

# Prefixes whose further words cannot name other code to run, bar the flags below.
_PREFIXES = re.compile(
    r"""(?x)(?:
      mkdir|touch|echo|printf|cat|head|tail|wc|ls|pwd|stat|du|df|which|sleep|seq|true|false|grep|cut|tr|nl
    | pytest|mypy|pyright|black|isort|flake8|tsc|eslint|prettier|jest|vitest|rspec|ctest|gofmt|shellcheck
    | ruff\ (?:check|format) | unittest
    | git\ (?:status|diff|log|show|add|commit|tag|branch|fetch|blame|switch|ls-files|rev-parse|describe)
    | (?:npm|pnpm|yarn|bun)\ (?:test|ls|outdated|run\ \w[\w:.-]*)
    | cargo\ (?:build|check|test|clippy|fmt|doc|bench|tree) | go\ (?:build|test|vet|fmt|list)
    | (?:dotnet|swift|zig)\ (?:build|test) | make\ \w[\w.-]*
    )"""
)
_LAUNCHERS = re.compile(r"python[\d.]* -m|(?:uv|poetry|pipenv|pdm) run|(?:bundle|pnpm) exec|npx")
# Long options that run or load something, or destroy. Many programs take any unambiguous start of one.
_LONG_FLAGS = (
    *("exec", "eval", "upload-pack", "receive-pack", "ext-diff", "textconv", "no-index", "output", "config"),
    *("plugin", "require", "import", "loader", "parser", "resolve-plugins-relative-to", "rulesdir"),
    *("script-shell", "shell", "node-options", "userconfig", "globalconfig", "prefix", "registry", "preload"),
    *("python-executable", "pdbcls", "override-ini", "basetemp", "pyargs", "tx", "files0-from", "contents"),
    *("force", "delete", "amend", "discard-changes", "prune", "recursive", "dereference", "directories"),
    *("pathspec-from-file", "build-and-test", "build-makeprogram", "test-command", "script", "install-types"),
)
_OWN_FLAGS = {
    "git tag": r"-\w*[df].*",
    "git branch": r"-\w*[dDfMC].*",
    "git switch": r"-\w*[fC].*",
    "git fetch": r"-\w*[fpPu].*|.*[:+].*",
    "git add": r"-\w*f.*",
    "git rebase": r"-\w*x.*",
    "git push": r"-\w*[fd].*|[+:].*",
    "find": r"-(?:exec|ok|delete|fprint|fls).*",
    "tar": r"-\w*[IFP].*|--(?:to-c|use-c|checkpoint-a|info-s|new-v|rsh-c|rmt-c).*",
    "rg": r"--(?:pre|hostname-bin).*",
    "grep": r"-\w*[rRd].*",
    "ls": r"-\w*L.*",
    "du": r"-\w*L.*",
    "pytest": r"-[qvxsl]*[pocW].*",
    "unittest": r"(?!test|discover\Z)\w+\..*",
    "eslint": r"-[cf].*",
    "rspec": r"-[rI].*",
    "ctest": r"-S.*",
    "cargo": r"-[ZC].*",
    "go": r"--?(?:\w*exec|\w*flags|vettool|overlay|modfile|compiler)\b.*",
    "dotnet": r"[-/]+p(?:roperty)?\b.*",
    "swift": r"-X.*",
    "make": r"(?!-j\d*\Z|-[sk]\Z|\d+\Z).*",  # other words set variables, pick makefiles or add targets
}
NEVER_GRANTED = ("sudo", "doas", "su", "pkexec", "baton")


def scopes_of(commands: Sequence[Words]) -> Iterator[tuple[Words, str]]:
    """Each command, with the very text of the grant that covers it."""
    way = ""  # exact words mean something else in another folder
    for words in commands:
        yield words, _prefix(words) or way + shlex.join(words)
        if words[0] in ("cd", "pushd", "popd"):
            way += f"{shlex.join(words)} && "


def _prefix(words: Words) -> str:
    normal = (program(words), *words[1:])
    start = 0
    while launcher := next(
        (size for size in (1, 2) if _LAUNCHERS.fullmatch(" ".join(normal[start : start + size]))), 0
    ):
        start += launcher
    for end in range(start + 1, min(start + 3, len(words)) + 1):
        prefix = shlex.join(normal[start:end])
        if _PREFIXES.fullmatch(prefix) and not any(_widens(prefix, word) for word in words[end:]):
            return shlex.join(words[:end])
    return ""


def extends(words: Words, prefix: str) -> bool:
    """Whether the command is a prefix that a person wrote, with more words that do not widen it."""
    start = tuple(prefix.split())
    kind = " ".join((program(words), *words[1:2]))
    if not start or words[: len(start)] != start or (start == ("git",) and kind.startswith("git -")):
        return False
    return not any(_widens(kind, word) for word in words[len(start) :])


def _widens(prefix: str, word: str) -> bool:
    name = word[2:].partition("=")[0].lower() if word.startswith("--") else ""
    if name and any(flag.startswith(name) or name.startswith(flag) for flag in _LONG_FLAGS):
        return True
    own = _OWN_FLAGS.get(prefix) or _OWN_FLAGS.get(prefix.partition(" ")[0])
    return bool(own and re.fullmatch(own, word, re.DOTALL))
