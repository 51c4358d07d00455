"""Commands that run other commands, and how to find the one inside."""

import re
from collections.abc import Iterator

Words = tuple[str, ...]

SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish")
# Each wrapper's options that take the next word, and how many operands come before the command.
_WRAPPERS = {
    "sudo": ("-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C --unset --chdir", 0),
    "xargs": ("-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs", 0),
    "timeout": ("-k -s --kill-after --signal", 1),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "time": ("-f -o", 0),
    "exec": ("-a", 0),
    "watch": ("-n --interval", 0),
    "strace": ("-e -o -p -s", 0),
    "flock": ("-w -E", 1),
    "npx": ("-p --package", 0),
    "uvx": ("--from --with -p --python", 0),
    "uv run": ("--with -p --python --project --directory --group --extra --package", 0),
    **dict.fromkeys(("chroot", "taskset", "chrt"), ("", 1)),
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "busybox", "coproc", "pkexec"), ("", 0)),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "npm exec"), ("", 0)),
}
_GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace --config-env"


def program(words: Words) -> str:
    return words[0].rpartition("/")[2].lower().removesuffix(".exe")


def wrapped(words: Words) -> Iterator[Words | str]:
    """The commands (as words) and scripts (as text) that this one runs, and its own usual form."""
    name, rest = program(words), words[1:]
    if name != words[0]:
        yield (name, *rest)
    elif name in SHELLS or name == "su":
        for at, word in enumerate(rest):
            if re.fullmatch(r"-(?=[a-zA-Z]*c)[a-zA-Z]+|--command", word):
                yield from [script for script in rest[at + 1 :] if script[:1] != "-"][:1]
                break
    elif name == "eval":
        yield " ".join(rest)
    elif name == "trap":
        yield from [script for script in rest if script[:1] != "-"][:1]
    elif name == "find":
        yield from _found_commands(rest)
    elif name == "git" and rest and rest[0].startswith("-"):
        yield (name, *inner) if (inner := _after_options(rest, _GIT_OPTIONS)) else ()
    elif wrapper := next((key for key in (name, " ".join(words[:2])) if key in _WRAPPERS), None):
        valued, operands = _WRAPPERS[wrapper]
        inner = _after_options(words[len(wrapper.split()) :], valued)[operands:]
        if name == "flock" and inner[:1] == ("-c",):
            yield from inner[1:2]
        else:
            yield " ".join(inner) if name == "watch" or (name == "env" and "-S" in rest) else inner


def _after_options(words: Words, valued: str) -> Words:
    at = 0
    while at < len(words) and re.match(r"-|\w+=", words[at]):
        at += 2 if words[at] in valued.split() else 1
    return words[at:]


def _found_commands(words: Words) -> Iterator[Words]:
    start = None
    for at, word in enumerate((*words, ";")):
        if start is None and word in ("-exec", "-execdir", "-ok", "-okdir"):
            start = at + 1
        elif start is not None and word in (";", "+"):
            yield words[start:at]
            start = None
