"""Real Neovim and Helix with no plugin, set up by the lines in docs/editors.md."""

import asyncio
import itertools
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.lsp.agent import TEXT, changed, edits
from tests.support import parts
from tests.support.model import call
from tests.support.world import BATON, PATIENCE, until

pytestmark = pytest.mark.real
MANUAL = Path(__file__).parents[2] / "docs" / "editors.md"


def from_manual(language):
    return re.search(f"```{language}\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]


def with_baton(world):
    return {"PATH": f"{Path(BATON).parent}{os.pathsep}{world.env['PATH']}"}


_HELPERS = """
function wait(condition, what) assert(vim.wait(30000, condition, 5), "gave up waiting for " .. what) end
function marked(lines)
  wait(function()
    local found = vim.tbl_filter(function(d) return d.source == "baton" end, vim.diagnostic.get(0))
    return vim.deep_equal(vim.tbl_map(function(d) return d.lnum end, found), lines)
  end, "marks on " .. vim.inspect(lines))
end
function choose(line, title)
  local chosen
  vim.ui.select = function(items, _, pick)
    chosen = vim.iter(items):find(function(item) return vim.startswith(item.action.title, title) end)
    pick(chosen)
  end
  vim.api.nvim_win_set_cursor(0, { line + 1, 0 })
  vim.cmd.normal("gra")
  wait(function() return chosen end, title)
end
function baton()
  wait(function() return vim.lsp.get_clients({ bufnr = 0 })[1] end, "the server")
  return vim.lsp.get_clients({ bufnr = 0 })[1]
end
function copy()
  return baton():request_sync("baton/preview", { uri = vim.uri_from_bufnr(0) }, 30000, vim.fn.bufnr()).result.before
end
for line in io.lines(vim.env.STEPS) do
  local ok, value = pcall(assert(loadstring(vim.json.decode(line))))
  io.stdout:write(vim.json.encode({ ok, value or vim.NIL }), "\\n")
  io.stdout:flush()
end
"""


@pytest.fixture
async def neovim(world):
    """Runs Lua in one headless Neovim, which serves its LSP client only while that Lua runs."""
    script = world.write(world.folder / "drive.lua", from_manual("lua") + _HELPERS)
    process = await asyncio.create_subprocess_exec(
        *(parts.program("nvim"), "--clean", "--headless", "-n", "-l", script),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=world.root,
        env=world.environment(with_baton(world) | {"STEPS": "/dev/stdin"}),
    )

    async def lua(code):
        process.stdin.write(json.dumps(code).encode() + b"\n")
        ok, value = json.loads(await asyncio.wait_for(process.stdout.readline(), 2 * PATIENCE))
        assert ok, value
        return value

    yield lua
    process.stdin.close()
    await asyncio.wait_for(process.wait(), PATIENCE)
    assert "Traceback" not in world.log


async def test_neovim_accepts_one_hunk_and_rejects_another(neovim, agent, world):
    name = "sub dir/né #1.py"
    world.write(name, "\ufeff" + TEXT.replace("\n", "\r\n"))
    turn = await agent.propose(edits(name, 2, 9))
    await neovim(f"vim.cmd.edit(vim.fn.fnameescape('{name}')); marked({{2, 9}})")
    await neovim("vim.cmd.normal('ggOtyped 🙂'); marked({3, 10})")
    await neovim("choose(3, 'Reject hunk'); marked({10})")
    await neovim("vim.go.undolevels = vim.go.undolevels; choose(10, 'Accept hunk'); marked({})")
    await neovim(
        "wait(function() return vim.fn.getline(11) == 'LINE 9' end, 'the edit'); vim.cmd.write(); copy()"
    )
    assert "line 10: applied" in await turn.told()
    assert world.read(name) == f"\ufefftyped 🙂\n{changed(TEXT, 9)}".replace("\n", "\r\n")
    assert await neovim("vim.cmd.undo(); return copy()") == f"typed 🙂\n{TEXT}"


async def test_neovim_shows_every_shape_of_edit_and_we_see_it(neovim, agent, world):
    shapes = [
        ("a\nb\n", "new\na\nb\n"),
        ("a\nb\n", "a\nb\n\nnew\n"),
        ("a\n\n", "a\n\nnew\n\n"),
        ("a\nb\nc\n", "a\n"),
        ("🙂\né\n", "é 🙂\n漢\n"),
        ("a\nb", "a\nB"),
        ("a\nb", "a\nb\nc"),
    ]
    for name, (before, after) in zip((f"{n}.py" for n in itertools.count()), shapes, strict=False):
        world.write(name, before)
        await neovim(f"vim.cmd.edit('{name}'); copy()")
        turn = await agent.propose(call("read_file", path=name), call("write_file", path=name, content=after))
        arguments = f"{{{{ approvalId = '{turn.approval}', option = 'accept' }}}}"
        request = f"{{ command = 'baton.answer', arguments = {arguments} }}"
        copy = await neovim(
            f"baton():request_sync('workspace/executeCommand', {request}, 30000, vim.fn.bufnr()); return copy()"
        )
        assert "NOT applied" not in await turn.told()
        assert copy == await neovim("return vim.lsp._buf_get_full_text(0)") == after


async def test_our_copy_stays_equal_to_neovims(neovim, world):
    for name, text in (("a.py", "\nb\n"), ("b.py", "a\né\nc"), ("c.py", "a\r\nb\r\n")):
        world.write(name, text)
        await neovim(f"vim.cmd.edit('{name}'); copy()")
        for keys in ("Gdd", "Go", "A🙂", "Gyy2p", "ggJ", "GkdG", "u"):
            copy = await neovim(f"vim.cmd('silent! normal! {keys}'); return copy()")
            assert copy == (await neovim("return vim.lsp._buf_get_full_text(0)")).replace("\r\n", "\n")


async def test_neovim_keeps_typing_that_it_has_not_reported_in_a_fresh_buffer(neovim, agent, world):
    world.write("a.py", TEXT)
    turn = await agent.propose(edits("a.py", 5))
    lines = await neovim("""
        vim.cmd.edit("a.py"); marked({5})
        local apply = vim.lsp.handlers["workspace/applyEdit"]
        baton().handlers["workspace/applyEdit"] = function(...)
          if vim.fn.getline(1) ~= "typed" then vim.fn.append(0, "typed") end
          return apply(...)
        end
        choose(5, "Accept hunk")
        wait(function() return vim.fn.search("LINE 5", "nw") > 0 end, "the edit")
        copy()
        return vim.fn.getline(1, "$")
    """)
    assert lines == ["typed", *changed(TEXT, 5).splitlines()] and "NOT applied" not in await turn.told()


async def test_neovim_fixes_another_servers_diagnostic(neovim, model, world):
    world.write("a.py", TEXT)
    model.script(edits("a.py", 4), "Fixed.")
    await neovim("""
        vim.cmd.edit("a.py"); baton()
        vim.diagnostic.set(vim.api.nvim_create_namespace("lint"), 0, { { lnum = 4, col = 0, message = "Too quiet" } })
        choose(4, "Baton: fix"); marked({4})
    """)
    assert b"a.py:5: Too quiet" in model.requests[0].data


class Helix:
    def __init__(self, world, socket):
        self.world, self._tmux = world, (parts.program("tmux"), "-u", "-f", os.devnull, "-S", socket)

    def start(self, name, size=(120, 36), cwd=None):
        self.world.write(
            self.world.user / ".config/helix/languages.toml", from_manual("toml").replace('"ruff", ', "")
        )
        width, height = size
        self.tmux("new-session", "-d", "-x", width, "-y", height, parts.program("hx"), name, cwd=cwd)

    def tmux(self, *words, cwd=None):
        done = self.world.execute(
            *self._tmux, *words, env=with_baton(self.world) | {"COLORTERM": "truecolor"}, cwd=cwd
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    async def press(self, *keys, then):
        """Until the screen matches a pattern."""
        if keys:
            self.tmux("send-keys", *keys)
        try:
            await until(lambda: re.search(then, self.tmux("capture-pane", "-p")), then)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.tmux('capture-pane', '-p')}") from None


@pytest.fixture
def helix(world):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        editor = Helix(world, Path(folder) / "tmux")
        yield editor
        editor.tmux("kill-server")


async def test_helix_accepts_one_hunk_and_rejects_another(helix, agent, world, model):
    name = "né #1.py"
    world.write(name, TEXT)
    helix.start(name)
    turn = await agent.propose(edits(name, 2, 9))
    await helix.press(then=r"● +3 +line 2")
    await helix.press("O", "typed 🙂", then="INS")
    await helix.press("Escape", then="NOR")
    await helix.press("]", "d", then=r"Proposed \(\+1 -1\): → LINE 2")
    await helix.press("Space", "k", then=r"\+LINE 2")
    await helix.press("Escape", then=r"\A(?![\s\S]*\+LINE 2)")
    await helix.press("Space", "a", then="Reject hunk")
    await helix.press("Down", "Enter", then=r"\A(?![\s\S]*● +4 +line 2)")
    await helix.press("]", "d", "Space", "a", then="Accept hunk: → LINE 9")
    await helix.press("Enter", then=r"11 +LINE 9")
    assert "line 3: NOT applied" in await turn.told() and world.read(name) == TEXT
    await helix.press(":w", "Enter", then="written")
    assert world.read(name) == f"typed 🙂\n{changed(TEXT, 9)}"

    model.script("It counts upwards. " * 10 + "\n\nThe end of the reply.")
    await helix.press("g", "g", "x", "Space", "a", then="Baton: explain")
    await helix.press("Enter", then="hover on line 1")
    await helix.press("Space", "k", then="baton --resume")


async def test_helix_edits_a_hunk_and_reverts_another(helix, agent, world):
    world.write("a.py", TEXT)
    helix.start("a.py")
    turn = await agent.propose(edits("a.py", 2, 9))
    await helix.press(then=r"● +3 +line 2")
    await helix.press("]", "d", "Space", "a", then="Edit hunk")
    await helix.press(*["Down"] * 6, "Enter", then=r"a\.py\.hunk")
    await helix.press("A", " and mine", then="LINE 2 and mine")
    await helix.press("Escape", then="NOR")
    await helix.press(":wbc", "Enter", then=r"3 +LINE 2 and mine")
    await helix.press("]", "d", "Space", "a", then="Accept hunk: → LINE 9")
    await helix.press("Enter", then=r"10 +LINE 9")
    assert "+LINE 2 and mine" in await turn.told()
    await helix.press(":lsp-workspace-command baton.changes", "Enter", then="to keep or revert")
    await helix.press("g", "e", "[", "d", "Space", "a", then="Revert hunk: → LINE 9")
    await helix.press("Down", "Enter", then=r"10 +line 9")
