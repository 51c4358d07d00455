"""Numbers given as answers, and files whose names are not UTF-8."""

import os
import sys

import pytest

from tests.support.model import call


@pytest.mark.parametrize(
    ("choices", "surface", "heard"),
    [
        (["Few", "Many"], "slash", "2"),
        (["Few", "Many"], "listed", "Many"),
        (["1", "4 workers"], "listed", "2"),
    ],
)
async def test_a_number_is_a_position_only_where_numbers_were_shown(
    choices, surface, heard, launch, model, world
):
    editor = await launch(answer=None)
    session = await editor.new()
    model.script(call("ask_user", question="How many workers?", choices=choices), "Done.")
    running = session.start("Go.")
    await editor.question()
    if surface == "slash":
        await session.prompt("/accept 2")
    else:
        [(approval,)] = world.sql("SELECT id FROM approvals")
        shown = await world.arun("approvals", "show", approval)
        assert (f"2. {choices[1]}" in shown.stdout) == (heard == choices[1])
        await world.arun("approvals", "accept", approval, "2")
    await running
    assert model.last.results == [f"The user answered: {heard}"]


if sys.platform == "linux":  # other systems refuse such names
    ODD = os.fsdecode(b"caf\xe9")

    async def test_skills_commands_roles_and_instructions_with_such_names_fail_no_prompt(
        launch, model, world
    ):
        for name in (ODD, "good"):
            world.write(f".baton/skills/{name}/SKILL.md", "Brew it.\n")
            world.write(f".baton/commands/{name}.md", "Pour it.\n")
        world.write(world.home / f"roles/{ODD}.toml", 'prompt = "Be a barista."\n')
        world.path("AGENTS.md").symlink_to(world.write(f"{ODD}.md", "Use beans.\n"))
        session = await (await launch()).new()
        assert "caf?" in (await session.prompt("/role")).text
        await session.prompt("/role caf?")
        model.script("Hello.")
        await session.prompt("/good")
        assert all(words in model.last.system for words in ("- good: Brew", "Use beans.", "Be a barista."))
        assert "skills/caf?/SKILL.md was passed over" in session.notices
        await session.shows("commands/caf?.md was passed over")

    def test_a_root_with_such_a_name_is_refused_in_plain_words(world):
        root = world.repository(ODD)
        for done in (world.run(stdin="Hi", cwd=root), world.run("chat", "Hi", cwd=root)):
            assert done.returncode and "not valid UTF-8" in done.stderr and "Traceback" not in done.stderr
