"""Importing a file, whichever of the formats it is in."""

import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO

import msgspec

from acp_server.agent.transfer import admission, hermes, jsonl
from acp_server.agent.transfer.admission import Admitted
from acp_server.agent.transfer.bundle import Bundle
from acp_server.config import load_settings
from acp_server.errors import BatonError
from acp_server.home import private_folder
from acp_server.store import hermes as hermes_store
from acp_server.store import search
from acp_server.store.database import Store

Reader = Callable[[], Generator[Bundle, None, None]]
_SQLITE = b"SQLite format 3\0"


async def import_file(
    store: Store, name: str, progress: Callable[[int, int], None], folder: str | None = None
) -> list[Admitted]:
    """The file is read through once first, so that a damaged one changes nothing. `-` is stdin.

    `folder` is the root for sessions of Hermes that have none.
    """
    settings = load_settings(store.home)
    no_folder = Path(folder or store.home / "imported")
    results: list[Admitted] = []
    with ExitStack() as stack:
        try:
            read = _reader(stack, store, name, str(no_folder))
            total = sum(_checked(bundle, name) for bundle in stack.enter_context(closing(read())))
            for bundle in stack.enter_context(closing(read())):
                _checked(bundle, name)
                if getattr(bundle.events[0][1], "root", "") == str(no_folder):
                    private_folder(no_folder)
                results.append(await store.write(admission.admit, bundle, store.home, settings))
                await search.catch_up(store)
                progress(len(results), total)
        except (sqlite3.DatabaseError, msgspec.ValidationError) as error:
            advice = "try a backup of it, or repair it with `hermes sessions repair`"
            raise BatonError(f"Cannot import {name}", f"the database is damaged: {error}", advice) from error
    return results


def _reader(stack: ExitStack, store: Store, name: str, no_folder: str) -> Reader:
    path = Path(name).expanduser()
    if name != "-" and path.is_dir() and (path / "state.db").exists():
        path /= "state.db"
    if name != "-" and store.path.exists() and path.exists() and path.samefile(store.path):
        raise BatonError(f"Cannot import {name}", "it is this home's own store", "name another file", "usage")
    file: IO[bytes] = sys.stdin.buffer if name == "-" else stack.enter_context(path.open("rb"))
    if name == "-" or not file.seekable():
        piped, file = file, stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(piped, file)
    elif file.read(len(_SQLITE)) == _SQLITE:
        file.close()
        db = stack.enter_context(closing(hermes_store.connect(path)))
        lines = hermes.lines(db)
        return lambda: hermes.bundles(db, lines, no_folder)
    return lambda: jsonl.read(file, name)


def _checked(bundle: Bundle, name: str) -> bool:
    if fault := admission.fault(bundle):
        reason = f"session {bundle.id[: admission.LONGEST_ID]!r}: {fault}"
        raise BatonError(f"Cannot import {name}", reason, "export it again, or take that session out")
    return True
