"""What a chat is told of its session's events."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from acp_server import events as ev
from acp_server.agent.door.chat_values import Button, Chat, Post
from acp_server.agent.door.chats import takes_back
from acp_server.agent.door.core import Review, Session
from acp_server.agent.door.views.approval import card_of, plan_text, verdict_word
from acp_server.agent.door.views.draft import HOW_TO_ANSWER, waiting_draft
from acp_server.agent.door.views.ending import ending_of
from acp_server.errors import BatonError
from acp_server.gateway import markup
from acp_server.text import fenced, plural, printable, shorten

KINDS = (
    "turn_started",
    "steered",
    "unqueued",
    "replied",
    "notice",
    "command_replied",
    "proposed",
    "revised",
    "decided",
    "kept",
    "finished",
    "turn_ended",
)
# Telegram takes 4,096 characters and Discord 2,000; Slack 3,000 in a block, and Matrix 64 KiB in all.
LIMITS = {"telegram": 4096, "discord": 2000, "slack": 3000, "matrix": 4000}
LONGEST_PLAN = 30_000  # characters
MOST_BUTTONS = 10
_LONGEST_BESIDE_BUTTONS = 400  # characters; longer warnings get messages of their own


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
    if draft := waiting_draft(state):
        facts += f" A draft waits, with {plural(draft.changes, 'change')}. {HOW_TO_ANSWER}"
    return f"{facts}\n\nIts last reply: {shorten(state.answer, 600)}" if state.answer.strip() else facts


async def news(chat: Chat, session: Session, events: Iterable[ev.Event]) -> News:
    """`events` may be old, as after a restart; what still waits is read from the session's present state."""
    found, platform = News(), chat.platform
    waiting = {review.approval.id: review for review in session.state.waiting}
    asked: set[str] = set()  # with their present text
    for event in events:
        match event:
            case ev.TurnStarted(prompt) | ev.Steered(prompt):
                if takes_back(prompt, chat):
                    found.taken_by = prompt.surface
                    break
            case ev.Proposed(approval) if approval.id in waiting:
                found.posts += await question(platform, session, waiting[approval.id])
                asked.add(approval.id)
            case ev.Revised(name, number) if name in waiting and name not in asked:
                found.settled[name] = f"Hunk {number + 1} was redone, so this is asked again below."
                found.posts += await question(platform, session, waiting[name])
                asked.add(name)
            case ev.Decided() if event.approval not in waiting:
                found.settled[event.approval] = outcome(event, session.state.reviews.get(event.approval))
            case _:
                found.posts += posts(platform, words(event, session))
    if (draft := session.state.draft_review) and draft.kept and draft.undecided:  # by a button, or a prompt
        found.settled[draft.approval.id] = f"Kept as a draft. {HOW_TO_ANSWER}"
    return found


def words(event: ev.Event, session: Session) -> str:
    match event:
        case ev.Replied(reply):
            return reply.text if reply.text.strip() or reply.calls or reply.thought else "Done."
        case ev.Notice(text, severity):
            return text if severity == "info" else f"⚠ {text}"
        case ev.CommandReplied(text=text, asker=""):  # any other has gone to the surface that asked
            return text
        case ev.Unqueued():
            return "A message that waited its turn was dropped, and did not run."
        case ev.Finished(result="conflict" | "failed" | "unknown"):
            review = session.state.reviews.get(event.approval)
            return f"⚠ A change was not applied: {event.detail}" if review and review.changes_files else ""
        case ev.TurnEnded() if ending := ending_of(event):
            return f"✗ {ending.text}" if ending.severity == "error" else ending.text
    return ""


def outcome(last: ev.Decided, review: Review | None) -> str:
    if last.verdict == "withdrawn":
        return f"Withdrawn: {shorten(printable(last.reason), 100)}."
    mixed = review and {"accepted", "rejected"} <= {
        decision.verdict for decision in review.decisions.values()
    }
    if review and review.approval.is_walk:
        word = "partly reverted" if mixed else verdict_word(review.approval, last.verdict)
        return f"{word.capitalize()} by `{shorten(printable(last.by), 80)}`."
    verdict = "Partly accepted" if mixed else "Answered" if last.answer else last.verdict.capitalize()
    return f"{verdict} by `{shorten(printable(last.by), 80)}`."


async def question(platform: str, session: Session, review: Review) -> list[Post]:
    """The plan comes first, so the buttons never arrive without it."""
    card = card_of(review.approval)
    plan = await plan_text(session, review, review.undecided, masked=True)
    if card.body == "markdown":
        shown = plan[:LONGEST_PLAN]
    else:
        shown = fenced(plan[:LONGEST_PLAN], "diff" if card.body == "diff" else "")
    if len(plan) > LONGEST_PLAN:
        more = f"{len(plan) - LONGEST_PLAN:,} more characters are not shown"
        shown += f"\n⚠ {more}. `baton approvals show {card.id}` has them all."
    if card.body == "question":
        heading = "**Question**"
    else:
        heading = f"**Approval needed** ({card.risk} risk{', guarded' if card.guarded else ''})"
    about = card.summary if card.risk == "high" and not card.notes else card.title
    buttons = tuple(
        Button(shorten(printable(option.name).replace("`", ""), 70), card.id, option.id)
        for option in (*card.options[:-1][: MOST_BUTTONS - 1], card.options[-1])
    )
    mask = session.secrets.mask
    cautions = printable(mask("\n".join([*card.notes, *(f"⚠ {one}" for one in card.warnings)])))
    beside_buttons, in_full = shorten(printable(mask(about)), 300), []
    if len(cautions) > _LONGEST_BESIDE_BUTTONS:
        in_full = posts(platform, fenced(cautions))
    elif cautions:
        beside_buttons += f"\n{cautions}"
    return [*posts(platform, shown), *in_full, Post(f"{heading}\n{fenced(beside_buttons)}", buttons)]
