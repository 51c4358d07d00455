"""Masks in the model's calls.

In a change to a file they become that file's own values again; elsewhere they are refused.
"""

import re
from typing import Any

from acp_server.agent.secrets.redaction import with_texts
from acp_server.agent.turn.arguments import Invocation
from acp_server.errors import BatonError
from acp_server.tools.tool import ToolContext
from acp_server.workspace.roots import resolve
from acp_server.workspace.secrets.masking import MASK


async def unmasked(context: ToolContext, one: Invocation) -> Any:
    """The arguments of a call that changes a file, with the real value for each mask."""
    call, tool, arguments = one
    if "[secret:" not in call.arguments or not tool.path:
        return arguments
    path = resolve(context.cwd, tool.path(arguments))
    snapshot, seen = await context.files.read(path), context.seen.get(path)
    values: dict[str, str] = {}
    for text in (snapshot.text if snapshot else "", await context.stored_text(seen.digest) if seen else ""):
        values |= context.secrets.masks_in(text) | {mask: mask for mask in re.findall(MASK, text)}

    def real(found: re.Match[str]) -> str:
        if found[0] not in values:
            reason = f"{found[0]} hides a secret, and {path} holds no such value"
            advice = "keep a mask exactly as you read it in this file, or have the user fill in the value"
            raise BatonError("Nothing changed", reason, advice)
        return values[found[0]]

    return with_texts(arguments, lambda text: re.sub(MASK, real, text))


def refuse_masks(one: Invocation) -> None:
    """Refuse a call that holds a mask.

    A command or server could write the mask over the value, and must not get the real value either.
    """
    call, tool, _ = one
    only_talks = tool.kind in ("think", "switch_mode") or call.name == "ask_user"
    if "[secret:" in call.arguments and not only_talks and (found := re.search(MASK, call.arguments)):
        advice = "leave it out, or use edit_file, which keeps the real value"
        raise BatonError("Not run", f"{found[0]} only hides a secret, and is not its value", advice)
