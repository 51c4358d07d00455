"""An export has masks in place of its secrets, and a draft that is imported must never write one."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from acp_server import events as ev
from acp_server.plans import Stored
from acp_server.text import as_bytes, as_string, digest
from acp_server.workspace.diff import hunks
from acp_server.workspace.files.contents import Content
from acp_server.workspace.secrets.guard import is_secret
from acp_server.workspace.secrets.masking import MASK


def without_masks(event: ev.Event, texts: dict[str, str]) -> ev.Event:
    """Every version of a draft is mended, since /rewind can bring any back. New texts are added to `texts`."""
    if not isinstance(event, ev.Drafted):
        return event
    files = [_mended(file, texts) for file in event.files]
    changed = [new for new, old in zip(files, event.files, strict=True) if new != old]
    dropped = [file.path for file in changed if file.new == file.base]
    return replace(
        event,
        files=tuple(file for file in files if file.new != file.base),
        dropped=(*event.dropped, *dropped),
        warnings=(*event.warnings, *_warnings(changed)),
        aside=(),
    )


def _warnings(files: list[ev.DraftFile]) -> Iterator[str]:
    for file in files:
        yield f"The draft lost a change to {file.path}: it held a secret, which exports leave out."


def _mended(file: ev.DraftFile, texts: dict[str, str]) -> ev.DraftFile:
    """A mask in the lines that stay does no harm: only the changed ones are carried over to the user's file."""
    if file.new is None or not file.new.digest:
        return file
    new = Content(as_bytes(texts.get(file.new.digest, "")), file.new.mode)
    left_out = not new.data and is_secret(file.path)  # as a key store is, which no mask can hide
    if not left_out and not re.search(MASK.encode(), new.data or b""):
        return file
    base = Content(as_bytes(texts.get(file.base.digest, "")), file.base.mode) if file.base else None
    if left_out or base is None or base.text is None or new.text is None:
        return replace(file, new=file.base)
    changes = hunks.diff(base.text, new.text)
    clean = [hunk for hunk in changes if not re.search(MASK, "".join(hunk.new))]
    if clean == changes:
        return file
    data = base.with_text(hunks.apply(base.text, clean)).data or base.data or b""
    texts[digest(data)] = as_string(data)
    return replace(file, new=Stored(digest(data), file.new.mode))
