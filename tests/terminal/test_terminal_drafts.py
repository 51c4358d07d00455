"""Drafts, in a real tmux."""

from tests.support.model import call
from tests.support.sample_draft import CHECKED, TEXT, capitals, change, drafting, without_sandbox
from tests.terminal.tmux import IDLE

ASKED = "Apply this draft?"


def test_it_is_reviewed_gone_on_from_kept_and_brought_back(pane, world, model):
    pane.press("BTab", "BTab", "BTab")
    pane.shows("· draft ·")
    model.script(*drafting(world, 1), "Ready.", change(9), "More.")
    pane.send("Shout")
    text = pane.shows(ASKED, CHECKED, "Edit a.py: in the draft", "1 file in the draft")
    assert text.count("+ LINE 1") == 1
    pane.type("no, line 9 too")
    pane.shows("Enter sends this, and the draft goes on")
    pane.press("Enter")
    pane.shows("More.", ASKED, "Not checked: the text has changed")
    assert "rejected" not in model.last.news and model.last.prompts[-1] == "no, line 9 too"
    pane.press("Escape")
    pane.shows("Kept as a draft", IDLE)
    assert "A draft waits: 2 changes in a.py" in pane.quit() and not capitals(world)

    pane.baton("--resume", until="Resume a session")
    pane.shows("draft   ")
    pane.press("Enter")
    pane.shows("A draft waits", IDLE)
    pane.send("/draft")
    pane.shows(ASKED)
    pane.press("Up", "Enter")
    pane.shows("Hunk 1 of 2")
    pane.send("rtoo loud")
    pane.send("y")
    pane.shows("Applied 1 of the draft's 2 changes", IDLE)
    pane.drops("file in the draft")
    assert capitals(world) == [9]


def test_an_edit_goes_on_in_a_draft_whose_review_outlasts_the_terminal(pane, world, model):
    model.script(*drafting(world, 1, 9), "Ready.")
    pane.send("Shout")
    pane.shows("4. Go on in a draft")
    pane.send("4")
    pane.shows(ASKED, CHECKED, "· draft ·")
    pane.quit()
    assert not capitals(world)
    pane.baton("-c", until=ASKED)
    pane.press("Enter")
    pane.shows("The draft was applied.")
    assert capitals(world) == [1, 9]


def test_a_prompt_goes_on_from_a_review_that_a_command_waits_for(tmux, world, model):
    pane = tmux.pane().baton("--mode", "draft", env=f"PATH={without_sandbox(world)['PATH']}")
    model.script(*drafting(world, 1), change(9), "Ready.")
    pane.send("Shout")
    pane.shows(ASKED)
    pane.send("skip the check")
    pane.shows("Not run", "Ready.", "2 hunks")
    assert "skip the check" in model.last.prompts and not capitals(world)


def test_an_open_menu_follows_saves_and_redone_hunks(tmux, world, model):
    pane = tmux.pane().baton("--mode", "draft")
    model.script(*drafting(world, 1, 9), "Ready.", call("redo_hunk", text="nine\nand more\n"))
    pane.send("Shout")
    pane.shows(ASKED, CHECKED, "(2 hunks, +2 -2)")
    world.write("a.py", TEXT.replace("line 1\n", "mine\n"))
    pane.shows("Not checked: the text has changed", "1 conflict")
    ((name,),) = world.sql("SELECT id FROM approvals WHERE undecided IS NOT NULL")
    world.run("approvals", "comment", name, "--hunk", 2, "Spell it out")
    pane.shows("(2 hunks, +3 -2)", "+ and more")
