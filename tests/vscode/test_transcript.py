"""How replies, tools and errors are drawn."""

import re

from playwright.sync_api import expect

from tests.support.model import Gate, call, fail, say, think, usage
from tests.support.steps import write
from tests.support.world import wait_until
from tests.vscode.steps import talk
from tests.vscode.workbench import MARKS

pytestmark = MARKS


def test_a_reply_streams_as_markdown_with_reasoning_tools_and_a_plan(window, world, model):
    world.write("notes.txt", "remember the milk\n")
    gate = Gate()
    steps = [{"content": "Read notes", "status": "completed"}, {"content": "Reply", "status": "in_progress"}]
    model.script(
        think("Look first.") + call("read_file", path="notes.txt") + call("update_plan", steps=steps),
        say("It **says**:\n\n1. milk\n\n2", ". eggs\n\n```python\ndef ")
        + gate
        + say("f(): pass\n```\nEnd.")
        + usage(64_000, 9),
    )
    window.ask("What is in my notes?")
    expect(window.log.locator("strong")).to_have_text("says")
    expect(window.log.locator(".hljs-keyword")).to_have_text("def")
    expect(window.log).not_to_contain_text("End.")
    gate.open()
    expect(window.chat.get_by_role("status")).to_contain_text(re.compile("Baton replied: .*End", re.S))
    expect(window.log.locator("ol").first.locator("li")).to_have_text(["milk", "eggs"])
    expect(window.chat.locator(".plan")).to_contain_text("1 of 2")
    expect(window.chat.get_by_role("meter")).to_have_attribute("aria-valuetext", re.compile("^64,0"))

    window.press("Copy code")
    wait_until(lambda: window.page.evaluate("navigator.clipboard.readText()") == "def f(): pass")
    expect(window.log).not_to_contain_text("Look first.")
    window.log.get_by_text("Reasoning").click()
    window.shows("Look first.")
    window.log.locator(".tool.read summary").press("Enter")
    window.shows("remember the milk")
    window.press("notes.txt")
    expect(window.line("remember the milk")).to_be_visible()


def test_markdown_drawn_bit_by_bit_equals_the_same_text_drawn_whole(window, model):
    text = "Title\n===\n\n- a\n\n  b\n- c\n\n| x | y |\n|---|--:|\n| 1 | 2 |\n\n> q\nr\n\n[ref] ok\n\n"
    text += "```js\nlet a\n\n\nlet b\n```\n\n    indented\n\none\n\n[ref]: notes.txt\n\nlast"
    model.script(say(*re.findall("(?s).{1,3}", text), pause=0.03), text)
    for prompt in ("Slowly", "At once"):
        window.ask(prompt)
        expect(window.log.locator(".user").last).to_have_text(prompt)
        window.idle()
    slow, whole = (reply.inner_html() for reply in window.log.locator(".agent").all())
    assert slow == whole
    assert '<a href="notes.txt"' in whole


def test_hostile_markdown_runs_nothing_and_loads_nothing(window, model):
    address = f"{window.origin}/leak"
    hostile = [
        "<script>window.ran = true</script>",
        f'<img src="{address}" onerror="window.ran = true">',
        f'<style>body {{ background: url({address}) }}</style><iframe src="{address}"></iframe>',
        'a <code> <span class="card"><b onclick="window.ran = true">fake card</b></span>',
        f"![picture]({address})",
        "[command](command:workbench.action.terminal.new) [script](javascript:window.ran=true)",
        "[app](vscode://file/x) [data](data:text/html,x) [spaced](<java\tscript:window.ran=true>)",
        '```"><img src=x onerror="window.ran = true">\ncode\n```',
    ]
    requests = []
    window.page.on("request", lambda request: requests.append(request.url))
    model.script("\n\n".join([*hostile, "The end."]))
    window.ask("Show me")
    window.shows("The end.")
    reply = window.log.locator(".agent")
    expect(reply).to_contain_text(hostile[0])
    expect(reply.locator("script, img, style, iframe, b, .card, [onerror], [onclick]")).to_have_count(0)
    assert reply.locator("a[href]").evaluate_all("links => links.map((a) => a.href)") == [address]
    for name in ("command", "script"):
        reply.get_by_text(name, exact=True).click()
    assert window.frame().evaluate("window.ran") is None
    expect(window.terminal).to_have_count(0)
    assert address not in requests

    # The policy holds by itself, were the sanitiser ever to fail.
    blocked = """(address) => new Promise((resolve) => {
        const seen = new Set();
        addEventListener("securitypolicyviolation", (event) => {
            if (seen.add(event.effectiveDirective).size === 2) resolve([...seen].sort());
        });
        document.head.insertAdjacentHTML("beforeend", `<img src="${address}" onerror="window.ran = true">`);
        setTimeout(resolve, 20000);
    })"""
    assert window.frame().evaluate(blocked, address) == ["img-src", "script-src-attr"]


def test_a_failed_turn_is_told_once_and_a_refused_prompt_is_given_back(window, model):
    model.script(fail(400, "the provider says no"))
    window.ask("Try")
    window.shows("the provider says no")
    window.idle()
    expect(window.log.locator(".notice.error")).to_have_count(1)
    model.script(fail(503, "busy"), fail(503, "busy"), "Better now.")
    window.press("Try Again")
    window.shows("Better now.")
    expect(window.log.locator(".notice", has_text="Retrying")).to_have_count(1)
    assert [text.split("\n")[0] for text in model.last.prompts] == ["Try"]
    window.ask("/modell x")
    window.shows("did you mean /model")
    expect(window.input).to_have_value("/modell x")


def test_a_long_session_shows_its_end_and_the_rest_on_scrolling_up(window, world, model):
    model.script(*(f"Answer {number}." for number in range(40)))
    world.run(stdin="".join(f"Long question {number}\n" for number in range(40)))
    window.ask("/resume latest")
    expect(window.log.get_by_text("Answer 39.")).to_be_in_viewport()
    expect(window.log.locator("article")).to_have_count(30)
    window.log.evaluate("log => log.scrollTo(0, 0)")
    expect(window.log.locator("article")).to_have_count(60)
    expect(window.log.get_by_text("Answer 25.")).to_be_in_viewport()


def test_files_are_links_wide_tables_scroll_and_turns_can_be_done_again(window, world, model):
    world.write("src/calc.py", "line\n" * 30)
    row = "| " + " | ".join(["several words in a cell"] * 6) + " |"
    reply = f"See src/calc.py:20, `src/calc.py:7` and __init__.py.\n\n{row}\n|{'---|' * 6}\n{row}"
    model.script(reply)
    window.ask("Where?")
    expect(window.log.locator(".agent a")).to_have_text(["src/calc.py:20", "src/calc.py:7", "__init__.py"])
    assert window.log.locator("td").first.bounding_box()["height"] < 30
    assert window.log.locator(".table").evaluate("table => table.scrollWidth > table.clientWidth")
    window.log.get_by_text("src/calc.py:20").click()
    expect(window.status).to_contain_text("Ln 20,")
    window.log.locator(".agent").hover()
    window.press("Copy this reply")
    wait_until(lambda: window.page.evaluate("navigator.clipboard.readText()") == reply)

    talk(window, model, "Wrong words", "First try.")
    model.script("Second try.")
    window.act_on_prompt("Wrong words", "Retry")
    window.shows("Second try.")
    expect(window.log.locator(".forgotten")).to_contain_text(["Wrong words", "First try."])
    window.act_on_prompt("Wrong words", "Edit and resend")
    expect(window.input).to_have_value("Wrong words")
    model.script(write("regretted.txt"), "Written.")
    window.ask("Right words")
    window.press("Accept")
    window.shows("Written.")
    assert "Wrong words" not in model.last.text
    window.act_on_prompt("Right words", "Restore to here")
    window.dialog("Go Back")
    expect(window.log.locator(".forgotten", has_text="Written.")).to_be_visible()
    assert not world.exists("regretted.txt")
