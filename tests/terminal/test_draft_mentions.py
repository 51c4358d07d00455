"""`@path` in a session that has a draft."""

from tests.support.steps import shell


def test_a_mention_attaches_the_drafts_text(pane, model, world):
    world.write("a.py", "last = 1\n")
    world.write("b.py", "other = 1\n")
    pane.send("/mode draft")
    pane.shows("· draft ·")
    model.script(shell("sed -i s/1/2/ a.py; rm b.py; mkdir new; echo $((6 * 7)) > new/c.py"), "Drafted.")
    pane.send("Change them")
    pane.shows("Apply this draft?")
    pane.press("Escape")
    pane.shows("/draft")
    pane.type("@.py")
    pane.wait(lambda text: "new/c.py" in text.rpartition("❯")[2], "the draft's file in the menu")
    assert "b.py" not in pane.text().rpartition("❯")[2]
    pane.press("C-u")
    text = pane.exchange("Look at @a.py, @b.py and @new/c.py please", "Seen.")
    assert "last = 2" in model.last.news and "42" in model.last.news
    assert "with a.py · with c.py" in text and "with b.py" not in text
