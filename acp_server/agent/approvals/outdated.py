"""Whether the checks named in a draft's review still hold after it has waited."""

import os
from collections.abc import Mapping

from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.plans import Approval, Check, Create, Delete, DraftReview, Edit, FileItem, Replace
from acp_server.text import digest
from acp_server.workspace.diff.hunks import with_lf
from acp_server.workspace.files import disk
from acp_server.workspace.roots import from_storable

_CLOCK_TICK_NS = 20_000_000  # file times come from a coarser clock than ours


def checks_now(approval: Approval, buffers: Mapping[str, str] | None = None) -> tuple[Check, ...]:
    """The review's checks, all marked out of date if one of its files has changed on disk or in these buffers."""
    if not isinstance(purpose := approval.purpose, DraftReview):
        return ()
    items = {item.path: item for item in reversed(approval.items) if isinstance(item, FileItem)}
    if any(check.current for check in purpose.checks) and any(
        _has_changed(item, purpose.made_ns, (buffers or {}).get(path)) for path, item in items.items()
    ):
        return tuple(replace(check, current=False) for check in purpose.checks)
    return purpose.checks


def _has_changed(item: FileItem, since_ns: int, buffer: str | None) -> bool:
    base = item.base if isinstance(item, Edit | Delete) else ""
    if base and buffer is not None:
        return digest(buffer) != base
    try:
        changed_ns = os.lstat(from_storable(item.path)).st_ctime_ns
        if not base:
            return changed_ns >= since_ns
        if changed_ns < since_ns - _CLOCK_TICK_NS:
            return False
        return not (file := disk.read_text(item.path)) or digest(with_lf(file.text)) != base
    except (BatonError, OSError):
        return not (isinstance(item, Create) or (isinstance(item, Replace) and item.before is None))
