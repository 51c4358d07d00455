"""Drafts in the Neovim panel."""

import pytest

from tests.support.model import Gate
from tests.support.sample_draft import capitals, change, drafting
from tests.support.steps import write
from tests.support.world import wait_until

pytestmark = pytest.mark.real


def test_an_edit_goes_on_in_a_draft_whose_card_stays_and_leaves_the_input_free(start, world, model):
    model.script(*drafting(world, 1, 9), "Ready.", (gate := Gate()) + change(5), "More.")
    nvim = start("a.py")
    nvim.prompt("Shout")
    nvim.see("Go on in a draft")
    nvim.press("Escape", "\\4")
    nvim.see("Ready.", "in the draft", "Ran on this text", "Accept all", "Reject all")
    nvim.see_no("queue")
    assert "Keep as a draft" not in nvim.transcript
    nvim.prompt("Line 5 too")
    wait_until(lambda: gate.reached)
    nvim.see("Working", "Accept all")
    gate.open()
    nvim.see("More.", "3 hunks")
    assert not capitals(world)
    nvim.press("Escape", "\\1")
    nvim.see("The draft was applied")
    wait_until(lambda: capitals(world) == [1, 5, 9])


def test_the_card_follows_saves_and_mentions_know_the_drafts_files(start, world, model):
    *edits, check = drafting(world, 1, 9)
    model.script(*edits, write("zebra.py"), check, "Ready.")
    nvim = start("a.py", init="vim.g.loaded_python3_provider = 0")
    nvim.command("Baton mode draft")
    nvim.prompt("Shout")
    nvim.see("Ready.", "Ran on this text")
    nvim.press("@zeb")
    assert nvim.wait("vim.fn.complete_info().items[1]")["word"] == "@zebra.py"
    nvim.press("Escape", "C-w", "h", "2Gccmine", "Escape", ":w", "Enter")
    nvim.see("Not checked", "1 in conflict")
