import pytest

from tests.support.model import TITLE, Gate, call, fail, say, stall, think, usage
from tests.support.world import wait_until

pytestmark = pytest.mark.real
WINDOW = "require('baton.panel').current().transcript_win"


def numbered(first, last):
    return "".join(f"row {number}\n" for number in range(first, last + 1))


def test_nothing_loads_and_no_key_is_taken_before_use(start):
    nvim = start()
    assert not [name for name in nvim.value("vim.tbl_keys(package.loaded)") if name.startswith("baton")]
    maps = nvim.value("vim.tbl_map(function(m) return {m.lhs, m.rhs or ''} end, vim.api.nvim_get_keymap(''))")
    ours = [keys for keys, action in maps if "Baton" in action]
    assert "<Plug>(baton-accept-hunk)" in ours
    assert all(keys.startswith("<Plug>(baton-") for keys in ours)
    assert nvim.value("require('baton').statusline()") == ""
    assert nvim.value("vim.fn.getcompletion('Baton re', 'cmdline')") == [
        "reject",
        "rename",
        "restart",
        "review",
    ]
    assert nvim.value("vim.fn.getcompletion('Baton accept ', 'cmdline')") == ["all", "file", "hunk"]
    assert nvim.servers() == []


def test_a_reply_streams_and_its_steps_fold(start, world, model):
    world.write("notes.txt", "first\nsecond\n")
    plan = [{"content": "Read the notes", "status": "in_progress"}]
    model.script(
        think("A private idea.") + call("update_plan", steps=plan) + call("read_file", path="notes.txt"),
        say("It is **half**") + (gate := Gate()) + say(" done: notes.txt:2") + usage(32_000, 10),
    )
    nvim = start()
    nvim.prompt("What is left?")
    nvim.see("❯ What is left?", "∴ Thought", "✓ Read notes.txt", "● Read the notes", "It is half", "Working")
    assert "private idea" not in nvim.screen
    assert nvim.value("require('baton').statusline()") == "Baton: working"
    nvim.press("my next thought")
    gate.open()
    nvim.see("It is half done", TITLE[:15], "scripted · ask · 25%")
    assert (nvim.draft, nvim.value("vim.fn.mode()")) == ("my next thought", "i")

    nvim.press("Escape", "C-w", "k", "/Thought", "Enter", "zo")
    nvim.see("A private idea.")
    nvim.press("/notes.txt:2", "Enter", "gf")
    nvim.wait("vim.fn.expand('%:t') == 'notes.txt' and vim.fn.line('.') == 2")
    nvim.press(":q", "Enter")
    nvim.run(f"vim.api.nvim_set_current_win({WINDOW})")
    nvim.press("/Read notes", "Enter", "gf")
    nvim.wait("vim.fn.expand('%:t') == 'notes.txt'")


def test_streaming_leaves_a_reader_where_they_scrolled(start, model):
    first, second = Gate(), Gate()
    model.script(say(numbered(1, 100)) + first + say(numbered(101, 200)) + second + say(numbered(201, 300)))
    nvim = start()
    nvim.prompt("Count")
    nvim.see("row 100")
    nvim.press("Escape", "C-w", "k", "30Gzt")
    nvim.wait("vim.fn.line('w0') == 30")
    first.open()
    wait_until(lambda: "row 200" in nvim.transcript)
    assert nvim.value("{ vim.fn.line('w0'), vim.fn.line('.') }") == [30, 30]
    nvim.press("G")
    nvim.see("row 200")
    second.open()
    nvim.see("row 300")


def test_the_end_of_a_paragraph_taller_than_the_window_is_in_view(start, model):
    model.script(say(*["some words " * 70] * 8, pause=0.04) + say("THE-END"))
    nvim = start()
    nvim.prompt("Ramble")
    nvim.see("THE-END")
    nvim.rest()
    assert "THE-END" in nvim.screen


def test_a_command_is_allowed_in_the_panel_and_its_output_is_live(start, world, model):
    command = "echo $((6 * 7)) apples; while [ ! -e go ]; do sleep 0.05; done"
    model.script(call("shell", command=command), call("shell", command="touch never"), "Over.")
    nvim = start()
    nvim.prompt("Run it")
    nvim.see("Run this command?", "1 Allow")
    nvim.command("Baton accept all")  # that is for changes to files
    nvim.see("no change waits")
    nvim.press("\\1")
    nvim.see("42 apples", "● Run")
    world.write("go", "")
    nvim.see("✓ Run echo", "  touch never")
    assert "42 apples" not in nvim.screen
    nvim.press("\\x", "not that file", "Enter")
    nvim.see("Over.")
    assert "not that file" in model.last.results[0]
    assert not world.exists("never")


def test_a_file_that_a_command_changed_is_reloaded(start, world, model):
    world.write("a.txt", "before\n")
    model.script(call("shell", command="echo after it > a.txt"), "Over.")
    nvim = start("a.txt")
    nvim.prompt("Run it")
    nvim.see("1 Allow")
    nvim.press("Escape", "\\a")
    wait_until(lambda: nvim.text("a.txt") == "after it\n")


def test_questions_take_a_choice_or_words(start, model):
    ask = call("ask_user", question="Which colour?", choices=["Red", "Blue"])
    model.script(ask, call("ask_user", question="Which size?"), "Noted.")
    nvim = start()
    nvim.prompt("Ask me")
    nvim.see("2 Blue")
    nvim.command("Baton answer")
    nvim.press("/Blue", "Enter", "Enter")
    nvim.see("  Which size?")
    assert "Blue" in model.last.results[0]
    nvim.prompt("the largest")
    nvim.see("Noted.")
    assert "the largest" in model.last.results[0]


def test_cancel_queue_and_steer(start, world, model):
    world.write("a.txt", "a\n")
    gate = Gate()
    model.script(
        say("Looking") + gate + call("read_file", path="a.txt"), "Steered.", say("Queued ran") + stall()
    )
    nvim = start()
    nvim.prompt("Begin")
    nvim.see("Looking")
    nvim.press("on second thoughts", "C-s")
    nvim.see("Queued: on second thoughts")
    nvim.press("Escape", "C-w", "k", "?Queued", "Enter", "Enter")
    wait_until(lambda: nvim.draft == "on second thoughts")
    nvim.press("C-w", "j", "Enter")
    nvim.see("Queued: on second thoughts")
    nvim.prompt("turn left", key="M-Enter")
    nvim.see("Steering: turn left")
    gate.open()
    nvim.see("Steered.", "Queued ran")
    assert "turn left" in model.requests[1].news
    assert "second thoughts" in model.requests[2].news
    nvim.press("Escape", "C-c")
    nvim.rest()
    assert "Working" not in nvim.screen
    assert nvim.draft == ""


def test_a_failure_shows_once_and_a_refused_prompt_comes_back(start, model):
    model.script(fail(400, "the moon is wrong"))
    nvim = start()
    nvim.prompt("Try")
    nvim.see("✗")
    nvim.rest()
    assert nvim.transcript.count("the moon is wrong") == 1
    nvim.press("/stauts", "C-s")
    nvim.see("No command /stauts")
    assert nvim.draft == "/stauts"


def test_completion_and_context(start, world, model):
    world.write("cart.py", "one = 1\ntwo = 2\nthree = 3\n")
    world.write("docs/price list.md", "tea costs three\n")
    world.write(".env", "TOKEN=hunter2\n")
    model.script("Seen.")
    nvim = start("cart.py")
    nvim.run("""
        vim.diagnostic.set(vim.api.nvim_create_namespace('lint'), 0, {{ lnum = 0, col = 0, message = 'unused one' }})
        vim.fn.setqflist({{ filename = 'cart.py', lnum = 3, text = 'build broke' }})
    """)
    nvim.press("ounsaved = 4", "Escape", "j0wvll", ":Baton add", "Enter")
    nvim.see("@cart.py:3")
    for source in ("buffer", "diagnostics", "quickfix"):
        nvim.command(f"Baton add {source}")
    nvim.see("@1 quickfix item", "A new session")
    nvim.press("/hand")
    nvim.see("Move this session to a chat app")
    nvim.press("C-u", "@.env and @pric")
    nvim.see("docs/price list.md")
    nvim.press("Tab")
    nvim.see('@"docs/price list.md"')
    nvim.press("C-s")
    nvim.see("Seen.", "@ cart.py#L3-3", "@ diagnostics")
    news = model.last.news
    assert all(
        text in news for text in ("\n= 2\n", "unsaved = 4", "unused one", "build broke", "tea costs three")
    )
    assert "hunter2" not in news
    assert "@1 quickfix item" not in nvim.screen


def test_text_from_the_model_stays_text(start, world, model):
    trap = "%{writefile([], 'ran')}%s"
    model.aside_otherwise = say(trap)
    reply = "\x1b]2;title\x07 nul\x00 日本語\n```nosyntax\nx\n```\n```2html\ny\n```\nvim: set tabstop=3:"
    model.script(say(reply, "\n" + "long " * 1000 + "é" * 3000 + "\nThe end."))
    nvim = start("a.py")
    nvim.prompt("Hello")
    nvim.see("The end.", "%{writefile")
    nvim.press("Escape", "C-w", "k", "gg")
    nvim.see("^[]2;title^G nul␀ 日本語")
    nvim.command("Baton close")
    nvim.command("Baton open")
    nvim.see("The end.")
    assert nvim.transcript.count("long") == 1000
    assert nvim.transcript.count("é") == 3000
    assert nvim.value("vim.bo[require('baton.panel').current().chat.view.buf].tabstop") == 8
    assert nvim.value("vim.g.syntax_on") == 1
    assert not world.exists("ran")


def test_the_panel_survives_whatever_is_done_to_its_windows_and_buffers(start, model):
    model.script("Still here.")
    nvim = start(init="vim.o.number = true")
    nvim.prompt("Hello")
    nvim.see("Still here.")
    for closing in (
        "quit",
        "wincmd t | only",
        "bwipeout",
        "wincmd k | bdelete",
        "wincmd t | quit | Baton close",
    ):
        nvim.command(closing)
        nvim.wait("vim.fn.winnr('$') == 1")
        assert nvim.value("{ vim.wo.number, vim.wo.winbar, vim.wo.winfixbuf }") == [True, "", False], closing
        nvim.command("Baton")
        nvim.see("Still here.")
    nvim.press("draft", "Escape", "C-p")
    nvim.wait("vim.fn.getline(1) == 'Hello'")
    nvim.press("C-n")
    nvim.wait("vim.fn.getline(1) == 'draft'")


def test_a_long_turn_goes_on_when_the_panel_shows_another_session(start, world, model):
    model.script(say("Begun") + (gate := Gate()) + call("shell", command="touch made"), "Made.")
    nvim = start(init="vim.g.baton = { side = 'left', keys = { choose = 'g' } }")
    nvim.prompt("Make it")
    nvim.see("Begun")
    nvim.command("Baton new")
    nvim.see("A new session")
    gate.open()
    nvim.see("From the session", "touch made", "g1 Allow")
    nvim.press("Escape", "g1")
    wait_until(lambda: world.exists("made"))
    nvim.wait("#require('baton.chats').all() == 1")
    assert len(model.requests) == 2
