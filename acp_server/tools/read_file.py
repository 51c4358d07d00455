"""Reading a file: a range of its lines, or an image."""

import asyncio
import os
import stat
from typing import Annotated

from msgspec import Meta, Struct

from acp_server.errors import BatonError
from acp_server.events import Seen
from acp_server.text import digest, lines_of, well_formed
from acp_server.tools.access import need_to_read
from acp_server.tools.missing import missing
from acp_server.tools.tool import LONGEST_RESULT, Tool, ToolContext, ToolOutput, describe
from acp_server.workspace.files import disk
from acp_server.workspace.instruction_imports import with_imports_below
from acp_server.workspace.roots import resolve

LONGEST_LINE = 4000
MOST_ENTRIES = 500  # of a folder
LARGEST_KEPT = 4_000_000  # characters; each version of a smaller file is stored, for edits to be rebased on
_IMAGE_NAMES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


class ReadFile(Struct):
    """Read a file, with line numbers, an image, a PDF or a folder. Sees the editor's unsaved changes."""

    path: str
    offset: Annotated[int, Meta(ge=0, description="First line, from 1")] = 1
    limit: Annotated[int, Meta(ge=1, description="Most lines; 2000 by default")] = 2000
    column: Annotated[int, Meta(ge=1)] = 1  # explained where a line is cut


async def _run(context: ToolContext, arguments: ReadFile) -> ToolOutput:
    path = resolve(context.cwd, arguments.path)
    if await context.files.kind(path) == stat.S_IFDIR:
        return await _folder(context, path, arguments)
    if path.lower().endswith(_IMAGE_NAMES):
        return await _image(context, path)
    if path.lower().endswith(".pdf"):
        return await _pdf(context, path, arguments)
    snapshot = await context.files.read(path)
    if snapshot is None:
        raise await missing(context, path)
    cells = _as_cells(context, path, snapshot.text)
    text, whole = _excerpt(context, path, cells or snapshot.text, arguments)
    if snapshot.note:
        text += f"\n[{snapshot.note}]"
    texts = [snapshot.text] if len(snapshot.text) <= LARGEST_KEPT else []
    seen = [Seen(path, digest(kept), whole) for kept in texts]
    async for guide in with_imports_below(context.files, context.cwd, path, known=context.seen):
        text += f"\n{guide.block}"
        seen.append(Seen(guide.path, digest(guide.text), whole=False))
        texts.append(guide.text)
    return ToolOutput(
        text, seen=tuple(seen), texts={one.digest: t for one, t in zip(seen, texts, strict=True)}
    )


def _excerpt(
    context: ToolContext, path: str, text: str, arguments: ReadFile, more: str = ""
) -> tuple[str, bool]:
    """The lines that were asked for, and whether they are all of the text. `more` says what lies beyond it."""
    # Masked before it is cut, or part of a secret might no longer be recognised.
    lines, first = lines_of(context.secrets.mask(text)), max(arguments.offset, 1)
    if first > max(len(lines), 1):
        raise BatonError(f"{path} has only {len(lines)} lines")
    rows, size, whole = [], 0, first == 1 and arguments.column == 1
    for number, line in enumerate(lines[first - 1 : first - 1 + arguments.limit], first):
        start = arguments.column - 1 if number == first else 0
        end = start + (LONGEST_RESULT // 2 if start else LONGEST_LINE)
        if start and start >= len(line):
            raise BatonError(f"Line {number} of {path} has only {len(line.rstrip())} characters")
        rows.append(f"{number}\t{line[start:end]}")
        if len(line) > end:
            rows[-1] += (
                f"[… line cut at {end} of {len(line)} characters; read on with offset={number}, column={end + 1}]\n"
            )
            whole = False
        if (size := size + len(rows[-1])) > LONGEST_RESULT:
            break
    shown, last = "".join(rows) or "(empty file)", first + len(rows) - 1
    if last < len(lines):
        shown += f"\n[Lines {first}-{last} of {len(lines)}{more}. For more, read with offset={last + 1}.]"
    return shown, whole and last == len(lines)


def _as_cells(context: ToolContext, path: str, text: str) -> str | None:
    from acp_server.tools.documents import notebook

    if (book := notebook.parse(path, text)) is None:
        return None
    outputs = (
        f"<output of cell {name}>\n{notebook.abridged(context.secrets.mask(output))}\n"
        for name, output in notebook.outputs(book)
    )
    return f"{book.text}[End of the cells. {notebook.HOW_TO_EDIT}]\n{''.join(outputs)}"


async def _folder(context: ToolContext, path: str, arguments: ReadFile) -> ToolOutput:
    names = await context.files.names_in(path)
    first, rows = max(arguments.offset, 1), []
    last = first - 1 + min(arguments.limit, MOST_ENTRIES)
    for name in sorted(names)[first - 1 : last]:
        if kind := await context.files.kind(os.path.join(path, name)):
            rows.append(well_formed(name) + ("/" if kind == stat.S_IFDIR else ""))
    if last < len(names):
        rows.append(f"[Entries {first}-{last} of {len(names)}. For more, read with offset={last + 1}.]")
    return ToolOutput("\n".join(rows) or "(no entries)")


async def _pdf(context: ToolContext, path: str, arguments: ReadFile) -> ToolOutput:
    from acp_server.tools.documents import pdf

    if (data := await context.files.read_bytes(path, disk.LARGEST_FILE)) is None:
        raise await missing(context, path)
    text, left = await asyncio.to_thread(pdf.text_of, data, path, arguments.offset + arguments.limit)
    return ToolOutput(_excerpt(context, path, text, arguments, f" and {left} more pages" if left else "")[0])


async def _image(context: ToolContext, path: str) -> ToolOutput:
    data = await context.files.read_bytes(path, disk.LARGEST_IMAGE_FILE)
    if image := disk.as_image(data or b""):
        return ToolOutput(f"Image {os.path.basename(path)}", images=(image,))
    if data is None:
        raise await missing(context, path)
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
