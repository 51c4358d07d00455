"""A project's instructions for agents: AGENTS.md, or CLAUDE.md where there is none."""

import os
from collections.abc import AsyncIterator, Container
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from acp_server.errors import BatonError
from acp_server.text import well_formed
from acp_server.workspace.diff.hunks import with_lf
from acp_server.workspace.files import disk
from acp_server.workspace.roots import is_in_git_folder, is_within
from acp_server.workspace.secrets.guard import is_secret

if TYPE_CHECKING:
    from acp_server.workspace.files.holders import Files

LONGEST = 64_000  # characters


class Guide(NamedTuple):
    path: str
    text: str

    @property
    def block(self) -> str:
        cut = "\n[Cut here; read the file for the rest.]" if len(self.text) > LONGEST else ""
        return f'<instructions from="{self.path}">\n{self.text[:LONGEST].strip()}{cut}\n</instructions>'


def named(folder: str | Path, name: str) -> str | None:
    """The entry with this name in any letter case. Listing a large folder would cost more than asking."""
    return next(filter(os.path.isfile, _case_variants(folder, name)), None)


def _case_variants(folder: str | Path, name: str) -> list[str]:
    stem, _, suffix = name.rpartition(".")
    return [
        os.path.join(folder, one)
        for one in (name, name.lower(), name.upper(), f"{stem.capitalize()}.{suffix}")
    ]


def read(path: str, within: str | None) -> Guide | None:
    """Read an instruction file. Links must stay `within` that folder, or a cloned repository could link to a secret."""
    real = os.path.realpath(path)
    if within and (not is_within(real, [within]) or is_secret(real) or is_in_git_folder(real, within)):
        raise BatonError(f"{path} was not read", "it links to a secret or to a file outside the workspace")
    file = disk.read_text(real)
    return Guide(well_formed(real), with_lf(file.text)) if file and file.text.strip() else None


def in_folder(folder: str, within: str | None) -> Guide | None:
    path = named(folder, "AGENTS.md") or named(folder, "CLAUDE.md")
    return read(path, within) if path else None


async def _in_view(files: "Files", folder: str, within: str) -> Guide | None:
    """As `in_folder`, where a draft may have added, changed or deleted the file."""
    for path in (*_case_variants(folder, "AGENTS.md"), *_case_variants(folder, "CLAUDE.md")):
        if not files.is_drafted(path):
            if os.path.isfile(path):
                return read(path, within)
        elif snapshot := await files.read(path):
            return Guide(well_formed(path), snapshot.text) if snapshot.text.strip() else None
    return None


def folders_down(top: str, bottom: str) -> list[str]:
    """From `top` to `bottom`, both included."""
    return [
        str(folder) for folder in (*reversed(Path(bottom).parents), bottom) if is_within(str(folder), [top])
    ]


async def below(files: "Files", root: str, path: str, known: Container[str]) -> AsyncIterator[Guide]:
    """The instructions of the subfolders on the way to a file, other than those already known."""
    for folder in folders_down(root, os.path.dirname(path))[1:]:
        try:
            guide = await _in_view(files, folder, root)
        except BatonError:
            continue
        if guide and guide.path != path and guide.path not in known:
            yield guide
