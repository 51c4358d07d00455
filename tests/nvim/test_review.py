import pytest

from tests.support.model import call
from tests.support.world import wait_until

pytestmark = pytest.mark.real
TEXT = "".join(f"line {number} is old\n" for number in range(1, 21))


def edit(number, path="a.txt"):
    return call("edit_file", path=path, old_text=f"line {number} is old", new_text=f"line {number} is new")


def changed(*numbers):
    return "".join(f"line {n} is {'new' if n in numbers else 'old'}\n" for n in range(1, 21))


@pytest.fixture
def review(start, world, model):
    """Neovim on a.txt, with the edits waiting and the cursor on the first."""

    def review(edits, text=TEXT, **options):
        world.write("a.txt", text)
        world.write("b.txt", TEXT)
        model.script(call("read_file", path="a.txt") + call("read_file", path="b.txt"), edits, "Finished.")
        nvim = start("a.txt", **options)
        nvim.prompt("Renew")
        nvim.see("1/", "\\a accept")
        nvim.press("Escape", "]h")
        nvim.wait("vim.fn.expand('%') == 'a.txt'")
        return nvim

    return review


def test_hunks_are_accepted_rejected_and_undone_one_by_one(review, world, model):
    own_map = "vim.api.nvim_create_autocmd('BufRead', { command = 'nnoremap <buffer> ]h 7G' })"
    formatter = "vim.api.nvim_create_autocmd('BufWritePre', { command = '%s/line/LINE/' })"
    nvim = review(edit(2) + edit(10) + edit(18), init=f"{own_map}\n{formatter}")
    assert nvim.text("a.txt") == TEXT
    assert not nvim.value("vim.bo.modified")
    marks = nvim.value(
        "vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace('baton.review'), 0, -1, { details = true })"
    )
    words = [
        (row, at, look["end_col"]) for _, row, at, look in marks if look.get("hl_group") == "BatonDeleteWord"
    ]
    assert words == [(1, 10, 13), (9, 11, 14), (17, 11, 14)]
    proposed = [chunk for *_, look in marks for line in look.get("virt_lines", ()) for chunk in line]
    assert [text for text, *groups in proposed if "BatonAddWord" in str(groups)] == ["new"] * 3

    nvim.press("\\a")
    wait_until(lambda: world.read("a.txt") == changed(2))
    nvim.see("2 hunks", "2/2")
    nvim.press("]h", "\\x", "ten is fine", "Enter")
    nvim.see("1 hunk", "1/1")
    nvim.press("]h", "\\a")
    nvim.see("Finished.")
    assert world.read("a.txt") == changed(2, 18)
    assert "ten is fine" in model.last.news
    nvim.press("u")
    wait_until(lambda: nvim.text("a.txt") == changed(2))
    nvim.press("]h")
    nvim.wait("vim.fn.line('.') == 7")


def test_typing_during_review_moves_hunks_and_is_kept(review, world):
    nvim = review(edit(2) + edit(10))
    nvim.press("ggOmine", "Escape", "11Gccmy own ten", "Escape")
    nvim.see("Conflict")
    rows = [row.split("│")[0].strip() for row in nvim.screen.splitlines()]
    assert rows[:4] == ["mine", "line 1 is old", "line 2 is old", "line 2 is new"]
    nvim.press("\\A")
    nvim.see("1 conflict left to settle", "▶ 1/1")
    nvim.press("\\r")
    nvim.see("Finished.")
    assert nvim.text("a.txt") == "mine\n" + changed(2).replace("line 10 is old", "my own ten")
    assert world.read("a.txt") == TEXT  # the typing is the user's to save
    nvim.press("u")
    wait_until(lambda: nvim.text("a.txt") == "mine\n" + TEXT.replace("line 10 is old", "my own ten"))


def test_quickfix_and_side_by_side_cover_other_and_new_files(review, world):
    fresh = call("write_file", path="c d%.txt", content="fresh\nvim: set tabstop=3:\n")
    nvim = review(edit(2) + edit(5, "b.txt") + edit(15, "b.txt") + fresh)
    nvim.command("Baton review")
    nvim.see("a.txt|2|", "b.txt|5|", "b.txt|15|", "c d%.txt|1| create")
    nvim.press("j", "Enter")
    nvim.see("line 5 is new", "1/2")
    nvim.press("\\d")
    nvim.see("Proposed")
    assert nvim.value("vim.wo.diff")
    assert nvim.text("proposed/b.txt") == changed(5, 15)
    nvim.press("\\a")
    nvim.wait("vim.fn.tabpagenr('$') == 1 and #vim.fn.getqflist() == 2")
    wait_until(lambda: world.read("b.txt") == changed(5, 15))
    nvim.press("[h")
    nvim.see("▶ 1/1")
    nvim.press("\\R")
    nvim.wait("#vim.fn.getqflist() == 1")
    nvim.command("Baton diff")
    nvim.see("Proposed", "fresh")
    assert nvim.value("vim.bo.tabstop") == 8
    nvim.command("Baton accept all")
    nvim.see("Finished.")
    assert (world.read("a.txt"), world.read("c d%.txt")[:5]) == (TEXT, "fresh")


def test_a_file_keeps_its_bytes_and_a_long_proposal_is_all_in_view(review, world):
    top = call("edit_file", path="a.txt", old_text="𝒳 first", new_text=f"\t{'wide ' * 40}END\n𝒳 first")
    end = call("edit_file", path="a.txt", old_text="last", new_text="final 日本")
    middle = "middle\r\n" * 9
    nvim = review(top + end, text=f"\ufeff𝒳 first\r\n{middle}last")
    nvim.command("Baton close")
    nvim.press("gg")
    nvim.see("END", "final 日本")
    nvim.press("\\A")
    wait_until(lambda: world.read("a.txt") == f"\ufeff\t{'wide ' * 40}END\r\n𝒳 first\r\n{middle}final 日本")


# A language server of the user's, which finds an error on each line that says "new".
LINTER = """
vim.api.nvim_create_autocmd('BufReadPost', { callback = function()
  vim.lsp.start({ name = 'linter', cmd = function(to_editor)
    return {
      request = function(_, _, reply) reply(nil, { capabilities = { textDocumentSync = 1 } }) return true, 1 end,
      notify = function(method, params)
        if method == 'exit' then to_editor.on_exit(0, 0) end
        if method == 'textDocument/didChange' and params.contentChanges[1].text:find('new') then
          local at = { line = 1, character = 0 }
          local found = { range = { start = at, ['end'] = at }, severity = 1, message = 'new is undefined' }
          local report = { uri = params.textDocument.uri, diagnostics = { found } }
          to_editor.notification('textDocument/publishDiagnostics', report)
        end
        return true
      end,
      is_closing = function() return false end,
      terminate = function() end,
    }
  end })
end })
"""


def test_new_errors_of_other_servers_reach_the_model(review, model):
    nvim = review(edit(2), init=LINTER)
    nvim.press("\\a")
    nvim.see("Finished.")
    assert "a.txt:2: new is undefined" in model.last.news


def test_an_agent_elsewhere_edits_the_unsaved_buffer_before_any_command(start, world, model):
    world.write("a.txt", TEXT)
    model.script(call("read_file", path="a.txt"), edit(10), "Finished.")
    world.run("sessions", "list")  # makes the store that is read below
    nvim = start("a.txt")
    nvim.wait("#vim.lsp.get_clients({ bufnr = 0 }) == 1")
    nvim.press("Omine")
    wait_until(lambda: world.sql("SELECT 1 FROM buffers WHERE unsaved"))
    assert world.run("chat", "--yes", "Renew").stdout == "Finished.\n"
    nvim.press(" too", "Escape")
    wait_until(lambda: nvim.text("a.txt") == "mine too\n" + changed(10))
    assert world.read("a.txt") == TEXT
    nvim.press("uu")
    wait_until(lambda: nvim.text("a.txt") == "mine\n" + TEXT)
