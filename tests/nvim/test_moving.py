"""Finding one's way through a review, and what its rows say afterwards."""

import pytest

from tests.support.model import call
from tests.support.steps import edit, read, shell, write
from tests.support.world import wait_until

pytestmark = pytest.mark.real
TEXT = "".join(f"    line {number};\n" for number in range(1, 121))


def change(path, number, word="LINE"):
    return edit(path, f"line {number};", f"{word} {number};")


def test_next_shows_all_of_every_change_in_the_order_of_the_card(start, world, model):
    for name in ("a.txt", "z.txt"):
        world.write(name, TEXT)
    tall = "".join(f"added {number}.\n" for number in range(1, 61))
    edits = (
        edit("z.txt", "    line 1;", "on top\n    line 1;")
        + edit("z.txt", "    line 60;", f"{tall}    line 60;")
        + write("m.txt", "fresh\n")
        + change("a.txt", 5)
        + change("a.txt", 50)
    )
    model.script(read("z.txt") + read("a.txt"), edits, shell("touch ran"), "Finished.")
    nvim = start("other.txt")
    nvim.prompt("Go")
    nvim.see("m.txt  create", "-     line 5;")
    assert nvim.transcript.count("○ Edit a.txt") == 1
    nvim.press("Escape", "C-w", "h", "]h")
    nvim.see("▶ 1/2")
    assert nvim.value("vim.fn.expand('%')") == "z.txt"
    nvim.press("G", "[h")
    nvim.see("added 1.", "23 more lines", "▶ 2/2")
    nvim.press("]h")
    nvim.see("↑ 37 more lines", "added 38.", "added 60.")
    nvim.press("[h")
    nvim.see("▶ 1/2")
    assert nvim.screen.startswith("on top")
    nvim.press("\\A")
    nvim.see_no("▶ 1/2")
    nvim.wait("vim.fn.line('$') > 180 and not vim.bo.modified")  # both hunks are in, and saved
    nvim.press("]h")
    nvim.see("Proposed", "fresh")
    nvim.press("]h")
    nvim.see("▶ 1/2", "LINE 5;")
    nvim.press("\\a", "]h")
    nvim.see("▶ 1/1")
    nvim.press("\\r")
    nvim.see_no("1/1")
    nvim.press("]h")  # only the new file is left
    nvim.see("Proposed", "fresh")
    nvim.press("\\r")
    nvim.see("Edit z.txt  applied", "m.txt  rejected", "◐ Edit a.txt  partly applied", "\\1 Allow")
    nvim.wait("vim.fn.expand('%') == 'a.txt'")
    nvim.press("\\1")
    nvim.see("Finished.")
    assert world.exists("ran")
    nvim.wait("#vim.api.nvim_buf_get_keymap(0, 'n') == 0")


def test_of_two_sessions_on_one_line_the_key_takes_the_marked_one(start, world, model):
    world.write("a.txt", TEXT)
    for word in ("First", "Second"):
        model.script(read("a.txt"), change("a.txt", 3, word), "Ready.")
        assert world.run("chat", "--mode", "draft", f"{word} task").returncode == 0
    nvim = start("a.txt")
    nvim.see("First task", "Second task")
    nvim.press("]h")
    nvim.see("▶ 1/2", "]h picks this one")
    nvim.press("]h")
    nvim.see("▶ 2/2")
    word = nvim.screen.partition("▶ 2/2")[2].split()[0]
    nvim.press("\\a")
    wait_until(lambda: world.read("a.txt") == TEXT.replace("line 3;", f"{word} 3;"))
    nvim.see("Conflict")


def test_tables_fit_a_plan_ends_with_its_turn_and_a_saved_layout_comes_back_alive(start, world, model):
    why = "it was measured on a machine with two cores and little memory"
    plan = call("update_plan", steps=[{"content": "Left undone", "status": "pending"}])
    model.script(plan, f"| Tool | Time | Why |\n|---|---|---|\n| **rg** | 12 ms | {why} |\n")
    world.write("a.txt", TEXT)
    nvim = start("a.txt")
    nvim.prompt("Compare")
    nvim.see("Tool: rg", "Time: 12 ms", "0 of 1 done")
    nvim.see_no("Left undone")
    nvim.command("vertical resize 100")
    nvim.see(f"rg    12 ms  {why}")
    nvim.command(f"mksession {world.folder}/layout.vim")
    nvim.close()
    nvim = start("-S", world.folder / "layout.vim")
    nvim.see("Tool: rg", "line 1;")
    kinds = "vim.tbl_map(function(w) return vim.bo[w.bufnr].filetype end, vim.fn.getwininfo())"
    assert nvim.value(kinds) == ["text", "baton", "batonprompt"]


def test_whole_files_are_marked_and_a_buffer_follows_its_file(start, world, model):
    for name in ("old.txt", "doomed.txt"):
        world.write(name, TEXT)
    steps = call("move_file", path="old.txt", to="sub/new.txt") + call("delete_file", path="doomed.txt")
    model.script(read("doomed.txt"), steps, "Finished.")
    nvim = start("old.txt")
    nvim.prompt("Go")
    nvim.see("To be moved to sub/new.txt  \\A accept", "old.txt  move to sub/new.txt")
    nvim.press("Escape", "C-w", "h", "7G", "\\d")
    nvim.see("q close")
    assert nvim.text("baton://proposed") == TEXT
    nvim.press("q", "\\A")
    nvim.wait(
        "vim.fn.expand('%:.') == 'sub/new.txt' and vim.fn.line('.') == 7 and vim.fn.bufnr('old.txt') < 0"
    )
    nvim.command("edit doomed.txt")
    nvim.see("To be deleted")
    nvim.press("\\R")
    nvim.see("Finished.")
    nvim.see_no("To be deleted")
    assert world.exists("doomed.txt") and not world.exists("old.txt")


def test_a_tall_rewrite_is_shown_to_its_end_and_the_card_hides_no_conflict(start, world, model):
    wide = "".join(f"old {number} {'word ' * 25}\n" for number in range(25))
    world.write("z.txt", f"top\n{wide}end\n")
    news = [write(f"{'a-folder/' * 8}new-{number}.txt") for number in range(9)]
    model.script(read("z.txt"), sum(news[1:], news[0]) + edit("z.txt", wide, "short\n"), "Finished.")
    nvim = start("z.txt")
    nvim.prompt("Go")
    nvim.see("↓ 25 lines, then 1 in their place")
    nvim.press("Escape", "C-w", "h", "2G", "]h")
    nvim.see("short", "▶ 1/1")
    nvim.press("ccmine", "Escape")
    nvim.see("2 more files (:Baton review)  1 in conflict")
    nvim.command("Baton reject all")
    nvim.see("Create …/a-folder/", "new-8.txt  rejected")
