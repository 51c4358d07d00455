"""Real Neovim with the plugin, in a tmux pane: keys go in as a user types them, and the screen is read back.

nvim = Neovim(world, "cart.py")
nvim.prompt("Fix the total")
nvim.see("1 hunk")
nvim.press("Escape", "]h")
"""

import json
import os
import shutil
import signal
import socket
import tempfile
from pathlib import Path

from tests.support import parts
from tests.support.world import is_running, wait_until

PLUGIN = Path(__file__).parents[2] / "editors/nvim"


class Neovim:
    """`init` is Lua for its configuration. NVIM_PROGRAM names another Neovim to test with."""

    def __init__(self, world, *files, init="", cwd=None, env=None, plugin=PLUGIN, size=(150, 45)):
        self.world = world
        self.program = os.environ.get("NVIM_PROGRAM") or parts.program("nvim")
        self._folder = Path(tempfile.mkdtemp(prefix="nvim"))  # a socket's path must be short
        self._tmux = (parts.program("tmux"), "-u", "-f", os.devnull, "-S", self._folder / "tmux")
        self.socket = self._folder / "nvim"
        load = f"vim.opt.runtimepath:prepend({json.dumps(str(plugin))})" if plugin else ""
        config = world.write(self._folder / "init.lua", f"vim.o.swapfile = false\n{load}\n{init}")
        command = (self.program, "-u", config, "-i", "NONE", "--listen", self.socket, *files)
        window = ("-x", str(size[0]), "-y", str(size[1]))
        self.tmux("new-session", "-d", *window, *command, cwd=cwd, env=env)
        wait_until(self._listens, "Neovim to listen")
        self.wait("vim.v.vim_did_enter == 1")
        self.pid = self.value("vim.fn.getpid()")

    def _listens(self):
        """The socket's file is there a moment before it takes connections."""
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def tmux(self, *words, **place):
        done = self.world.execute(*self._tmux, *words, **place)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def press(self, *keys):
        """Keys by tmux's names, such as `Enter` and `C-s`. Any other word is typed."""
        for key in keys:
            if key == "Escape":  # alone, it would join the next key as Alt
                self.tmux("send-keys", "C-\\", "C-n")
            else:
                self.tmux("send-keys", "--", key)

    def command(self, line):
        self.press("Escape", f":{line}", "Enter")

    def prompt(self, text, key="C-s"):
        self.command("Baton open")
        self.wait("vim.bo.filetype == 'batonprompt' and vim.fn.mode() == 'i'")
        self.press(text, key)

    @property
    def screen(self):
        return self.tmux("capture-pane", "-p")

    def _wait(self, condition, what):
        try:
            return wait_until(condition, what)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.screen}") from None

    def see(self, *texts):
        self._wait(lambda: all(map(self.screen.__contains__, texts)), f"{texts} on the screen")

    def see_no(self, text):
        self._wait(lambda: text not in self.screen, f"{text!r} to leave the screen")

    def run(self, code):
        """Run Lua, and give what it returns."""
        source = f"vim.json.encode({{ value = (function() {code} end)() }})".replace("'", "''")
        asking = ("--clean", "--headless", "--server", self.socket, "--remote-expr", f"luaeval('{source}')")
        done = self.world.execute(self.program, *asking)
        assert done.returncode == 0, done.stderr
        return (json.loads(done.stdout) or {}).get("value")

    def value(self, expression):
        return self.run(f"return {expression}")

    def wait(self, expression):
        return self._wait(lambda: self.value(expression), expression)

    def _lines(self, buffer):
        return "\n".join(self.value(f"vim.api.nvim_buf_get_lines({buffer}, 0, -1, false)"))

    def text(self, name):
        return self._lines(f"vim.fn.bufnr({json.dumps(name)})") + "\n"

    @property
    def transcript(self):
        return self._lines("require('baton.panel').current().chat.view.buf")

    @property
    def draft(self):
        return self._lines("require('baton.panel').current().input")

    @property
    def session(self):
        return self.wait("require('baton.panel').current().chat.id")

    def rest(self):
        """Wait until no prompt is under way."""
        chat = "require('baton.panel').current().chat"
        self.wait(f"#{chat}.sent == 0 and {chat}.status.state == 'idle' and not {chat}.view.due")

    def servers(self):
        children = self.value("vim.api.nvim_get_proc_children(vim.fn.getpid())")
        return [
            pid for pid in children if "lsp" in self.world.execute("ps", "-o", "args=", "-p", str(pid)).stdout
        ]

    def close(self):
        """A Lua error at any time fails the test."""
        if not self._folder.exists():
            return
        if not is_running(self.pid):  # the test quit it
            shutil.rmtree(self._folder)
            return
        self.press("Escape")
        messages, servers = self.value("vim.fn.execute('messages')"), self.servers()
        self.command("qall!")
        try:
            wait_until(lambda: not any(map(is_running, [self.pid, *servers])), "Neovim and Baton to end")
        finally:
            if is_running(self.pid):
                os.kill(self.pid, signal.SIGKILL)
            shutil.rmtree(self._folder)
        assert "stack traceback" not in messages and "Error" not in messages, messages
