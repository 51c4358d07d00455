"""A stored session without its secrets, for exports and the audit trail. Older releases stored them as they were."""

import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from acp_server.agent.secrets import redaction
from acp_server.agent.secrets.known import known_secrets
from acp_server.events import Event, Masked, Proposed, ToolEnded
from acp_server.plans import Create, Edit
from acp_server.store import log
from acp_server.store import texts as stored_texts
from acp_server.store.log import Entry
from acp_server.store.sessions import SessionRow
from acp_server.text import digest
from acp_server.workspace.secrets import shapes
from acp_server.workspace.secrets.guard import is_secret
from acp_server.workspace.secrets.masking import Secrets, is_distinctive


def shared(
    db: sqlite3.Connection, home: Path, row: SessionRow
) -> tuple[Secrets, list[Entry], dict[str, str]]:
    """Its events, and its texts by digest. A text that had to be masked has a new digest, in the events too."""
    entries = log.history(db, row.id)
    secrets, texts = masked_texts(
        home, row.root, [e.event for e in entries], dict(stored_texts.of_session(db, row.id))
    )
    renamed = {name: digest(text) for name, text in texts.items()}

    secret_reads: set[str] = set()

    def without_secrets(event: Event) -> Event:
        if isinstance(event, Masked):
            masks = (
                replace(mask, text=_masked_listing(secrets, mask.text)) if mask.call in secret_reads else mask
                for mask in event.results
            )
            event = replace(event, results=tuple(masks))
        if isinstance(event, ToolEnded) and event.seen and is_secret(event.seen[0].path):
            secret_reads.add(event.result.call)
            event = replace(
                event, result=replace(event.result, text=_masked_listing(secrets, event.result.text))
            )
        return redaction.with_texts(redaction.to_share(secrets, event), lambda text: renamed.get(text, text))

    entries = [entry._replace(event=without_secrets(entry.event)) for entry in entries]
    return secrets, entries, {renamed[name]: text for name, text in texts.items()}


def masked_texts(
    home: Path, root: str, events: Sequence[Event], stored: Mapping[str, str]
) -> tuple[Secrets, dict[str, str]]:
    """The texts masked, and secrets that include the values in any secret file among them or in a plan."""
    secrets, versions = known_secrets(home, root), set(redaction.secret_versions(events))
    texts = {name: secrets.unseal(text, strict=False) for name, text in stored.items()}
    files = [text for name, text in texts.items() if name in versions]
    for approval in (redaction.from_store(secrets, e.approval) for e in events if isinstance(e, Proposed)):
        for item in approval.items:
            if isinstance(item, Edit | Create) and redaction.is_secret_file(approval, item):
                files.append(item.text if isinstance(item, Create) else "".join(item.hunk.new))
    values = {text[start:end].strip("\"',") for text in files for start, end in shapes.values(text)}
    found = sorted(value for value in values if is_distinctive(value) and not value.startswith(("#", "[")))
    secrets = replace(secrets, others=(*secrets.others, *found))
    unreadable = {name for name in versions & texts.keys() if "\0" in texts[name]}  # a key store, or UTF-16
    return secrets, {
        name: "" if name in unreadable else secrets.mask(text, name in versions)
        for name, text in texts.items()
    }


def _masked_listing(secrets: Secrets, text: str) -> str:
    """A secret file as `read_file` numbers its lines."""
    rows = (line.partition("\t") for line in text.split("\n"))
    return "\n".join(number + tab + secrets.mask(line, number.isdigit()) for number, tab, line in rows)
