"""Reading the settings in the home and in a trusted workspace."""

import json
import os
import stat
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from acp_server.errors import BatonError
from acp_server.home import private_folder
from acp_server.settings import McpServer, Settings
from acp_server.text import decode, digest

T = TypeVar("T")
MOST_DOTS = 2000  # on one line of TOML; a dotted key takes time by the square of its parts
WORKSPACE_SETTINGS = ".baton/config.toml"
NEED_TRUST = (WORKSPACE_SETTINGS, ".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json")
MCP_SIGN_INS = "mcp-sign-ins.json"  # in the home
LARGEST_SETTINGS = 2**20  # bytes


def write_private(path: Path, text: str) -> None:
    """Replace a file in the home, whole or not at all, for the owner alone."""
    import tempfile

    path = path.resolve()
    handle, temporary = tempfile.mkstemp(dir=private_folder(path.parent))
    with open(handle, "w", encoding="utf-8", newline="") as file:
        file.write(text)
    os.replace(temporary, path)


def read_optional(path: Path, limit: int = LARGEST_SETTINGS) -> str:
    """A file that the user may have written, or nothing."""
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):  # a pipe or a device may never end
            raise OSError("it is not a regular file")
        if status.st_size > limit:
            raise OSError(f"it has {status.st_size:,} bytes; the limit is {limit:,}")
        return decode(path.read_bytes()).text
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except (OSError, UnicodeError) as error:
        raise BatonError(f"Cannot read {path}", str(error), "mend or remove the file") from error


def load_settings(home: Path, root: str | None = None) -> Settings:
    """The settings as they are on disk now, with those of `root` on top if the user trusts them."""
    path = home / "config.toml"
    layers, files = [(path, read_optional(path))], _trusted_files(home, root) if root else {}
    if root and WORKSPACE_SETTINGS in files:
        layers.append((Path(root, WORKSPACE_SETTINGS), files.pop(WORKSPACE_SETTINGS)))
    settings = _settings(tuple(layers))
    if root and files:
        servers, _ = _listed_servers(root, tuple(files.items()))
        return msgspec.structs.replace(settings, mcp=servers | settings.mcp)
    return settings


def workspace_files(home: Path, root: str) -> list[str]:
    """The names of the workspace's existing files that need the user's trust."""
    return [name for name in NEED_TRUST if (path := Path(root, name)).is_file() and path.parent != home]


def workspace_notes(home: Path, root: str) -> list[str]:
    """What the user should know of those files: which are ignored, and what is wrong in the others."""
    if not (names := workspace_files(home, root)):
        return []
    files = _trusted_files(home, root)
    ignored = [name for name in names if name not in files]
    lists = tuple((name, text) for name, text in files.items() if name != WORKSPACE_SETTINGS)
    return [
        *(f"{name} is ignored until you trust it. Read it, then run /trust." for name in ignored),
        *(_listed_servers(root, lists)[1] if lists else ()),
    ]


def set_trust(home: Path, root: str, trust: bool) -> None:
    """Trust or distrust the files as they are now. A file that changes later, as by a pull, is no longer trusted."""
    keys = {_trust_key(root, name) for name in NEED_TRUST}
    trusted = {key: known for key, known in _trusted(home).items() if key not in keys}
    for name in workspace_files(home, root) if trust else ():
        text = read_optional(path := Path(root, name))
        if name == WORKSPACE_SETTINGS:
            checked(parse_toml(text, path), Settings, path)
        trusted[_trust_key(root, name)] = digest(text)
    write_private(home / "trusted.json", json.dumps(trusted, indent=2))


def _trust_key(root: str, name: str) -> str:
    return root if name == WORKSPACE_SETTINGS else str(Path(root, name))


def _trusted_files(home: Path, root: str) -> dict[str, str]:
    """The texts, by name, of the files that are still as the user trusted them."""
    trusted, files = _trusted(home), {}
    for name in NEED_TRUST if trusted else ():
        if (known := trusted.get(_trust_key(root, name))) and known == digest(
            text := read_optional(Path(root, name))
        ):
            files[name] = text
    return files


@lru_cache(maxsize=32)
def _listed_servers(root: str, files: tuple[tuple[str, str], ...]) -> tuple[dict[str, McpServer], list[str]]:
    from acp_server.mcp_files import servers_in

    servers, problems = dict[str, McpServer](), list[str]()
    for name, text in files:
        found, wrong = servers_in(name, text, root, read_optional)
        servers, problems = found | servers, problems + wrong
    return servers, problems


def _trusted(home: Path) -> dict[str, str]:
    path = home / "trusted.json"
    try:
        return msgspec.json.decode(read_optional(path) or "{}", type=dict[str, str])
    except msgspec.DecodeError as error:
        raise BatonError(
            f"Cannot read {path}", str(error), "remove it and trust the folders again"
        ) from error


@lru_cache(maxsize=32)
def _settings(layers: tuple[tuple[Path, str], ...]) -> Settings:
    settings, table = Settings(), dict[str, Any]()
    for path, text in layers:
        if text:
            table = _merged(table, _with_hooks_of(table, parse_toml(text, path)))
            settings = checked(table, Settings, path)
    return settings


def _with_hooks_of(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    """A workspace's hooks run after the user's own, and never in their place."""
    own, added = below.get("hooks"), above.get("hooks")
    if not (own and isinstance(added, dict)):
        return above

    def listed(hooks: Any) -> list[Any]:
        return hooks if isinstance(hooks, list) else [hooks]

    return above | {"hooks": {when: listed(own.get(when, [])) + listed(added[when]) for when in added}}


def _merged(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    both = {key for key in above if isinstance(above[key], dict) and isinstance(below.get(key), dict)}
    return below | above | {key: _merged(below[key], above[key]) for key in both}


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    import tomllib

    try:
        if any(line.count(".") > MOST_DOTS for line in text.split("\n")):
            raise ValueError(f"a line has over {MOST_DOTS:,} dots")
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BatonError(f"{path} is not valid TOML", str(error), "mend that line") from error


def checked(table: dict[str, Any], shape: type[T], path: Path) -> T:
    """`table` as a `shape`, or an error that names the wrong setting and the nearest right one."""
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        found = _mistake(table, msgspec.inspect.type_info(shape), "")
        reason, advice = found or (str(error).replace("`$.", "`"), "correct that value")
        raise BatonError(f"Bad setting in {path}", reason, advice) from error


def _mistake(value: Any, shape: Any, name: str) -> tuple[str, str] | None:
    from difflib import get_close_matches

    kinds = msgspec.inspect
    below: list[tuple[Any, Any, str]] = []
    if isinstance(shape, kinds.UnionType):
        below = [(value, member, name) for member in shape.types]
    elif isinstance(shape, kinds.LiteralType) and value not in shape.values:
        return f"`{name[1:]}` cannot be {value!r}", f"use one of: {', '.join(map(str, shape.values))}"
    elif isinstance(shape, kinds.VarTupleType) and isinstance(value, list):
        below = [(entry, shape.item_type, name) for entry in value]
    elif isinstance(shape, kinds.DictType) and isinstance(value, dict):
        below = [(entry, shape.value_type, f"{name}.{key}") for key, entry in value.items()]
    elif isinstance(shape, kinds.StructType) and isinstance(value, dict):
        fields = {field.encode_name: field.type for field in shape.fields}
        for key in value.keys() - fields.keys():
            nearest = get_close_matches(key.lower(), fields, n=1, cutoff=0)[0]
            return (
                f"there is no setting `{f'{name}.{key}'[1:]}`",
                f"did you mean `{f'{name}.{nearest}'[1:]}`?",
            )
        below = [(entry, fields[key], f"{name}.{key}") for key, entry in value.items()]
    return next(filter(None, (_mistake(*entry) for entry in below)), None)
