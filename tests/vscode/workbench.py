"""Real VS Code in a browser, with the packaged extension installed.

with workbench(world) as window:
    window.open(world.root)
    window.trust()
    window.ask("Hello")
    expect(window.chat.get_by_role("log")).to_contain_text("Hello")
"""

import json
import os
import re
import shlex
import signal
import subprocess
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import pytest
from filelock import FileLock
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright

from tests.support import parts
from tests.support.world import PATIENCE, wait_until

MARKS = [pytest.mark.real, pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]
EXTENSION = Path(__file__).parents[2] / "editors" / "vscode"
SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.colorTheme": "Dark Modern",
    "workbench.tips.enabled": False,
    "security.workspace.trust.startupPrompt": "never",
    "security.workspace.trust.banner": "never",
    "chat.disableAIFeatures": True,
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "json.schemaDownload.enable": False,
    "files.autoSave": "off",
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": {"other": "off"},
    "terminal.integrated.gpuAcceleration": "off",  # so that its text is in the page
    "terminal.integrated.enablePersistentSessions": False,
}


def install(world, command):
    """Build the .vsix as `make vsix` does, and install it."""
    options = {"cwd": EXTENSION, "env": os.environ | {"PATH": parts.path_with_tools("node", "npm")}}
    with FileLock(parts.CACHE / "vsix.lock"):
        if not (EXTENSION / "node_modules").exists():
            subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], check=True, **options)
        subprocess.run(["npm", "run", "--silent", "package"], check=True, stdout=subprocess.PIPE, **options)
        with zipfile.ZipFile(EXTENSION / "baton.vsix") as package:
            assert package.read("extension/LICENSE.txt") == (EXTENSION / "LICENSE").read_bytes()
        done = world.execute(*command, "--install-extension", EXTENSION / "baton.vsix")
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def workbench(world, **page_options):
    data, port = world.folder / "code", parts.free_port()
    world.env["EXTENSIONS_GALLERY"] = "{}"  # no marketplace
    # VS Code takes its environment from a login shell, whose system profile may reset PATH.
    world.write(world.user / ".profile", f"export PATH={shlex.quote(world.env['PATH'])}\n")
    command = [parts.program("code-server"), "--user-data-dir", data, "--extensions-dir", data / "extensions"]
    install(world, command)
    world.write(data / "User" / "settings.json", json.dumps(SETTINGS))
    command += ["--auth", "none", "--bind-addr", f"127.0.0.1:{port}", "--ignore-last-opened"]
    command += ["--disable-telemetry", "--disable-update-check"]
    with (data / "server.log").open("w") as log:
        server = subprocess.Popen(
            command, env=world.environment(), stdout=log, stderr=log, start_new_session=True
        )
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=parts.chromium())
            page = browser.new_page(
                **{"viewport": {"width": 1280, "height": 800}} | page_options,
                permissions=["clipboard-read", "clipboard-write"],
            )
            expect.set_options(timeout=PATIENCE * 1000)
            wait_until(lambda: parts.is_listening(port), "code-server")
            yield Window(page, f"http://127.0.0.1:{port}", data, server.pid)
            browser.close()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


class Window:
    def __init__(self, page, origin, data, process):
        self.page, self.origin, self.data, self.process = page, origin, data, process
        self.place = None
        self.chat = page.frame_locator("iframe.webview").frame_locator("#active-frame")
        self.input = self.chat.get_by_role("textbox", name="Prompt")
        self.log = self.chat.get_by_role("log")
        self.editor = page.locator(".editor-group-container.active .monaco-editor").first
        self.tabs = page.locator(".tabs-container .tab")
        self.picker = page.locator(".quick-input-widget")
        self.status = page.locator(".statusbar")
        self.terminal = page.locator(".terminal-wrapper.active .xterm-rows")

    def open(self, place):
        """A folder, or a .code-workspace file."""
        self.place = place
        self.page.goto(f"{self.origin}/?{'folder' if place.is_dir() else 'workspace'}={quote(str(place))}")
        self.show_chat()

    def show_chat(self):
        tab = self.page.locator(".activitybar").get_by_role("tab", name="Baton")
        tab.wait_for(timeout=PATIENCE * 2000)
        if tab.get_attribute("aria-selected") != "true":
            tab.click()
        expect(self.log).to_be_visible(timeout=PATIENCE * 2000)

    def reload(self):
        with self.page.expect_navigation():
            self.command("Developer: Reload Window")
        self.show_chat()

    def new_session(self, welcome=True):
        self.page.locator(".pane-header", has_text="Chat").hover()
        self.page.get_by_role("button", name="New Session").click()
        expect(self.log.locator("article")).to_have_count(0)
        if welcome:  # not while another session's card shows
            self.shows("What shall we work on?")
        expect(self.input).to_be_focused()
        self.input.fill("")

    def server_pid(self):
        """The newest `baton lsp` that this code-server started."""
        found = subprocess.check_output(["pgrep", "-n", "-s", str(self.process), "-f", "baton lsp"])
        return int(found)

    def dialog(self, button):
        self.page.locator(".monaco-dialog-box").get_by_role("button", name=button, exact=True).click()

    def is_dirty(self):
        return self.page.locator(".tab.active.dirty").is_visible()

    def proposals(self):
        """The text that decorations add to the editor."""
        script = "spans => spans.map((span) => getComputedStyle(span, '::after').content)"
        contents = self.editor.locator(".view-line span[class*=ced-]").evaluate_all(script)
        return {text.strip('"').replace("\xa0", " ").strip() for text in contents if text != "none"}

    def trust(self):
        """Trust the folder above the open one, and so every folder of the world."""
        self.press("Manage Workspace Trust")
        self.page.get_by_role("button", name="Trust Parent").click()
        self.page.get_by_role("button", name="Close Modal Editor").click()

    def configure_machine(self, settings):
        (self.data / "Machine").mkdir(exist_ok=True)
        (self.data / "Machine" / "settings.json").write_text(json.dumps(settings))

    def pick(self, text):
        self.picker.locator("input[type=text]").fill(text)
        self.row(text).locator(".label-name").first.click()

    def find_session(self, title, words):
        """In the open session picker. Its rows are replaced when the server has searched, so wait for that."""
        self.picker.get_by_placeholder("Search sessions").fill(words)
        found = self.picker.locator(
            ".monaco-list-row", has=self.page.locator(".quick-input-list-label-meta:visible")
        )
        found.filter(has_text=title).locator(".label-name").first.click()

    def row(self, text):
        return self.picker.locator(".monaco-list-row", has_text=text).first

    def _quick_open(self, text, typed):
        def offered():
            """The box closes when anything takes the focus, such as an editor that is still opening."""
            with suppress(PlaywrightTimeout):
                if not self.picker.is_visible():
                    self.page.locator(".command-center-center").click(timeout=5000)
                self.picker.locator("input[type=text]").fill(typed, timeout=5000)
                self.row(text).wait_for(timeout=5000)
                return True

        wait_until(offered, text, PATIENCE * 2)
        self.row(text).locator(".label-name").first.click()

    def command(self, title):
        self._quick_open(title, f">{title}")

    def edit(self, path, line=1):
        self._quick_open(path.name, f"{path}:{line}")
        expect(self.editor).to_have_attribute("data-uri", re.compile(f"/{re.escape(path.name)}$"))

    def line(self, text):
        return self.editor.locator(".view-line", has_text=text)

    def lens(self, title):
        return self.editor.locator(".codelens-decoration a", has_text=title)

    def box(self, text):
        """Proposed lines, between those of the file."""
        return self.editor.locator(".review-widget", has_text=text)

    def notification(self, text):
        return self.page.locator(".notification-toast", has_text=text)

    def act_on_prompt(self, text, action):
        prompt = self.log.locator(".entries > .user", has_text=text).last
        prompt.hover()
        prompt.get_by_role("button", name=action).click()

    def code_action(self, title):
        row = self.page.locator(".action-widget .monaco-list-row", has_text=title).first

        def offered():
            """The editor drops the request if the file's problems change meanwhile."""
            with suppress(PlaywrightTimeout):
                self.page.keyboard.press("Control+.")
                row.wait_for(timeout=5000)
                return True

        wait_until(offered, title)
        # The menu ignores the mouse until it has moved.
        row.hover(force=True)
        row.hover(force=True, position={"x": 40, "y": 5})
        row.click()

    def button(self, name):
        return self.chat.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def ready(self):
        expect(self.chat.get_by_role("button", name="Mode:")).to_be_visible()

    def ask(self, text, key="Enter"):
        self.ready()
        self.input.fill(text)
        self.input.press(key)

    def shows(self, text):
        expect(self.log).to_contain_text(text)

    def idle(self):
        expect(self.button("Stop")).to_be_hidden()

    def frame(self):
        """The webview's own frame, for running script in it."""
        return self.log.element_handle().owner_frame()
