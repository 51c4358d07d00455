"""An approval's plan as text, for every surface that shows one."""

from collections.abc import Iterable
from typing import Literal

from acp_server.agent import redaction
from acp_server.agent.session import Session
from acp_server.agent.state import Review
from acp_server.plans import Ask, Create, Delete, Edit, FileItem, Hunk, Item, Move, Run, Use
from acp_server.workspace.hunks import lines_of, unified, with_lf
from acp_server.workspace.roots import relative

Status = Literal["waiting", "accepted", "rejected", "withdrawn", "done", "conflict", "failed", "unknown"]


def status(review: Review, number: int) -> Status:
    if finished := review.results.get(number):
        return finished.result
    return review.decisions[number].verdict if number in review.decisions else "waiting"


def item_text(item: Item, base: list[str] | None = None) -> str:
    """A diff for a change to a file, with lines around it if `base` is given."""
    match item:
        case Edit(hunk=hunk):
            return unified(hunk, base or ())
        case Create(text=text):
            return unified(Hunk(0, (), tuple(lines_of(with_lf(text)))))
        case Delete():
            return unified(Hunk(0, tuple(base), ())) if base else ""
        case Move():
            return ""
        case Run(command, cwd):
            return f"$ {command}\n(in {cwd})\n"
        case Use(detail=detail):
            return f"{detail}\n"
        case Ask(question, choices):
            return "".join([f"{question}\n", *(f"{n}. {choice}\n" for n, choice in enumerate(choices, 1))])


def file_header(item: FileItem, root: str) -> str:
    name = relative(item.path, root)
    if isinstance(item, Move):
        return f"rename from {name}\nrename to {relative(item.to, root)}\n"
    old, new = ("/dev/null" if isinstance(item, absent) else name for absent in (Create, Delete))
    return f"--- {old}\n+++ {new}\n"


async def item_texts(
    session: Session, review: Review, numbers: Iterable[int] | None = None, masked: bool = False
) -> dict[int, str]:
    items = review.approval.items
    bases: dict[str, list[str]] = {"": []}
    texts = {}
    for number in range(len(items)) if numbers is None else numbers:
        item = items[number]
        name = item.base if isinstance(item, Edit | Delete) else ""
        if name not in bases:
            base, secret_file = await session.text(name), redaction.is_secret_file(review.approval, item)
            bases[name] = lines_of(session.secrets.mask(base, secret_file) if masked else base)
        if masked:
            item = redaction.to_review(session.secrets, review.approval, item, bases[name])
        texts[number] = item_text(item, bases[name])
    return texts


async def plan_text(
    session: Session, review: Review, numbers: Iterable[int] | None = None, masked: bool = False
) -> str:
    """`masked` is for a surface that keeps a copy elsewhere, as a chat app does."""
    parts, path = [], ""
    for number, text in (await item_texts(session, review, numbers, masked)).items():
        item = review.approval.items[number]
        if isinstance(item, FileItem) and item.path != path:
            parts.append(file_header(item, session.state.root))
            path = item.path
        parts.append(text)
    return "".join(parts)
