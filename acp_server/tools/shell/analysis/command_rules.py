"""The policy for shell commands: what "always" grants, what a grant covers, and how risky a line is."""

import os
import re
from collections.abc import Collection, Sequence

from acp_server.plans import Risk
from acp_server.tools.shell.analysis import readonly
from acp_server.tools.shell.analysis.guarded import touches_guarded
from acp_server.tools.shell.analysis.parser import Parsed, parse
from acp_server.tools.shell.analysis.paths import stays_inside
from acp_server.tools.shell.analysis.readonly import Environment
from acp_server.tools.shell.analysis.scopes import NEVER_GRANTED, extends, scopes_of
from acp_server.tools.shell.analysis.wrappers import SHELLS, Words, program

__all__ = ["Parsed", "grant_scopes", "is_allowed", "is_granted", "parse", "risk", "touches_guarded"]

_DESTRUCTIVE = re.compile(
    r"""(?xs)(?:
      sudo|doas|su|pkexec|rm|dd|shred|truncate|mkfs\S*|fdisk|chown|kill|pkill|killall|shutdown|reboot|crontab
    | chmod\ -R | find\ .*-delete | rsync\ .*--delete\S* | (?:npm|pnpm|yarn|cargo|uv|poetry)\ publish
    | git\ (?:push|clean|restore|filter-branch|stash\ (?:drop|clear))
    | git\ (?:reset|checkout|switch|branch)(?:\ .*)?\ (?:--hard|--force|-f|-D|--|\.)
    | terraform\ (?:apply|destroy) | kubectl\ delete | docker\ (?:\w+\ )?(?:rm|rmi|prune)
    )(?:\ |\Z)"""
)


def grant_scopes(parsed: Parsed) -> tuple[str, ...]:
    if not _is_grantable(parsed):
        return ()
    # Whether git only reads depends on the repository, so it may need its grant; `cd` and `head` never do.
    each = scopes_of(parsed.outer)
    return tuple({scope: None for words, scope in each if words[0] == "git" or not readonly.is_listed(words)})


def is_granted(
    parsed: Parsed, scopes: Collection[str], cwd: str, roots: Sequence[str], env: Environment = os.environ
) -> bool:
    """Whether the line is covered by scopes that came from `grant_scopes`."""
    others = [words for words, scope in scopes_of(parsed.outer) if scope not in scopes]
    return _is_covered(parsed, others, cwd, roots, env, vet=False)


def is_allowed(
    parsed: Parsed, prefixes: Collection[str], cwd: str, roots: Sequence[str], env: Environment = os.environ
) -> bool:
    """Whether the line is covered by prefixes that a person wrote, as in a role.

    They may be of any program and length.
    """
    others = [words for words in parsed.outer if not any(extends(words, prefix) for prefix in prefixes)]
    return _is_covered(parsed, others, cwd, roots, env, vet=True)  # a role is for any repository


def _is_covered(
    parsed: Parsed, others: Sequence[Words], cwd: str, roots: Sequence[str], env: Environment, *, vet: bool
) -> bool:
    return (
        _is_grantable(parsed)
        and all(map(readonly.is_listed, others))
        and stays_inside(parsed.commands, cwd, roots)
        and readonly.only_read(others, parsed, cwd, roots, env)
        and readonly.git_stays_covered(parsed, cwd, roots, env, vet=vet)
    )


def _is_grantable(parsed: Parsed) -> bool:
    return parsed.plain and not any(program(words) in NEVER_GRANTED for words in parsed.commands)


def risk(parsed: Parsed) -> Risk:
    names = set(map(program, parsed.commands))
    runs_download = names & {"curl", "wget"} and names & {*SHELLS, "eval"}
    if parsed.unchecked or runs_download or any(_DESTRUCTIVE.match(" ".join(c)) for c in parsed.commands):
        return "high"
    return "low" if parsed.plain and all(map(readonly.is_listed, parsed.outer)) else "medium"
