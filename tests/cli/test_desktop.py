"""A first start from an editor on the desktop: a short PATH, no ripgrep, and the ACP registry's way in."""

import json
import os
import shutil
from pathlib import Path

import pytest

from acp_server import __version__
from tests.cli.test_setup import DOWN, ENTER, Terminal
from tests.support.model import call
from tests.support.steps import shell, turn
from tests.support.world import BATON, until

ENTRY = Path(__file__).parents[2] / "editors/acp-registry/baton"


def program(world, path, script):
    world.write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)


async def test_the_shells_path_serves_commands_and_search_and_is_kept(launch, model, world):
    tools, short = world.user / "tools", world.folder / "short"
    program(world, tools / "mine", "echo It is mine")
    os.symlink(shutil.which("rg", path=world.env["PATH"]), tools / "rg")
    world.write(short / "nothing", "")
    world.write(world.user / ".bash_profile", 'printf Welcome; PATH="$HOME/tools:.:$PATH"')
    world.write("a.txt", "needle\n")
    desktop = {"PATH": short, "SHELL": shutil.which("bash")}
    for _ in range(2):
        session = await (await launch(env=desktop)).new()
        await until((world.home / "shell-path").exists)
        await turn(session, shell("mine; echo :$PATH:") + call("grep", pattern="needle"))
        ran, found = model.last.results
        assert ran.startswith(f"It is mine\n:{short}:{tools}:") and ":.:" not in ran and "a.txt" in found
        world.write(world.user / ".bash_profile", "exit")  # so the second start has only what was kept


def set_up_without_ripgrep(world, model):
    world.forget_model()
    world.configure('agent.mode = "ask"')
    world.env["PATH"], model.names = f"{world.folder}/bin:{world.user}/.local/bin", ["one", "two"]
    terminal = Terminal(world, "setup")
    terminal.answer("embedded", DOWN + ENTER)
    terminal.answer("Another", ENTER)
    terminal.answer("Address", "\x15" + model.origin + ENTER)
    terminal.answer("key", model.key + ENTER)
    terminal.answer("two", ENTER)
    return terminal


def test_conda_forge_is_offered_when_the_system_fails_and_its_ripgrep_is_put_on_path(world, model):
    program(world, world.folder / "bin/brew", "exit 1")
    create = 'cd /bin; ./mkdir -p "$4/bin"; echo "#!/bin/echo ripgrep" >"$4/bin/rg"; ./chmod +x "$4/bin/rg"'
    program(world, world.folder / "bin/micromamba", create)
    terminal = set_up_without_ripgrep(world, model)
    terminal.answer("Yes", ENTER)
    terminal.answer("conda-forge", ENTER)
    code, shown = terminal.finish()
    assert code == 0 and "is installed" in shown and "on PATH" not in shown
    assert world.execute("rg").stdout.startswith("ripgrep")


@pytest.mark.parametrize("agreed", [True, False])
def test_setup_installs_ripgrep_only_after_a_yes(world, model, agreed):
    program(world, world.folder / "bin/brew", f'echo "$@" >{world.folder}/asked')
    terminal = set_up_without_ripgrep(world, model)
    terminal.answer("Yes", ENTER if agreed else DOWN + ENTER)
    code, shown = terminal.finish()
    assert code == 0 and ("is installed" if agreed else "which is missing") in shown
    assert [path.read_text() for path in world.folder.glob("asked")] == (
        ["install ripgrep\n"] if agreed else []
    )


async def test_the_registrys_entry_starts_an_agent_with_a_terminal_sign_in(launch, world):
    entry = json.loads((ENTRY / "agent.json").read_text())
    name, version = entry["distribution"]["uvx"]["package"].split("==")
    assert version == entry["version"] == __version__
    editor = await launch(command=(command := str(Path(BATON).with_name(name)),))
    for offered in ({"auth": {"terminal": True}}, {"_meta": {"terminal-auth": True}}):
        reply = await editor.request("initialize", protocolVersion=1, clientCapabilities=offered)
        [method] = reply.get("result", reply)["authMethods"]
        how = method.get("_meta", {}).get("terminal-auth", method)
        assert "No provider was named" in world.execute(how.get("command", command), *how["args"]).stderr
