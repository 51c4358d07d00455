"""What to tell a model that names a file which is not there."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress

from acp_server.errors import BatonError
from acp_server.tools.glob import listing_of
from acp_server.tools.tool import ToolContext
from acp_server.workspace.files.holders import not_found
from acp_server.workspace.roots import relative

_TIMEOUT_SECONDS = 2
_MOST_SUGGESTED = 3


async def missing(context: ToolContext, path: str) -> BatonError:
    """The error for a missing file.

    It suggests the same name in other folders, else a similar name nearby or anywhere.
    """
    names: list[str] = []
    with suppress(BatonError, TimeoutError):
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            names = list((await listing_of(context, context.cwd)).files())
    files, folder = context.files, os.path.dirname(path)
    beside = {name: os.path.join(folder, name) for name in await files.names_in(folder)}
    there = [name for name, one in beside.items() if not files.is_drafted(one) or await files.kind(one)]
    wanted, error = relative(path, context.cwd).replace(os.sep, "/"), not_found(path, there)
    found = _named_like(wanted, names, least=100) or (
        [] if error.next else _named_like(wanted, names, least=80)
    )
    return BatonError(error.summary, next=f"did you mean {' or '.join(found)}?") if found else error


def _named_like(wanted: str, paths: Iterable[str], least: int) -> list[str]:
    """The paths whose file name is at least `least` percent alike, the closest whole path first."""
    from rapidfuzz.fuzz import ratio

    name = wanted.rpartition("/")[2].lower()
    like = (
        path for path in paths if path != wanted and ratio(name, path.rpartition("/")[2].lower()) >= least
    )
    return sorted(like, key=lambda path: (-ratio(wanted, path), path))[:_MOST_SUGGESTED]
