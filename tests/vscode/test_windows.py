"""Other windows than the usual one: several folders, and a first run."""

import json

from playwright.sync_api import expect

from tests.support.model import NAME, call
from tests.vscode.steps import talk
from tests.vscode.workbench import MARKS

pytestmark = MARKS


def test_each_folder_of_a_multi_root_window_has_its_own_session(window, world, model):
    front, back = (world.repository(name) for name in ("front", "back"))
    world.write(back / "which.txt", "the back end\n")
    model.script("Earlier, in front.")
    world.run("chat", "--source", "cli", "Front work", cwd=front)
    window.open(
        world.write(world.folder / "both.code-workspace", '{"folders":[{"path":"front"},{"path":"back"}]}')
    )
    window.reload()  # in a browser, the first visit to a workspace file sometimes comes up with no folders
    window.shows("Earlier, in front.")
    window.input.fill("for the front")
    window.press("Workspace folder: front")
    window.pick("back")
    window.shows("What shall we work on?")
    expect(window.input).to_have_value("")
    model.script(call("read_file", path="which.txt") + call("shell", command="touch here"), "The back.")
    window.ask("Which is this?")
    expect(window.log.locator(".card .origin")).to_have_text("In back")
    window.press("Allow")
    window.shows("The back.")
    assert "the back end" in model.last.results[0]
    window.press("Workspace folder: back")
    window.pick("front")
    window.shows("Earlier, in front.")
    expect(window.input).to_have_value("for the front")


def test_first_run_from_an_untrusted_folder_to_a_first_reply(window, world, model, tmp_path):
    folder, ran = tmp_path / "stranger", tmp_path / "ran"
    world.write(folder / "baton", f"#!/bin/sh\ntouch {ran}\n").chmod(0o755)
    world.write(folder / ".vscode/settings.json", json.dumps({"baton.path": str(folder / "baton")}))
    config = world.read(world.home / "config.toml")
    try:
        world.configure("")
        window.configure_machine({"baton.path": "baton"})
        window.open(folder)
        window.shows("This workspace is not trusted")
        window.trust()
        window.shows("Install Baton")
        window.shows("not the absolute path")
        window.configure_machine({})
        window.press("Set Up a Model")
        window.press("For ChatGPT or a cloud, set up in a terminal")
        expect(window.terminal).to_contain_text("anthropic", ignore_case=True)
        window.page.keyboard.press("Control+c")
        window.press("Set Up a Model")
        window.chat.get_by_label("Provider").select_option("Embedded model")
        window.chat.get_by_label("Model", exact=True).fill(str(folder / "absent.gguf"))
        window.press("Download and Save")
        expect(window.log.locator(".setup [role=alert]")).to_contain_text("absent.gguf")
        window.chat.get_by_label("Provider").select_option("Another server")
        for label, value in (("Address", model.url), ("API key", "two\u00a0words")):
            window.chat.get_by_label(label).fill(value)
        window.chat.get_by_label("Model", exact=True).fill(NAME)
        window.press("Check and Save")
        window.shows("a key is one line of ASCII")
        window.chat.get_by_label("API key").fill(model.key)
        window.press("Check and Save")
        expect(window.button(f"Model: custom/{NAME}")).to_be_visible()
        talk(window, model, "Hello", "Ready at last.")

        assert world.run("setup", "--provider", "custom", "--model", "later", "--no-check").returncode == 0
        window.chat.get_by_role("button", name="Model:").click()
        expect(window.row("later")).to_be_visible()
    finally:
        window.configure_machine({})
        world.configure(config)
    assert not ran.exists()
