import acp
import pytest

from tests.support.acp import ALLOW, REJECT
from tests.support.model import call

SKILL = "---\nname: release\ndescription: 'Cut a release: tag and publish'\n---\nRun the SECRET STEPS.\n"


async def test_memory_is_reviewed_and_read_only_at_a_boundary(launch, model, world):
    editor = await launch(answer=REJECT)
    session = await editor.new(mode="accept-edits")
    model.script(call("remember", file="USER.md", add="Likes spaces"), "No.")
    await session.prompt("Remember.")
    assert not (world.home / "USER.md").exists() and "allow_always" not in editor.questions[0].kinds
    editor.answer = ALLOW
    model.script(
        call("remember", file="USER.md", add="Likes tabs") + call("remember", file="USER.md", add="Uses vi")
    )
    model.script(call("remember", file="USER.md", remove="vi"), "Kept.", "Hello.")
    await session.prompt("Remember.")
    assert world.read(world.home / "USER.md") == "- Likes tabs\n" and "Likes" not in model.last.system
    assert (world.home / "USER.md").stat().st_mode & 0o077 == 0
    await session.prompt("/reset")
    await session.prompt("Hi.")
    assert "Likes tabs" in model.last.system and "Remember." not in model.last.text


async def test_only_this_workspaces_sessions_are_searched(editor, model, world):
    model.script("The kumquat cache is in Redis.", "The kumquat is elsewhere.")
    await (await editor.new()).prompt("Where is it?")
    await (await editor.new(world.repository("other"))).prompt("And here?")
    model.script(call("search_sessions", query="kumquat"), "Found.")
    await (await editor.new()).prompt("Recall.")
    assert "Redis" in model.last.results[0] and "elsewhere" not in model.last.results[0]


@pytest.mark.parametrize(
    "saved", [str.encode, lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le")]
)
async def test_a_skill_is_listed_and_loaded_on_demand(editor, model, world, saved):
    path = world.write(world.home / "skills/release/SKILL.md", saved(SKILL))
    world.write(".agents/skills/broken/SKILL.md", "---\nno field here\n---\nBody")
    session = await editor.new()
    model.script(call("read_file", path=str(path)), "Released.")
    await session.prompt("Release it.")
    assert (
        "release: Cut a release: tag and publish" in model.last.system and "SECRET" not in model.last.system
    )
    assert "SECRET STEPS" in model.last.results[0] and not editor.questions
    assert "broken/SKILL.md was passed over" in session.notices


async def test_a_users_own_command_becomes_the_prompt(editor, model, world):
    world.write(
        ".baton/commands/Fix.md",
        "---\ndescription: Fix a ticket\nargument-hint: id\n---\nFix $ARGUMENTS now.",
    )
    world.write(".baton/commands/undo.md", "Not the real one.")
    world.write(".baton/commands/bad.md", b"\0\1\2")
    (world.root / ".baton/commands/leak.md").symlink_to(world.write(world.user / "diary.txt", "private"))
    session = await editor.new()
    listed = {c["name"]: c for c in (await session.latest("available_commands_update"))["availableCommands"]}
    assert listed["fix"] == {"name": "fix", "description": "Fix a ticket", "input": {"hint": "id"}}
    assert "leak" not in listed and "real one" not in listed["undo"]["description"]
    await session.shows("bad.md is not text")
    model.script("Fixed.")
    await session.prompt("/fix T-7")
    assert "Fix T-7 now." in model.last.news
    with pytest.raises(acp.RequestError, match="did you mean /fix"):
        await session.prompt("/fixx T-8")


async def test_a_subfolders_instructions_come_once_with_its_first_file(editor, model, world):
    world.write("pkg/AGENTS.md", "Use tabs in pkg.")
    world.write("pkg/deep/a.py", "a = 1\n")
    model.script(call("read_file", path="pkg/deep/a.py"), call("read_file", path="pkg/deep/a.py"), "Read.")
    await (await editor.new()).prompt("Read.")
    assert ["Use tabs in pkg." in result for result in model.last.all_results] == [True, False]
    assert "Use tabs" not in model.last.system
