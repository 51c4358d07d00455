import json
import os
import signal

import pytest

from tests.support.model import Gate, call, say
from tests.support.world import wait_until

pytestmark = pytest.mark.real


def choose(nvim, text):
    """In the menu of `vim.ui.select`."""
    nvim.see(text, "Type number")
    row = [row for row in nvim.screen.splitlines() if text in row][-1]
    nvim.press(row.split(":")[0], "Enter")


def test_a_crash_keeps_the_transcript_and_the_draft(start, model):
    model.script("First answer.", "Second answer.")
    nvim = start()
    nvim.prompt("First question")
    nvim.see("First answer.")
    nvim.rest()
    nvim.press("Second question", "Escape")
    os.kill(*nvim.servers(), signal.SIGKILL)
    nvim.see("The Baton server stopped", "First answer.")
    nvim.command("Baton restart")
    nvim.rest()
    assert nvim.transcript.count("First answer.") == 1
    assert nvim.draft == "Second question"
    nvim.press("Enter")
    nvim.see("Second answer.")
    assert model.last.replies == ["First answer."]


def test_a_workspace_reopens_its_own_session_with_its_waiting_edit(start, world, model):
    world.write("a.txt", "old\n")
    change = call("edit_file", path="a.txt", old_text="old", new_text="new")
    model.script(call("read_file", path="a.txt"), change, "Other answer.", "Landed.")
    nvim = start()
    nvim.prompt("Here")
    nvim.see("1 hunk")
    nvim.close()
    nvim = start(cwd=world.repository("other"))
    nvim.command("Baton")
    nvim.see("A new session")
    nvim.command("Baton restart")  # a session with no prompt is not stored, so another begins
    nvim.prompt("There")
    nvim.see("Other answer.")

    nvim.command("Baton close")
    nvim.command("silent cd ../project | edit a.txt")
    nvim.command("Baton")
    nvim.see("❯ Here", "1/1")
    nvim.close()

    nvim = start("a.txt")
    nvim.command("Baton")
    nvim.see("❯ Here", "1/1")
    nvim.command("Baton accept all")
    nvim.see("Landed.")
    assert world.read("a.txt") == "new\n"


def test_a_round_trip_through_the_terminal(start, world, model):
    world.write("a.txt", "old\n")
    change = call("edit_file", path="a.txt", old_text="old", new_text="new")
    gate = Gate()
    model.script(
        call("read_file", path="a.txt"),
        "From the editor.",
        say("Live so far") + gate + change,
        "Over.",
        "Back.",
    )
    nvim = start("a.txt")
    nvim.prompt("One")
    nvim.see("From the editor.")
    nvim.rest()
    nvim.command("Baton terminal")
    nvim.see("◆")
    nvim.press("Two", "Enter")
    wait_until(lambda: "❯ Two" in nvim.transcript and "Live so far" in nvim.transcript)
    gate.open()
    nvim.see("1/1")
    nvim.command("Baton accept all")
    wait_until(lambda: "Over." in nvim.transcript)
    assert nvim.text("a.txt") == world.read("a.txt") == "new\n"
    nvim.rest()
    nvim.press("i", "C-d")
    nvim.wait("vim.fn.winnr('$') == 3")
    nvim.prompt("Three")
    nvim.see("Back.")
    assert [prompt[:3] for prompt in model.last.prompts if prompt[:3] in ("One", "Two", "Thr")] == [
        "One",
        "Two",
        "Thr",
    ]


def test_new_rename_mode_and_the_picker(start, world, model):
    model.script("About walruses.", "About puffins.")
    assert world.run(stdin="In the terminal\n").returncode == 0
    nvim = start()
    nvim.command("Baton")
    nvim.see("About walruses.")
    nvim.press("/new", "C-s")
    nvim.see("A new session")
    nvim.press("In the editor", "C-s")
    nvim.see("About puffins.")
    nvim.command("Baton rename Birds")
    nvim.command("Baton mode")
    choose(nvim, "plan:")
    nvim.see("● Birds", "scripted · plan")
    nvim.command("Baton model scripted-large")
    nvim.see("scripted-large · plan")
    nvim.command("Baton sessions")
    nvim.see("Birds  (just now · editor", "terminal")
    choose(nvim, "Search…")
    nvim.press("walruses", "Enter")
    nvim.see("1 session with")
    nvim.press("1", "Enter")
    nvim.see("❯ In the terminal", "About walruses.")

    nvim.command("tabnew")
    nvim.command("Baton new Second tab")
    nvim.see("● Second tab")
    nvim.press("Escape", "gt")
    nvim.see("About walruses.")


@pytest.mark.parametrize("move", [False, True])
def test_a_session_of_another_workspace(start, world, model, move):
    other = world.repository("other")
    model.script("Far away.")
    assert world.run(stdin="Elsewhere\n", cwd=other).returncode == 0
    nvim = start()
    nvim.command("Baton sessions")
    choose(nvim, "All workspaces…")
    choose(nvim, "terminal")
    choose(nvim, "Move the session here" if move else "Open that folder")
    nvim.see("Far away.")
    (session,) = json.loads(world.run("sessions", "list", "--json").stdout)
    assert session["root"] == nvim.value("vim.fn.getcwd()") == str(world.root if move else other)


def test_a_session_whose_folder_is_gone_can_move(start, world, model):
    other = world.repository("other")
    model.script("Far away.", "Here now.")
    assert world.run(stdin="Elsewhere\n", cwd=other).returncode == 0
    other.rename(world.folder / "renamed")
    nvim = start()
    nvim.command("Baton! sessions")
    choose(nvim, "terminal")
    nvim.see("Far away.")
    nvim.prompt("Go on")
    nvim.see("1 Move the session to")
    nvim.press("Escape", "\\1")
    nvim.rest()
    nvim.see_no("Move the session to")
    nvim.press("Enter")
    nvim.see("Here now.")


def test_with_no_model_the_panel_leads_through_setup(start, world, model):
    world.forget_model()
    model.key = None
    model.script("Hello.")
    nvim = start()
    nvim.prompt("My first prompt")
    nvim.see("1 Set up a model now")
    nvim.press("Escape", "\\1")
    for question, keys in {
        "Where should": ("2",),
        "Which server?": ("1",),
        "Address:": ("C-u", model.url),
        "API key": (),
        "Which model?": (),
        "How should Baton work": (),
    }.items():
        nvim.see(question)
        nvim.press(*keys, "Enter")
    nvim.see("A new session")
    assert nvim.draft == "My first prompt"
    nvim.command("Baton send")
    nvim.see("Hello.")


def test_a_missing_baton_and_bad_settings_are_said_plainly(start):
    nvim = start(init="vim.g.baton = { cmd = { 'no-baton' }, wdith = 3 }")
    nvim.prompt("Keep me")
    nvim.see("Baton is not installed", "`no-baton` is not on")
    wait_until(lambda: nvim.draft == "Keep me")
    nvim.command("checkhealth baton")
    nvim.see("WARNING there is no setting", "wdith", "install Baton, or set")
    nvim.command("lua vim.g.baton = {} require('baton').setup()")
    nvim.command("checkhealth baton")
    nvim.see("OK baton ", "baton doctor")
