"""The patch format that OpenAI's models are trained on."""

import os
import re
from typing import Literal

from msgspec import Struct, field

from acp_server.errors import BatonError


class PatchSection(Struct):
    """One `@@` part."""

    anchors: list[str] = field(default_factory=list)  # lines above it, the outermost first
    old: str = ""
    new: str = ""
    at_end: bool = False


class FilePatch(Struct):
    action: Literal["Add", "Update", "Delete"]
    path: str
    to: str = ""
    sections: list[PatchSection] = field(default_factory=list)


def parse(patch: str) -> list[FilePatch]:
    lines = patch.replace("\r\n", "\n").strip().split("\n")
    if lines[0].strip() != "*** Begin Patch" or lines[-1].strip() != "*** End Patch":
        raise _malformed("it must start with `*** Begin Patch` and end with `*** End Patch`")
    files: list[FilePatch] = []
    blanks = 0  # empty lines are context whose space was lost, unless they only set two parts apart
    for line in lines[1:-1]:
        if not line:
            blanks += 1
            continue
        if heading := re.fullmatch(r"\*\*\* (Add|Update|Delete) File: *(\S.*)", line.rstrip()):
            actions: dict[str, Literal["Add", "Update", "Delete"]] = {"Add": "Add", "Update": "Update"}
            files.append(FilePatch(actions.get(heading[1], "Delete"), heading[2]))
        elif not files or files[-1].action == "Delete":
            raise _malformed(f"{line[:80]!r} belongs to no `*** Add File:` or `*** Update File:`")
        else:
            _take(files[-1], line, blanks)
        blanks = 0
    if not files:
        raise _malformed("it names no file")
    return files


def _take(file: FilePatch, line: str, blanks: int) -> None:
    updates, sections = file.action == "Update", file.sections
    if updates and line.startswith("*** Move to:"):
        file.to = line.partition(":")[2].strip()
    elif line.rstrip() == "*** End of File" and sections:
        sections[-1].at_end = True
    elif updates and line.startswith("@@"):
        if not sections or sections[-1].old or sections[-1].new:
            sections.append(PatchSection())
        if anchor := re.sub(r"^@@(?: -[\d,]+ \+[\d,]+ @@.*)?|@@$", "", line.rstrip()).strip():
            sections[-1].anchors.append(anchor)
    elif line[0] in (" +-" if updates else "+"):
        if not sections:
            sections.append(PatchSection())
        last = sections[-1]
        gap = "\n" * (blanks if last.old or last.new else 0)
        if updates:
            last.old += gap if line[0] == "+" else f"{gap}{line[1:]}\n"
        last.new += gap if line[0] == "-" else f"{gap}{line[1:]}\n"
    else:
        raise _malformed(f"{line[:80]!r} must start with {'a space, - or +' if updates else '+'}")


def _malformed(reason: str) -> BatonError:
    return BatonError("The patch is cut off or malformed, so nothing changed", reason)


def within(folder: str, patch: str) -> str:
    """The patch with its paths taken from `folder`."""
    heading = r"(?m)^(\*\*\* (?:\w+ File|Move to): *)(\S.*)"
    return re.sub(heading, lambda found: found[1] + os.path.join(folder, found[2]), patch)
