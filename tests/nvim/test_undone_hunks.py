import pytest

from tests.support.model import Gate, call
from tests.support.world import wait_until

pytestmark = pytest.mark.real


def test_a_command_waits_while_a_hunk_is_undone_only_in_the_buffer(start, world, model):
    world.write("a.txt", "old\n")
    edit, gate = call("edit_file", path="a.txt", old_text="old", new_text="new"), Gate()
    model.script(
        call("read_file", path="a.txt"), edit, gate + call("shell", command="cp a.txt saw"), "Finished."
    )
    nvim = start("a.txt")
    nvim.prompt("Renew")
    nvim.see("1/", "\\a accept")
    nvim.press("Escape", "]h")
    nvim.wait("vim.fn.expand('%') == 'a.txt'")
    nvim.press("\\a")
    wait_until(lambda: gate.reached and world.read("a.txt") == "new\n")
    nvim.press("u")
    wait_until(lambda: nvim.text("a.txt") == "old\n")
    gate.open()
    nvim.see("cp a.txt saw")
    [(approval,)] = wait_until(lambda: world.sql("SELECT id FROM approvals WHERE undecided IS NOT NULL"))
    assert world.run("approvals", "accept", approval).returncode == 0
    nvim.see("Save and run")
    assert not world.exists("saw")
    nvim.command("write")
    nvim.see("Finished.")
    assert world.read("saw") == "old\n"
    assert "undone at line 1\n-new\n+old" in model.last.news
