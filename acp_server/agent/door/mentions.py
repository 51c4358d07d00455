"""`@path` in a prompt: the file goes to the model with it."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import astuple

from acp_server.agent.door.handle import Handle
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.messages import Attachment, Image
from acp_server.tools.access import need_to_read
from acp_server.workspace.files import disk
from acp_server.workspace.files.holders import Files
from acp_server.workspace.roots import relative, resolve

LONGEST_ATTACHED = 100_000  # bytes; a longer file is only named, and the model reads what it needs
MOST_MENTIONS = 50
_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n\0]+)"|([^\s\0]+))')


async def attachments(handle: Handle, typed: str, cwd: str) -> tuple[list[Attachment | Image], list[str]]:
    """The files, with unsaved changes and the draft, and what the user should know."""
    run = RunContext(handle.engine, handle.session, handle.surface)  # only reads, so it needs no turn lock
    files = run.files
    if run.sees_draft and handle.session.stored:
        from acp_server.agent.draft.view import DraftView

        files = DraftView(*astuple(files), draft=run.draft, beneath=files, has_turn=False)
    found: dict[str, Attachment] = {}
    images: dict[str, Image] = {}
    notes = []
    for quoted, bare in list(dict.fromkeys(_MENTION.findall(typed)))[:MOST_MENTIONS]:
        names = filter(None, [quoted] if quoted else [bare, bare.rstrip(".,;:!?)'\"。，、")])
        paths = (os.path.join(cwd, os.path.expanduser(name)) for name in names)
        if (named := await _first_there(files, paths)) is None:
            continue
        if (need := need_to_read(run.context(""), "read_file", named)) and need.guarded:
            notes.append(f"{relative(named, cwd)} may hold secrets, so it was not attached.")
            continue
        path, text = resolve(cwd, named), None
        with suppress(BatonError, OSError):  # a folder, a binary file and a large one are only named
            data = await files.read_bytes(path, disk.LARGEST_IMAGE_FILE) or b""
            if image := disk.as_image(data):
                images[path] = image
            elif len(data) <= LONGEST_ATTACHED and (snapshot := await files.read(path)):
                text = snapshot.text
        found[path] = Attachment(Path(path).as_uri(), text)
    return [*found.values(), *images.values()], notes


async def _first_there(files: Files, paths: Iterable[str]) -> str | None:
    for path in paths:
        with suppress(BatonError, OSError, ValueError):
            if await files.kind(os.path.realpath(path)):
                return path
    return None
