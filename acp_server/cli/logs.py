"""A rotating log in the home. `BATON_LOG=debug` makes it fuller."""

import logging
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from acp_server.home import private_folder


class _Masking(logging.Formatter):
    def __init__(self, home: Path) -> None:
        super().__init__("%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s")
        self._home = home

    def format(self, record: logging.LogRecord) -> str:
        from acp_server.agent.secrets.known import known_secrets

        fetched = getattr(record, "fetched_keys", ())  # added by the keyring
        return known_secrets(self._home, fetched_keys=fetched).mask(super().format(record))


class _WhenNeeded(logging.Handler):
    """Most runs log nothing, and should neither load the file handler nor make the folder."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    @cached_property
    def _file(self) -> logging.Handler:
        from logging.handlers import RotatingFileHandler

        private_folder(self._path.parent)
        handler = RotatingFileHandler(self._path, maxBytes=2**20, backupCount=2, encoding="utf-8")
        handler.setFormatter(_Masking(self._path.parent.parent))
        return handler

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a full or read-only home is reported by whatever needed it
            self._file.emit(record)
            self._path.chmod(0o600)


def start_logging(home: Path) -> None:
    logging.raiseExceptions = False
    logging.basicConfig(handlers=[_WhenNeeded(home / "logs" / "baton.log")], force=True)
    # Only our own: libraries' debug lines hold requests, and with them keys.
    level = logging.getLevelNamesMapping().get(os.environ.get("BATON_LOG", "").upper(), logging.WARNING)
    logging.getLogger("acp_server").setLevel(level)
