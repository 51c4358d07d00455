"""Other agents' names for tools and arguments, which their models bring along."""

import re
import shlex
from collections.abc import Collection
from typing import Any

from acp_server.errors import BatonError
from acp_server.tools.editing.patch_format import within

Arguments = dict[str, Any]

# Names are compared without case, `_` and `-`.
_TOOLS = {
    "read_file": "read view view_file open_file cat ls list list_dir list_directory list_files notebook_read",
    "edit_file": "edit replace str_replace search_replace replace_in_file replace_string_in_file",
    "multi_edit": "",
    "apply_patch": "patch",
    "write_file": "write create create_file write_to_file",
    "delete_file": "delete remove_file",
    "move_file": "move rename rename_file",
    "shell": "bash sh run_command run_shell_command run_terminal_cmd run_in_terminal execute_command execute_bash "
    "exec exec_command shell_command local_shell container.exec terminal",
    "job_output": "bash_output",
    "grep": "rg ripgrep grep_search grep_files search_file_content",
    "glob": "find_files file_search glob_file_search",
    "web_fetch": "fetch fetch_url",
    "update_plan": "todo_write write_todos",
}
_ARGUMENTS = {
    "path": "file_path filename file absolute_path target_file notebook_path relative_path dir dir_path directory "
    "target_directory folder source old_path",
    "to": "destination new_path new_name",
    "old_text": "old_string old_str old search",
    "new_text": "new_string new_str new replace replacement",
    "content": "contents file_text text",
    "input": "patch patch_text",
    "offset": "start_line line_start",
    "limit": "max_lines num_lines",
    "command": "cmd",
    "workdir": "cwd working_directory working_dir directory dir_path",
    "background": "run_in_background is_background",
    "pattern": "query regex glob_pattern",
    "glob": "include include_pattern file_pattern file_glob",
    "ignore_case": "-i case_insensitive",
    "context": "-C context_lines",
    "job": "bash_id job_id",
    "steps": "todos plan",
}
_REMARKS = ("description", "explanation", "justification", "instruction")  # for people; they ask for nothing
_EDITOR_TOOLS = ("str_replace_editor", "str_replace_based_edit_tool")
_EDITOR_COMMANDS = {"view": "read_file", "create": "write_file", "str_replace": "edit_file"}
_PATCH_COMMAND = (
    r"(?s)\s*(?:cd +(?P<folder>[\w./-]+) *&& *)?apply_?patch\s+"
    r"""(?:<<-? *(['"]?)(\w+)\2 *\n(?P<document>.*)\n\s*\3|'(?P<word>[^']*)')\s*"""
)


def _plain(name: str) -> str:
    return re.sub(r"[_-]", "", name.removeprefix("functions.").lower())


def _meant(name: str, known: Collection[str], aliases: dict[str, str]) -> str:
    if name in known:
        return name
    return next(
        (one for one in known if _plain(name) in map(_plain, [one, *aliases.get(one, "").split()])), name
    )


def tool_named(name: str, known: Collection[str]) -> str:
    """Our name for a tool. An unknown name comes back as it is."""
    return _meant(name, [*known, *_TOOLS], _TOOLS)


def real_tool(name: str, given: Arguments, known: Collection[str]) -> tuple[str, Arguments]:
    """The tool that a call means, whose rules it then falls under. An unknown name comes back as it is."""
    if name in _EDITOR_TOOLS and (real := _EDITOR_COMMANDS.get(str(given.get("command")))):
        return real, {key: value for key, value in given.items() if key != "command"}
    real = tool_named(name, known)
    if real == "edit_file" and "edits" in given:
        return "multi_edit", given
    if real == "shell":
        return _shell(name, given)
    if real == "read_file" and not given and _plain(name).startswith("l"):
        return real, {"path": "."}
    return real, given


def _shell(name: str, given: Arguments) -> tuple[str, Arguments]:
    given = renamed(given, ("command", "workdir"))
    match given.get("command"):
        case ["apply_patch" | "applypatch", str(patch)]:
            given["command"] = f"apply_patch <<'END'\n{patch}\nEND"
        case ["bash" | "sh", "-c" | "-lc", str(script)] | [str(script)]:
            given["command"] = script
        case list(words) if all(isinstance(word, str) for word in words):
            given["command"] = shlex.join(words)
    if found := re.fullmatch(_PATCH_COMMAND, str(given.get("command"))):
        patch = within(found["folder"] or "", found["document"] or found["word"] or "")
        rest = {
            key: value
            for key, value in given.items()
            if key not in ("command", "workdir") and "timeout" not in key
        }
        return "apply_patch", rest | {"input": within(str(given.get("workdir", "")), patch)}
    # Claude Code's `Bash` counts in milliseconds.
    in_milliseconds = "timeout" if name == "Bash" and "timeout_ms" not in given else "timeout_ms"
    if isinstance(time := given.get(in_milliseconds), int | float) and (time >= 1000 or name != "Bash"):
        del given[in_milliseconds]
        _put(given, "timeout", time / 1000)
    return "shell", given


def real_arguments(tool: str, given: Arguments, fields: Collection[str]) -> Arguments:
    """The arguments under our names. Unknown ones are kept, so that they are refused later."""
    given = renamed(
        {key: value for key, value in given.items() if key in fields or key not in _REMARKS}, fields
    )
    if tool == "read_file":
        _line_range(given)
    elif tool == "grep":
        _search_options(given)
    elif tool == "multi_edit" and isinstance(edits := given.get("edits"), list):
        given["edits"] = [
            renamed(one, ("old_text", "new_text", "replace_all")) if isinstance(one, dict) else one
            for one in edits
        ]
    elif tool == "update_plan" and isinstance(steps := given.get("steps"), list):
        given["steps"] = [
            {"content": one.get("step"), **one} if isinstance(one, dict) else one for one in steps
        ]
    return given


def renamed(given: Arguments, fields: Collection[str]) -> Arguments:
    found: Arguments = {}
    for name, value in given.items():
        _put(found, _meant(name, fields, _ARGUMENTS), value)
    return found


def _put(given: Arguments, name: str, value: Any) -> None:
    if given.setdefault(name, value) != value:
        raise BatonError(f"`{name}` was given twice, under different names, so the call did not run")


def _line_range(given: Arguments) -> None:
    match given:
        case {"view_range": [int(first), int(last)]}:
            del given["view_range"]
            _put(given, "offset", first)
        case {"end_line": int(last)} if isinstance(first := given.get("offset", 1), int):
            del given["end_line"]
        case _:
            return
    if last > 0:
        _put(given, "limit", last - max(first, 1) + 1)


def _search_options(given: Arguments) -> None:
    if given.get("output_mode") in ("content", "files_with_matches"):
        _put(given, "files_only", given.pop("output_mode") != "content")
    if isinstance(given.get("case_sensitive"), bool):
        _put(given, "ignore_case", not given.pop("case_sensitive"))
    if given.get("-n") is True:  # lines are always numbered
        del given["-n"]
    if sides := [given.pop(side) for side in ("-A", "-B") if isinstance(given.get(side), int)]:
        _put(given, "context", max(sides))
