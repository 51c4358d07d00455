"""Going through hunks with single keys, and the views around them."""

from tests.support.model import call
from tests.support.sample_draft import TEXT, capitals, change
from tests.support.steps import read, shell, write
from tests.terminal.tmux import IDLE


def go_through(pane, world, *numbers):
    world.write("a.py", TEXT)
    first, *rest = map(change, numbers)
    world.model.otherwise = "Over."
    world.model.script(read("a.py"), sum(rest, first))
    pane.send("Shout")
    pane.shows("Apply this change?")
    pane.press("Up", "Enter")
    pane.shows("Hunk 1 of")


def editor(world, script):
    return f"EDITOR='sh {world.write(world.folder / 'edit.sh', script)}'"


def test_one_key_marks_a_hunk_and_a_slip_can_be_mended(pane, world, model):
    go_through(pane, world, 1, 5, 9)
    pane.type("nqr")
    pane.shows("why not?")
    pane.send("1 of these must stay")
    pane.type("y")
    pane.shows("Send these answers?", "1 to accept, 2 to reject")
    pane.press("Left", "Left", "Left")
    pane.shows("Hunk 1 of 3  ✗ reject")
    assert not capitals(world)
    pane.press("y", "Enter")
    assert pane.shows("Over.", "◐ Edit a.py: only partly applied").count("partly") == 1
    assert capitals(world) == [1, 9] and "1 of these must stay" in model.last.news


def test_the_menu_answers_only_what_has_no_mark(pane, world):
    go_through(pane, world, 1, 5, 9)
    pane.press("n", "Escape")
    pane.shows("1 to reject, 2 left; this answers those that are left")
    pane.send("y")
    pane.shows("Over.")
    assert capitals(world) == [5, 9]


def test_hunks_are_edited_redone_and_settled(tmux, world, model):
    pane = tmux.pane().baton(env=editor(world, 'grep -q "LINE 1$" "$1" && echo "    mine" > "$1"'))
    go_through(pane, world, 1, 4, 7, 10)
    pane.type("e")
    pane.shows("Hunk 2 of 4")
    pane.type("e")
    pane.shows("Not saved")
    model.script(call("redo_hunk", text="four\n"))
    pane.type("c")
    pane.send("Spell it")
    pane.shows("Hunk 2 was redone: Spell it", "5 + four")
    world.write("a.py", TEXT.replace("line 7", "my 7").replace("line 10", "my 10"))
    pane.type("y")
    assert any("my 7" in row and "│ LINE 7" in row for row in pane.shows("keep mine").splitlines())
    pane.press("y", "b", "m", "Enter")
    pane.shows("Over.")
    wanted = TEXT.replace("line 1\n", "    mine\n").replace("line 4", "four").replace("line 7", "LINE 7")
    assert world.read("a.py") == wanted.replace("line 10", "my 10")
    assert "-LINE 1\n+    mine" in model.last.text


def test_applied_changes_are_walked_and_found_again(tmux, world, model):
    world.write("a.py", TEXT)
    world.git("checkout", "-qb", "topic")
    pane = tmux.pane().baton("--mode", "accept-edits")
    model.script(read("a.py"), change(1) + change(9) + write("zebra.txt"), "Over.")
    pane.send("Shout")
    pane.shows("Over.", IDLE)
    pane.send("/changes")
    pane.shows("Keep these changes?")
    pane.press("Up", "Enter")
    assert "2 + LINE 1" in pane.shows("Hunk 1 of 3").rpartition("Hunk 1 of 3")[2]
    pane.press("n", "y", "y", "Enter")
    pane.shows("Reverted 1 of 3 changes")
    assert capitals(world) == [9] and world.exists("zebra.txt")
    pane.send("/changes")
    pane.shows("which keeps them")
    pane.exchange("Now tidy up", "Tidied.")
    assert capitals(world) == [9] and world.exists("zebra.txt")
    pane.send("/new")
    pane.send("/mode auto")
    model.script(shell("echo > yak.txt"))
    pane.exchange("Another", "Fine.")
    picker = tmux.pane().baton("--resume", until="2 of 2")
    picker.type("zebra")
    picker.shows("1 of 2", "● Shout", "± zebra.txt, a.py", "topic")
    picker.press("C-u")
    picker.type("yak.txt")
    picker.shows("1 of 2", "● Another", "± yak.txt")


def test_answers_from_elsewhere_are_one_row(pane, world):
    go_through(pane, world, 1, 5, 9)
    ((name,),) = world.sql("SELECT id FROM approvals WHERE undecided IS NOT NULL")
    for hunk, verb in enumerate(("accept", "reject", "accept"), 1):
        world.run("approvals", verb, name, "--hunk", hunk)
    assert pane.shows("Over.", "Accepted 2 and rejected 1 of 3 from the command line").count("Accepted") == 1


def test_the_full_transcript_has_every_output(tmux, world, model):
    pane = tmux.pane().baton(env=f"PAGER='tee {world.folder / 'paged'}'")
    for name in "ab":
        world.write(f"{name}/0-first-of-{name}", "")
        for number in range(1, 9):
            world.write(f"{name}/{number}", "")
    model.script(shell("ls a"), shell("ls b"), "Over.")
    pane.send("List")
    assert "first-of" not in pane.shows("Over.", IDLE)
    pane.press("C-t")
    pane.shows("first-of-a", "first-of-b")


def test_vi_keys(tmux, world, model):
    world.configure('[display]\nkeys = "vi"\n')
    pane = tmux.pane().baton()
    model.script("Fine.")
    pane.type("wrong words stay")
    pane.shows("wrong words stay")
    pane.press("Escape", "0", "d", "w", "Enter")
    pane.shows("Fine.", IDLE)
    assert model.last.prompts[-1] == "words stay"
    go_through(pane, world, 1, 5)
    pane.press("y", "n", "Enter")
    pane.shows("Over.")
    assert capitals(world) == [1]
