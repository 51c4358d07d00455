"""What a draft's review says was checked. All pure."""

from acp_server.agent.session.state import DraftState
from acp_server.events import CommandCheck
from acp_server.plans import Check
from acp_server.text import digest, shorten
from acp_server.tools.shell.analysis.syntax_tree import may_hide_failure

MOST_SHOWN = 5


def fingerprint(draft: DraftState) -> str:
    """A digest of the draft's text."""
    files = (f"{name}\0{f.new.digest} {f.new.mode}" if f.new else name for name, f in draft.files.items())
    return digest("\0".join(sorted(files)))


def ran(command: str, exit_code: int | None, before: str, after: str) -> CommandCheck:
    return CommandCheck(shorten(command, 200), exit_code, after, before != after, may_hide_failure(command))


def for_review(draft: DraftState) -> tuple[Check, ...]:
    """The checks to show. If none ran on this very text, the last one is shown as out of date."""
    now = fingerprint(draft)
    current = [one for one in draft.checks if one.text == now and not one.changed_files]
    earlier = [one for one in draft.checks if not one.changed_files] or draft.checks
    found = current or earlier[-1:]
    shown = sorted(found, key=lambda one: one.exit_code != 0)[-MOST_SHOWN:]  # a failure is never crowded out
    return tuple(
        Check(one.command, one.exit_code, bool(current), one.may_hide_failure, one.changed_files)
        for one in found
        if one in shown
    )
