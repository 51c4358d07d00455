"""`-c`, `--resume` and their flags: in a real tmux, and with input from a pipe."""

import asyncio
import json
import os
import re
import subprocess
import time

import pytest

from tests.support.acp import HOLD
from tests.support.model import Gate, call, say
from tests.support.world import until
from tests.terminal.tmux import IDLE

PANE = {"TMUX": "/tmp/tmux/default,1,0", "TMUX_PANE": "%7"}


def talk(world, *words, prompt="Go on", reply="Fine.", **options):
    world.model.script(reply)
    done = world.run(*words, stdin=f"{prompt}\n", **options)
    assert (done.returncode, done.stdout) == (0, f"{reply}\n"), done.stderr
    return done.stderr


def listed(world):
    return json.loads(world.run("sessions", "list", "--json").stdout)


def first_prompt(world):
    return world.model.requests[-1].prompts[0]


def refused(done, code, *parts):
    assert (done.returncode, done.stdout) == (code, ""), done.stderr
    assert re.search(r"^✗ .*\n\nReason:\n(  .*\n)+\nNext:\n  ", done.stderr, re.M), done.stderr
    assert all(part in done.stderr for part in parts), done.stderr


def test_a_prompt_taken_for_a_name_is_pointed_out(world, model):
    model.script("One.", "Two.")
    assert world.run("First prompt").stdout == "One.\n"
    assert "baton -c -- 'fix the bug'" in world.run("-c", "fix the bug").stderr
    assert world.run("-c", "--", "fix the bug").stdout == "Two.\n"
    assert model.last.prompts == ["First prompt", "fix the bug"]


def test_the_terminals_options_before_a_command_are_refused(world):
    refused(world.run("--in", ".", "chat", "Hello"), 2, "does not take those options")


def test_help_is_not_a_prompt(world):
    assert world.run("help").stdout == world.run("--help").stdout
    assert world.run("help", "sessions").stdout.startswith("usage: baton sessions")


def test_two_panes_each_go_on_with_their_own_session(tmux, world):
    panes = {name: tmux.pane().baton() for name in ("left", "right")}
    for name, pane in panes.items():
        pane.exchange(f"I am {name}", f"Hello {name}.")
        pane.quit()
    for name, pane in panes.items():
        assert re.findall(r"◆ Hello (\w+)", pane.baton("-c").text()) == [name]
        pane.exchange("Again", "Still here.")
        assert world.model.requests[-1].prompts == [f"I am {name}", "Again"]
        pane.quit()


def test_a_breadcrumb_of_an_earlier_terminal_with_the_same_tty_is_ignored(world):
    def in_terminal(descriptor, *words):
        process = world.start(*words, stdin=subprocess.PIPE, stderr=descriptor)
        world.model.script("Fine.")
        process.communicate("Mine\n")
        return first_prompt(world)

    ours, theirs = os.openpty()
    try:
        in_terminal(theirs)
        talk(world, prompt="Newer")
        assert in_terminal(theirs, "-c") == "Mine"
        talk(world, prompt="Newest")
        (crumb,) = (world.home / "terminal-sessions").iterdir()
        written = json.loads(crumb.read_text())
        crumb.write_text(json.dumps(written | {"opened": written["opened"] - 1}))
        assert in_terminal(theirs, "-c") == "Newest"
    finally:
        os.close(ours), os.close(theirs)


@pytest.mark.parametrize("fault", ["none", "old", "damaged", "binary", "deleted", "turned off"])
def test_a_breadcrumb_wins_unless_something_is_wrong_with_it(world, fault):
    talk(world, prompt="Mine", env=PANE)
    talk(world, prompt="Newer")
    (crumb,) = (world.home / "terminal-sessions").iterdir()
    assert crumb.stat().st_mode & 0o077 == 0
    if fault == "old":
        os.utime(crumb, (time.time() - 31 * 86400,) * 2)
    elif fault in ("damaged", "binary"):
        crumb.write_bytes(b'{"session": ["' if fault == "damaged" else b'{"session": "\xff\0')
    elif fault == "deleted":
        assert world.run("sessions", "delete", listed(world)[1]["id"], "--yes").returncode == 0
    elif fault == "turned off":
        world.configure("[session]\nterminal_continue = false\n")
    talk(world, "-c", env=PANE)
    assert first_prompt(world) == ("Mine" if fault == "none" else "Newer")


async def test_a_newer_editor_session_is_named_when_a_breadcrumb_wins(world, editor, model):
    talk(world, prompt="Mine", env=PANE)
    model.script("From the editor.")
    session = await editor.new()
    await session.prompt("Theirs")
    await session.prompt("/title checkout bug")
    told = await world.arun("-c", env=PANE)
    assert re.search("checkout bug.*--resume latest", told.stderr) and "● Mine" in told.stderr
    talk(world, "--resume", "latest", env=PANE)
    assert first_prompt(world) == "Theirs"


def test_bare_c_prefers_this_workspace_then_goes_anywhere(world):
    other, link = world.repository("other"), world.folder / "link"
    link.symlink_to(world.root)
    talk(world, prompt="In project", cwd=world.write("below/keep", "").parent)
    talk(world, prompt="In other", cwd=other)
    assert "↪" not in talk(world, "-c", cwd=link)
    assert first_prompt(world) == "In project"
    assert f"↪ restored workspace dir: {world.root}\n" in talk(world, "-c", cwd=world.user)
    assert [(row["source"], row["root"]) for row in listed(world)] == [
        ("cli", str(world.root)),
        ("cli", str(other)),
    ]


def test_a_session_is_named_by_id_prefix_or_title(world):
    world.model.script("Fine.")
    world.run(stdin="/title 支付 page\nFirst\n")
    wanted = listed(world)[0]["id"]
    talk(world, prompt="Second")
    for words in (["--resume", wanted], ["--resume", wanted[:-1]], ["-c", "支付 page"]):
        talk(world, *words)
        assert first_prompt(world) == "First"
    refused(world.run("--resume", "2"), 2, "several sessions", wanted)
    refused(world.run("--resume", "nothing like it"), 1, "No session")
    refused(world.run("--resume"), 2, "picker needs a terminal")


def test_in_pins_anew_and_no_restore_cwd_does_not(world, model):
    other = world.repository("other")
    world.write(other / "where.txt", "elsewhere\n")
    talk(world)
    for flags, cwd, pin in (["--no-restore-cwd"], other, world.root), (["--in", other], world.user, other):
        model.script(call("read_file", path="where.txt"))
        talk(world, "-c", *flags, cwd=cwd)
        assert "elsewhere" in model.requests[-1].results[0] and str(other) in model.requests[-1].text
        assert listed(world)[0]["root"] == str(pin)


def test_a_missing_root_runs_nothing_and_points_to_in(world, model):
    talk(world, env=PANE)
    moved = world.root.rename(world.folder / "moved")
    done = world.run("-c", stdin="Go on\n", cwd=moved, env=PANE)
    refused(done, 1, str(world.root), f"--resume {(name := world.sql('SELECT id FROM sessions')[0][0])} --in")
    assert len(model.requests) == 1
    talk(world, "--resume", name, "--in", ".", cwd=moved)
    assert world.sql("SELECT root FROM sessions")[0][0] == str(moved)


@pytest.mark.parametrize(
    ("words", "code", "told"),
    [
        (["sesions", "list"], 2, "did you mean `baton sessions`?"),
        (["status"], 2, "baton -- status"),
        (["-c"], 1, "No session to continue"),
        (["-c", "--role", "coder"], 2, "Cannot combine --role and -c"),
        (["-c", "--in", ".", "--no-restore-cwd"], 2, "not allowed with"),
        (["--no-restore-cwd"], 2, "add -c"),
        (["--in", "nowhere"], 2, "does not exist"),
        (["--role", "nobody"], 1, "No role"),
    ],
)
def test_bad_flags_send_nothing(world, model, words, code, told):
    refused(world.run(*words, stdin="Hello\n"), code, told)
    assert not model.requests


def test_the_recap(tmux, world, model):
    world.write("a.txt", "a\n")
    reading = call("read_file", path="a.txt")
    model.script(*(f"Reply {number}" for number in range(10)), "one\ntwo\n\nthree\nfour")
    model.script(reading + reading + call("glob", pattern="*"), "y" * 500)
    world.run(stdin="".join(f"Prompt {number}\n" for number in range(11)) + "x" * 500)
    pane = tmux.pane(cwd=world.user, columns=400).baton("-c")
    rows = [row for row in pane.rows() if row]
    at = rows.index("… 4 earlier messages …")
    assert rows[at + 1 : at + 3] == ["● Prompt 2", "◆ Reply 2"]
    assert rows[at + 17 : at + 25] == [
        *("● Prompt 10", "◆ one", "  two", "  three…", f"● {'x' * 299}…"),
        *("  [3 tool calls: read_file, glob]", f"◆ {'y' * 199}…", f"↪ restored workspace dir: {world.root}"),
    ]
    assert "\x1b[38;5;178m●" in (styled := pane.text(styled=True)) and "\x1b[32m◆" in styled
    plain = world.run("-c")
    assert "◆ Reply 2\n" in plain.stderr and "\x1b" not in plain.stderr and not plain.stdout
    world.configure('[display]\nresume_display = "minimal"\n')
    assert len(world.run("-c").stderr.splitlines()) == 1


def test_the_picker_searches_and_can_be_left(tmux, world):
    talk(world, prompt="Mend the login form")
    talk(world, prompt="Speed up the build", cwd=(other := world.repository("other")))
    pane = tmux.pane().baton("--resume", until="2 of 2")
    pane.press("Escape")
    pane.ended()
    pane.baton("--resume", until="2 of 2").type("BUILD up")
    pane.shows("1 of 2")
    pane.press("Enter")
    pane.shows("● Speed up the build", f"restored workspace dir: {other}", IDLE)


async def test_joining_a_turn_that_runs_in_an_editor(tmux, launch, world, model):
    editor, gate = await launch(answer=HOLD), Gate()
    model.script(say("Begun there") + gate + say(", seen here.") + call("shell", command="touch marker"))
    model.script(say("Going on") + Gate())
    running = (await editor.new()).start("From the editor")
    await until(lambda: gate.reached)
    pane = await asyncio.to_thread(lambda: tmux.pane(cwd=world.user).baton("-c", until="◆ Begun there"))
    gate.open()
    question = await editor.question()
    assert pane.shows("Run this command?").count("Begun there, seen here.") == 1
    pane.press("Enter")
    await until(lambda: question.withdrawn and world.exists("marker"))
    pane.shows("Going on")
    pane.quit()
    assert not running.done()  # leaving does not stop another's turn
    pane.baton("-c", until="Esc interrupts").press("Escape")
    assert (await running).stop == "cancelled"


def test_a_piped_edit_that_is_denied_is_named_once(world, model):
    model.script(call("write_file", path="new.txt", content="text\n"), "Sorry.")
    (row,) = (row for row in world.run(stdin=b"Write it").stderr.splitlines() if row.startswith("✗"))
    assert row.count("new.txt") == 1 and "nobody can be asked" in row


def test_piped_lines_are_prompts_and_approvals_are_denied(world, model):
    model.script(call("shell", command="touch marker"), "One \x1b[2J.", "Two.")
    done = world.run(stdin="\ufeffFirst\r\n\r\n!touch marker".encode())
    assert (done.returncode, done.stdout) == (0, "One \\x1b[2J.\nTwo.\n")
    assert "✗ Run touch marker" in done.stderr and not world.exists("marker")
    assert model.requests[-1].prompts == ["First", "!touch marker"]
    model.script("Three.")
    assert world.run(stdin="Café\r\n".encode("utf-16")).stdout == "Three.\n"
    assert first_prompt(world) == "Café"
    refused(world.run(stdin=b"\0\x01\x02\n"), 2, "not text")


def test_beside_a_prompt_the_input_is_its_context(world, model):
    talk(world, "Review this", prompt="-old\n+new")
    (request,) = model.requests
    assert "Review this" in request.news and "-old\n+new" in request.news
    talk(world, "--", "status", prompt="")
    assert first_prompt(world) == "status"


def test_a_closed_pipe_ends_the_turn_quietly(world, model):
    gate = Gate()
    model.script(say("One\n") + gate + say("Two\n") + Gate())
    process = world.start()
    print("Talk", file=process.stdin, flush=True)
    assert process.stdout.readline() == "One\n"
    process.stdout.close()
    gate.open()
    assert (process.wait(30), process.stderr.read()) == (141, "")
    assert world.sql("SELECT in_turn FROM sessions")[0][0] == 0
