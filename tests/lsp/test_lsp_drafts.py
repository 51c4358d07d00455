"""Drafts in an editor that has no plugin."""

import asyncio

from tests.support.model import Gate, say
from tests.support.sample_draft import CHECKED, TEXT, change, drafting
from tests.support.steps import shell
from tests.support.world import until


async def test_hunks_stay_while_the_draft_goes_on(lsp, world, model):
    steps = drafting(world, 1, 9)
    editor = await lsp()
    file = editor.open("a.py")
    model.script(*steps, "Ready.")
    await world.arun("chat", "--mode", "draft", "Shout")
    await file.marked(1, 9)
    hover = str(await file.hover(1))
    assert "Drafted by “Shout”" in hover and "Ran on this text" in hover
    assert not any("keep" in title.lower() for title in await file.titles(1))
    await editor.says("Draft: Edit a.py [Shout]")

    model.script((gate := Gate()) + say("Nothing more."))
    going_on = asyncio.create_task(world.arun("chat", "--mode", "draft", "--session", "Shout", "More?"))
    await until(lambda: gate.reached)
    await file.choose(1, "Baton: show in full")
    assert CHECKED in next(world.home.rglob("approval-*.md")).read_text()
    assert editor.said.count("a code action answers this") == 1
    await file.choose(1, "Accept hunk")
    await file.marked(9)
    gate.open()
    await going_on
    assert file.text == TEXT.replace("line 1\n", "LINE 1\n")


async def test_a_code_action_works_in_a_draft_where_that_is_the_default(lsp, world, model):
    world.configure('[agent]\nmode = "draft"\n')
    first, *rest = drafting(world, 1)
    editor = await lsp()
    file = editor.open("a.py")
    file.type("line 5", "# baton: shout")
    model.script(first, change(9), *rest, "Ready.")
    await file.choose(5, "Baton: do")
    await editor.says("Ready.")
    await file.marked(1, 9)
    await file.choose(1, "Reject hunk")
    await file.choose(9, "Accept hunk")
    await editor.says("Its checks ran on the whole draft, not on this part.")
    assert "LINE 9" in file.text and "LINE 1" not in file.text


async def test_a_panel_can_compare_a_file_whose_line_ends_change_too(lsp, world, model):
    path = world.write("dos.py", b"one\r\ntwo\r\n")
    world.commit()
    editor = await lsp(options={"panel": True})
    model.script(shell("printf 'one\\nthree\\n' > dos.py"), "Ready.")
    await world.arun("chat", "--mode", "draft", "Tidy")
    await until(lambda: any(one["approvals"] for one in editor.sent("baton/waiting")))
    preview = await editor.call("baton/preview", uri=path.as_uri())
    assert (preview["before"], preview["after"]) == ("one\ntwo\n", "one\nthree\n")
