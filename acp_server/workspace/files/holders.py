"""Reading and changing a file through its one holder: an editor's buffer, the ACP client or the disk."""

import asyncio
import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from acp_server.diagnostics import Diagnostic
from acp_server.errors import BatonError
from acp_server.plans import Hunk
from acp_server.store import buffers
from acp_server.store.database import Store
from acp_server.text import Decoded, digest, well_formed
from acp_server.workspace.diff.hunks import (
    apply,
    diff,
    distance,
    has_mixed_line_ends,
    with_lf,
    with_line_ends_of,
)
from acp_server.workspace.diff.reformatting import is_restyled
from acp_server.workspace.files import disk, in_place
from acp_server.workspace.files.client_files import ClientFiles, OutOfStep, WriteRefused, survives
from acp_server.workspace.files.differences import Differences
from acp_server.workspace.files.editor_buffers import Buffer, Editor, RemoteEditor
from acp_server.workspace.roots import check_links, check_roots, is_within

READ_TIMEOUT_SECONDS = 2.0  # a write waits for as long as its holder lives


class Snapshot(Struct, frozen=True):
    path: str
    text: str  # with LF line ends and no BOM
    on_disk: Decoded | None
    holder: Editor | ClientFiles | None = None
    note: str = ""  # why this may not be what the user sees

    @property
    def saved_text(self) -> str | None:
        return with_lf(self.on_disk.text) if self.on_disk else None

    @property
    def unsaved(self) -> bool:
        return self.text != self.saved_text


class Files(Struct, frozen=True):
    store: Store
    editor: Editor | None = None  # the one that this process serves
    client: ClientFiles | None = None
    roots: tuple[str, ...] = ()  # the session's folders, which a write never makes again

    async def read(self, path: str) -> Snapshot | None:
        """None if there is no such file. Falls back to the disk, and says so, rather than wait."""
        try:
            async with asyncio.timeout(READ_TIMEOUT_SECONDS):
                return await self._snapshot(path, writing=False)
        except TimeoutError:
            note = "The editor did not answer, so this is the text on disk; it may lack unsaved changes."
        except OutOfStep as error:
            note = f"{error.summary}. This is the text on disk."
        file = disk.read_text(path)
        return file and Snapshot(path, with_lf(file.text), file, note=note)

    async def read_bytes(self, path: str, limit: int) -> bytes | None:
        """For files that no editor holds as text, such as images."""
        return disk.read_bytes(path, limit)

    async def kind(self, path: str) -> int:
        """`stat.S_IFREG`, `S_IFDIR` or `S_IFLNK`; 0 where there is nothing. A link is not followed."""
        try:
            return stat.S_IFMT(os.lstat(path).st_mode)
        except (FileNotFoundError, NotADirectoryError):
            return 0

    async def read_to_write(self, path: str, answering: str = "") -> Snapshot | None:
        """As `read`, but from the holder that must do the writing, however long that takes."""
        return await self._snapshot(path, writing=True, answering=answering)

    async def write(self, snapshot: Snapshot, hunks: tuple[Hunk, ...]) -> bool:
        """False, with nothing written, if the file has changed since the snapshot."""
        path, holder, file = snapshot.path, snapshot.holder, snapshot.on_disk
        if isinstance(holder, ClientFiles):
            assert holder.write
            now = await self.read_to_write(path)
            if not now or now.text != snapshot.text:
                return False
            check_links(path)
            text = apply(snapshot.text, hunks)
            await holder.write(path, with_line_ends_of(file.text, text) if file else text)
            if written := disk.read_text(path):
                saved = with_lf(written.text)
                holder.took_in(path, saved, text if written == file else saved)
            return True
        if holder:
            return await holder.write(path, digest(snapshot.text), hunks)
        assert file
        check_links(path)
        return disk.write_text(path, file, apply(file.text, hunks), home=self.store.home)

    async def read_back(self, path: str, snapshot: Snapshot | None, sent: str) -> str:
        """The file's text after `sent` was written, since an editor may format what it saves."""
        holder = snapshot.holder if snapshot else self.client
        by_client = isinstance(holder, ClientFiles)
        # An editor on LSP is asked to save only a buffer that had no changes of its own.
        if by_client or (snapshot and holder and not snapshot.unsaved):
            with suppress(BatonError):  # the write stands, whatever has become of the file since
                file = disk.read_text(path)
                if file and file != (snapshot and snapshot.on_disk):
                    return with_lf(file.text)
                if by_client and (now := await self.read(path)) and now.holder is holder:
                    # A client that shows the write only later has not formatted it away.
                    return sent if snapshot and now.text == snapshot.text else now.text
        return sent

    async def revert_formatting(self, snapshot: Snapshot, sent: str) -> None:
        """Where the editor saved `sent` in another style, put it on the disk as it was, for it to reload."""
        written = await self.read_back(snapshot.path, snapshot, sent)
        if written == sent or not is_restyled(sent, written):  # more than style may be the user's typing
            return
        if (file := disk.read_text(snapshot.path)) and with_lf(file.text) == written:
            disk.write_text(snapshot.path, file, apply(file.text, diff(written, sent)), home=self.store.home)

    async def create(self, path: str, text: str) -> bool:
        """False if something is there already."""
        if os.path.lexists(path) or await self.read_to_write(path):
            return False
        check_links(path)
        check_roots(path, self.roots)
        if is_within(path, [str(self.store.home)]):
            return disk.create(path, text.encode(), 0o600)
        if self.client and self.client.write and "\r" not in text:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            # Zed refuses a path outside its project. A new file has no buffer to respect, so the disk will do.
            with suppress(WriteRefused):
                await self.client.write(path, text)
                return True
        return disk.create(path, text.encode())

    async def save(self, path: str) -> None:
        """Save a buffer because the user said so. If the editor cannot be asked to, its text is written to disk."""
        snapshot = await self.read_to_write(path)
        if snapshot is None or snapshot.holder is None or not snapshot.unsaved:
            return
        if not isinstance(snapshot.holder, ClientFiles) and await snapshot.holder.save(path):
            return
        if file := snapshot.on_disk:
            # Against the text as the editor read it, so that what it could not decode keeps its bytes.
            shown = min(editor_readings(file), key=lambda text: distance(text, snapshot.text))
            disk.write_text(path, file, apply(file.text, diff(shown, snapshot.text)), home=self.store.home)
        else:
            check_roots(path, self.roots)
            disk.create(path, snapshot.text.encode())

    async def problems(self, path: str) -> list[Diagnostic]:
        """New errors in a file that we changed, from the editors that have it open."""
        editors = await self._editors(path, only_unsaved=False)
        try:
            async with asyncio.timeout(2 * READ_TIMEOUT_SECONDS):
                found = await asyncio.gather(*(editor.problems(path) for editor in editors.values()))
        except TimeoutError:
            return []
        return [error for errors in found for error in errors]

    async def unsaved_paths(self) -> list[str]:
        """Files that an editor on `baton lsp` says it has changed."""
        return await self.store.read(buffers.unsaved_paths)

    async def names_in(self, folder: str) -> set[str]:
        """All that a folder may hold; `kind` tells which of them are there."""
        inside = os.path.join(folder, "")
        unsaved = (
            path.removeprefix(inside) for path in await self.unsaved_paths() if path.startswith(inside)
        )
        saved = await asyncio.to_thread(os.listdir, folder) if os.path.isdir(folder) else []
        return {*saved, *(name.partition(os.sep)[0] for name in unsaved)}

    def is_drafted(self, path: str) -> bool:
        """Whether a draft has changed it. Only `DraftView`, which stands in for this class, has a draft."""
        return False

    async def differences(self, start: str, *, include_ignored: bool = False) -> Differences:
        """What a draft has of its own at or beneath a path."""
        return Differences()

    async def _snapshot(self, path: str, *, writing: bool, answering: str = "") -> Snapshot | None:
        nameable = well_formed(path) == path  # else no protocol can ask an editor for it
        copies = await self._copies(path, writing, answering) if nameable else []
        changed = [(editor, buffer) for editor, buffer in copies if buffer.unsaved]
        if len({buffer.text for _, buffer in changed}) > 1:
            raise OutOfStep(
                f"Two editors have different unsaved changes to {path}", next="save or discard one"
            )
        check_links(path)
        in_place.recover(self.store.home)
        file = disk.read_text(path)
        saved = with_lf(file.text) if file else None
        for editor, buffer in changed or [copy for copy in copies if file and _is_exact(copy[1], file)]:
            return Snapshot(path, buffer.text, file, editor)
        client = self.client if nameable else None
        if client and (client.write or not writing) and (file is None or survives(file)):
            served = await client.read(path, saved)
            if served is not None:
                return Snapshot(path, served, file, client)
        return None if saved is None else Snapshot(path, saved, file)

    async def _editors(self, path: str, *, only_unsaved: bool) -> dict[str, Editor]:
        bell = self.store.doorbell
        editors: dict[str, Editor] = {bell.process: self.editor} if self.editor else {}
        for process, unsaved in await self.store.read(buffers.holders, path):
            if process != bell.process and (unsaved or not only_unsaved) and bell.is_alive(process):
                editors[process] = RemoteEditor(self.store, process)
        return editors

    async def _copies(self, path: str, writing: bool, answering: str) -> list[tuple[Editor, Buffer]]:
        editors = await self._editors(path, only_unsaved=not writing)
        if not editors:
            return []
        ordered = [editors[process] for process in sorted(editors, key=lambda process: process != answering)]
        found = await asyncio.gather(*(editor.read(path) for editor in ordered))
        return [(editor, buffer) for editor, buffer in zip(ordered, found, strict=True) if buffer]


def _is_exact(buffer: Buffer, file: Decoded) -> bool:
    """Whether saving a buffer that has no changes of its own would give the file's bytes.

    If not, it is yet to be reloaded, or the editor misread the encoding or evened out the line ends.
    """
    if buffer.text != with_lf(file.text):
        return False
    return not has_mixed_line_ends(file.text) or buffer.crlf_lines == file.text.count("\r\n")


def editor_readings(file: Decoded) -> list[str]:
    """The texts that editors show for a file, line for line. VS Code assumes UTF-8, and Neovim tries Latin-1."""
    texts = [file.text]
    if file.stray_bytes or not file.encoding.startswith("utf"):
        data = file.encode(file.text)
        texts += (data.decode(encoding, "replace") for encoding in ("utf-8-sig", "latin-1", "cp1252"))
    return [with_lf(text) for text in texts]


def not_found(path: str, beside: Iterable[str] | None = None) -> BatonError:
    """`beside` is the names in its folder, where those on disk will not do."""
    from difflib import get_close_matches

    folder, name = os.path.split(path)
    if beside is None:
        beside = os.listdir(folder) if os.path.isdir(folder) else []
    names = {entry.lower(): entry for entry in beside if entry != name}
    close = get_close_matches(name.lower(), names, n=1)
    return BatonError(f"{path} does not exist", next=f"did you mean {names[close[0]]}?" if close else "")
