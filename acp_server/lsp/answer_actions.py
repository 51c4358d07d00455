"""The code actions that answer approvals. Each only names a command, and none is preferred. All pure."""

from collections import Counter
from collections.abc import Iterable, Iterator

from lsprotocol import types

from acp_server.agent.door.approvals import options
from acp_server.agent.door.views.approval import (
    action,
    as_shown,
    can_be_redone,
    card_of,
    is_editable,
    item_title,
    shown_items,
)
from acp_server.lsp import display
from acp_server.lsp.annotations import FileAnnotations
from acp_server.lsp.display import ON_ITEM, answer_command, verbs
from acp_server.lsp.documents import Documents
from acp_server.lsp.marks import Waiting
from acp_server.lsp.messages import ItemAction
from acp_server.plans import Ask, Create, Edit, FileItem, RunCommand
from acp_server.text import digest, plural, printable, shorten
from acp_server.workspace.roots import relative

MOST_HUNKS, MOST_FILES = 10, 10  # in one menu; "Accept all" covers the rest
_LONGEST_TITLE = 160
_OTHER_CHANGES = (("create", "new"), ("delete", "deleted"), ("move", "moved"))


def on_hunks(file: FileAnnotations, path: str, first: int, last: int) -> Iterator[types.Command]:
    here = display.marks_on(file, first, last)
    named = len({mark.waiting for mark in here}) > 1
    for mark in here[:MOST_HUNKS]:
        waiting, number, _, conflict = mark
        about = "conflict, your text stays" if conflict else display.gist(display.shown(mark))
        about += f"  [{waiting.title}]" if named else ""
        for verb, option in verbs(waiting)[::-1] if conflict else verbs(waiting):
            yield answer_command(f"{verb} hunk: {about}", waiting, option, [number])
    for waiting in dict.fromkeys(mark.waiting for mark in here):
        numbers = waiting.by_path[path]
        for verb, option in verbs(waiting):
            title = f"{verb} file: {_name(waiting, path)} ({plural(len(numbers), 'hunk')})"
            yield answer_command(_titled(title, waiting), waiting, option, numbers)
        for verb, option in verbs(waiting):
            yield answer_command(
                _titled(f"{verb} all: {_extent(waiting)}", waiting), waiting, option, waiting.undecided
            )
    for mark in here[:MOST_HUNKS]:
        about = display.gist(display.shown(mark)) + (f"  [{mark.waiting.title}]" if named else "")
        if mark.conflict and not mark.waiting.review.approval.is_walk:
            take = ItemAction("take", mark.waiting.id, mark.number, digest(display.sides_of(file, mark).mine))
            yield types.Command(f"Take Baton's over mine: {about}", ON_ITEM, arguments=[take])
        yield from _rewrites(mark.waiting, mark.number, "hunk", about, redo=not mark.conflict)


def _rewrites(waiting: Waiting, number: int, what: str, about: str, *, redo: bool) -> Iterator[types.Command]:
    approval = waiting.review.approval
    if is_editable(approval, number):
        yield types.Command(
            f"Edit {what}: {about}", ON_ITEM, arguments=[ItemAction("edit", waiting.id, number)]
        )
    if redo and can_be_redone(approval, number):
        comment = ItemAction("comment", waiting.id, number)
        yield types.Command(f"Comment on {what}: {about}", ON_ITEM, arguments=[comment])


def placeless(waiting: Waiting, documents: Documents) -> list[int]:
    """The undecided items that are on no line of an open file."""
    shown = {number for path, own in waiting.by_path.items() if documents.at(path) for number in own}
    return [number for number in waiting.undecided if number not in shown]


def anywhere(waiting: Waiting, numbers: list[int]) -> Iterator[types.Command]:
    approval = waiting.review.approval
    first = approval.items[0]
    if isinstance(first, FileItem):
        yield from _for_files(waiting, numbers)
        return
    about = f"run {first.command}" if isinstance(first, RunCommand) else approval.title
    about = first.question if isinstance(first, Ask) else about
    for option in options(approval):
        verb = "Deny" if option.kind == "reject_once" else "Allow"
        title = f"{verb}: {about}" if option.name == verb else f"{verb} ({shorten(option.name, 80)}): {about}"
        yield answer_command(_titled(title, waiting), waiting, option.id, numbers)
    if card_of(approval).typed_text == "answer":
        reply = ItemAction("reply", waiting.id, 0)
        yield types.Command(_titled(f"Reply in your own words: {about}", waiting), ON_ITEM, arguments=[reply])


def _for_files(waiting: Waiting, numbers: Iterable[int]) -> Iterator[types.Command]:
    by_path: dict[str, list[int]] = {}
    for number in numbers:
        if isinstance(item := waiting.review.approval.items[number], FileItem):
            by_path.setdefault(item.path, []).append(number)
    offers = [(_change(waiting, own), own) for own in list(by_path.values())[:MOST_FILES]]
    if len(by_path) > 1:
        offers.append((f"all {_extent(waiting)}", list(waiting.undecided)))
    yes, no = ("Keep", "Revert") if waiting.review.approval.is_walk else ("Allow", "Deny")
    for about, own in offers:
        yield answer_command(_titled(f"{yes}: {about}", waiting), waiting, "accept", own)
        yield answer_command(_titled(f"{no}: {about}", waiting), waiting, "reject", own)
    for path, (number, *_) in list(by_path.items())[:MOST_FILES]:
        if isinstance(waiting.review.approval.items[number], Create):
            yield from _rewrites(waiting, number, "new file", printable(_name(waiting, path)), redo=True)


def _change(waiting: Waiting, numbers: list[int]) -> str:
    item, _ = as_shown(waiting.review.approval, waiting.review.approval.items[numbers[0]])
    assert isinstance(item, FileItem)
    title = item_title(item, waiting.session.state.cwd)
    size = f" ({plural(len(numbers), 'hunk')})" if isinstance(item, Edit) else ""
    return title[0].lower() + title[1:] + size


def _extent(waiting: Waiting) -> str:
    shown = shown_items(waiting.review.approval)
    items = [shown[number] for number in waiting.undecided]
    files = {item.path for item in items if isinstance(item, FileItem)}
    counts = Counter[str](action(item) for item in items if isinstance(item, FileItem))
    others = [f", {counts[kind]} {word}" for kind, word in _OTHER_CHANGES if counts[kind]]
    return f"{plural(len(items), 'change')} in {plural(len(files), 'file')}{''.join(others)}"


def _name(waiting: Waiting, path: str) -> str:
    return relative(path, waiting.session.state.cwd)


def _titled(title: str, waiting: Waiting) -> str:
    """A line end is shown, since in a command it starts another."""
    card = card_of(waiting.review.approval)
    risk = " (high risk)" if card.risk == "high" else ""
    risk += f" ⚠ {printable(shorten('; '.join(card.warnings), _LONGEST_TITLE))}" if card.warnings else ""
    line = printable(shorten(title.replace("\n", " ⏎ "), _LONGEST_TITLE))
    return f"{line}{risk}  [{shorten(waiting.title, 30)}]"
