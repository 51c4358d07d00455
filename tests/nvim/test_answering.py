"""Answers other than yes and no: one's own version, a comment, a settled conflict, and second thoughts."""

import pytest

from tests.support.model import Gate, call
from tests.support.sample_draft import TEXT, capitals, change
from tests.support.steps import read, write
from tests.support.world import wait_until

pytestmark = pytest.mark.real


def test_hunks_are_edited_redone_and_settled_while_the_rest_wait(start, world, model):
    world.write("a.py", TEXT)
    redo = (gate := Gate()) + call("redo_hunk", text="Line four\n")
    model.script(read("a.py"), change(1) + change(4) + change(7) + change(10) + write("b.py"), redo, "Done.")
    nvim = start("a.py", init="vim.g.loaded_python3_provider = 0")
    nvim.prompt("Shout")
    nvim.see("4/4")
    nvim.press("Escape", "]h", "\\e")
    nvim.see(":w accepts this text")
    nvim.press("A, mine", "Escape", ":wq", "Enter")
    wait_until(lambda: "LINE 1, mine\n" in world.read("a.py"))
    nvim.see("3/3")

    nvim.press("]h", "\\c", "Spell it out", "Enter")
    nvim.see("redoing this hunk")
    gate.open()
    nvim.see("Line four", "▶ 1/3  \\a accept")
    nvim.see_no("LINE 4")
    assert "Spell it out" in model.last.prompts[-1]
    nvim.press("\\a")
    nvim.see("2/2")

    nvim.press("8Gccmy 7", "Escape", "11Gccmy 10", "Escape")
    nvim.see("2 in conflict", "▶ 2/2  Conflict")
    nvim.press("\\a")
    nvim.see("Mine", "Baton's")
    assert (nvim.text("baton://mine"), nvim.text("baton://proposal")) == ("my 10\n", "LINE 10\n")
    nvim.run("vim.fn.setbufline('a.py', 11, 'my ten')")
    nvim.press("A!", "Escape", ":w", "Enter")
    nvim.see("have changed again")
    nvim.wait("vim.fn.bufnr('baton://mine') > 0 and vim.fn.getbufline('baton://mine', 1)[1] == 'my ten'")
    nvim.command("w")
    nvim.see("1/1")
    nvim.press("]h")
    nvim.see("Proposed")
    nvim.press("\\e")
    nvim.see(":w accepts this text")
    nvim.press("Aer", "Escape", ":w", "Enter")
    nvim.see("1/1")
    nvim.press("8G", "\\e")
    nvim.see("Mine")
    nvim.press("\\r")
    nvim.see("Done.")
    lines = nvim.text("a.py").splitlines()
    assert (lines[1::3], world.read("b.py")) == (["LINE 1, mine", "Line four", "my 7", "LINE 10!"], "newer\n")
    assert "+LINE 1, mine" in model.last.news
    assert nvim.value("vim.fn.winnr('$')") == 3


def test_applied_changes_are_walked_by_turn_or_session_and_reverted_one_by_one(start, world, model):
    world.write("a.py", TEXT)
    model.script(read("a.py"), change(1), "First done.", change(5) + change(9), "Second done.")
    nvim = start("a.py", init="vim.g.loaded_python3_provider = 0")
    nvim.command("Baton mode accept-edits")
    for turn in ("First", "Second"):
        nvim.prompt(turn)
        nvim.see(f"{turn} done.")
        nvim.rest()
    nvim.press("Escape", "C-w", "k", "gg", "\\w")
    nvim.see("▶ 1/1  \\a keep · \\r revert")
    assert nvim.value("vim.fn.getline('.')") == "LINE 1"
    nvim.press("\\a")
    nvim.see_no("1/1")
    nvim.command("Baton changes all")
    nvim.see("▶ 1/3")
    nvim.press("]h", "\\r")
    wait_until(lambda: capitals(world) == [1, 9])
    nvim.see("2/2")
    nvim.press("\\A")
    nvim.see("Reverted 1 of 3")
    assert nvim.text("a.py") == world.read("a.py") and capitals(world) == [1, 9]


def test_an_applied_hunk_is_edited_and_the_model_is_told(start, world, model):
    world.write("a.py", TEXT)
    model.script(read("a.py"), change(1) + change(5), "Shouted.", "Noted.")
    nvim = start("a.py", init="vim.g.loaded_python3_provider = 0")
    nvim.command("Baton mode accept-edits")
    nvim.prompt("Shout")
    nvim.see("Shouted.")
    nvim.rest()
    nvim.command("Baton changes")
    nvim.see("▶ 1/2")
    nvim.press("\\e")
    nvim.see(":w accepts this text")
    assert nvim.value("vim.fn.getline(1, '$')") == ["LINE 1"]
    nvim.press("A, louder", "Escape", ":w", "Enter")
    nvim.see("1/1")
    nvim.press("]h", "\\a")
    nvim.see("Edited 1 of 2 changes")
    wanted = TEXT.replace("line 1\n", "LINE 1, louder\n").replace("line 5", "LINE 5")
    assert nvim.text("a.py") == world.read("a.py") == wanted
    nvim.prompt("Go on")
    nvim.see("Noted.")
    assert "-LINE 1\n+LINE 1, louder" in model.last.text
