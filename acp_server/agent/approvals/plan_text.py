"""An approval's plan as text, for every surface that shows one."""

import stat
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Literal, assert_never

from acp_server.agent.secrets import redaction
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review
from acp_server.plans import (
    Approval,
    Ask,
    Create,
    Delete,
    Edit,
    FileItem,
    Hunk,
    Item,
    Move,
    Replace,
    RunCommand,
    Use,
    Verdict,
)
from acp_server.text import Decoded, lines_of
from acp_server.workspace.diff.hunks import has_mixed_line_ends, unified, unified_text, with_lf
from acp_server.workspace.roots import relative

Status = Literal["waiting", "accepted", "rejected", "withdrawn", "done", "conflict", "failed", "unknown"]
Reader = Callable[[str], Awaitable[bytes]]  # the stored bytes that have a digest
_AS_APPLIED: dict[Status, Status] = {"rejected": "accepted", "accepted": "rejected", "done": "rejected"}
UNSETTLED = "conflict: your text stays, unless you settle it"
_KINDS = {stat.S_IFLNK: "link", stat.S_IFDIR: "folder"}


def status(review: Review, number: int) -> Status:
    """An item's status as it is shown.

    A change that was already applied is `accepted` if kept and `rejected` if reverted.
    """
    finished, decision = review.results.get(number), review.decisions.get(number)
    if decision is None:
        return "waiting"
    found: Status = finished.result if finished else decision.verdict
    return _AS_APPLIED.get(found, found) if review.approval.is_walk else found


def verdict_word(approval: Approval, verdict: Verdict) -> str:
    return {"accepted": "reverted", "rejected": "kept"}.get(verdict, verdict) if approval.is_walk else verdict


def as_shown(approval: Approval, item: Item, base: list[str] | None = None) -> tuple[Item, list[str] | None]:
    """An item and the lines that it changes. A walk shows the change that the item would take back."""
    match item if approval.is_walk else None:
        case Edit(path, name, hunk):
            before = base and [*base[: hunk.start], *hunk.new, *base[hunk.end :]]
            return Edit(path, name, Hunk(hunk.start, hunk.new, hunk.old)), before
        case Create(path, text):
            return Delete(path, ""), lines_of(with_lf(text))
        case Delete(path):
            return Create(path, "".join(base or ())), None
        case Move(path, to):
            return Move(to, path), None
        case Replace(path, old, new):
            return Replace(path, new, old), None
    return item, base


def shown_items(approval: Approval) -> tuple[Item, ...]:
    return (
        tuple(as_shown(approval, item)[0] for item in approval.items) if approval.is_walk else approval.items
    )


def item_text(item: Item, base: list[str] | None = None) -> str:
    """A diff for a change to a file, with lines around it if `base` is given."""
    match item:
        case Edit(hunk=hunk):
            header, _, lines = unified(hunk, base or ()).partition("\n")
            return f"{header} {UNSETTLED}\n{lines}" if item.conflict else f"{header}\n{lines}"
        case Create(text=text):
            return unified(Hunk(0, (), tuple(lines_of(with_lf(text)))))
        case Delete():
            return unified(Hunk(0, tuple(base), ())) if base else ""
        case Move():
            return ""
        case Replace():
            return f"({what_changes(item)})\n"
        case RunCommand(command, cwd):
            return f"$ {command}\n(in {cwd})\n"
        case Use(detail=detail):
            return f"{detail}\n"
        case Ask(question, choices):
            rows = (f"{n}. {one}\n" if item.numbered else f"• {one}\n" for n, one in enumerate(choices, 1))
            return "".join([f"{question}\n", *rows])
        case _:
            assert_never(item)


def what_changes(item: Replace) -> str:
    before, after = item.before, item.after
    if before and after and item.is_mode_change:
        return f"mode {stat.S_IMODE(before.mode):o} → {stat.S_IMODE(after.mode):o}"
    old, new = (one and _KINDS.get(stat.S_IFMT(one.mode), "file") for one in (before, after))
    if old and new:
        return f"the whole {old} is replaced" if old == new else f"a {old} becomes a {new}"
    return f"a new {new}" if new else f"the {old} is removed"


async def replacement_text(item: Replace, read: Reader, mask: Callable[[str], str]) -> str:
    remark, (old, new) = await replaced_texts(item, read)
    return f"({remark})\n{unified_text(mask(old), mask(new))}"


async def replaced_texts(item: Replace, read: Reader) -> tuple[str, tuple[str, str]]:
    """What changes, in words; and the old and the new text, which are empty unless it is a text file."""
    from acp_server.workspace.files.contents import Content

    if item.is_mode_change:
        return what_changes(item), ("", "")
    old, new = [
        one and Content(await read(one.digest) if one.digest else b"", one.mode)
        for one in (item.before, item.after)
    ]
    if new and new.kind == stat.S_IFLNK:
        return f"{what_changes(item)}, leading to {(new.data or b'').decode(errors='replace')}", ("", "")
    if any(one and one.text is None for one in (old, new)):
        return what_changes(item), ("", "")
    forms = [_form(one.decoded) for one in (old, new) if one and one.decoded]
    before, after = (one.text or "" if one else "" for one in (old, new))
    return f"{what_changes(item)}: {' → '.join(dict.fromkeys(forms))}", (before, after)


def _form(file: Decoded) -> str:
    ends = "mixed line ends" if has_mixed_line_ends(file.text) else "CRLF" if "\r\n" in file.text else "LF"
    return f"{file.encoding}{' with a BOM' if file.bom else ''}, {ends}"


def action(item: FileItem) -> Literal["edit", "create", "delete", "move"]:
    match item:
        case Create() | Replace(before=None):
            return "create"
        case Delete() | Replace(after=None):
            return "delete"
        case Move():
            return "move"
        case Edit() | Replace():
            return "edit"
        case _:
            assert_never(item)


def item_title(item: FileItem, root: str) -> str:
    to = f" to {relative(item.to, root)}" if isinstance(item, Move) else ""
    return f"{action(item).capitalize()} {relative(item.path, root)}{to}"


def file_header(item: FileItem, root: str) -> str:
    name = relative(item.path, root)
    if isinstance(item, Move):
        return f"rename from {name}\nrename to {relative(item.to, root)}\n"
    old, new = ("/dev/null" if action(item) == absent else name for absent in ("create", "delete"))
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
            item = redaction.to_review(session.secrets, item, bases[name])
        shown, lines = as_shown(review.approval, item, bases[name])
        texts[number] = item_text(shown, lines)
        if isinstance(shown, Replace):
            secret_file = redaction.is_secret_file(review.approval, shown)
            mask = partial(session.secrets.mask, secret_file=secret_file) if masked else str
            texts[number] = await replacement_text(shown, session.data, mask)
    return texts


async def plan_text(
    session: Session, review: Review, numbers: Iterable[int] | None = None, masked: bool = False
) -> str:
    """`masked` is for a surface that keeps a copy elsewhere, as a chat app does."""
    parts, path, items = [], "", shown_items(review.approval)
    for number, text in (await item_texts(session, review, numbers, masked)).items():
        item = items[number]
        if isinstance(item, FileItem) and item.path != path:
            parts.append(file_header(item, session.state.root))
            path = item.path
        parts.append(text)
    return "".join(parts)
