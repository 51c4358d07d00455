"""What an MCP server returned, as the model gets it. What cannot be shown is saved, so that nothing is lost."""

import base64
import mimetypes
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from acp_server.config import write_private
from acp_server.home import private_folder
from acp_server.messages import Image, checked_image
from acp_server.text import digest
from acp_server.tools.shell.output import create_private
from acp_server.tools.tool import LONGEST_RESULT, ToolOutput
from acp_server.workspace.secrets.masking import Secrets


def output_of(
    blocks: Iterable[Any], scratch: Path, secrets: Secrets, structured: Any = None, failed: bool = False
) -> ToolOutput:
    """`blocks` are the SDK's content blocks, or a resource's contents."""
    parts, images = list[str](), list[Image]()
    for block in blocks:
        kind = getattr(block, "type", "")
        if kind == "resource":
            block = block.resource
            parts.append(f"[{block.uri}]")
        data = getattr(block, "data", None) or getattr(block, "blob", "")
        if kind == "resource_link":
            about = " ".join(filter(None, (block.title or block.name, block.description, block.mime_type)))
            parts.append(f"[{block.uri}] {about}")
        elif hasattr(block, "text"):
            parts.append(block.text)
        elif (kind == "image" or (block.mime_type or "").startswith("image/")) and (
            image := checked_image(data)
        ):
            images.append(image)
        else:
            parts.append(_saved(data, block.mime_type or "", scratch))
    if structured is not None and not _repeats(structured, parts):
        parts.append(msgspec.json.encode(structured).decode())
    text = secrets.mask("\n".join(parts)) or "(no text)"  # before it is cut, or saved
    if len(text) > LONGEST_RESULT:
        write_private(path := scratch / f"{digest(text)[:8]}.txt", text)
        text = f"{text[:LONGEST_RESULT]}\n[Cut. The whole result is in {path}]"
    return ToolOutput(text, failed, tuple(images))


def _repeats(structured: Any, parts: Sequence[str]) -> bool:
    """Whether the text only repeats the structured data.

    Servers are asked to send both, and some wrap a value as `result` or `content`.
    """

    def decoded(part: str) -> Any:
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(part)
        return part

    values = list(map(decoded, parts))
    forms = [*parts, *values, list(parts), values]
    return any(structured in (form, {"result": form}, {"content": form}) for form in forms)


def _saved(encoded: str, mime_type: str, scratch: Path) -> str:
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        return encoded
    path = private_folder(scratch) / f"{digest(data)[:8]}{mimetypes.guess_extension(mime_type) or '.bin'}"
    if not path.exists():
        with create_private(path) as file:
            file.write(data)
    return f"[{len(data):,} bytes of {mime_type or 'data'}, saved in {path}]"
