"""What a chat is told of its session's events."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from acp_server import events as ev
from acp_server.agent.approvals.answering import options
from acp_server.agent.approvals.plan_text import plan_text
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review
from acp_server.errors import BatonError
from acp_server.gateway import markup
from acp_server.store.gateway.mail import Button, Post
from acp_server.text import fenced, printable, shorten

KINDS = (
    "turn_started",
    "steered",
    "unqueued",
    "replied",
    "notice",
    "command_replied",
    "proposed",
    "decided",
    "finished",
    "turn_ended",
)
# Telegram takes 4,096 characters and Discord 2,000; Slack 3,000 in a block, and Matrix 64 KiB in all.
LIMITS = {"telegram": 4096, "discord": 2000, "slack": 3000, "matrix": 4000}
LONGEST_PLAN = 30_000  # characters
MOST_BUTTONS = 10
_SCRIPT = "baton chat"  # its prompts leave a session where it is


@dataclass
class News:
    posts: list[Post] = field(default_factory=list)
    settled: dict[str, str] = field(default_factory=dict)  # outcomes, by approval
    taken_by: str | None = None  # the surface that took the session back


def posts(platform: str, markdown: str) -> list[Post]:
    return [Post(piece) for piece in markup.split(printable(markdown), LIMITS[platform])]


def error_text(error: BatonError) -> str:
    parts = (("Reason", error.reason), ("Next", error.next))
    return "\n\n".join([f"✗ {error.summary}", *(f"**{name}:** {text}" for name, text in parts if text)])


def name_of(session: Session) -> str:
    return f"“{session.state.title}”" if session.state.title else f"`{session.id}`"


def recap(session: Session) -> str:
    state = session.state
    facts = f"**Session {name_of(session)} goes on here.**\n\n`{session.id}` in `{state.root}`, in {state.mode} mode."
    return f"{facts}\n\nIts last reply: {shorten(state.answer, 600)}" if state.answer.strip() else facts


async def news(platform: str, session: Session, events: Iterable[ev.Event]) -> News:
    """`events` may be old, as after a restart; what still waits is read from the session's present state."""
    found = News()
    waiting = {review.approval.id: review for review in session.state.waiting}
    for event in events:
        match event:
            case ev.TurnStarted(prompt) | ev.Steered(prompt):
                if prompt.surface != _SCRIPT and not prompt.surface.startswith(f"{platform}:"):
                    found.taken_by = prompt.surface
                    break
            case ev.Proposed(approval) if approval.id in waiting:
                found.posts += await question(platform, session, waiting[approval.id])
            case ev.Decided() if event.approval not in waiting:
                found.settled[event.approval] = _outcome(event, session.state.reviews.get(event.approval))
            case _:
                found.posts += posts(platform, _words(event, session))
    return found


def _words(event: ev.Event, session: Session) -> str:
    match event:
        case ev.Replied(reply):
            return reply.text if reply.text.strip() or reply.calls or reply.thought else "Done."
        case ev.Notice(text, severity):
            return text if severity == "info" else f"⚠ {text}"
        case ev.CommandReplied(text=text):
            return text
        case ev.Unqueued():
            return "A message that waited its turn was dropped, and did not run."
        case ev.Finished(result="conflict" | "failed" | "unknown"):
            review = session.state.reviews.get(event.approval)
            return f"⚠ A change was not applied: {event.detail}" if review and review.changes_files else ""
        case ev.TurnEnded(stop=stop):
            return f"✗ {event.error}" if stop == "error" else ev.ENDINGS.get(stop, "")
    return ""


def _outcome(last: ev.Decided, review: Review | None) -> str:
    if last.verdict == "withdrawn":
        return f"Withdrawn: {shorten(printable(last.reason), 100)}."
    mixed = review and {"accepted", "rejected"} <= {
        decision.verdict for decision in review.decisions.values()
    }
    verdict = "Partly accepted" if mixed else "Answered" if last.answer else last.verdict.capitalize()
    return f"{verdict} by `{shorten(printable(last.by), 80)}`."


async def question(platform: str, session: Session, review: Review) -> list[Post]:
    """The plan comes first, so the buttons never arrive without it."""
    approval = review.approval
    plan = await plan_text(session, review, review.undecided, masked=True)
    if approval.kind == "plan":
        shown = plan[:LONGEST_PLAN]
    else:
        shown = fenced(plan[:LONGEST_PLAN], "diff" if review.changes_files else "")
    if len(plan) > LONGEST_PLAN:
        more = f"{len(plan) - LONGEST_PLAN:,} more characters are not shown"
        shown += f"\n⚠ {more}. `baton approvals show {approval.id}` has them all."
    if approval.kind in ("question", "unsaved"):
        heading, about = "**Question**", approval.title
    else:
        heading = f"**Approval needed** ({approval.risk} risk{', guarded' * approval.guarded})"
        about = approval.summary if approval.risk == "high" else approval.title
    offered = options(approval)
    buttons = tuple(
        Button(shorten(printable(option.name).replace("`", ""), 70), approval.id, option.id)
        for option in (*offered[:-1][: MOST_BUTTONS - 1], offered[-1])
    )
    return [
        *posts(platform, shown),
        Post(f"{heading}\n{fenced(shorten(printable(session.secrets.mask(about)), 300))}", buttons),
    ]
