"""Leaving a turn to the background, being called, and committing."""

from tests.support.model import Gate, say, stall
from tests.support.steps import write
from tests.support.tasks import ended, rows, start
from tests.support.world import wait_until


def test_a_turn_goes_on_after_quitting_calls_another_terminal_and_is_committed_there(tmux, world, model):
    pane, other = tmux.pane().baton(), tmux.pane().baton()
    other.ask_tmux("pipe-pane", f"cat > {world.folder}/raw")
    model.script(say("Half") + stall(), (gate := Gate()) + write("c.py"), "Done.")
    try:
        pane.send("Add c")
        pane.shows("◆ Half")
        pane.press("C-d")
        pane.shows("A turn is running")
        pane.press("Escape")
        pane.drops("A turn is running")
        pane.press("C-d")
        pane.shows("A turn is running")
        pane.press("Down", "Enter")
        assert "goes on in the background" in pane.ended()
        gate.open()
        (name,) = rows(world)
        assert ended(world, name)["state"] == "ready" and not world.exists("c.py")
    finally:
        world.run("gateway", "stop")
    other.shows("” is ready for review: 1 file (/resume")
    assert other.ask_tmux("display-message", "-p", "#{pane_title}").strip() == "Baton is ready for review"
    wait_until(
        lambda: "\x1bPtmux;\x1b\x1b]9;Baton is ready for review: “" in world.read(world.folder / "raw")
    )
    assert "\x1b\\\a" in world.read(world.folder / "raw")
    other.quit()
    assert "Baton" not in other.ask_tmux("display-message", "-p", "#{pane_title}")
    world.run("approvals", "accept", rows(world)[name]["approvalId"])
    pane.baton("tasks", "open", name[-6:])
    pane.send("/title Add c")
    pane.send("/commit ")
    pane.shows("❯ /commit Add c")
    pane.send(" at last")
    pane.shows("Committed.")
    assert world.git("show", "--format=%s", "--name-only").split() == ["Add", "c", "at", "last", "c.py"]


def test_focus_decides_who_is_called_where_the_terminal_reports_it(tmux, world, model):
    world.configure("[notify]\nafter_seconds = 0\n")
    pane = tmux.pane().baton()
    pane.ask_tmux("pipe-pane", f"cat > {world.folder}/raw")
    model.script("Seen.", (gate := Gate()) + say("Unseen."))
    pane.type("\x1b[IOn")
    pane.exchange("e", "Seen.")
    assert model.last.prompts == ["One"] and not (world.home / "alerts").exists()
    world.configure("[notify]\nafter_seconds = 3600\n")
    pane.send("Two")
    wait_until(lambda: gate.reached)
    pane.type("\x1b[O")
    wait_until(lambda: not list(world.home.glob("focus/*")))
    gate.open()

    def title():
        return pane.ask_tmux("display-message", "-p", "#{pane_title}").strip()

    wait_until(lambda: title() == "Baton has finished")
    pane.type("\x1b[I")
    wait_until(lambda: title() != "Baton has finished")
    pane.quit()
    wait_until(lambda: "\x1b[?1004l" in world.read(world.folder / "raw"), "the reports to be turned off")


def test_the_watched_list_fits_a_small_window_and_leaves_nothing_behind(tmux, world):
    pane = tmux.pane(columns=60, rows=5).baton("tasks", "--watch", until="Nothing is going on.")
    start(world, "修正 " + "a long title " * 9, write("c.py"), "Done.")
    pane.shows("ready for review  修正 a long title", "project · 1 file, +1 -0 · ")
    for number in range(2):
        start(world, f"Job {number}", "Done.")
    pane.shows("… more not shown", "ready for review")
    pane.press("C-c")
    pane.drops("ready for review")
