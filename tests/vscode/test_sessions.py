"""Finding sessions, and passing them to and from other surfaces."""

import asyncio
import json
import re
import threading
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.gateway.apps.telegram import Telegram
from tests.gateway.running import Gateway
from tests.support.model import Gate, call, say
from tests.support.world import PATIENCE, wait_until
from tests.vscode.steps import talk
from tests.vscode.workbench import MARKS

pytestmark = MARKS


def test_a_session_whose_folder_is_gone_offers_to_move(window, world, model):
    model.script("Before it went.")
    world.run("chat", "--source", "cli", "Vanishing work", cwd=(gone := world.repository("gone")))
    gone.rename(gone.with_name("renamed"))
    window.ask("/resume Vanishing work")
    window.shows("Before it went.")
    window.ask("Go on")
    window.page.get_by_role("button", name="Move Here").click()
    window.shows(f"now works in {world.root}")
    expect(window.input).to_have_value("Go on")
    talk(window, model, "Go on", "Going on.")


def test_a_round_trip_through_the_terminal_gets_inline_review(window, world, model):
    window.press("Mode: Ask")
    window.pick("Plan")
    expect(window.button("Mode: Plan")).to_be_visible()
    window.command("Baton: Pin Session")
    window.command("Baton: Continue in Terminal")  # with no prompt yet
    expect(window.terminal).to_contain_text("❯")
    model.script("Begun there.")
    window.page.keyboard.type("A first prompt\n")
    window.shows("Begun there.")
    expect(window.button("Mode: Plan")).to_be_visible()
    wait_until(lambda: json.loads(world.run("sessions", "list", "--json").stdout)[0]["pinned"])
    window.command("Terminal: Kill All Terminals")
    window.new_session()
    window.edit(world.write("trip.py", "place = 'editor'\n"))
    talk(window, model, "Begun in the editor", "Hello editor.")
    window.command("Baton: Continue in Terminal")
    expect(window.terminal).to_contain_text("Hello editor.")
    expect(window.terminal).to_contain_text("❯")
    edit = call("edit_file", path="trip.py", old_text="'editor'", new_text="'terminal'")
    model.script(call("read_file", path="trip.py"), edit, "Hello terminal.")
    window.page.keyboard.type("Typed in the terminal\n")
    window.shows("Typed in the terminal")
    window.lens("Accept").click()
    expect(window.terminal).to_contain_text("Hello terminal.")
    wait_until(lambda: world.read("trip.py") == "place = 'terminal'\n")
    window.command("Terminal: Kill All Terminals")
    talk(window, model, "Back again", "Welcome back.")
    assert {"Hello editor.", "Hello terminal."} <= set(model.last.replies)


def test_sessions_are_listed_live_searched_renamed_pinned_and_deleted(window, world, model):
    window.command("Baton: Search Sessions")
    gate = Gate()
    model.script(say("About quokkas") + gate + call("ask_user", question="Go on?", choices=["Yes"]), "Done.")
    world.start("chat", "Marsupial facts")
    expect(window.row("Marsupial facts")).to_contain_text("running · oneshot")
    gate.open()
    expect(window.row("Marsupial facts")).to_be_hidden()  # a script's session is listed only while it runs
    window.find_session("Marsupial facts", "quokkas")
    window.shows("About quokkas")

    window.command("Baton: Rename Session")
    window.picker.locator("input[type=text]").fill("Quokka notes")
    window.page.keyboard.press("Enter")
    expect(window.chat.get_by_role("heading", level=1)).to_have_text("Quokka notes")
    section = window.page.get_by_role("button", name="Sessions Section")
    section.click()
    window.command("Baton: Pin Session")
    row = window.page.get_by_role("treeitem", name="Quokka notes")
    expect(row).to_have_attribute("aria-label", re.compile("pinned"))
    window.command("Baton: Delete Session")
    window.dialog("Delete")
    expect(row).to_have_count(0)
    window.shows("What shall we work on?")
    section.click()
    assert "Quokka" not in world.run("sessions", "list").stdout


def test_a_turn_goes_on_out_of_view_and_its_approval_shows_anyway(window, world, model):
    gate = Gate()
    model.script(say("Slowly") + gate + call("shell", command="touch behind"), "Touched.")
    window.ask("In the background")
    window.shows("Slowly")
    window.ask("/new")
    window.shows("What shall we work on?")
    gate.open()
    expect(window.status).to_contain_text("1 request waiting")
    window.log.locator(".origin button").click()
    window.shows("In the background")
    window.press("Allow")
    window.shows("Touched.")
    assert world.exists("behind")


def test_a_session_of_another_workspace_can_move_here(window, world, model):
    model.script("Far away.")
    world.run("chat", "--source", "cli", "Distant work", cwd=world.repository("distant"))
    window.command("Baton: Search Sessions")
    window.find_session("Distant work", "far away")
    expect(window.page.get_by_role("button", name="Open That Folder")).to_be_visible()
    window.dialog("Move Here")
    window.shows("Far away.")
    rows = json.loads(world.run("sessions", "list", "--json").stdout)
    assert next(row["root"] for row in rows if row["title"] == "Distant work") == str(world.root)


@contextmanager
def background_loop():
    """Playwright has this thread's event loop."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield lambda work: asyncio.run_coroutine_threadsafe(work, loop).result(PATIENCE * 2)
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def test_handoff_streams_its_notices(window, world, model):
    config, app, gateway = world.read(world.home / "config.toml"), Telegram(), Gateway(world)
    with background_loop() as run:
        run(app.open())
        try:
            world.env |= app.env
            world.configure(f'{config}\n[gateway.telegram]\nurl = "{app.url}"\nallow = {[app.owner]}\n')
            gateway.start(": connected")
            chat = run(app.chat())
            run(chat.ask("/sethome", "home channel"))
            gateway.kill()
            talk(window, model, "At the desk", "Desk work.")
            window.ask("/handoff telegram")
            window.shows("Waiting up to 60 s for a gateway")
            expect(window.button("Stop")).to_be_visible()
            gateway.start(": connected")
            window.shows("Handed off to telegram")
            model.script("Phone work.")
            run(chat.ask("From the phone", "Phone work."))
            window.shows("Phone work.")
        finally:
            gateway.kill()
            world.configure(config)
            run(app.close())
