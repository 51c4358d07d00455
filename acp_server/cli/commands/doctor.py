"""`baton doctor`: check all that Baton depends on, and say what is wrong and what to do."""

import argparse
import os
import shlex
import shutil
import sys
from collections.abc import Awaitable, Sequence
from pathlib import Path

from acp_server import __version__
from acp_server.cli.manage import probe_tools
from acp_server.config import load_settings, workspace_notes
from acp_server.errors import BatonError
from acp_server.messages import ToolSpec
from acp_server.models.endpoints import current_address, find_endpoint
from acp_server.models.keys import FILE as KEYS_FILE
from acp_server.models.probe import try_model
from acp_server.models.providers import auxiliary_model, default_model
from acp_server.settings import Settings
from acp_server.store import health
from acp_server.text import plural, printable
from acp_server.tools.languages import table
from acp_server.tools.sandbox import launch
from acp_server.workspace.draft import overlay
from acp_server.workspace.roots import workspace_of

_INDENT = " " * 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repair", action="store_true", help="rescue what can be read of a damaged store")


async def run(args: argparse.Namespace) -> int:
    home: Path = args.home
    print(f"Baton {__version__} on Python {sys.version.split()[0]}\n")
    root = workspace_of(os.getcwd())
    passed = [await _report("Home", _home(home)), await _report("Settings", _settings(home, root))]
    settings = load_settings(home, root) if passed[-1] else Settings()
    if passed[-1]:
        tools = await probe_tools.gather(home, settings, root)
        if tools.ready:
            _line("✓", "MCP", "\n".join(tools.ready))
        for failure in tools.failed:
            _line("✗", "MCP", f"{failure}\nNext: mend its settings, or turn it off with `enabled = false`")
            passed.append(False)
        passed.append(await _report("Model", _model(home, settings, tools.specs)))
    else:
        _line("-", "Model", "not checked until the settings are mended")
    passed += [
        await _report("Store", _store(home, args.repair)),
        await _report("ripgrep", _program("rg", "ripgrep", "the grep and glob tools need it")),
        await _report("git", _program("git", "git", "workspaces and /undo need it")),
    ]
    if launch.available():
        _line("✓", "Sandbox", "works")
    else:  # only `auto` mode needs one, and it asks instead
        passed.append(settings.agent.mode != "auto")
        advice = "\nNext: install bubblewrap, and allow user namespaces" if sys.platform == "linux" else ""
        _line(
            "!" if passed[-1] else "✗", "Sandbox", f"none works, so `auto` mode asks before commands{advice}"
        )
    if reason := overlay.why_unavailable(home, root):
        _line("!", "Drafts", f"hold edits only, and are reviewed before a command runs: {reason}")
    else:
        _line("✓", "Drafts", "commands run on them, in an overlay")
    _languages(settings)
    print("\nAll is well." if all(passed) else f"\n{plural(passed.count(False), 'problem')} found.")
    return 0 if all(passed) else 1


def _languages(settings: Settings) -> None:
    """Report the language servers that are installed, without starting them. None is required."""
    root, lines, served = workspace_of(os.getcwd()), [], set[tuple[str, ...]]()
    known = table.enabled(settings.languages, os.environ)
    for one in known:
        if found := table.located(one, root, os.environ):
            lines.append(f"{one.name} at {found.command[0]}")
            served.add(one.extensions)
    mark = "✓" if lines else "-"
    for one in known:
        if one.extensions and one.extensions not in served:
            served.add(one.extensions)
            lines.append(
                f"no server for {one.extensions[0]} files: {one.install or f'install {one.command[0]}'}"
            )
    _line(mark, "Languages", "\n".join(lines) or "language servers are switched off")


async def _report(name: str, check: Awaitable[str]) -> bool:
    errors: list[BaseException] = []
    try:
        _line("✓", name, await check)
    except* (BatonError, OSError) as group:
        errors += group.exceptions
    for error in errors:
        _line("✗", name, _told(error) if isinstance(error, BatonError) else str(error))
    return not errors


def _told(error: BatonError) -> str:
    lines = (error.summary, error.reason and f"Reason: {error.reason}", error.next and f"Next: {error.next}")
    return "\n".join(filter(None, lines))


def _line(mark: str, name: str, text: str) -> None:
    print(f"{mark} {name}".ljust(len(_INDENT)) + printable(text).replace("\n", f"\n{_INDENT}"), flush=True)


async def _home(home: Path) -> str:
    if not home.exists():
        return f"{home} (made at first use)"
    if not (home.is_dir() and os.access(home, os.R_OK | os.W_OK | os.X_OK)):
        raise BatonError(f"{home} is not a folder that you can write to", next="mend it, or set BATON_HOME")
    # Nobody can reach into a private folder, but keys get copied out of it along with their mode.
    exposed = [
        str(path) for path in (home, home / KEYS_FILE) if path.exists() and path.stat().st_mode & 0o077
    ]
    if exposed and os.name != "nt":
        advice = f"run: chmod go-rwx {shlex.join(exposed)}"
        raise BatonError(f"Other users can read {' and '.join(exposed)}", next=advice)
    return str(home)


async def _settings(home: Path, root: str) -> str:
    settings = load_settings(home, root)
    for provider in settings.providers:  # pickers pass over one with a missing or bad address
        current_address(settings, provider)
    own = str(path) if (path := home / "config.toml").exists() else "the defaults"
    return "\n".join([own, *workspace_notes(home, root)])


async def _model(home: Path, settings: Settings, tools: Sequence[ToolSpec]) -> str:
    main = default_model(home, settings)
    lines = []
    for model in dict.fromkeys(
        [main, auxiliary_model(home, settings, main)] if settings.model.auxiliary else [main]
    ):
        endpoint = find_endpoint(home, settings, model)
        doubt = await try_model(home, settings, endpoint, model, tools if model == main else ())
        where = f" at {endpoint.base_url}" if endpoint.base_url else ""
        lines.append(
            f"{model} answers{where}" + (f", with {endpoint.credentials}" if endpoint.credentials else "")
        )
        lines += doubt
    return "\n".join(lines)


async def _store(home: Path, repair: bool) -> str:
    outcome, problems = "healthy", await health.check(home)
    if problems and repair:
        outcome, problems = await health.salvage(home), await health.check(home)
    if problems:
        raise ExceptionGroup("The store is damaged", problems)
    return outcome


async def _program(command: str, package: str, why: str) -> str:
    if path := shutil.which(command):
        return path
    raise BatonError(f"`{command}` is not on PATH", why, f"install {package}")
