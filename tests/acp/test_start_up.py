"""Editors start Baton at every launch, so it loads little before its first answer."""

import sys

from tests.support.acp import with_prelude

# The last two are the doorbell's, which starts once the turn is under way.
LIBRARIES = {"acp_server", "aiosqlite", "msgspec", "typing_extensions", "anyio", "watchfiles"}
NOT_YET = (
    *("ctypes", "difflib", "importlib.metadata", "shutil", "tempfile", "urllib.request"),
    *(
        f"acp_server.{name}"
        for name in ("gateway", "lsp", "terminal", "models.credentials", "workspace.draft")
    ),
    *(f"acp_server.agent.{name}" for name in ("draft", "edits.applying", "hooks", "transfer")),
    *(f"acp_server.tools.{name}" for name in ("mcp", "sandbox", "shell.analysis")),
)


async def launch_watched(world, launch):
    """An editor, and a function that closes it and gives the modules that Baton had loaded by then."""
    listing = world.folder / "modules"
    prelude = (
        "import atexit, pathlib, sys\nof_python = set(sys.modules)\n"
        f"atexit.register(lambda: pathlib.Path({str(listing)!r}).write_text(' '.join(sys.modules.keys() - of_python)))"
    )
    editor = await launch(command=with_prelude(prelude))

    async def loaded():
        await editor.close()
        return set(world.read(listing).split())

    return editor, loaded


async def test_a_plain_first_turn_loads_nothing_heavy(model, world, launch):
    world.configure("[agent]\ncheckpoints = false\n")  # on a slow machine the first would start meanwhile
    model.script("Hello.")
    editor, modules = await launch_watched(world, launch)
    await (await editor.new()).prompt("Hi")

    loaded = await modules()
    assert "acp_server.agent.turn.loop" in loaded
    libraries = {name.partition(".")[0] for name in loaded if name[0] != "_"} - sys.stdlib_module_names
    assert libraries - {"filelock" if sys.platform == "win32" else ""} <= LIBRARIES
    assert not loaded.intersection(NOT_YET)


async def test_what_a_turn_needs_is_not_loaded_with_the_server(world, launch):
    """Whatever is loaded by then also delays the history of a session that is opened."""
    _, modules = await launch_watched(world, launch)
    loaded = await modules()
    assert "acp_server.acp.server" in loaded
    of_turns = {"acp_server.agent.turn.run_context", "acp_server.workspace.files.holders", "http.client"}
    assert not loaded & {*of_turns, "acp_server.tools.tool", *NOT_YET}
