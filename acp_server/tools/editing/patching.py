"""Applying one file's part of a patch to its text."""

import re

from acp_server.errors import BatonError
from acp_server.tools.editing import quotation
from acp_server.tools.editing.patch_format import PatchSection
from acp_server.tools.editing.placeholders import refuse_placeholder
from acp_server.tools.editing.replacing import landed


def patched(text: str, sections: list[PatchSection], name: str) -> str:
    """Sections come in the order of the file, which keeps its final newline or its lack of one."""
    unended = bool(text) and not text.endswith("\n")
    text, done = f"{text}\n" if unended else text, 0
    for section in sections:
        refuse_placeholder(section.old, section.new)
        if section.old:
            text, done = landed(text, _place(text, section, done, name), name)
        elif section.anchors and not section.at_end:
            raise BatonError(
                f"Nothing changed in {name}", "added lines need a line of context to show their place"
            )
        else:
            text += section.new
    return text.removesuffix("\n") if unended else text


def _place(text: str, section: PatchSection, done: int, name: str) -> quotation.QuotedRange:
    def places(start: int) -> list[quotation.QuotedRange]:
        return quotation.places(text, section.old, section.new, start=start, whole_lines=True)

    if section.at_end:
        last_lines = text.split("\n")[-section.old.count("\n") - 1 :]
        found = places(len(text) - len("\n".join(last_lines)))
    elif starts := _anchored(text, section.anchors):
        # The anchor of an earlier section may be given again, so the last one above still counts.
        above = [done for start in starts if start < done][-1:]
        later = [start for start in starts if start >= done]
        firsts = (place for start in (*above, *later) for place in places(start)[:1])
        found = list(dict.fromkeys(firsts))
    else:
        found = places(done) or places(0)
    if not found:
        difference = quotation.difference(text, section.old)
        raise BatonError(f"A part of the patch was not found in {name}, so nothing changed.\n{difference}")
    if len(found) > 1:
        lines = ", ".join(str(quotation.line_number(text, place.start)) for place in found)
        raise BatonError(
            f"A part of the patch matches more than once in {name} (lines {lines}), so nothing changed",
            next="give more context, or the line of its function or class after @@",
        )
    return found[0]


def _anchored(text: str, anchors: list[str]) -> list[int]:
    """Where the innermost anchor stands: everywhere if it is alone, else first below each outer one."""
    starts: list[int] = []
    for depth, anchor in enumerate(anchors):
        pattern = re.compile(rf"(?m)^[ \t]*{re.escape(anchor)}(?!(?<=\w)\w)")
        found = (pattern.search(text, start) for start in starts) if depth else pattern.finditer(text)
        starts = [one.start() for one in found if one]
    return starts
