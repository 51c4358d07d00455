"""Where upper layers are kept, in `drafts/` in the home. They are a cache: the draft itself is in the store."""

import itertools
import os
import stat
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from acp_server.home import private_folder
from acp_server.store.locks import Lock, try_lock
from acp_server.text import digest
from acp_server.workspace.draft.folder import Folder
from acp_server.workspace.roots import from_storable, storable

KEPT_DAYS = 14


class Manifest(Struct, frozen=True):
    """What the next process must know of an upper layer. Names are relative to the root."""

    ignored: frozenset[str] = frozenset()  # the outermost of what commands left
    given: frozenset[str] = frozenset()  # written by Baton, so no part of that
    packages: frozenset[str] = frozenset()  # that the user was told of
    boot: str = ""  # a layer is not flushed to the disk, so a power cut may have torn its files


class Layer:
    """One of a session's layers for a root. A second process that has the session open takes the next."""

    def __init__(self, home: Path, session: str, root: str, number: int = 0) -> None:
        self.folder = _folder_of(home, session) / f"{digest(root)[:12]}-{number}"
        self.upper, self.work = self.folder / "upper", self.folder / "work"

    def prepare(self, root: str) -> Manifest:
        """Get the layer ready to be mounted. The caller holds its lock."""
        own, manifest = Folder(str(private_folder(self.folder)), ours=True), self.manifest()
        own.remove("work")
        if manifest.boot != _boot():
            own.remove("upper")
            self.save(manifest := Manifest(boot=_boot()))
        self.work.mkdir()
        self.upper.mkdir(exist_ok=True)
        self.upper.chmod(stat.S_IMODE(os.stat(root).st_mode))
        os.utime(self.folder)
        return manifest

    def manifest(self) -> Manifest:
        try:
            *names, boot = msgspec.json.decode(
                (self.folder / "manifest.json").read_bytes(), type=tuple[list[str], list[str], list[str], str]
            )
        except (OSError, msgspec.DecodeError):
            return Manifest()
        ignored, given, packages = (frozenset(map(from_storable, some)) for some in names)
        return Manifest(ignored, given, packages, boot) if boot == _boot() else Manifest()

    def save(self, manifest: Manifest) -> None:
        names = (
            sorted(map(storable, some)) for some in (manifest.ignored, manifest.given, manifest.packages)
        )
        (partial := self.folder / "manifest.part").write_bytes(msgspec.json.encode([*names, manifest.boot]))
        partial.replace(self.folder / "manifest.json")


def take(home: Path, session: str, root: str) -> tuple[Layer, Lock]:
    """Lock and return the first layer that no process has mounted."""
    layers = (Layer(home, session, root, number) for number in itertools.count())
    return next((layer, lock) for layer in layers if (lock := try_lock(_lock_path(layer.folder))))


def remove(home: Path, session: str) -> None:
    _remove_unused(_folder_of(home, session), time.time() + 1)


def clear_old(home: Path) -> None:
    for folder in (home / "drafts").glob("*/"):
        _remove_unused(folder, time.time() - KEPT_DAYS * 86400)


def _remove_unused(folder: Path, since: float) -> None:
    for layer in folder.glob("*/"):
        with suppress(OSError):  # another process is clearing it too
            if layer.stat().st_mtime < since and (lock := try_lock(_lock_path(layer))):
                with lock:
                    (layer / "manifest.json").unlink(missing_ok=True)  # so that half of one is never used
                    Folder(str(folder), ours=True).remove(layer.name)
    with suppress(OSError):
        folder.rmdir()


def _folder_of(home: Path, session: str) -> Path:
    return home / "drafts" / digest(session)[:16]  # an imported id may be no valid file name


def _lock_path(layer: Path) -> Path:
    return layer.parent.with_name(f"{layer.parent.name}-{layer.name}.lock")


def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
