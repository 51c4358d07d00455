"""One session on its way in or out, whatever the format."""

from dataclasses import dataclass, field

from acp_server.store.transfer import Timed


@dataclass
class Bundle:
    id: str  # its first id, from before any compaction
    events: list[Timed] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)  # by digest
    tokens: tuple[int, int] = (0, 0)
    pinned: bool = False
    archived: bool = False
