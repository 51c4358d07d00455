"""What a user is told of a plan that changes files: its title, each file's size, and its warnings."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from acp_server.agent.approvals.plan_text import item_title, what_changes
from acp_server.plans import Create, Edit, FileItem, Move, Replace, Risk
from acp_server.text import lines_of, plural
from acp_server.tools.access import guards_change, is_outside
from acp_server.tools.tool import ToolContext
from acp_server.workspace.roots import relative

_GUARDED = "guarded: it holds secrets, or runs or grants by itself"
_OUTSIDE = "outside the workspace"
_UNREAD = "replaces or removes text that the model has not read"


class Summary(NamedTuple):
    title: str
    summary: str  # a line for each file
    warnings: tuple[str, ...]
    risk: Risk
    files: int
    guarded_paths: frozenset[str]

    @property
    def guarded(self) -> bool:
        return bool(self.guarded_paths)


def summarise(
    context: ToolContext, items: Sequence[FileItem], *, unread: Container[str], guarded: Container[str] = ()
) -> Summary:
    """`guarded` are paths that were reached through a guarded link."""
    by_path: dict[str, list[FileItem]] = {}
    for item in items:
        by_path.setdefault(item.path, []).append(item)
    lines, warnings, guarded_paths = [], list[str](), set()
    for path, own in by_path.items():
        touched = [path, *(item.to for item in own if isinstance(item, Move))]
        found = [_OUTSIDE] if any(is_outside(context, one) for one in touched) else []
        if any(one in guarded or guards_change(context, one) for one in touched):
            found.insert(0, _GUARDED)
            guarded_paths.add(path)
        if path in unread:
            found.append(_UNREAD)
        warnings += (f"{relative(path, context.cwd)}: {warning}" for warning in found)
        lines.append(title_of(own, context.cwd) + (f" ({size})" if (size := size_of(own)) else ""))
    only_lines = all(isinstance(item, Edit | Create) for item in items)
    risk: Risk = "high" if guarded_paths else "low" if only_lines and not warnings else "medium"
    title = title_of(items, context.cwd)
    return Summary(title, "\n".join(lines), tuple(warnings), risk, len(by_path), frozenset(guarded_paths))


def title_of(items: Sequence[FileItem], cwd: str) -> str:
    paths = {item.path for item in items}
    return f"Change {len(paths)} files" if len(paths) > 1 else item_title(items[0], cwd)


def size_of(items: Sequence[FileItem]) -> str:
    """The size of the change that one file's items make."""
    if isinstance(items[0], Create):
        return plural(len(lines_of(items[0].text)), "line")
    own = [item.hunk for item in items if isinstance(item, Edit)]
    added, removed = sum(len(hunk.new) for hunk in own), sum(len(hunk.old) for hunk in own)
    parts = [f"{plural(len(own), 'hunk')}, +{added} -{removed}"] if own else []
    return "; ".join([*parts, *(what_changes(item) for item in items if isinstance(item, Replace))])
