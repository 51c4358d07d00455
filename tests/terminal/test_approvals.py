"""Approvals and questions, in a real tmux."""

import re

import pytest

from tests.support import parts
from tests.support.model import Gate, call, say
from tests.support.world import BATON, is_running, wait_until
from tests.terminal.tmux import IDLE

BEFORE = "".join(f"line {number}\n" for number in range(1, 31))
ASKED = "Apply this change?"


def propose(world, *numbers):
    world.write("a.txt", BEFORE)
    edits = [call("edit_file", path="a.txt", old_text=f"line {n}\n", new_text=f"new {n}\n") for n in numbers]
    world.model.script(call("read_file", path="a.txt"), sum(edits[1:], edits[0]), "Over.")


def changed(world):
    return [row for row in world.read("a.txt").splitlines() if row.startswith("new")]


def test_hunks_are_answered_one_by_one_and_with_a_reason(pane, world, model):
    propose(world, 2, 15, 28)
    pane.send("Edit")
    pane.shows(ASKED, "15 - line 15", "15 + new 15")
    assert "\x1b[31m- " in (styled := pane.text(styled=True)) and "\x1b[32m+ " in styled
    assert not changed(world)
    pane.press("Up", "Enter")
    pane.shows("Hunk 1 of 3")
    pane.send("yr1 of these must stay")
    pane.send("y")
    assert pane.shows("Over.", "only partly applied").count("only partly applied") == 1
    assert changed(world) == ["new 2", "new 28"]
    assert "1 of these must stay" in model.requests[-1].news


def test_a_command_is_denied_allowed_and_always_allowed(pane, world, model):
    for name, typed in (("a", "n"), ("b", "1"), ("c", "2"), ("d", None)):
        model.script(call("shell", command=f"mkdir {name}"), f"Over {name}.")
        pane.send("Run")
        if typed:
            pane.shows("Run this command?", f"$ mkdir {name}")
            pane.send(typed)
        pane.shows(f"Over {name}.", IDLE)
    assert [world.exists(name) for name in "abcd"] == [False, True, True, True]


def test_a_command_too_long_for_the_window_is_shown_whole(tmux, world, model):
    model.script(call("shell", command="true\n" + "\n" * 40 + "touch hidden"))
    pane = tmux.pane(rows=16).baton("Run it now", until="1. Allow")
    pane.shows("touch hidden", "more lines")
    pane.press("Escape")
    assert "1. Allow" not in pane.shows("Stopped")  # though it filled the window
    assert not world.exists("hidden")


def test_a_question_takes_a_choice_or_the_users_own_words(pane, model):
    for keys, heard in ((["Down", "Enter"], "Redis"), (["3 workers", "Enter"], "3 workers")):
        model.script(call("ask_user", question="Which cache?", choices=["Disk", "Redis"]), f"Got {heard}.")
        pane.send("Ask")
        pane.shows("2. Redis")
        pane.press(*keys)
        pane.shows(f"Got {heard}.", IDLE)
        assert model.requests[-1].results == [f"The user answered: {heard}"]


def test_a_number_is_the_answer_where_the_choices_are_numbers(pane, model):
    model.script(call("ask_user", question="How many workers?", choices=["4", "8"]), "Got it.")
    pane.send("Ask")
    pane.shows("• 8")
    pane.press("2", "Enter")
    pane.shows("Got it.", IDLE)
    assert model.requests[-1].results == ["The user answered: 2"]


def seconds_shown(text):
    found = re.search(r"(\d+)s · Esc interrupts", text)
    return int(found[1]) if found else 0


def test_a_draft_never_answers_an_approval_that_comes_meanwhile(pane, world, model):
    gate = Gate()
    model.script(say("Wait") + gate + call("shell", command="touch marker"), "Over.")
    pane.send("Run")
    pane.shows("◆ Wait")
    pane.type("yes")
    pane.shows("❯ yes")
    gate.open()
    pane.shows("An approval waits")
    # The keys have rested long enough for a dialog once the turn's own clock has moved on twice.
    asked_at = seconds_shown(pane.text())
    pane.wait(lambda text: seconds_shown(text) >= asked_at + 2, "the turn's clock")
    pane.press("Enter", "Enter")
    pane.shows("1. Allow")
    pane.send("no")
    pane.shows("Over.")
    assert not world.exists("marker") and model.requests[-1].prompts == ["Run", "yes"]


@pytest.mark.parametrize("how", ["quit", "close the window"])
def test_leaving_parks_an_approval_and_resuming_asks_again(tmux, world, model, how):
    pane, other = tmux.pane().baton(), tmux.pane()
    propose(world, 2)
    pane.send("!echo $PPID > pid")
    pane.send("Edit")
    pane.shows(ASKED)
    if how == "quit":
        assert "Still waiting: Edit a.txt" in pane.quit()
    else:
        pane.ask_tmux("kill-pane")
    wait_until(lambda: not is_running(int(world.read("pid"))))
    other.baton("-c", until=ASKED)
    other.shows("● Edit", "2 + new 2")
    other.press("Enter")
    other.shows("Over.")
    assert changed(world) == ["new 2"]


_ACCEPT_IN_NEOVIM = """
vim.cmd.edit("a.txt")
local client = vim.lsp.start({ name = "baton", cmd = { arg[1], "lsp" }, root_dir = vim.fn.getcwd() })
assert(vim.wait(30000, function() return #vim.diagnostic.get(0) > 0 end), "no diagnostic came")
vim.api.nvim_win_set_cursor(0, { vim.diagnostic.get(0)[1].lnum + 1, 0 })
vim.lsp.buf.code_action({ apply = true, filter = function(a) return vim.startswith(a.title, "Accept hunk") end })
assert(vim.wait(30000, function() return vim.fn.getline(15) == "new 15" end), "the edit did not land")
vim.cmd.write()
assert(vim.wait(30000, function() return vim.uv.fs_stat("seen") ~= nil end))
"""


@pytest.mark.real
def test_an_approval_raised_here_is_accepted_from_neovim(tmux, pane, world, model):
    propose(world, 15)
    pane.send("Edit")
    pane.shows(ASKED)
    script = world.write(world.folder / "accept.lua", _ACCEPT_IN_NEOVIM)
    editor = tmux.pane()
    editor.send(f"{parts.program('nvim')} --clean --headless -l {script} {BATON}")
    text = pane.shows("Accepted from Neovim", "Over.", IDLE)
    world.write("seen", "")
    editor.ended()
    assert ASKED not in text and changed(world) == ["new 15"]
    assert "applied" in model.requests[-1].results[0]
