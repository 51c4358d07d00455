"""`baton setup` and `baton doctor`, through the real command."""

import json
import os
import pty
import re
import select
import tomllib

import pytest

from tests.models.asking import DIALECTS
from tests.support.model import NAME, fail
from tests.support.world import wait_until

DOWN, ENTER = "\x1b[B", "\r"


@pytest.fixture
def fresh(world):
    world.forget_model()
    return world


def set_up(world, *more, key=None, provider="work"):
    words = ("setup", "--provider", provider, "--base-url", world.model.origin, "--key-stdin", *more)
    return world.run(*words, stdin=key or world.model.key + "\n")


def saved(world):
    return tomllib.loads((world.home / "config.toml").read_text())


@pytest.mark.parametrize("dialect", DIALECTS)
def test_setup_checks_saves_and_keeps_the_rest(fresh, model, dialect):
    fresh.configure('\ufeff# Mine\r\n[model]\r\neffort = "low" # cheap\r\n\r\n[agent]\r\nmax_steps = 7\r\n')
    done = set_up(fresh, "--dialect", dialect, key=f"\ufeff{model.key}\r\n")
    assert done.returncode == 0, done.stderr
    assert [request.dialect for request in model.asides] == [dialect] * 2
    assert saved(fresh) == {
        "model": {"effort": "low", "provider": "work", "name": NAME},
        "agent": {"max_steps": 7},
        "providers": {"work": {"dialect": dialect, "base_url": model.url}},
    }
    text = (fresh.home / "config.toml").read_text()
    assert "# Mine" in text and "# cheap" in text
    assert model.key not in text + done.stdout + done.stderr
    assert (fresh.home / "credentials.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "before",
    [
        'model = {effort = "low"}\nproviders = {other = {base_url = "http://127.0.0.1:1"}}\n',
        'model.effort = "low"\nproviders.other.base_url = "http://127.0.0.1:1"\nagent.max_steps = 7\n',
        '[providers.other]\nbase_url = "http://127.0.0.1:1"\n[model]\neffort = "low"\n[providers.work]\n',
    ],
)
def test_setup_understands_every_way_to_write_a_table(fresh, model, before):
    fresh.configure(before)
    assert set_up(fresh).returncode == 0
    expected = tomllib.loads(before)
    expected["model"] |= {"provider": "work", "name": NAME}
    expected["providers"]["work"] = {"base_url": model.url}
    assert saved(fresh) == expected


async def test_an_editor_uses_what_setup_saved(fresh, launch, model):
    assert set_up(fresh, provider="llamacpp").returncode == 0
    model.script("Hello.")
    assert (await (await (await launch()).new()).prompt("Hi")).text == "Hello."


def test_a_wrong_key_saves_nothing(fresh):
    done = set_up(fresh, "--model", NAME, key="wrong")
    assert done.returncode == 1 and "rejected the key" in done.stderr
    assert not (fresh.home / "config.toml").exists() and not (fresh.home / "credentials.json").exists()


def test_several_models_are_listed_to_choose_from(fresh, model):
    model.names = ["one", "two"]
    done = set_up(fresh)
    assert done.returncode == 2 and "one, two" in done.stderr


def test_setup_does_not_take_a_configured_key_to_a_new_address(fresh, model):
    fresh.configure('[providers.work]\nbase_url = "http://127.0.0.1:1"\napi_key_env = "WORK_TOKEN"\n')
    assert set_up(fresh).returncode == 2 and not model.asides


def test_setup_says_when_the_environment_wins(world):
    assert "BATON_PROVIDER is set" in set_up(world).stdout


def test_without_a_terminal_setup_says_what_to_type(fresh):
    done = fresh.run("setup")
    assert done.returncode == 2 and "--provider" in done.stderr


class Terminal:
    def __init__(self, world, *words):
        self.fd, theirs = pty.openpty()
        env = {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.process = world.start(*words, stdin=theirs, stdout=theirs, stderr=theirs, env=env)
        self._theirs, self._data, self._seen = theirs, b"", 0

    @property
    def text(self):
        while select.select([self.fd], [], [], 0)[0]:
            self._data += os.read(self.fd, 4096)
        return re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", self._data.decode(errors="replace"))

    def answer(self, question, keys):
        wait_until(lambda: question in self.text[self._seen :], question)
        self._seen = len(self.text)
        os.write(self.fd, keys.encode())

    def finish(self):
        wait_until(lambda: self.text and self.process.poll() is not None, "setup to end")
        shown = self.text
        os.close(self.fd), os.close(self._theirs)
        return self.process.returncode, shown


def test_setup_in_a_terminal_lists_a_servers_models_and_hides_the_key(fresh, model):
    model.names = ["one", "two"]
    terminal = Terminal(fresh, "setup")
    terminal.answer("embedded", DOWN + ENTER)
    terminal.answer("Another", ENTER)
    terminal.answer("Address", "\x15" + model.origin + ENTER)
    terminal.answer("key", model.key + ENTER)
    terminal.answer("two", DOWN + ENTER)
    terminal.answer("private view", DOWN + ENTER)
    code, shown = terminal.finish()
    assert code == 0 and model.key not in shown and saved(fresh)["agent"] == {"mode": "draft"}
    assert saved(fresh)["model"] == {"provider": "ollama", "name": "two"}
    assert json.loads((fresh.home / "credentials.json").read_text()) == {model.url: model.key}


def test_setup_in_a_terminal_asks_for_a_workspace_when_the_key_needs_one(fresh, model):
    usual, refusal = model.probe, fail(400, "anthropic-workspace-id is required")
    model.probe = lambda request: usual(request) if "anthropic-workspace-id" in request.headers else refusal
    fresh.env["ANTHROPIC_BASE_URL"] = model.origin
    terminal = Terminal(fresh, "setup")
    terminal.answer("embedded", ENTER)
    terminal.answer("Azure", ENTER)
    terminal.answer("API key", model.key + ENTER)
    terminal.answer("Another", ENTER)
    terminal.answer("Workspace id", "wrkspc_1" + ENTER)
    terminal.answer("private view", "\x03")  # the model stays saved
    assert terminal.finish()[0] == 0
    assert saved(fresh)["providers"] == {"anthropic": {"workspace_id": "wrkspc_1"}}


def test_ctrl_c_saves_nothing(fresh):
    terminal = Terminal(fresh, "setup")
    terminal.answer("embedded", "\x03")
    assert terminal.finish()[0] == 130 and not (fresh.home / "config.toml").exists()


def test_doctor_is_content_with_a_working_machine(world, model):
    done = world.run("doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"openai/{NAME} answers" in done.stdout and len(model.asides) == 2


def test_doctor_names_each_fault_and_its_remedy(world):
    world.configure("")
    world.home.chmod(0o755)
    done = world.run("doctor", env={"BATON_API_KEY": "wrong", "PATH": world.folder})
    assert done.returncode == 1
    for words in ("chmod go-rwx", "rejected the key from BATON_API_KEY", "install ripgrep", "install git"):
        assert words in done.stdout


def test_doctor_goes_on_past_a_bad_setting(world):
    world.configure("[model]\nnmae = 'x'\n")
    done = world.run("doctor")
    assert done.returncode == 1 and "model.name" in done.stdout and "✓ git" in done.stdout


def test_doctor_names_a_provider_without_an_address(world):
    world.configure("[providers.work]\nmodels = ['a']\n")
    done = world.run("doctor")
    assert done.returncode == 1 and "providers.work.base_url" in done.stdout


def test_doctor_points_to_setup(fresh):
    done = fresh.run("doctor")
    assert done.returncode == 1 and "baton setup" in done.stdout


def test_doctor_repairs_a_damaged_store_only_when_asked(world):
    world.configure("")
    damaged = world.write(world.home / "state.db", b"not a database" * 999)
    done = world.run("doctor")
    assert done.returncode == 1 and "✗ Store" in done.stdout
    assert damaged.read_bytes().startswith(b"not a database")
    assert world.run("doctor", "--repair").returncode == 0
    assert world.run("doctor").returncode == 0
