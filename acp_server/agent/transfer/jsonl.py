"""The JSONL format: for each session a `session` line, then its `event` lines and its `text` lines."""

import codecs
import sqlite3
from collections.abc import Generator
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Annotated

import msgspec
from msgspec import Meta, Struct

from acp_server import events as ev
from acp_server.agent.transfer.bundle import Bundle
from acp_server.agent.transfer.sharing import shared
from acp_server.errors import BatonError
from acp_server.store import sessions
from acp_server.text import as_bytes, as_string, digest, well_formed

FORMAT = 2
LONGEST_LINE = 256 * 2**20  # characters
Count = Annotated[int, Meta(ge=0, le=2**53)]


class Header(Struct, tag="session"):
    format: int
    id: str
    events: Count  # how many lines of each kind follow, so that a file that was cut short is noticed
    texts: Count
    input_tokens: Count = 0
    output_tokens: Count = 0
    pinned: bool = False
    archived: bool = False


class EventLine(Struct, tag="event"):
    at: float
    event: ev.Event


class TextLine(Struct, tag="text"):
    digest: str
    text: str


class BytesLine(Struct, tag="bytes"):
    digest: str
    data: bytes  # in base64


def _content_line(digest: str, text: str) -> TextLine | BytesLine:
    return TextLine(digest, text) if well_formed(text) == text else BytesLine(digest, as_bytes(text))


def export(db: sqlite3.Connection, session: str, home: Path) -> list[str]:
    row = sessions.get(db, session)
    _, entries, masked = shared(db, home, row)
    # Each import sets a mark of its own, so the last one need not travel.
    events = [EventLine(at, e) for _, at, e in entries if not isinstance(e, ev.Imported)]
    texts = [_content_line(*text) for text in sorted(masked.items())]
    tokens, flags = (row.input_tokens, row.output_tokens), (bool(row.pinned), bool(row.archived))
    header = Header(FORMAT, row.id, len(events), len(texts), *tokens, *flags)
    return [msgspec.json.encode(line).decode() for line in (header, *events, *texts)]


def read(file: IO[bytes], name: str) -> Generator[Bundle, None, None]:
    """From the start of the file, which stays open."""
    file.seek(0)
    wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # as PowerShell redirects output
    file.seek(0)
    text = TextIOWrapper(file, "utf-16" if wide else "utf-8-sig", newline="\n")
    decode = msgspec.json.Decoder(Header | EventLine | TextLine | BytesLine).decode
    header, bundle, number = None, Bundle(""), 0
    try:
        for raw in iter(partial(text.readline, LONGEST_LINE), ""):
            number += 1
            if raw.isspace():
                continue
            line = decode(raw)
            if isinstance(line, Header):
                if header:
                    yield _whole(header, bundle)
                header, bundle = line, _begin(line)
            elif header is None:
                raise ValueError("a `session` line must come first")
            elif isinstance(line, EventLine):
                bundle.events.append((line.at, line.event))
            elif (
                digest(content := line.text if isinstance(line, TextLine) else as_string(line.data))
                == line.digest
            ):
                bundle.texts[line.digest] = content
            else:
                raise ValueError("the text does not match its digest")
        if header is None:
            raise ValueError("it holds no session")
        yield _whole(header, bundle)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        reason = "it is not text" if isinstance(error, UnicodeError) else f"line {max(number, 1)}: {error}"
        advice = "give a whole file from `baton sessions export --format jsonl`, or Hermes's state.db"
        raise BatonError(f"Cannot import {name}", reason, advice) from error
    finally:
        text.detach()


def _begin(header: Header) -> Bundle:
    if header.format > FORMAT:
        raise ValueError(f"its format is version {header.format}, from a newer Baton")
    tokens = (header.input_tokens, header.output_tokens)
    return Bundle(header.id, tokens=tokens, pinned=header.pinned, archived=header.archived)


def _whole(header: Header, bundle: Bundle) -> Bundle:
    if (len(bundle.events), len(bundle.texts)) != (header.events, header.texts):
        found, wanted = len(bundle.events) + len(bundle.texts), header.events + header.texts
        raise ValueError(f"session {header.id} has {found} of its {wanted} lines")
    return bundle
