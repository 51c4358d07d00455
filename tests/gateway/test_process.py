"""The gateway as a process, and as the host of `baton chat`."""

import json
import os
import signal
import socket
import stat
import sys

import pytest

from tests.gateway.running import Gateway, failed
from tests.support.model import call, stall
from tests.support.parts import free_port
from tests.support.world import PATIENCE, is_running, wait_until


@pytest.fixture
def gateway(world):
    """Runs `baton gateway`, and stops what that started."""
    yield lambda *words, **options: world.run("gateway", *words, **options)
    world.run("gateway", "stop")


def pid_of(gateway):
    return json.loads(gateway("status", "--json").stdout)["pid"]


def host_of_a_chat(world, *words, **options):
    """The process that ran the turn."""
    world.model.script("Hello.")
    done = world.run("chat", *words, "hi", **options)
    assert done.stdout == "Hello.\n", done
    [(body,)] = world.sql("SELECT body FROM events WHERE kind = 'turn_started' ORDER BY seq DESC LIMIT 1")
    return int(json.loads(body)["prompt"]["process"].partition("-")[0])


def test_it_starts_once_survives_a_kill_and_stops_cleanly_in_a_long_home(world, gateway):
    world.home = world.user / ("long-" * 30) / "home"
    world.env["BATON_HOME"] = str(world.home)
    path = world.home / "gateway.sock"
    assert gateway("status").returncode == 3
    starts = [world.start("gateway", "start") for _ in range(2)]
    assert [start.wait(PATIENCE) for start in starts] == [0, 0]
    first = pid_of(gateway)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "already running" in gateway("start").stdout
    assert str(first) in failed(gateway("run"))
    assert host_of_a_chat(world) == first

    os.kill(first, signal.SIGKILL)
    wait_until(lambda: not is_running(first))
    assert path.exists() and json.loads(gateway("status", "--json").stdout) == {"running": False}
    assert host_of_a_chat(world) != first
    assert "No gateway answers" in failed(world.run("chat", "--socket", path, "hi"))
    assert gateway("start").returncode == 0
    second = pid_of(gateway)
    assert host_of_a_chat(world, "--socket", path) == second

    assert gateway("stop").stdout == "Stopped the gateway.\n"
    wait_until(lambda: not is_running(second))
    assert not list(world.home.glob("gateway.*")) and not world.log
    assert gateway("stop").stdout == "No gateway is running.\n"


def test_a_caller_with_another_model_or_key_gets_its_own(world, model, gateway):
    pid = Gateway(world).start().process.pid
    assert host_of_a_chat(world, env={"UNRELATED": "1"}) == pid
    assert host_of_a_chat(world, env={"BATON_MODEL": "mine"}) != pid
    assert model.last.model == "mine"
    assert "Incorrect API key" in failed(world.run("chat", "hi", env={"BATON_API_KEY": "wrong-key"}))
    assert "goes without it" in gateway("status", env={"BATON_MODEL": "mine"}).stdout
    assert host_of_a_chat(world, "--socket", world.home / "gateway.sock", env={"BATON_MODEL": "mine"}) == pid


def test_the_thin_client_loads_no_engine(world):
    Gateway(world).start()
    world.model.script("Hello.")
    done = world.execute(sys.executable, "-X", "importtime", "-m", "acp_server", "chat", "hi")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == "Hello.\n" and "acp_server.cli.chat.link" in loaded
    assert not loaded & {
        "asyncio",
        "msgspec",
        "sqlite3",
        "acp_server.agent.engine",
        "httpcore2",
        "subprocess",
    }


def test_stopping_ends_commands_and_tells_the_script(world, model, gateway):
    Gateway(world).start()
    model.script(call("shell", command="echo $$ > pid; exec sleep 600"))
    script = world.start("chat", "--yes", "wait")
    pid = int(wait_until(lambda: world.exists("pid") and world.read("pid")))
    assert gateway("stop").returncode == 0
    stdout, stderr = script.communicate(timeout=PATIENCE)
    assert (script.returncode, stdout) == (1, "") and "✗ Stopped" in stderr
    wait_until(lambda: not is_running(pid))


def test_either_end_may_be_killed_in_a_turn(world, model):
    running = Gateway(world).start()
    model.script(first := stall(), second := stall())
    script = world.start("chat", "one")
    wait_until(lambda: first.reached)
    script.kill()
    wait_until(lambda: world.sql("SELECT in_turn FROM sessions") == [(0,)])
    script = world.start("chat", "two")
    wait_until(lambda: second.reached)
    running.kill()
    stdout, stderr = script.communicate(timeout=PATIENCE)
    assert (script.returncode, stdout) == (1, "") and "✗ The turn was cut off" in stderr


def test_a_socket_of_something_else_is_an_error(world, monkeypatch):
    monkeypatch.chdir(world.root)
    with socket.socket(socket.AF_UNIX) as other:
        other.bind("other.sock")
        other.listen()
        script = world.start("chat", "--socket", "other.sock", "hi")
        with other.accept()[0] as connection:
            connection.sendall(b"220 hello\n")
            assert "is no gateway" in script.communicate(timeout=PATIENCE)[1]
            assert connection.recv(1) == b"", "the caller's environment must not go there"


@pytest.mark.parametrize(
    ("settings", "token", "cause"),
    [
        ("[gateway.telegramm]", "t", "gateway.telegram`"),
        ("[gateway.telegram]\nurl = URL", None, "TELEGRAM_BOT_TOKEN is not set"),
        ("[gateway.telegram]\nurl = URL", "12:se cret", "characters that no token has"),
        ('[gateway.telegram]\nurl = URL\ntoken_env = "12:cret"', "t", "the name of a variable"),
        ('[gateway.telegram]\nurl = URL\nrole = "nope"', "t", "No role 'nope'"),
        ('[gateway.telegram]\nurl = URL\nroot = "~/nope"', "t", "does not exist"),
        ("[gateway.matrix]", "t", "set `url`"),
    ],
)
def test_bad_settings_keep_it_from_starting(world, gateway, settings, token, cause):
    world.configure(settings.replace("URL", f'"http://127.0.0.1:{free_port()}"'))
    block = failed(gateway("start", env={"TELEGRAM_BOT_TOKEN": token}))
    assert cause in block and "cret" not in block
    assert not (world.home / "gateway.lock").exists()
