"""Writing, sending and interrupting, in a real tmux."""

import base64
import json
import re

import pytest

from tests.support.model import TITLE, Gate, call, fail, say, usage
from tests.support.world import is_running, wait_until
from tests.terminal.tmux import IDLE


def test_a_reply_streams_into_the_scrollback_once(tmux, model, world):
    gate = Gate()
    lines = [f"- item **{number}**\n" for number in range(60)]
    model.script(say(*lines, "Still `going`") + gate + say(" on.") + usage(32_000, 0))
    pane = tmux.pane(rows=12).baton("Count for me", until="Still going")
    pane.shows("Esc interrupts")
    gate.open()
    text = pane.shows("Still going on.", IDLE, TITLE)
    assert re.findall(r"• item (\d+)", text) == [str(number) for number in range(60)]
    assert text.count("Still going") == text.count("● Count for me") == 1
    assert re.fullmatch(
        rf"  {TITLE} · scripted · ask · \S*project · \d+k tokens · [1-9]\d% context", pane.rows()[-1]
    )
    assert "baton --resume 2" in pane.quit()


def test_an_interrupt_keeps_what_was_said_and_the_next_prompt_redirects(pane, model):
    for key in ("Escape", "C-c"):
        model.script(say(f"Half of {key}") + Gate())
        pane.send("Start")
        pane.shows(f"Half of {key}")
        pane.press(key)
        pane.shows(IDLE)
        text = pane.exchange("Do this instead", f"Redirected after {key}.")
        assert re.search(rf"◆ Half of {key}\s+! Stopped.*\s+● Do this instead", text)
        assert model.requests[-1].replies[-1] == f"Half of {key}"
        assert model.requests[-1].prompts[-1] == "Do this instead"


def test_enter_redirects_a_turn_and_tab_queues_behind_it(pane, model, world):
    world.write("a.txt", "a\n")
    gate = Gate()
    model.script(say("Reading") + gate + call("read_file", path="a.txt"), "Steered.", "Then queued.")
    pane.send("Start")
    pane.shows("Reading")
    for text in ("Afterwards", "Never mind"):
        pane.type(text)
        pane.press("Tab")
        pane.shows(f"queued: {text}")
        wait_until(lambda text=text: world.sql("SELECT 1 FROM events WHERE instr(body, ?)", text.encode()))
    pane.press("Up")
    pane.shows("❯ Never mind")
    pane.drops("queued: Never mind")
    pane.press("C-c")
    pane.send("Use tabs")
    pane.shows("next step: Use tabs")
    gate.open()
    pane.shows("Then queued.", IDLE)
    assert [request.prompts for request in model.requests[1:]] == [
        ["Start", "Use tabs"],
        ["Start", "Use tabs", "Afterwards"],
    ]


def test_several_lines_pastes_and_the_users_editor(tmux, model, world):
    world.write("editor.sh", "echo ', edited' >> $1")
    pane = tmux.pane().baton(env="EDITOR='sh editor.sh'")
    for text, key in (("one", "C-j"), ("two", "M-Enter"), ("three\\", "Enter")):
        pane.type(text)
        pane.press(key)
    pane.type("four\x1b[13;2u")  # Shift-Enter
    pane.paste("five\nsix")
    pane.shows("six")
    pane.exchange("", "Six lines.")
    assert model.requests[-1].prompts[-1] == "one\ntwo\nthree\nfour\nfive\nsix"
    pane.paste(long := "\n".join(f"row {number}" for number in range(300)))
    pane.shows("[paste 1: 300 lines]")
    pane.press("C-g")
    pane.shows("row 299, edited")
    pane.exchange("", "Long.")
    assert model.requests[-1].prompts[-1] == f"{long}, edited"


def test_history_outlives_the_process_but_not_its_session(pane, model, world):
    pane.exchange("rename the parser", "One.")
    pane.exchange("add a cache", "Two.")
    pane.quit()
    pane.baton()

    def recalls(text):
        pane.press("Up")
        return f"❯ {text}" in pane.text()

    wait_until(lambda: recalls("rename the parser"))
    pane.press("C-c")
    pane.shows(IDLE)
    pane.press("C-r")
    pane.type("CACHE")
    pane.shows("❯ add a cache", "search: CACHE")
    pane.press("Enter")
    pane.drops("search:")
    pane.press("C-c")
    pane.quit()
    assert world.run("sessions", "delete", "latest", "--yes").returncode == 0
    assert not [path for path in world.home.rglob("*") if path.is_file() and b"a cache" in path.read_bytes()]


def test_commands_complete_and_pick(pane, model, world):
    pane.type("/sta")
    pane.shows("Show this session's model")
    pane.press("Enter")
    pane.shows("Mode: ask")
    pane.send("/mode")
    pane.shows("Choose a mode")
    pane.send("sandbox")
    pane.shows("· auto ·")
    pane.press("BTab", "BTab")
    pane.shows("· accept-edits ·")
    pane.send("/hlep")
    pane.shows("✗ No command /hlep", "did you mean /help?")
    pane.send("/help")
    pane.shows("/rewind", "Ctrl-G")
    assert not model.requests
    pane.exchange("First", "The first reply.")
    pane.send("/new second")
    pane.exchange("Second", "Afresh.")
    assert model.requests[-1].prompts == ["Second"]
    pane.send("/resume")
    pane.shows("2 of 2")
    pane.send("first")
    pane.shows("↻ Resumed")
    pane.exchange("Third", "Back.")
    assert model.requests[-1].prompts == ["First", "Third"]
    pane.send("/quit")
    pane.ended()


def test_mentioned_files_go_to_the_model_but_secrets_do_not(pane, model, world):
    world.write("docs/price list.md", "tea costs four\r\n")
    world.write("app.py", "print('from app')\n")
    world.write(".env", "TOKEN=not-for-the-model\n")
    world.path("settings").symlink_to(".env")
    pane.type("Compare @prili")
    pane.shows("› docs/price list.md")
    pane.press("Tab")
    text = pane.exchange("with @app.py, @.env, @settings and @nobody please", "Compared.")
    sent = model.requests[0].text
    assert "tea costs four" in sent and "from app" in sent and "not-for-the-model" not in sent
    assert ".env may hold secrets" in text
    assert "with price list.md" in text


def test_a_mentioned_image_is_sent_as_one(pane, model, world):
    image = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 800
    world.write("shot.png", image)
    world.write("false.png", b"\0not an image")
    text = pane.exchange("Compare @shot.png with @false.png please", "Seen.")
    assert "with shot.png · with false.png · with an image" in text
    sent = json.dumps(model.last.body)
    assert sent.count("data:image/") == 1 and f"image/png;base64,{base64.b64encode(image).decode()}" in sent


@pytest.mark.parametrize("columns", [61, 30])
def test_narrowing_the_window_neither_repeats_nor_loses_a_row(pane, model, columns):
    words = [f"word{number:02}" for number in range(40)]
    gate = Gate()
    model.script(
        say("Finished line.\n", " ".join(words)) + gate + call("shell", command="touch " + "x" * 80), "End."
    )
    pane.send("Start")
    pane.shows("word39")
    for width, part in ((columns, "Run this command?"), (columns - 8, "End.")):
        pane.resize(width, 40)
        text = pane.wait(lambda text, rule="─" * width: rule[1:] in text and rule not in text, "a new frame")
        assert re.findall(r"word\d\d", text) == words and text.count("Finished line.") == 1
        assert text.count("Run this command?") == (part == "End.")
        pane.send("n") if part == "End." else gate.open()
        pane.shows(part)


def test_a_users_command_runs_in_the_root_and_the_model_hears_of_it(tmux, model, world):
    world.write("below/keep", "")
    pane = tmux.pane(cwd=world.path("below")).baton()
    pane.send("!pwd; echo key=$BATON_API_KEY.; exit 3")
    pane.shows(f"│ {world.root}", "key=.", "exit code 3")
    pane.send("!echo $$ > pid; echo begun-$((1 + 1)); exec sleep 100")
    pane.shows("begun-2")
    pane.press("Escape")
    pane.shows("Stopped.")
    wait_until(lambda: not is_running(int(world.read("pid"))))
    assert not model.requests
    pane.exchange("What happened?", "It failed.")
    assert "key=." in model.requests[0].text and "code 3" in model.requests[0].text


def test_tool_output_and_the_plan_show_while_they_run(tmux, model, world):
    pane = tmux.pane().baton("--mode", "auto")
    steps = [
        {"content": "Run the suite", "status": "in_progress"},
        {"content": "Report", "status": "pending"},
    ]
    command = "seq 101 130; until [ -e go ]; do sleep 0.05; done"
    model.script(call("update_plan", steps=steps) + call("shell", command=command), "Finished.")
    pane.send("Go")
    pane.shows("▸ Run the suite", "○ Report", "○ Run seq", "│ 130")
    world.write("go", "")
    assert "│ 102" not in pane.shows("✓ Run seq", "24 earlier lines", "Finished.")
    pane.press("C-o")
    pane.shows("│ 102")


def test_a_failed_turn_is_explained_and_an_unsent_prompt_comes_back(pane, model, world):
    model.script(fail(400, "that model is retired"))
    pane.send("One")
    assert pane.shows("retired", IDLE).count("retired") == 1
    world.root.rename(world.folder / "moved")
    pane.send("Do not lose this")
    pane.shows("folder is gone", "❯ Do not lose this")


def test_escape_sequences_from_a_model_or_a_file_never_reach_the_terminal(tmux, model, world):
    sequence = "\x1b]2;retitled\x07\x1b[2J\x9b2J"
    world.write("a.txt", f"old {sequence}\n")
    pane = tmux.pane().baton("--mode", "accept-edits")
    pane.ask_tmux("pipe-pane", f"cat > {world.folder}/raw")
    model.script(
        say("Text \x1b", sequence[1:], f"\n```sh\n{sequence}\n```\n| {sequence} |\n|-|\n| &#27;[2J |\n")
        + call("read_file", path="a.txt"),
        call("edit_file", path="a.txt", old_text="old", new_text="new"),
        call("ask_user", question=sequence, choices=[sequence]),
        "Over.",
    )
    pane.send("Go")
    pane.shows("2. Skip")
    pane.press("Enter")
    pane.send("!cat a.txt")
    pane.shows("Text \\x1b]2;retitled\\x07", "+ new \\x1b]2", "│ new", "Over.")
    raw = wait_until(lambda: b"Over." in (data := (world.folder / "raw").read_bytes()) and data)
    assert b"\x1b]" not in raw and b"\x1b[2J" not in raw and "\x9b".encode() not in raw


def test_no_color_a_narrow_window_and_resizing(tmux, model, world):
    pane = tmux.pane(columns=80, rows=20).baton(env="NO_COLOR=1")
    model.script("# 合计\n" + "支付页面的金额不对 word " * 6 + "\n```python\nreturn 'a'\n```\nEnd.")
    pane.resize(30, 20)
    pane.wait(lambda text: "─" * 29 in text and "─" * 30 not in text, "the rule to shrink")
    pane.send("金额")
    pane.shows("End.", "Say what")
    assert re.sub(r"\s", "", pane.text()).count("支付页面的金额不对word") == 6
    rows = pane.rows()
    assert max(len(row) + len(re.findall("[一-鿿]", row)) for row in rows[rows.index("● 金额") :]) < 30
    codes = ";".join(re.findall(r"\x1b\[([\d;]*)m", pane.text(styled=True))).split(";")
    assert "1" in codes and set(codes) <= {"0", "1", "2", "22", "39", "49"}
    pane.resize(100, 30)
    text = pane.shows("─" * 99)
    assert text.count("❯") == 1 and text.count("End.") == 1


def test_a_slow_command_is_interrupted(pane, model):
    model.script("Worth a summary. " * 300)
    pane.send("One")
    pane.shows(TITLE, IDLE)
    model.aside(gate := Gate())
    pane.send("/compress")
    wait_until(lambda: gate.reached)
    pane.shows("/compress", "Esc interrupts")
    pane.press("Escape")
    pane.shows("Stopped.", IDLE)
    pane.exchange("Two", "Second.")
    assert model.requests[-1].prompts == ["One", "Two"]


def test_leaving_mid_turn_stops_it_and_names_what_was_not_sent(pane, model, world):
    model.script(say("Half") + Gate())
    pane.send("Start")
    pane.shows("◆ Half")
    pane.send("And then this")
    pane.shows("next step: And then this")
    pane.press("C-d")
    pane.shows("A turn is running")
    pane.press("Enter")
    assert "Not sent: And then this" in pane.ended()
    assert len(model.requests) == 1 and "◆ Half" in world.run("-c").stderr


def test_copy_takes_the_reply_as_it_was_written(tmux, model, world):
    world.write(world.folder / "bin/pbcopy", f"#!/bin/sh\ncat > {world.folder}/copied").chmod(0o755)
    model.script("Some **Markdown**.")
    pane = tmux.pane().baton("Say something", env=f"PATH={world.folder}/bin:$PATH", until="Some Markdown.")
    pane.shows(IDLE)
    pane.send("/copy")
    pane.shows("Copied")
    assert world.read(world.folder / "copied") == "Some **Markdown**."


def test_with_no_model_setup_is_offered(tmux, world):
    world.forget_model()
    pane = tmux.pane().baton(until="Baton has no model yet")
    pane.press("Down", "Enter")
    assert "Reason:" in pane.ended()
    pane.baton(until="Baton has no model yet")
    pane.press("Enter")
    pane.shows("Where should Baton's model run?")


def test_ctrl_c_leaves_only_when_pressed_twice(pane):
    pane.press("C-c")
    pane.shows("again to leave")
    pane.press("C-c", "C-c")
    assert "--resume" not in pane.ended()  # nothing was stored
