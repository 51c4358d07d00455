"""What the model is told from files, and slash commands."""

import pytest
from acp import RequestError

from tests.support.acp import REJECT
from tests.support.model import call


async def system_prompt(model, editor, cwd=None):
    model.otherwise = "Hello."
    await (await editor.new(cwd)).prompt("Hi")
    return model.last.system


async def test_agents_md_is_read_and_claude_md_only_without_it(model, world, editor):
    world.write("CLAUDE.md", "Rule from the fallback.")
    assert "Rule from the fallback." in await system_prompt(model, editor)
    world.write("AGENTS.md", "Use tabs, señor.\r\n".encode("utf-16"))
    system = await system_prompt(model, editor)
    assert "Use tabs, señor." in system and "fallback" not in system


async def test_instructions_come_from_above_the_root_and_from_folders_as_they_are_read(model, world, editor):
    for folder, rule in ((".", "Top rule."), ("api", "Middle rule."), ("api/db", "Deep rule.")):
        world.write(f"{folder}/AGENTS.md", rule)
    world.write("api/db/x.py", "")
    model.script(call("read_file", path="db/x.py"))
    system = await system_prompt(model, editor, world.path("api"))
    assert system.index("Top rule.") < system.index("Middle rule.") and "Deep rule." not in system
    assert "Deep rule." in model.last.results[0]


async def test_instructions_that_link_out_of_the_workspace_are_not_sent(model, world, editor):
    world.path("AGENTS.md").symlink_to(world.write(world.user / "diary.txt", "private words"))
    assert "private words" not in await system_prompt(model, editor)


def test_a_worktree_kept_below_a_git_folder_has_its_instructions(model, world):
    worktree = world.folder / "bare" / ".git" / "trees" / "main"
    world.write(worktree / ".git", "gitdir: ../../worktrees/main\n")
    world.write(worktree / "AGENTS.md", "Use tabs.")
    model.script("Hello.")
    world.run("chat", "Hi", cwd=worktree)
    assert "Use tabs." in model.last.system


async def test_the_system_prompt_is_steady_until_a_boundary(model, world, launch):
    model.otherwise = "Hello."
    world.write(world.home / "MEMORY.md", "Old memory.")
    session = await (await launch()).new()
    await session.prompt("first")
    world.write(world.home / "MEMORY.md", "New memory.")
    world.write("AGENTS.md", "New rule.")
    resumed = await (await launch()).resume(session.id)
    await resumed.prompt("second")
    assert "Old memory." in model.last.system and model.last.system == model.requests[0].system
    await resumed.prompt("/new")
    await resumed.prompt("third")
    assert "New memory." in model.last.system and "first" not in "".join(model.last.prompts)
    assert len(await resumed.editor.sessions()) == 2


async def test_commands_are_advertised_and_do_not_reach_the_model(model, world, editor):
    session = await editor.new()
    names = [
        command["name"]
        for command in (await session.latest("available_commands_update"))["availableCommands"]
    ]
    assert {"help", "new", "reset", "compress", "title", "model", "handoff"} <= set(names)
    listed = (await session.prompt("/help")).text
    assert all(f"/{name}" in listed for name in names)
    assert str(world.root) in (await session.prompt("/status")).text
    with pytest.raises(RequestError, match="/status"):
        await session.prompt("/stauts")
    assert not model.requests


async def test_every_command_answers_or_explains_itself_with_no_argument(model, world, editor):
    model.otherwise = "Hello."
    commands = (await (await editor.new()).latest("available_commands_update"))["availableCommands"]
    for name in (command["name"] for command in commands):
        session = await editor.new()
        await session.prompt("Hi")
        try:
            assert (await session.prompt(f"/{name}")).text.strip(), name
        except RequestError as error:
            assert "Next:" in str(error) and "unexpected" not in str(error), name


async def test_a_prompt_that_begins_with_a_path_is_no_command(model, editor):
    model.script("Yes.")
    await (await editor.new()).prompt("/usr/bin/python is too old")
    assert "/usr/bin/python is too old" in model.last.prompts[-1]


async def test_workspace_settings_do_nothing_until_trusted_or_once_changed(model, world, launch):
    editor = await launch(answer=REJECT)

    async def writes_unasked(name):
        model.script(call("write_file", path=name, content=""), "Done.")
        await (await editor.new()).prompt("Go")
        return world.exists(name)

    world.write(".baton/config.toml", '[agent]\nmode = "accept-edits"\n')
    session = await editor.new()
    await session.shows("/trust")
    assert not await writes_unasked("a")
    await session.prompt("/trust")
    assert await writes_unasked("b")
    world.write(".baton/config.toml", '[agent]\nmode = "auto"\n')
    assert not await writes_unasked("c")
