"""The Neovim plugin, in a real terminal with the real server: start-up, a long session, a stream, a review."""

import asyncio
import json
import statistics
import tempfile
import time
from collections.abc import Iterator

from acp_server import events as ev
from acp_server.messages import Reply, Text, ToolCall, ToolResult, Usage
from acp_server.store import log, sessions
from acp_server.store.database import Store
from tests.nvim.driver import PLUGIN, Neovim
from tests.support import parts
from tests.support.model import Gate, ScriptedModel, say
from tests.support.steps import read, write
from tests.support.world import World, wait_until

MESSAGES, DELTAS, STARTS = 1000, 20_000, 15
FILES, HUNKS_EACH, STEPS = 50, 6, 60
_ANSWER = (
    "## What changed\n\nThe **total** now rounds `half up`, as the *invoice* does, and counts each line's quantity.\n\n"
    "- `subtotal` multiplies\n- `total` quantizes\n\n"
    "```python\ndef total(self) -> Decimal:\n    return (self.goods() + 4.90).quantize(CENT)  # cents\n```\n\n"
    "```lua\nlocal function total(cart)\n  return cart.goods + 4.9\nend\n```\n\n"
)

# Times one `session/load`, up to the redraw after its reply.
_TIME_LOAD = """
local server = require('baton.server')
local request = server.request
server.request = function(method, params, done)
  local asked = vim.uv.hrtime()
  request(method, params, function(...)
    local replied = vim.uv.hrtime()
    done(...)
    if method == 'acp/session/load' then
      vim.cmd('redraw')
      vim.g.load = { reply = (vim.uv.hrtime() - replied) / 1e6, request = (vim.uv.hrtime() - asked) / 1e6 }
    end
  end)
end
"""

# A key is handled only between events, so the longest wait of a 1 ms timer is the longest stall.
# The time in which Neovim itself ran leaves out other processes' use of the processor.
_TIME_STALLS = """
local timer, wall, own = vim.uv.new_timer(), vim.uv.hrtime(), os.clock()
_G.stalls = { wall = 0, own = 0 }
timer:start(1, 1, vim.schedule_wrap(function()
  stalls.wall = math.max(stalls.wall, (vim.uv.hrtime() - wall) / 1e6)
  stalls.own = math.max(stalls.own, (os.clock() - own) * 1e3)
  wall, own = vim.uv.hrtime(), os.clock()
end))
"""

# Notes the time of day at which a review's card, its list and its first hunk are on the screen.
_TIME_REVIEW = """
local waiting, began = require('baton.review.waiting'), nil
local set_hunks = waiting.set_hunks
waiting.set_hunks = function(...)
  began = began or os.clock()
  return set_hunks(...)
end
vim.api.nvim_create_autocmd('User', { pattern = 'BatonChanged', nested = true, callback = function()
  if began and #waiting.changes() > 0 then
    vim.cmd('Baton answer')
    vim.cmd('Baton review')
    vim.cmd('Baton next')
    vim.cmd('redraw')
    local seconds, microseconds = vim.uv.gettimeofday()
    vim.g.opened = { seconds = seconds, microseconds = microseconds, own = (os.clock() - began) * 1e3 }
    return true
  end
end })
"""

_TIME_STEP = """
local began = vim.uv.hrtime()
vim.cmd('Baton next')
vim.cmd('redraw')
return (vim.uv.hrtime() - began) / 1e6
"""

# From the key to the screen without that hunk.
_TIME_ACCEPT = """
local waiting, began = require('baton.review.waiting'), vim.uv.hrtime()
local before = #waiting.changes()
local tick = vim.b.changedtick
vim.cmd('Baton accept')
assert(vim.wait(10000, function() return #waiting.changes() < before and vim.b.changedtick > tick end, 1))
vim.cmd('redraw')
return (vim.uv.hrtime() - began) / 1e6
"""


def _added_to_start(world: World) -> float:
    """What Neovim's own profile gives for sourcing the plugin."""
    times = []
    for number in range(STARTS):
        profile = world.folder / f"start-{number}.log"
        with_plugin = ("--cmd", f"lua vim.opt.runtimepath:prepend({json.dumps(str(PLUGIN))})")
        world.execute(
            parts.program("nvim"), "--clean", "--headless", *with_plugin, "--startuptime", profile, "+q"
        )
        (row,) = (row for row in world.read(profile).splitlines() if row.endswith("plugin/baton.lua"))
        times.append(float(row.split()[1]))
    return statistics.median(times)


def _turn(name: str) -> Iterator[ev.Event]:
    """Four messages."""
    reading = ToolCall(f"call_{name}", "read_file", '{"path": "cart.py"}', "Read cart.py", "read")
    yield ev.TurnStarted(ev.Prompt(name, (Text("Fix the total of the cart, please."),), "neovim"))
    yield ev.Replied(Reply("I will read it first.", calls=(reading,)), Usage(9000, 50))
    yield ev.ToolEnded(ToolResult(reading.id, "    return sum(line.price for line in self.lines)\n" * 40))
    yield ev.Replied(Reply(_ANSWER + f"That was turn {name}."), Usage(12_000, 200))
    yield ev.TurnEnded(name, "completed")


async def _store_long_session(world: World) -> None:
    store, root = Store(world.home), str(world.root)
    turns = (event for number in range(1, MESSAGES // 4 + 1) for event in _turn(str(number)))
    events = [ev.Started("acp", root, root), ev.Instructed("Help."), ev.Titled("Long", "model"), *turns]
    await store.write(log.append, sessions.new_id("acp"), events)
    await store.close()


def _stalls(nvim: Neovim, model: ScriptedModel, per_second: int | None) -> dict[str, float]:
    """In the long session, with the cursor in the draft."""
    text = _ANSWER * (DELTAS * 5 // len(_ANSWER) + 1)
    deltas = [text[at : at + 5] for at in range(0, DELTAS * 5, 5)]
    last = f"\n```\n\nEnd of stream {len(model.requests)}."
    reply = say()
    for at in range(0, DELTAS, 20):
        reply += say(*deltas[at : at + 19]) + say(deltas[at + 19], pause=20 / per_second if per_second else 0)
    model.script(reply + say(last))
    nvim.run(_TIME_STALLS)
    nvim.press("Go on", "C-s")
    wait_until(lambda: time.sleep(0.25) or last.strip("`\n") in nvim.screen, "the end of the stream")
    stalls = nvim.value("stalls")
    nvim.rest()
    about = f"nvim: longest stall in {DELTAS:,} deltas {f'at {per_second:,} a second' if per_second else 'at once'}"
    return {f"{about}, ms": stalls["wall"], f"{about}, own time, ms": stalls["own"]}


def _module(number: int, factor: str) -> str:
    body = "    total = sum(item.price for item in items)\n" * 6
    functions = (
        f"def f{number}_{n}(items):\n{body}    return total{factor}\n\n\n" for n in range(HUNKS_EACH)
    )
    return "".join(functions)


def _review(world: World, model: ScriptedModel) -> dict[str, float]:
    reads = writes = say()
    for number in range(FILES):
        world.write(name := f"module_{number}.py", _module(number, ""))
        reads, writes = reads + read(name), writes + write(name, _module(number, " * RATE"))
    model.script(reads, writes, (gate := Gate()) + say("Ready."))
    world.configure('[agent]\nmode = "draft"\n[providers.openai]\ncontext_window = 1000000\n')
    nvim = Neovim(world, init="vim.g.loaded_python3_provider = 0")  # Neovim's own search for it is slow
    try:
        nvim.prompt("Apply the rate")
        nvim.see(f"module_{FILES - 1}.py  in the draft")
        nvim.press("Escape")
        nvim.run(_TIME_REVIEW)
        gate.open()
        time.sleep(2)  # asking Neovim starts a process, which would take from what is measured
        opened = nvim.wait("vim.g.opened")
        stored = dict(world.sql("SELECT kind, max(at) FROM events GROUP BY kind"))
        assert nvim.value("#vim.fn.getqflist()") == FILES * HUNKS_EACH
        nvim.see("▶ 1/")
        steps = [nvim.run(_TIME_STEP) for _ in range(STEPS)]
        nvim.run(_TIME_STALLS)
        accepts = []
        for _ in range(5):
            accepts.append(nvim.run(_TIME_ACCEPT))
            nvim.run(_TIME_STEP)
        stalls = nvim.value("stalls")
    finally:
        nvim.close()
    shown = opened["seconds"] + opened["microseconds"] / 1e6
    about = f"nvim: {FILES * HUNKS_EACH} hunks in {FILES} files"
    return {
        # Both include the server, which places the hunks; the first also its comparing the draft with the files.
        f"{about} open after the model's last word, ms": (shown - stored["replied"]) * 1e3,
        f"{about} open in, ms": (shown - stored["proposed"]) * 1e3,
        f"{about} open in, Neovim's own time, ms": opened["own"],
        f"{about}, next hunk, median ms": statistics.median(steps),
        f"{about}, next hunk, slowest ms": max(steps),
        f"{about}, accept a hunk, median ms": statistics.median(accepts),
        f"{about}, longest stall while accepting, own time, ms": stalls["own"],
    }


def measure_review() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        return _review(World(folder, model), model)


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        world = World(folder, model)
        figures = {"nvim: added to start-up, ms": _added_to_start(world)}
        asyncio.run(_store_long_session(world))
        world.configure("[providers.openai]\ncontext_window = 1000000\n")
        nvim = Neovim(world)
        try:
            nvim.run(_TIME_LOAD)
            nvim.command("Baton")
            nvim.see(f"That was turn {MESSAGES // 4}.")
            for moment, time_taken in nvim.wait("vim.g.load").items():
                figures[f"nvim: {MESSAGES:,} messages shown after the {moment}, ms"] = time_taken
            figures |= _stalls(nvim, model, 4000) | _stalls(nvim, model, None)
        finally:
            nvim.close()
    return {name: round(value, 2) for name, value in (figures | measure_review()).items()}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
