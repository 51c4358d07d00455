"""Leaving a turn to the background, being called, and committing."""

from tests.support.model import Gate, say, stall
from tests.support.steps import write
from tests.support.tasks import ended, rows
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
    other.shows("Baton is ready for review")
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
