"""The changes of one model reply, gathered into one plan before anything is written."""

import os
import stat

from msgspec import Struct, field
from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.plans import Create, Delete, Edit, FileItem, Move, paths_of
from acp_server.text import Texts, digest
from acp_server.tools.access import guards_change
from acp_server.tools.tool import ToolContext
from acp_server.workspace.diff import hunks
from acp_server.workspace.files.holders import not_found
from acp_server.workspace.roots import resolve


class NeedsEarlierChange(Exception):
    """This call depends on an earlier change of the same reply, so it must wait for the next plan."""


class FileChange(Struct):
    current: str | None  # the file now, unsaved changes included
    base: str | None  # the file as the model knows it
    text: str | None  # what the model wants
    unsaved: bool = False

    def catch_up(self) -> None:
        """Carry on from the present text, for a model that knows more than it last read."""
        assert self.base is not None and self.text is not None and self.current is not None
        text, conflicts = hunks.carry_over(self.base, self.text, self.current)
        if not conflicts:
            self.base, self.text = self.current, text


class ChangeSet(Struct):
    context: ToolContext
    files: dict[str, FileChange] = field(default_factory=dict)
    others: list[Delete | Move] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)  # overwritten or deleted without having been read
    guarded: set[str] = field(default_factory=set)  # by the name of the link that led to them
    texts: Texts = field(default_factory=Texts)
    renames: dict[str, str] = field(default_factory=dict)  # of symbols
    warnings: list[str] = field(default_factory=list)  # for whoever reviews the plan
    notes: list[str] = field(default_factory=list)  # for the model, once the plan has landed

    def copy(self) -> "ChangeSet":
        """A copy to go back to if a call fails halfway."""
        files = {path: replace(change) for path, change in self.files.items()}
        return replace(
            self,
            files=files,
            others=self.others.copy(),
            unread=self.unread.copy(),
            guarded=self.guarded.copy(),
            renames=self.renames.copy(),
            warnings=self.warnings.copy(),
            notes=self.notes.copy(),
        )

    def locate(self, named: str) -> str:
        """The real path. A link called `.git/hooks/pre-commit` is guarded, whatever its target is called."""
        path = resolve(self.context.cwd, named)
        if guards_change(self.context, os.path.normpath(os.path.join(self.context.cwd, named))):
            self.guarded.add(path)
        return path

    async def open(self, path: str) -> FileChange:
        if path in self._moved_or_deleted():
            raise NeedsEarlierChange
        if path not in self.files:
            snapshot, seen = await self.context.files.read(path), self.context.seen.get(path)
            current = base = snapshot.text if snapshot else None
            if current is not None and seen and seen.digest != digest(current):
                base = await self.context.stored_text(seen.digest)
            self.files[path] = FileChange(current, base, base, bool(snapshot and snapshot.unsaved))
        return self.files[path]

    async def claim(self, *paths: str) -> int:
        """Reserve `paths` for a move or a deletion, so that no other change touches them.

        Returns the first one's file type.
        """
        if any(path in self.files or path in self._moved_or_deleted() for path in paths):
            raise NeedsEarlierChange
        if not (kind := await self.context.files.kind(paths[0])):
            raise not_found(paths[0])
        if kind == stat.S_IFDIR:
            raise BatonError(f"{paths[0]} is a folder", next="use the shell for folders")
        return kind

    def plan(self) -> tuple[list[FileItem], list[Edit]]:
        """The items, against the files as they are now, and the hunks that already conflict."""
        items: list[FileItem] = []
        conflicts: list[Edit] = []
        for path, change in self.files.items():
            if change.text is None or change.text == change.base:
                continue
            if change.base is None or change.current is None:
                items.append(Create(path, change.text))
                continue
            merged = hunks.merge(change.base, change.text, change.current)
            if placed := [to for _, to in merged if to]:
                current = self.texts.keep(change.current)
                items += (Edit(path, current, hunk) for hunk in placed)
            if lost := [hunk for hunk, to in merged if not to]:
                base = self.texts.keep(change.base)
                conflicts += (Edit(path, base, hunk) for hunk in lost)
        return [*items, *self.others], conflicts

    def _moved_or_deleted(self) -> set[str]:
        return {path for item in self.others for path in paths_of(item)}
