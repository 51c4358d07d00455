"""All these tests share one window, since starting it is most of their cost."""

import pytest

from tests.support.model import NAME, ScriptedModel, say
from tests.support.world import World
from tests.vscode.workbench import workbench


@pytest.fixture(scope="package")
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture(scope="package")
def world(tmp_path_factory, model):
    made = World(tmp_path_factory.mktemp("vscode"), model)
    made.forget_model()  # the model is in config.toml, which a test can take away
    words = ("--provider", "mine", "--dialect", "openai", "--base-url", model.url, "--model", NAME)
    done = made.run("setup", *words, "--key-stdin", "--no-check", stdin=model.key)
    assert done.returncode == 0, done.stderr
    yield made
    made.close()


@pytest.fixture(scope="package")
def shared_window(world):
    with workbench(world) as window:
        window.open(world.root)
        window.trust()
        yield window


@pytest.fixture
def window(shared_window, world, model):
    """The main folder, a new session and no editors."""
    window = shared_window
    if window.place != world.root:
        window.open(world.root)
    window.show_chat()
    window.ready()
    if "change" in window.status.inner_text():  # left by a failed test, and it would show in every session
        model.otherwise = say("Dropped.")
        window.command("Baton: Reject All Changes")
        window.idle()
    window.new_session()
    model.problems.clear()
    model.otherwise = None
    model._script.clear()  # what a failed test left unsaid
    yield window
    window.page.keyboard.press("Escape")
    if window.button("Stop").is_visible():
        window.input.press("Escape")  # not the button, which goes if the turn is just ending
    for _ in range(window.page.locator(".tabs-container .tab").count()):
        window.command("View: Revert and Close Editor")
    model.verify()
