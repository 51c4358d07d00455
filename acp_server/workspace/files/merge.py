"""Carrying a change from one content of a path over to another: a three-way merge of bytes and mode. All pure."""

from typing import Literal, NamedTuple

from acp_server.workspace.diff import hunks
from acp_server.workspace.files.contents import Content, reads_the_same


class Merged(NamedTuple):
    content: Content | None
    # `present`: the change was there already. `conflict`: some of it was left out, and that text stays.
    outcome: Literal["merged", "present", "conflict"] = "merged"


def merge(old: Content | None, new: Content | None, onto: Content | None) -> Merged:
    """None stands for nothing at the path."""
    if old and new and onto and old.kind == new.kind == onto.kind:
        # A mode that someone else has set stays.
        mode = new.mode if new.permissions and old.permissions in (0, onto.permissions) else onto.mode
        content, outcome = _merge_bytes(old, new, onto)
        return Merged(content and content.with_mode(mode), outcome)
    if reads_the_same(onto, old):
        return Merged(new)
    return Merged(onto, "present" if reads_the_same(onto, new) else "conflict")


def _merge_bytes(old: Content, new: Content, onto: Content) -> Merged:
    if reads_the_same(old, new):
        return Merged(onto)
    if reads_the_same(onto, old) and onto.data is not None and new.data is not None:
        return Merged(new)
    if reads_the_same(onto, new):
        return Merged(onto, "present")
    if onto.text is None or old.text is None or new.text is None:
        return Merged(onto, "conflict")
    text, conflicts = hunks.carry_over(old.text, new.text, onto.text)
    recoded = old.decoded and new.decoded and _format(new) != _format(old) == _format(onto)
    content = (new if recoded else onto).with_text(text)
    return Merged(content, "conflict" if conflicts else "present" if content is onto else "merged")


def _format(content: Content) -> tuple[str, str, bool] | None:
    return (file := content.decoded) and (file.encoding, file.bom, "\r\n" in file.text)
