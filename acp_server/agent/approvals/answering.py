"""Answering an approval, from any surface of any process."""

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from acp_server.agent.approvals.plan_text import verdict_word
from acp_server.agent.approvals.self_approval import refuse_the_agent
from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review
from acp_server.agent.turn import queue
from acp_server.errors import BatonError
from acp_server.events import Decided, Kept, ModeSet, UserVersion
from acp_server.messages import Value
from acp_server.plans import Approval, Ask, FileItem, paths_of
from acp_server.store import approvals
from acp_server.workspace.roots import is_in_git_folder, is_within


class OwnVersion(Value, frozen=True):
    """The user's text for one hunk or new file."""

    text: str
    replaces: str  # the lines that they were shown as theirs, so that none is overwritten unseen


class Answer(Value, frozen=True):
    accept: bool
    items: tuple[int, ...] | None = None  # None covers all that is undecided
    reason: str = ""
    always: bool = False
    text: str = ""  # to a question: one of its choices, or the user's own words
    choice: int | None = None  # in place of `text`: the position of a choice, from 0
    keep: bool = False  # decide nothing now: the draft's review stays open, and nobody is asked
    to_draft: bool = False  # accept into a draft, and go on in draft mode
    version: OwnVersion | None = None


class Option(Value, frozen=True):
    """One button of an approval, the same on every surface."""

    id: str
    name: str
    kind: Literal["allow_once", "allow_always", "reject_once", "reject_always"]
    answer: Answer


def options(approval: Approval) -> list[Option]:
    if approval.is_draft:
        return [
            Option("accept", "Accept", "allow_once", Answer(True)),
            Option("keep", "Keep as a draft", "reject_once", Answer(False, keep=True)),
            Option("reject", "Reject", "reject_always", Answer(False)),
        ]
    if approval.is_walk:
        return [
            Option("accept", "Keep", "allow_once", Answer(True)),
            Option("reject", "Revert", "reject_once", Answer(False)),
        ]
    if isinstance(item := approval.items[0], Ask):
        choices = [
            Option(f"choice-{n}", c, "allow_once", Answer(True, text=c)) for n, c in enumerate(item.choices)
        ]
        skip = "Skip" if approval.kind == "question" else "Don't run"
        return [*choices, Option("reject", skip, "reject_once", Answer(False))]
    yes, no = {"edit": ("Accept", "Reject"), "plan": ("Start work", "Keep planning")}.get(
        approval.kind, ("Allow", "Deny")
    )
    found = [Option("accept", yes, "allow_once", Answer(True))]
    if approval.grants:
        name = f"Always allow {', '.join(f'`{grant}`' for grant in approval.grants)} in this workspace"
        found.append(Option("always", name, "allow_always", Answer(True, always=True)))
    return [*found, Option("reject", no, "reject_once", Answer(False))]


def to_draft_options(approval: Approval, root: str) -> list[Option]:
    """One more option, for Baton's own surfaces, on a tool's edits that a draft could hold."""
    paths = [path for item in approval.items if isinstance(item, FileItem) for path in paths_of(item)]
    if approval.purpose or approval.drafted or not paths:
        return []
    if any(not is_within(path, [root]) or is_in_git_folder(path, root) for path in paths):
        return []
    return [Option("draft", "Go on in a draft", "allow_once", Answer(True, to_draft=True))]


def chosen(approval: Approval, option: str, more: Sequence[Option] = ()) -> Answer:
    """What an option means. `accept` is always one, for answering a question in other words."""
    offered = {"accept": Answer(True)} | {one.id: one.answer for one in (*options(approval), *more)}
    if option not in offered:
        reason = f"this approval's options are {', '.join(offered)}"
        raise BatonError("There is no such option", reason, "choose one of those", "usage")
    return offered[option]


def typed_under_list(approval: Approval, typed: str) -> Answer:
    """Read typed text as a choice's number, for a surface that numbered the choices.

    On others a number is plain text.
    """
    item = approval.items[0]
    if isinstance(item, Ask) and item.numbered:
        for position in range(len(item.choices)):
            if typed.strip() == str(position + 1):
                return Answer(True, choice=position)
    return Answer(True, text=typed)


async def find(engine: Engine, approval_id: str) -> tuple[Session, Review]:
    """An approval of a session's latest turn, by its id or the start of it."""
    row = await engine.store.read(approvals.find, approval_id)
    session = await engine.open(row.session)
    if review := session.state.reviews.get(row.id):
        return session, review
    raise _late(row.id, "its turn is over")


async def answer(
    engine: Engine, session: Session, surface: Surface, review: Review, given: Answer
) -> tuple[int, ...]:
    """Record an answer and return the items that it decided. A late one raises, and changes nothing."""
    refuse_the_agent("answer approvals")
    approval = review.approval
    if given.keep:
        await session.append(Kept(approval.id))
        return ()
    numbers = tuple(range(len(approval.items))) if given.items is None else given.items
    if not numbers or not all(0 <= number < len(approval.items) for number in numbers):
        reason = f"it has {len(approval.items)}"
        raise BatonError(
            f"Approval {approval.id} has no such hunk", reason, "see `baton approvals show`", "usage"
        )
    if isinstance(item := approval.items[0], Ask) and given.accept:
        given = Answer(True, text=_choice(approval, item, given))
    if given.always and not (given.accept and approval.grants):
        raise BatonError(
            '"Always" is not offered here', "this must be allowed each time", "accept it once", "usage"
        )
    # To accept an applied change is to keep it, which rejects its undo.
    carry_out, version, texts = given.accept != approval.is_walk, None, None
    if given.version:
        carry_out, version, texts = await _with_version(engine, session, surface, review, numbers, given)
    verdict: Literal["accepted", "rejected"] = "accepted" if carry_out else "rejected"
    grants = approval.grants if given.always else ()
    decided = Decided(
        approval.id, numbers, verdict, surface.name, given.reason, given.text, grants, engine.process
    )
    decided = replace(decided, drafted=approval.drafted or given.to_draft, version=version)
    # The store keeps only the items that no other answer has decided, and no event if none is left.
    for stored in await session.append(decided, texts=texts):
        assert isinstance(stored, Decided)
        if given.to_draft:
            await session.append(ModeSet("draft"))
        return stored.items
    first = review.decisions[numbers[0]]
    raise _late(approval.id, f"it was {verdict_word(approval, first.verdict)} by {first.by}")


async def _with_version(
    engine: Engine, session: Session, surface: Surface, review: Review, numbers: Sequence[int], given: Answer
) -> tuple[bool, UserVersion | None, dict[str, str] | None]:
    """Whether there is anything to write and, unless that is just the item, what."""
    from acp_server.agent.approvals import versions
    from acp_server.workspace.files.holders import Files

    assert given.version
    if len(numbers) > 1 or not given.accept or given.to_draft:
        raise BatonError("Cannot use this version", "it is for accepting one hunk", "name that hunk", "usage")
    found = await versions.sides(
        Files(engine.store, engine.editor, surface.client), session, review, numbers[0]
    )
    if found.mine != given.version.replaces:
        raise BatonError("Those lines have changed again", "nothing was written", "open the hunk again")
    text = found.as_lines(given.version.text)
    if found.is_unsettled(text):
        raise BatonError("The conflict is not settled", "its markers are still there", "remove them", "usage")
    if text == found.mine and found.text is not None:
        return False, None, None
    if text == found.proposed and not found.conflict:
        return True, None, None
    return True, *versions.to_store(found, text)


def _choice(approval: Approval, question: Ask, given: Answer) -> str:
    text = given.text if given.choice is None else question.choices[given.choice]
    if text in question.choices:
        return text
    for choice in question.choices:
        if text.strip().lower() == choice.lower():
            return choice
    if not text.strip() or approval.kind == "unsaved":
        choices = f": {' / '.join(question.choices)}" if question.choices else ""
        raise BatonError("This question needs an answer", question.question, f"give one{choices}", "usage")
    return text


def _late(approval_id: str, reason: str) -> BatonError:
    return BatonError(
        f"Approval {approval_id} is already answered", reason, "nothing; this answer changed nothing"
    )


async def wait_until_applied(
    engine: Engine, session: Session, surface: Surface, review: Review, items: Sequence[int]
) -> None:
    """Wait until accepted changes to files have a result, carrying them out here if nobody runs the turn."""
    state = session.state
    while any(one is review for one in state.to_settle) or (
        review.changes_files and state.turn and not set(items).isdisjoint(review.unfinished)
    ):
        seen = session.changed.count
        await queue.take_over_if_free(engine, session, surface, resume=False)
        await session.changed.wait(0.1, seen)
