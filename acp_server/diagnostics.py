"""Errors in files, whoever found them, and telling new ones from old."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping

from acp_server.messages import Value


class Diagnostic(Value, frozen=True):
    path: str
    line: int  # from 0
    message: str
    source: str = ""  # the line's text, where it is known
    code: str = ""


class Change(Value, frozen=True):
    """Files' texts before and after, by path. None is a file that is not there."""

    before: Mapping[str, str | None]
    after: Mapping[str, str | None]
    moves: Mapping[str, str]
    renames: Mapping[str, str]  # of symbols
    drafted: Mapping[str, str | None]  # what other files hold, in place of the user's text


class Findings(Value, frozen=True):
    """What a change does to a project's errors."""

    added: list[Diagnostic]
    fixed: list[Diagnostic]
    unchecked: int = 0  # files that may use what was changed


# Ever looser ways to be the same error. An edit moves lines, so their numbers alone say nothing.
_LIKENESSES: tuple[Callable[[Diagnostic], Hashable], ...] = (
    lambda one: (one.path, one.message, one.source, one.line),
    lambda one: (one.path, one.message, one.source),
    lambda one: (one.path, one.message),
)


def added(before: Iterable[Diagnostic], after: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The errors that are new. Each old error cancels out one new error that resembles it, the closest first."""
    old, new = list(before), list(after)
    for likeness in _LIKENESSES:
        old, new = _without(old, new, likeness), _without(new, old, likeness)
    return new


def _without(
    errors: list[Diagnostic], others: list[Diagnostic], likeness: Callable[[Diagnostic], Hashable]
) -> list[Diagnostic]:
    excuses, left = Counter(map(likeness, others)), []
    for one in errors:
        excuses[key := likeness(one)] -= 1
        if excuses[key] < 0:
            left.append(one)
    return left
