"""Buffers that are formatted on save, that misread their file, or whose doorbell is never heard."""

import pytest

from tests.lsp.agent import TEXT, changed, edits
from tests.lsp.editor import NEOVIM, VSCODE
from tests.support.model import call
from tests.support.world import until

PANEL = {"panel": True}


async def test_hunks_land_one_by_one_in_a_tab_that_is_formatted_on_save(lsp, agent, world):
    editor = await lsp(VSCODE, options=PANEL)
    file = editor.open("a.py")
    await editor.holds(file, unsaved=False)
    save = file.save

    def format_and_save():
        file.splice(0, len(file.text), file.text.replace(";", "").replace("\n", ";\n"))
        save()

    file.save = format_and_save
    turn = await agent.propose(call("read_file", path="a.py"), edits("a.py", 3, 8))
    await file.choose(3, "Accept hunk")
    await file.choose(8, "Accept hunk")
    told = await turn.told()
    assert "NOT applied" not in told and "reformatted" in told
    assert file.text == world.read("a.py") == changed(TEXT, 3, 8).replace("\n", ";\n")


@pytest.mark.parametrize(
    "heading",
    [b"# caf\xe9\n", "# Grüße, it".encode() + b"\x92s\n", b"# one\r\n# two\n", b"# one\r# two\n"],
    ids=["latin-1", "stray byte", "mixed ends", "lone CR"],
)
async def test_a_file_that_its_buffer_would_change_is_edited_on_disk(lsp, world, model, heading):
    path = world.write("a.py", heading + TEXT.encode())
    editor = await lsp(VSCODE, options=PANEL)
    file = editor.open("a.py", path.read_text("utf-8", "replace"))
    await editor.holds(file, unsaved=False)
    model.script(edits("a.py", 3), "Done.")
    await world.arun("chat", "--yes", "Edit")
    assert path.read_bytes() == heading + changed(TEXT, 3).encode()
    assert not editor.sent("workspace/applyEdit")


async def test_a_buffer_that_keeps_mixed_line_ends_still_holds_its_file(lsp, world, model):
    world.write("a.py", "# one\r\n" + TEXT.replace("\n", "\r\n", 5))
    editor = await lsp(NEOVIM, options=PANEL)
    await editor.holds(editor.open("a.py"), unsaved=False)
    model.script(edits("a.py", 8), "Done.")
    await world.arun("chat", "--yes", "Edit")
    assert editor.sent("workspace/applyEdit")
    assert world.read("a.py") == "# one\r\n" + changed(TEXT, 8).replace("\n", "\r\n", 5)


async def test_reads_see_an_unsaved_buffer_with_the_doorbell_muted(lsp, world, model):
    mute = "from acp_server.store.doorbell import Doorbell\nDoorbell.listen = lambda self: None\n"
    env = {"PYTHONPATH": world.write(world.folder / "mute/sitecustomize.py", mute).parent}
    editor = await lsp(env=env)
    file = editor.open("a.py")
    file.type("line 0", "typed")
    await editor.holds(file, unsaved=True)
    model.script(*(call("read_file", path="a.py", offset=1, limit=n) for n in range(1, 5)), "Done.")
    await world.arun("chat", "Read", env=env)
    assert ["typed" in told for told in model.last.all_results] == [True] * 4


async def test_saving_for_an_editor_keeps_the_bytes_that_it_could_not_read(lsp, agent, world):
    path = world.write("a.py", b"# caf\xe9\n" + TEXT.encode())
    editor = await lsp(VSCODE)
    file = editor.open("a.py", path.read_text("utf-8", "replace"))
    file.type("line 0", "LINE 0")
    await editor.holds(file, unsaved=True)
    turn = await agent.propose(edits("a.py", 3), call("shell", command="ls"))
    await file.choose(4, "Accept hunk")
    query = "SELECT id FROM approvals WHERE undecided IS NOT NULL AND id != ?"
    ((question,),) = await until(lambda: world.sql(query, turn.approval), "the question to save")
    await agent.call("_baton/answer", approvalId=question, option="choice-0")
    await until(lambda: b"LINE 3" in path.read_bytes(), "the save")
    assert path.read_bytes() == b"# caf\xe9\n" + changed(TEXT, 0, 3).encode()
