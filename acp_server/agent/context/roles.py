"""Roles: files that bundle a system prompt, a default model and a tool policy."""

from pathlib import Path

from msgspec import field

from acp_server.config import checked, parse_toml, read_optional
from acp_server.errors import BatonError
from acp_server.events import Role, Rule
from acp_server.settings import Section
from acp_server.text import well_formed

_SHIPPED = Path(__file__).with_name("shipped_roles")


class _RoleFile(Section, frozen=True):
    description: str = ""
    prompt: str = ""
    model: str = ""
    tools: dict[str, Rule] = field(default_factory=dict)
    commands: dict[str, Rule] = field(default_factory=dict)


def files(home: Path) -> dict[str, Path]:
    """The role files by name. A user's role replaces a shipped one of the same name."""
    found = (path for folder in (_SHIPPED, home / "roles") if folder.is_dir() for path in folder.iterdir())
    named = {well_formed(path.stem).lower(): path for path in found if path.suffix.lower() == ".toml"}
    return dict(sorted(named.items()))


def load(home: Path, name: str) -> Role:
    known = files(home)
    if (path := known.get(name.lower())) is None:
        advice = f"choose one of those, or write {home / 'roles' / 'NAME.toml'}"
        raise BatonError(f"No role {name!r}", f"the roles are {', '.join(known)}", advice, "not_found")
    file = checked(parse_toml(read_optional(path), path), _RoleFile, path)
    _check_tool_names(file, path)
    tools = sorted(file.tools.items(), key=lambda rule: len(rule[0].replace("*", "")))  # the most exact wins
    return Role(
        name.lower(),
        file.description,
        file.prompt.strip(),
        file.model,
        tuple(tools),
        tuple(file.commands.items()),
    )


def _check_tool_names(file: _RoleFile, path: Path) -> None:
    """Refuse unknown tool names, since a misspelt name in a "deny" rule would silently allow the tool."""
    from difflib import get_close_matches

    from acp_server.agent.turn.toolset import NAMES

    for name in file.tools:
        if name not in NAMES and "*" not in name and not name.startswith("mcp__"):
            nearest = get_close_matches(name.lower(), NAMES, n=1, cutoff=0)[0]
            raise BatonError(
                f"Bad setting in {path}", f"there is no tool `{name}`", f"did you mean `{nearest}`?"
            )
