"""Reading a file: a range of its lines, or an image."""

import os
from typing import Annotated

from msgspec import Meta, Struct

from acp_server.errors import BatonError
from acp_server.events import Seen
from acp_server.text import digest
from acp_server.tools.access import need_to_read
from acp_server.tools.tool import LONGEST_RESULT, Tool, ToolContext, ToolOutput, describe
from acp_server.workspace import instructions
from acp_server.workspace.diff.hunks import lines_of
from acp_server.workspace.files import disk
from acp_server.workspace.files.holders import not_found
from acp_server.workspace.roots import resolve

LONGEST_LINE = 4000
LARGEST_KEPT = 4_000_000  # characters; each version of a smaller file is stored, for edits to be rebased on
_IMAGE_NAMES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


class ReadFile(Struct):
    """Read a text file, with line numbers, or an image. Sees the editor's unsaved changes."""

    path: str
    offset: Annotated[int, Meta(ge=0, description="First line, from 1")] = 1
    limit: Annotated[int, Meta(ge=1, description="Most lines; 2000 by default")] = 2000


async def _run(context: ToolContext, arguments: ReadFile) -> ToolOutput:
    path = resolve(context.cwd, arguments.path)
    if path.lower().endswith(_IMAGE_NAMES):
        return await _image(context, path)
    snapshot = await context.files.read(path)
    if snapshot is None:
        raise not_found(path)
    # Masked before it is cut, or part of a secret might no longer be recognised.
    lines, first = lines_of(context.secrets.mask(snapshot.text)), max(arguments.offset, 1)
    if first > max(len(lines), 1):
        raise BatonError(f"{path} has only {len(lines)} lines")
    rows, size, whole = [], 0, first == 1
    for number, line in enumerate(lines[first - 1 : first - 1 + arguments.limit], first):
        if len(line) > LONGEST_LINE:
            line, whole = (
                f"{line[:LONGEST_LINE]}[… line cut at {LONGEST_LINE} of {len(line)} characters]\n",
                False,
            )
        rows.append(f"{number}\t{line}")
        if (size := size + len(rows[-1])) > LONGEST_RESULT:
            break
    last = first + len(rows) - 1
    notes = [snapshot.note] if snapshot.note else []
    if last < len(lines):
        notes.append(f"Lines {first}-{last} of {len(lines)}. For more, read with offset={last + 1}.")
    text = "\n".join(["".join(rows) or "(empty file)", *(f"[{note}]" for note in notes)])
    texts = [snapshot.text] if len(snapshot.text) <= LARGEST_KEPT else []
    seen = [Seen(path, digest(kept), whole and last == len(lines)) for kept in texts]
    for guide in instructions.below(context.cwd, path, known=context.seen):
        text += f"\n{guide.block}"
        seen.append(Seen(guide.path, digest(guide.text), whole=False))
        texts.append(guide.text)
    return ToolOutput(
        text, seen=tuple(seen), texts={one.digest: t for one, t in zip(seen, texts, strict=True)}
    )


async def _image(context: ToolContext, path: str) -> ToolOutput:
    data = await context.files.read_bytes(path, disk.LARGEST_IMAGE_FILE)
    if image := disk.as_image(data or b""):
        return ToolOutput(f"Image {os.path.basename(path)}", images=(image,))
    if data is None:
        raise not_found(path)
    raise BatonError(f"{path} is not a PNG, JPEG, GIF or WebP image")


TOOL = Tool(
    describe("read_file", ReadFile),
    ReadFile,
    "read",
    title=lambda arguments: f"Read {arguments.path}",
    path=lambda arguments: arguments.path,
    need=lambda context, arguments: need_to_read(context, "read_file", arguments.path),
    run=_run,
    parallel=True,
)
