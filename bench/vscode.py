"""The extension in real VS Code: activation, a long session, a large review, and typing while a reply streams."""

import re
import statistics
import tempfile
import time
from datetime import datetime

from playwright.sync_api import expect

from tests.support.model import Gate, ScriptedModel, Step, say, usage
from tests.support.steps import read, write
from tests.support.world import World, wait_until
from tests.vscode.workbench import Window, workbench

_MESSAGES, _DELTAS, _BURST = 1000, 20_000, 100
_FILES, _HUNKS_EACH = 50, 6
_MARKDOWN = ["Some **bold** ", "and `code` ", *["and more words "] * 12, "here.\n\n"]
_MARKDOWN += ["```python\n", "x = f(1)  # one\n", "```\n\n", "- an item\n", "- another\n\n"]

# When the frame that shows this text has been drawn.
_SHOWN = """([place, text]) => { window.shown = new Promise((resolve) => new MutationObserver((_, observer) => {
    if (!document.querySelector(place).textContent.includes(text)) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(Date.now())));
}).observe(document.body, { childList: true, subtree: true })) }"""
_RECORD = """() => {
    window.recording?.abort();
    const { signal } = (window.recording = new AbortController());
    const times = (window.times = { frames: [], keys: [] });
    let last = performance.now();
    requestAnimationFrame(function frame() {
        times.frames.push(-last + (last = performance.now()));
        if (!signal.aborted) requestAnimationFrame(frame);
    });
    addEventListener("keydown", ({ timeStamp }) => requestAnimationFrame(() => setTimeout(() => {
        times.keys.push(performance.now() - timeStamp);
    })), { signal });
}"""


def _activation(window: Window) -> float:
    """VS Code's own figure, which counts loading the code and running `activate`."""
    window.command("Developer: Show Running Extensions")
    row = window.page.locator(".runtime-extensions-editor .monaco-list-row", has_text="Baton")
    milliseconds = re.search(r"(\d+)ms", row.locator(".activation-time").inner_text())
    assert milliseconds
    window.command("View: Close Editor")
    return float(milliseconds[1])


def _long_session(world: World) -> None:
    world.model.otherwise = say("".join(_MARKDOWN)) + usage(1000, 50)
    world.model.aside(say("The long session"))
    done = world.run(stdin="".join(f"Question {number}\n" for number in range(1, _MESSAGES // 2 + 1)))
    assert done.returncode == 0, done.stderr


def _showing(window: Window) -> tuple[float, float]:
    """Milliseconds from choosing the session, and from the server's reply, to its last message on screen."""
    window.new_session()
    window.command("Baton: Search Sessions")
    window.row("The long session").wait_for()
    window.frame().evaluate(_SHOWN, ["[role=log]", f"Question {_MESSAGES // 2}"])
    window.page.evaluate("addEventListener('mouseup', () => (window.chosen = Date.now()), true)")
    log = max(window.data.glob("logs/**/Baton.log"))  # each load of the window has its own
    known = log.stat().st_size
    window.row("The long session").locator(".label-name").click()
    shown = window.frame().evaluate("window.shown")
    pattern = rf"(\S+ \S+) \[info\] Loaded \S+, with {_MESSAGES} entries"
    loaded = wait_until(lambda: re.search(pattern, log.read_text()[known:]))
    replied = datetime.fromisoformat(loaded[1]).timestamp() * 1000
    return shown - window.page.evaluate("window.chosen"), shown - replied


def _streaming(window: Window, model: ScriptedModel, name: str, pieces: list[str]) -> dict[str, float]:
    deltas = [pieces[number % len(pieces)] for number in range(_DELTAS)]
    bursts = (say(*deltas[at : at + _BURST]) + say("", pause=0.025) for at in range(0, _DELTAS, _BURST))
    model.script(sum(bursts, Step()) + usage(1000, 50))
    window.new_session()
    window.ask("Go on at length")
    window.log.locator(".agent").hover(force=True)
    frame, turn = window.frame(), 0
    frame.evaluate(_RECORD)
    while frame.evaluate("document.querySelector('.working') !== null"):
        window.page.keyboard.type("word ", delay=30)
        window.page.mouse.wheel(0, 2000 if (turn := turn + 1) % 2 else -300)
    times = frame.evaluate("window.recording.abort(), window.times")
    return {
        f"{what} while 20,000 deltas stream as {name}, 95th percentile, ms": statistics.quantiles(
            times[key], n=20, method="inclusive"
        )[-1]
        for what, key in (("key to screen", "keys"), ("frame", "frames"))
    }


def _large_review(window: Window, world: World) -> dict[str, float]:
    """From the end of the model's last reply to the draft's review on screen, so the server's time counts."""
    names = [f"review/part_{number:02}.py" for number in range(_FILES)]
    before = "".join(
        f"def step_{n}():\n    return {n}\n\n\n# notes\n# on step {n}\n\n" for n in range(_HUNKS_EACH)
    )
    after = before.replace("    return", "    check()\n    log('done')\n    yield")
    for name in names:
        world.write(name, before)
    gate = Gate()
    world.model.script(
        sum(map(read, names), Step()) + usage(1000, 50),
        sum((write(name, after) for name in names), Step()) + usage(1000, 50),
        say("Drafted.") + gate + usage(1000, 50),
    )
    window.new_session()
    window.press("Mode: Ask")
    window.pick("Draft")
    window.edit(world.root / names[0])
    frame = window.frame()
    frame.evaluate(_SHOWN, ["[role=log]", "Accept all"])
    window.page.evaluate(_SHOWN, ["body", f"Replace 1 line with 3 · 1 of {_HUNKS_EACH}"])
    window.ask("Change them all")
    window.shows("Drafted.")
    window.page.wait_for_timeout(1000)  # for the rows of the 100 calls to be drawn
    ended = time.time()
    gate.open()
    card, hunks = (place.evaluate("window.shown") - ended * 1000 for place in (frame, window.page))
    window.line("def step_0").first.click()
    window.page.keyboard.press("Control+Home")
    window.page.evaluate(_RECORD)
    window.page.keyboard.type("# typing above every hunk\n" * 3, delay=80)
    keys = window.page.evaluate("window.recording.abort(), window.times.keys")
    window.press("Reject all")
    expect(window.status).not_to_contain_text("waiting")
    window.command("View: Revert and Close Editor")
    return {
        "300 hunks in 50 files, from the model's last word to the card, ms": card,
        "300 hunks in 50 files, from the model's last word to the open file's hunks, ms": hunks,
        "key to screen in that review, median, ms": statistics.median(keys),
    }


def measure() -> dict[str, float]:
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        ScriptedModel(check=False) as model,
    ):
        world = World(folder, model)
        _long_session(world)
        with workbench(world) as window:
            window.open(world.root)
            window.trust()
            window.ready()
            window.reload()  # a later start, with the folder trusted
            window.ready()
            figures = {"activation, ms": _activation(window)}
            chosen, replied = zip(*(_showing(window) for _ in range(3)), strict=True)
            figures["1,000 messages shown, from the server's reply, ms"] = statistics.median(replied)
            figures["1,000 messages shown, from the click, ms"] = statistics.median(chosen)
            figures |= _large_review(window, world)
            figures |= _streaming(window, model, "Markdown", _MARKDOWN)
            return figures | _streaming(window, model, "one paragraph", ["word "])


if __name__ == "__main__":
    for label, value in measure().items():
        print(f"{label}: {value:.0f}")
