"""Writing over a file that cannot be replaced, such as one with hard links, with a way back from half way.

The old and the new bytes are kept in the home for as long as the write lasts.
"""

import logging
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from acp_server.store.locks import try_lock

log = logging.getLogger(__name__)


class _Backup(msgspec.Struct, frozen=True):
    path: bytes
    old: bytes
    new: bytes


def overwrite(home: Path, path: str, old: bytes, new: bytes) -> None:
    record = home / "writes" / f"{os.urandom(8).hex()}.backup"
    lock = try_lock(record.with_suffix(".lock"))  # tells `recover` that this write is alive
    assert lock
    with lock:
        try:
            with open(record, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(msgspec.msgpack.encode(_Backup(os.fsencode(path), old, new)))
                file.flush()
                os.fsync(file.fileno())
            _write(path, new)
        except OSError:
            with suppress(OSError):  # the backup then stays for `recover`
                _roll_back(record)
            raise
        record.unlink()


def recover(home: Path) -> None:
    """Give its old bytes back to each file that a dead process, or a full disk, left half written."""
    for record in (home / "writes").glob("*.backup"):
        try:
            if lock := try_lock(record.with_suffix(".lock")):
                with lock:
                    _roll_back(record)
        except OSError as error:
            log.warning("cannot yet restore a half-written file from %s: %s", record, error)


def _write(path: str, data: bytes) -> None:
    with open(path, "r+b") as file:
        # Growing the file first means that a full disk mostly fails before any old byte is touched.
        file.write(data[file.seek(0, os.SEEK_END) :])
        file.seek(0)
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())


def _roll_back(record: Path) -> None:
    # A record that is incomplete was cut off before the file was touched.
    with suppress(msgspec.DecodeError, FileNotFoundError):
        backup = msgspec.msgpack.decode(record.read_bytes(), type=_Backup)
        path = os.fsdecode(backup.path)
        if _is_half_written(Path(path).read_bytes(), backup.old, backup.new):
            _write(path, backup.old)
    record.unlink(missing_ok=True)


def _is_half_written(found: bytes, old: bytes, new: bytes) -> bool:
    """Whether each byte is the old or the new one for its place. Otherwise the file was saved since, and must stay."""
    if found in (old, new) or not len(old) <= len(found) <= max(len(old), len(new)):
        return False
    padded_old, padded_new = old + new[len(old) :], new + old[len(new) :]
    return all(byte in (one, other) for byte, one, other in zip(found, padded_old, padded_new, strict=False))
