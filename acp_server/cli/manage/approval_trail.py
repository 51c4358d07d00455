"""An approval with its plan, decisions and results, as `baton approvals` and `baton audit` show it."""

from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from acp_server import events as ev
from acp_server.agent.approvals import plan_text
from acp_server.agent.door.views.approval import card_of, checks_now, error_warnings
from acp_server.agent.secrets import redaction
from acp_server.agent.secrets.known import known_secrets
from acp_server.agent.session.state import Review
from acp_server.agent.transfer.sharing import masked_texts
from acp_server.cli.manage import output
from acp_server.errors import BatonError
from acp_server.plans import Delete, DraftReview, Edit, FileItem, Replace
from acp_server.store import log
from acp_server.store.audit import Trail
from acp_server.store.database import Store
from acp_server.text import as_bytes, lines_of, printable

_COLOURS = {"+": output.GREEN, "-": output.RED, "@": output.CYAN}


def review_of(trail: Trail) -> Review:
    review = Review(trail.proposed.approval, trail.proposed.asked)
    for _, _, event in trail.steps:
        if isinstance(event, ev.Decided | ev.Finished):
            review.take(event)
    return review


def statuses(review: Review) -> list[str]:
    return [plan_text.status(review, number) for number in range(len(review.approval.items))]


async def _masked(store: Store, trail: Trail) -> tuple[Trail, list[str]]:
    """The trail without secrets, and each item as text; a diff has the lines around it, where they are stored."""
    approval, stored = trail.proposed.approval, dict[str, str]()
    for digest in {item.base for item in approval.items if isinstance(item, Edit | Delete)}:
        with suppress(BatonError):
            stored[digest] = await store.read(log.text, trail.session.id, digest)
    secrets, texts = masked_texts(store.home, trail.session.root, [trail.proposed], stored)
    bases = {digest: lines_of(text) for digest, text in texts.items()}
    proposed = redaction.to_share(secrets, trail.proposed)
    assert isinstance(proposed, ev.Proposed)
    items, known = list(proposed.approval.items), known_secrets(store.home, trail.session.root)
    for number in review_of(trail).undecided:
        item = redaction.from_store(known, approval.items[number])
        items[number] = redaction.to_review(known, item, bases.get(getattr(item, "base", ""), []))
    proposed = replace(proposed, approval=replace(proposed.approval, items=tuple(items)))
    steps = [step._replace(event=redaction.to_share(secrets, step.event)) for step in trail.steps]
    shown = [plan_text.as_shown(approval, item, bases.get(getattr(item, "base", ""))) for item in items]
    plans = [plan_text.item_text(*one) for one in shown]

    async def read(digest: str) -> bytes:
        return as_bytes(known.unseal(await store.read(log.text, trail.session.id, digest), strict=False))

    for number in review_of(trail).undecided:
        if isinstance(whole := shown[number][0], Replace):
            mask = partial(known.mask, secret_file=redaction.is_secret_file(approval, whole))
            with suppress(BatonError):
                plans[number] = await plan_text.replacement_text(whole, read, mask)
    return trail._replace(proposed=proposed, steps=steps), plans


async def as_json(store: Store, trail: Trail) -> dict[str, Any]:
    trail, plans = await _masked(store, trail)
    review, approval = review_of(trail), trail.proposed.approval
    decided_at = {event: output.timestamp(at) for _, at, event in trail.steps}
    items = []
    for number, text in enumerate(plans):
        decision, result = review.decisions.get(number), review.results.get(number)
        items.append(
            {
                "number": number + 1,
                "status": plan_text.status(review, number),
                "plan": msgspec.to_builtins(approval.items[number]),
                "text": text,
                "decision": decision
                and {
                    **{name: getattr(decision, name) for name in ("verdict", "by", "reason", "answer")},
                    "always": list(map(str, decision.grants)),
                    "at": decided_at[decision],
                },
                "result": result and {"outcome": result.result, "detail": result.detail},
            }
        )
    return {
        **{name: getattr(approval, name) for name in ("id", "kind", "title", "risk", "summary", "guarded")},
        "warnings": approval.warnings,
        "errors": msgspec.to_builtins(approval.errors),
        "session_id": trail.session.latest_id,
        "root": trail.session.root,
        "at": output.timestamp(trail.at),
        "asked": review.asked,
        "checks": msgspec.to_builtins(checks_now(approval) if review.undecided else approval.purpose.checks)
        if isinstance(approval.purpose, DraftReview)
        else [],
        "items": items,
    }


async def print_trail(store: Store, trail: Trail) -> None:
    trail, plans = await _masked(store, trail)
    review, approval, session = review_of(trail), trail.proposed.approval, trail.session
    print(output.paint(output.line(f"{approval.id}  {approval.title}"), output.BOLD))
    about = [
        output.clock(trail.at),
        approval.kind,
        f"{approval.risk} risk",
        "guarded" if approval.guarded else "",
    ]
    about.append(f"{session.title} ({session.latest_id})" if session.title else session.latest_id)
    print(output.paint(output.line(" · ".join(filter(None, about))), output.DIM))
    if approval.summary != approval.title and approval.summary not in plans[0]:
        output.say(approval.summary)
    for check in card_of(approval, waits=bool(review.undecided)).notes if approval.is_draft else ():
        print(output.line(check))
    for warning in (*approval.warnings, *error_warnings(approval.errors)):
        print(output.paint(output.line(f"⚠ {warning}"), output.YELLOW))
    path = ""
    for number, (item, text) in enumerate(zip(plan_text.shown_items(approval), plans, strict=True)):
        if isinstance(item, FileItem) and item.path != path:
            print(output.paint(printable(plan_text.file_header(item, session.root)).rstrip(), output.BOLD))
            path = item.path
        if len(plans) > 1:
            print(output.paint(f"Hunk {number + 1} of {len(plans)}", output.BOLD))
        for line in printable(text).removesuffix("\n").split("\n") if text else ():
            colour = _COLOURS.get(line[:1]) if isinstance(item, FileItem) else None
            print(output.paint(line, colour) if colour else line)
        for _, _, event in trail.steps:
            if isinstance(event, ev.Revised) and event.number == number:
                print(output.paint(output.line(f"↻ redone after a comment: {event.comment}"), output.DIM))
        print(output.paint(f"→ {output.line(describe_result(review, number))}", output.YELLOW))


def describe_result(review: Review, number: int) -> str:
    """Who decided what and why, and what came of it."""
    if (decision := review.decisions.get(number)) is None:
        return "waiting"
    verdict = plan_text.verdict_word(review.approval, decision.verdict)
    parts = [f"{verdict} by {decision.by}" + (f": {decision.reason}" if decision.reason else "")]
    if decision.version:
        parts.append("in their own version")
    if decision.answer:
        parts.append(f"answered: {decision.answer}")
    if decision.grants:
        parts.append(f"always for {', '.join(map(str, decision.grants))}")
    if result := review.results.get(number):
        parts.append(result.result + (f": {result.detail}" if result.detail else ""))
    return " · ".join(parts)
