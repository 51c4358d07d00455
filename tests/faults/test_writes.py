"""The instants around a write to a file, which random kills hit only now and then."""

import json

import pytest

from tests.cli.manage.seeding import ok
from tests.lsp.editor import Editor as LspEditor
from tests.support.acp import HOLD, with_prelude
from tests.support.model import call
from tests.support.world import until

EDIT = call("edit_file", path="a.txt", old_text="one\n", new_text="one\nadded\n")
TEXT = "one\ntwo\nthree\nfour\nfive\n"


def once_after(function, action):
    return with_prelude(
        f"import os\nreal = os.{function}\n"
        f"def hooked(*args):\n    os.{function} = real\n    real(*args)\n    {action}\n"
        f"os.{function} = hooked"
    )


async def test_a_save_while_the_edit_waits_for_the_disk_is_kept(world, model, launch):
    path = world.write("a.txt", TEXT)
    editor = await launch(command=once_after("fsync", f"open({str(path)!r}, 'a').write('saved\\n')"))
    model.script(EDIT, "Done.")
    await (await editor.new()).prompt("Edit")
    assert world.read(path) == TEXT.replace("one\n", "one\nadded\n") + "saved\n"


@pytest.mark.parametrize("function", ["fsync", "replace"])
async def test_a_kill_around_the_write_lands_it_once_and_leaves_nothing_behind(
    world, model, launch, function
):
    world.write("a.txt", TEXT)
    world.commit()
    editor = await launch(command=once_after(function, "os._exit(9)"))
    model.script(EDIT, "Done.")
    session = await editor.new()
    with pytest.raises(ConnectionError):
        await session.prompt("Edit")
    assert (await world.arun("chat", "--session", session.id, "Go on")).returncode == 0
    assert world.read("a.txt") == TEXT.replace("one\n", "one\nadded\n")
    assert "applied" in model.last.results[0] and "NOT" not in model.last.results[0]
    assert world.git("status", "--porcelain") == " M a.txt\n"


async def test_an_edit_whose_editor_died_before_answering_is_not_reported_as_refused(world, model):
    world.write("a.txt", TEXT)
    editor = await LspEditor(world).start()
    await editor.holds(editor.open("a.txt"), unsaved=False)

    def save_and_die():
        world.write("a.txt", TEXT.replace("one\n", "one\nadded\n") + "typed\n")
        editor.process.kill()
        return True

    editor.before_edit = save_and_die
    model.script(EDIT, "Done.")
    try:
        await world.arun("chat", "--yes", "Edit")
    finally:
        await editor.close()
    assert "may or may not" in model.last.results[0] and world.read("a.txt").count("added") == 1


async def test_a_hunk_begun_before_a_kill_is_settled_before_those_accepted_later(world, model, launch):
    world.write("a.txt", TEXT)
    editor = await launch(command=once_after("replace", "os._exit(9)"), answer=HOLD)
    model.script(EDIT + call("edit_file", path="a.txt", old_text="five", new_text="5"), "Done.")
    (session := await editor.new()).start("Edit")
    await editor.question()
    ((approval,),) = world.sql("SELECT id FROM approvals")
    answer = {"method": "_baton/answer", "params": {"approvalId": approval, "option": "accept", "items": [1]}}
    await editor.write(json.dumps(answer).encode() + b"\n")
    await until(lambda: editor.process.returncode, "the kill")
    ok(await world.arun("approvals", "accept", approval))
    ok(await world.arun("chat", "--session", session.id, "Go on"))
    assert world.read("a.txt") == "one\nadded\ntwo\nthree\nfour\n5\n"
    assert "NOT" not in model.last.results[0] and "applied" in model.last.results[0]
