"""Run one prompt and print the reply.

Exit codes: 0 the turn finished, 1 an error, 2 bad usage, 3 an approval was denied, 130 interrupted.
"""

import json
import signal
import sys
from argparse import ArgumentParser, Namespace
from typing import Any, Literal, TypedDict

from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.cli.chat import link, turn
from acp_server.cli.main import error_block
from acp_server.errors import BatonError
from acp_server.terminal.stdin import LONGEST_PROMPT, prompt_text
from acp_server.text import plural, printable

MODES = ("ask", "accept-edits", "auto", "draft", "plan")  # not from `events`, which is slow to import


class DeniedApproval(TypedDict):
    id: str
    kind: Literal["edit", "command", "access", "plan", "unsaved"]
    title: str
    risk: Literal["low", "medium", "high"]
    summary: str


class TurnUsage(TypedDict):
    input_tokens: int
    output_tokens: int
    cached_tokens: int  # of the input
    cost: float | None  # in US dollars, where a price is known


class DraftLeft(TypedDict):
    """`id` is that of its approval. `notes` say what was checked."""

    id: str
    changes: int
    files: list[str]
    notes: list[str]
    warnings: list[str]


class Report(TypedDict):
    """What `baton chat --json` prints. `turn_id` is empty if no turn began."""

    session_id: str
    turn_id: str
    stop_reason: Literal[
        "completed",
        "max_iterations",
        "looping",
        "budget",
        "output_limit",
        "refusal",
        "continuation_timeout",
        "cancelled",
    ]
    assistant_text: str
    approvals: list[DeniedApproval]
    draft: DraftLeft | None
    usage: TurnUsage


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="PROMPT", help="what to do, or - to read that from stdin")
    parser.add_argument("--socket", metavar="PATH", help="use the gateway at this socket, or fail")
    parser.add_argument("--role", help="the new session's role; see `baton roles`")
    parser.add_argument("--model", help="the new session's model")
    parser.add_argument("--mode", choices=MODES, help="the mode of this turn, and of a new session")
    parser.add_argument("--session", metavar="ID", help="go on with a session: its id, title or `latest`")
    parser.add_argument("--source", metavar="S", default="oneshot", help="the new session's source")
    parser.add_argument("--background", action="store_true", help="return at once; see `baton tasks`")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--yes", action="store_true", help="approve all that is not guarded or forbidden")


def run(args: Namespace) -> int:
    _check_options(args)
    if args.yes:
        refuse_the_agent("approve with --yes")
    if args.mode not in (None, "plan"):  # here, as a gateway does not know who called
        refuse_the_agent("choose the mode")
    if args.background:
        refuse_the_agent("start a background task")
    prompt = _prompt(args.words)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as from `timeout`: commands must end too
    with link.connected(args.home, args.socket, resident=args.background) as engine:
        engine.on_notification = turn.show_warning
        session, mode = turn.open_session(engine, args, prompt)
        if args.background:
            return _name_task(args, session, turn.start_task(engine, session, mode, prompt))
        account = turn.run_turn(engine, session, mode, prompt, yes=args.yes)
    return _finish(args, session, account)


def _check_options(args: Namespace) -> None:
    for name in ("role", "model", "session", "socket"):
        if getattr(args, name) == "":  # from a script's unset variable; going on without it could do harm
            raise BatonError(f"--{name} is empty", "it needs a value", f"give one, or drop --{name}", "usage")
    for name in ("role", "model"):
        if args.session and getattr(args, name):
            raise BatonError(
                f"Cannot combine --{name} and --session",
                f"a {name} is chosen when a session is created",
                f"drop --{name}, or drop --session to start a new session",
                "usage",
            )

    if args.background and (args.yes or args.mode not in (None, "draft", "plan")):
        option = "--yes" if args.yes else f"--mode {args.mode}"
        reason = "a background task works in a draft, which waits for your review"
        raise BatonError(f"Cannot combine --background and {option}", reason, "drop one of them", "usage")


def _name_task(args: Namespace, session: str, turn_id: str) -> int:
    print(json.dumps({"session_id": session, "turn_id": turn_id}, indent=2) if args.json else session)
    if sys.stderr.isatty():
        print("Started in the background. `baton tasks` shows how it is going.", file=sys.stderr)
    return 0


def _prompt(words: list[str]) -> str:
    prompt = _read_stdin() if words == ["-"] else " ".join(words)
    if not prompt.strip():
        advice = 'run `baton chat "PROMPT"`, or pipe the prompt to `baton chat -`'
        raise BatonError("No prompt", "there is nothing to ask the model", advice, "usage")
    return prompt


def _read_stdin() -> str:
    return prompt_text(sys.stdin.buffer.read(LONGEST_PROMPT + 1) if sys.stdin else b"")


def _finish(args: Namespace, session: str, account: dict[str, Any]) -> int:
    stop, go_on = account["stop"], f"go on with `baton chat --session {session} PROMPT`"
    if stop in ("cancelled", "interrupted"):
        summary = account.get("ending", {}).get("summary", "Stopped")
        raise BatonError(summary, "it was cancelled from elsewhere, or the gateway stopped", go_on)
    if stop == "looping" and not account["denied"]:  # a denial explains more, and has its own exit code
        raise BatonError(account["ending"]["summary"], account["ending"]["reason"], go_on)
    denied = [
        DeniedApproval(id=a["id"], kind=a["kind"], title=a["title"], risk=a["risk"], summary=a["summary"])
        for a in account["denied"]
    ]
    used = account.get("usage", {})
    report = Report(
        session_id=session,
        turn_id=account["turn"],
        stop_reason="cancelled" if stop == "aborted" else stop,
        assistant_text=account["text"],
        approvals=denied,
        draft=account.get("draft"),
        usage=TurnUsage(
            input_tokens=used.get("inputTokens", 0),
            output_tokens=used.get("outputTokens", 0),
            cached_tokens=used.get("cachedTokens", 0),
            cost=used.get("cost"),
        ),
    )
    text = json.dumps(report, indent=2, ensure_ascii=False) if args.json else report["assistant_text"]
    if text:
        print(printable(text) if sys.stdout.isatty() else text, flush=True)
    if draft := report["draft"]:
        _name_draft(draft, session)
    if stop == "aborted":
        kept = go_on if report["turn_id"] else "run it again"
        _warn("✗", "Cancelled", "baton chat was interrupted", kept)
        return 130
    if stop == "continuation_timeout":
        reason = f"for {turn.CONTINUATION_SECONDS} s no tool ran and no model request was open"
        _warn("⚠", "Continuation wait timed out", reason, go_on)
    elif ending := account.get("ending"):
        _warn("⚠", ending["summary"], ending["reason"], ending["next"] or go_on)
    if denied:
        _explain_denials(denied, session, yes=args.yes)
    return 3 if denied else 0


def _name_draft(draft: DraftLeft, session: str) -> None:
    name, size = draft["id"], f"{plural(draft['changes'], 'change')} in {plural(len(draft['files']), 'file')}"
    rows = [
        f"Draft {name} waits for review: {size}",
        *draft["notes"],
        *(f"⚠ {warning}" for warning in draft["warnings"]),
        f"Review it in your editor, with `baton --resume {session}`, or with `baton approvals show {name}`.",
    ]
    print(printable("\n  ".join(rows)), file=sys.stderr)


def _explain_denials(denied: list[DeniedApproval], session: str, *, yes: bool) -> None:
    count = f"{plural(len(denied), 'approval')} {'was' if len(denied) == 1 else 'were'} denied:"
    advice = (
        "--yes never approves what is guarded, or what the role or plan mode forbids"
        if yes
        else "run it again with --yes to approve"
    )
    reason = "\n".join([count, *(f"- {approval['title']}" for approval in denied)])
    _warn("✗", "Approval required", reason, f"{advice}; to decide yourself, run `baton --resume {session}`")


def _warn(sign: str, summary: str, reason: str, advice: str) -> None:
    print(error_block(BatonError(summary, reason, advice), sign), file=sys.stderr)
