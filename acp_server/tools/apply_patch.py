"""Changing several files with one patch. Each file's part is a call of the tool that it stands for."""

from msgspec import Struct
from msgspec.structs import replace

from acp_server.tools import delete_file, edit_file, move_file, write_file
from acp_server.tools.change_set import ChangeSet
from acp_server.tools.editing.patch_format import FilePatch, parse
from acp_server.tools.tool import Part, Tool, describe
from acp_server.workspace.roots import resolve


class ApplyPatch(Struct):
    """Change files. Between `*** Begin Patch` and `*** End Patch`: `*** Add File: path` with + lines, or
    `*** Update File: path` with `@@` sections of context, - and + lines that fit one place. Put all of one
    change in one patch: the user reviews it together."""

    input: str


async def _update(changes: ChangeSet, file: FilePatch) -> None:
    from acp_server.tools.editing.patching import patched

    quoted = [section.old for section in file.sections]
    await edit_file.rewrite(changes, file.path, quoted, lambda text, name: patched(text, file.sections, name))


async def _move(changes: ChangeSet, arguments: move_file.MoveFile) -> None:
    """Edits land before moves, so the file may have been updated by this very patch."""
    assert move_file.TOOL.plan
    path = resolve(changes.context.cwd, arguments.path, follow_last=False)
    edited = {path: changes.files.pop(path)} if path in changes.files and changes.files[path].current else {}
    await move_file.TOOL.plan(changes, arguments)
    changes.files |= edited


_UPDATE = Tool(
    edit_file.TOOL.spec,
    FilePatch,
    "edit",
    lambda file: f"Edit {file.path}",
    plan=_update,
    path=lambda file: file.path,
)
_MOVE = replace(move_file.TOOL, plan=_move)


def _parts(arguments: ApplyPatch) -> list[Part]:
    files, parts = parse(arguments.input), []
    added = {file.path for file in files if file.action == "Add"}
    for file in files:
        if file.action == "Add":
            text = "".join(section.new for section in file.sections)
            parts.append(Part(write_file.TOOL, write_file.WriteFile(file.path, text)))
        elif file.action == "Update" and (file.sections or not file.to):
            parts.append(Part(_UPDATE, file))
        elif file.action == "Delete" and file.path not in added:  # else the two replace its text
            parts.append(Part(delete_file.TOOL, delete_file.DeleteFile(file.path)))
        if file.to and file.to != file.path:
            parts.append(Part(_MOVE, move_file.MoveFile(file.path, file.to)))
    return parts


def _title(arguments: ApplyPatch) -> str:
    return f"Patch {', '.join(dict.fromkeys(file.path for file in parse(arguments.input)))}"


TOOL = Tool(describe("apply_patch", ApplyPatch), ApplyPatch, "edit", _title, parts=_parts)
